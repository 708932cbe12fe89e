"""A newer file's records that are not in the lock: all that have arrived, and those that can be scored."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from ..cohort.cohort import Cohort
from ..cohort.index import RecordIndex
from ..cohort.plan import Plan, Use
from ..cohort.reading import NoneEligible
from ..core.problems import InvalidInput, Problem
from ..core.records import Array, Inputs
from ..core.words import folded, listed
from ..protocol.types import Eligibility
from ..sources.database import Database
from .holdout import Holdout
from .in_lock import are_in_lock, rows_not_in_lock
from .newer import NewFiles, check_events_are_current, open_newer
from .portable import input_uses
from .study import Study

LATER_PERIODS = "if the same ids stand for later periods, add the date to data.id"


@dataclass(frozen=True, eq=False)
class Arrivals:
    """Whether or not their outcomes are in."""

    inputs: Inputs
    index: RecordIndex
    in_lock: int  # the other records of the file that pass the rules
    altered: int  # of those, the ones that have other predictors than in the lock
    days: Array | None  # their prediction times
    absent: list[str]  # the columns that scoring needs and the file lacks

    @property
    def file_rows(self) -> Array:
        return self.index.file_rows[self.inputs.ids]


def _scoring_uses(plan: Plan) -> list[Use]:
    uses = (use for part, own in plan.uses_by_part().items() for use in own if part != "partitions")
    return [use for use in uses if use.key[1:2] != ("sample",)]


def arrivals_in(
    files: NewFiles, study: Study, plan: Plan, database: Database, need_exposure: bool
) -> Arrivals:
    protocol, task = study.protocol, study.protocol.task
    later = _known_later(plan)
    rules = {
        name: sql
        for name, sql in protocol.eligibility.rules.items()
        if not later.intersection(use.name for use in plan.read_by(("eligibility", "rules", name)))
    }
    early = replace(
        protocol,
        task=replace(task, weight=None, exposure=task.exposure if need_exposure else None),
        eligibility=Eligibility(rules=rules),
    )

    def uses_of(own: Plan) -> list[Use]:
        return [*input_uses(own, (), ()), *own.uses_by_part()["eligibility"], *own.window_uses()[:1]]

    new = open_newer(early, study.cohort.layouts, files, uses_of, database, protocol)
    positions = new.positions_before_outcomes()
    rows = new.index.file_rows[positions]
    inputs = replace(new.inputs_at(rows), ids=positions)
    is_locked, is_same = are_in_lock(study, new, inputs)
    kept, altered = np.flatnonzero(~is_locked), int((is_locked & ~is_same).sum())
    if not len(kept):
        cause = (
            "every eligible record here is already in the lock"
            if len(rows)
            else "no record here passes the rules"
        )
        raise InvalidInput(
            Problem(
                cause,
                "give newer records" + (f"; {LATER_PERIODS}" if altered else ""),
                str(files.records.path),
            )
        )
    days = np.asarray(new.columns.fetch(task.prediction_time))[rows[kept]] if task.prediction_time else None
    header = set(map(folded, new.table.origin.header.names))
    needed = [use.name for use in plan.closure(_scoring_uses(plan), history=False) if plan.is_in_file(use)]
    absent = list(dict.fromkeys(name for name in needed if folded(name) not in header))
    # Without its outcome, a file is one of records still running. With it, any other gap is a fault.
    has_outcome = not plan.outcome_columns().intersection(absent)
    return Arrivals(
        inputs.take(kept), new.index, len(rows) - len(kept), altered, days, [] if has_outcome else absent
    )


def _known_later(plan: Plan) -> set[str]:
    protocol = plan.protocol
    late = {name for name, why in protocol.withheld.items() if why == "late"}
    late |= set(filter(None, [protocol.task.outcome_end]))
    return (plan.outcome_columns() | plan.carrying(late)) - set(protocol.predictors)


def scorable_in(
    files: NewFiles, study: Study, locked: Cohort, arrivals: Arrivals, frozen: date, database: Database
) -> Holdout | str:
    """The new records whose outcomes are complete, or why there are none. `locked` has all its outcomes."""
    if arrivals.absent:
        return f"{files.records.path.name} has no column {listed(arrivals.absent, 'or')}"
    protocol, eligibility = study.protocol, study.protocol.eligibility
    as_drawn = replace(
        protocol, eligibility=replace(eligibility, freeze_date=eligibility.freeze_date and frozen)
    )
    new = open_newer(as_drawn, study.cohort.layouts, files, _scoring_uses, database, protocol)
    try:
        cohort = new.cohort(study.cohort)
    except NoneEligible as error:
        return f"none of them gets past the step {error.step!r}"
    if not len(rows := rows_not_in_lock(study, locked, new, cohort)):
        return "none of them is eligible with a complete outcome"
    check_events_are_current(
        protocol, new, files, float(np.fmax.reduce(cohort.window[1][rows])) if cohort.window else None
    )
    return Holdout("new", cohort, rows)
