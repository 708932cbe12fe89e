"""What `predict` and `monitor` share: records from another file, and the model that is put to them."""

from collections.abc import Mapping
from datetime import date
from pathlib import Path

from ..cohort.plan import Use
from ..cohort.reading import Reading, read_new
from ..core.problems import InvalidInput, Problem
from .options import Location
from .study import Study

Events = Mapping[str, Location] | None


def open_newer(
    study: Study,
    reading: Reading,
    data: Location,
    uses: list[Use],
    names: list[str],
    events: Events,
    frozen: date | None = None,
) -> Reading:
    """With `uses`, and the columns in which the named candidates' outside predictions must come."""
    outside = [
        Use(external.column, False, ("candidates", name, "column"))
        for name in names
        for external in study.candidates.learners[name].externals()
        if external.column
    ]
    paths = {name: Path(path) for name, path in (events or {}).items()}
    return read_new(reading, Path(data), [*uses, *outside], paths, frozen)


def check_events_are_current(study: Study, new: Reading, events: Events, latest: float | None) -> None:
    """The study's files of events end at its freeze date, and would pass off later claims as none.

    `latest` is the last day, from 1970, for which the new records need events. None: they have no dates.
    """
    frozen, entries = study.protocol.eligibility.freeze_date, study.protocol.columns
    used = {entries[use.name].events for use in new.uses if use.name in entries} - {None, *(events or ())}
    # The day after the freeze date still needs only what was known by the end of it.
    if used and (latest is None or (frozen and latest > (frozen - date(1970, 1, 1)).days + 1)):
        name = min(map(str, used))
        cause = (
            f"the study's file of {name} was drawn for its own records, so later events would count as none"
        )
        fix = f"give the file that goes with these records, even if it is the same one: --events {name}=FILE"
        raise InvalidInput(Problem(cause, fix, str(new.table.origin.file.path)))
