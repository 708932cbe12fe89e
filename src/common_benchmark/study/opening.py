"""From a protocol's path to its checked plan and its data."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..cohort.cohort import Cohort
from ..cohort.fingerprint import Snapshot, value_digests
from ..cohort.leaks import leak_problems
from ..cohort.parts import PartKeys, stated_parts
from ..cohort.plan import Plan
from ..cohort.reading import Reading
from ..core.problems import InvalidInput
from ..models.catalog import candidate_problems
from ..partitions.lock import Lock
from ..protocol.load import draft_protocol
from ..scoring.catalog import metric_problems
from ..sources.database import Database
from .options import Location


@contextmanager
def opened(
    protocol: Location, with_data: bool = True, with_candidates: bool = True
) -> Iterator[tuple[Plan, Database]]:
    """If the protocol has faults, those of the data are looked for too, so that one run lists them all."""
    draft = draft_protocol(Path(protocol), with_candidates)
    draft.add([*metric_problems(draft.protocol), *candidate_problems(draft.protocol)])
    with Database() as database:
        plan = Plan(draft.protocol, database)
        draft.add(plan.problems + (leak_problems(plan) if plan.is_sound else []))
        if draft.problems and with_data and plan.is_sound and draft.can_read_data:
            try:
                Reading.of_study(plan, database).cohort()
            except InvalidInput as error:
                draft.add(list(error.problems))
        draft.finish()
        yield plan, database


def read(plan: Plan, database: Database) -> tuple[Reading, Cohort]:
    reading = Reading.of_study(plan, database)
    return reading, reading.cohort()


def parts_for(plan: Plan, lock: Lock | None) -> dict[str, PartKeys]:
    """In the form that the lock has them."""
    return stated_parts(plan, rounded=bool(lock and lock.has_rounded_bounds))


def snapshot_of(reading: Reading, lock: Lock | None) -> Snapshot:
    return Snapshot(parts_for(reading.plan, lock), value_digests(reading), len(reading.index))
