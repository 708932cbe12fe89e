"""A record's history must not hold the outcome of a record that is held out from it."""

import numpy as np

from ..cohort.cohort import Cohort
from ..cohort.leaks import owners_of_history
from ..cohort.plan import Plan
from ..cohort.reading import Reading
from ..core.problems import InvalidInput
from ..core.words import counted, listed
from .split import NAMES, TEST, VALIDATION, Split


def check_history(reading: Reading, cohort: Cohort, split: Split) -> None:
    """A random split is held to its groups, and a time split runs forward. A column can say anything."""
    plan, protocol = reading.plan, reading.protocol
    if protocol.partitions.is_random or protocol.partitions.runs_forward or not cohort.window:
        return
    rows, start = cohort.index.file_rows[cohort.records.inputs.ids], cohort.window[0]
    for name, owner_columns in _owners_of_outcomes(plan).items():
        draws = reading.columns.draws(owner_columns, 0)[rows]
        owner = np.unique(draws, return_inverse=True)[1]
        for held_out in (TEST, VALIDATION):
            is_held_out, first = (split.partition == held_out) & (draws != 0), np.full(len(rows), np.inf)
            np.fmin.at(first, owner[is_held_out], start[is_held_out])
            if (sees_it := (split.partition < held_out) & (start > first[owner])).any():
                cause = (
                    f"{name} carries the outcome of an earlier {NAMES[held_out]} record with the same "
                    f"{listed(owner_columns)} into this one ({counted(sees_it.sum(), 'record')} in all)"
                )
                fix = (
                    f"give each {listed(owner_columns)} one partition, or put its later records in later ones"
                )
                raise InvalidInput(cohort.index.origin.problem(int(rows[sees_it].min()), cause, fix))


def _owners_of_outcomes(plan: Plan) -> dict[str, tuple[str, ...]]:
    late = {name for name, why in plan.protocol.withheld.items() if why == "late"}
    telling = plan.outcome_columns() | plan.carrying(late)
    events = {plan.specs[name].events for name in telling if name in plan.specs} - {None}
    owners = owners_of_history(plan).items()
    return {name: owner for name, owner in owners if name in telling or plan.specs[name].events in events}
