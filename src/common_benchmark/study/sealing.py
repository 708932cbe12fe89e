"""Keep the test records' outcomes from every command but `final`. What is not there cannot leak."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..cohort.cohort import Cohort
from ..core.records import MISSING_LEVEL, Array, Category, Column, Records
from ..partitions.split import GAP, TEST, Split


def sealed_cohort(cohort: Cohort, split: Split) -> Cohort:
    """A weight, a segment, a window's end or a record's history can each give an outcome away, so they go
    too.
    """
    records, inputs, hidden = cohort.records, cohort.records.inputs, np.isin(split.partition, (TEST, GAP))

    def blanked(columns: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
        return {name: _blanked(own, hidden) if name in names else own for name, own in columns.items()}

    inputs = replace(
        inputs,
        columns=blanked(inputs.columns, cohort.history),
        outside=blanked(inputs.outside, cohort.history),
    )
    outcome, classes = records.outcome, records.classes
    if outcome.ndim > 1 and not hidden.all():
        occurs = outcome[~hidden].any(axis=0)
        outcome, classes = outcome[:, occurs], tuple(np.array(classes, dtype=object)[occurs])
    hindsight = blanked(records.hindsight, records.hindsight)
    return replace(
        cohort,
        records=Records(
            inputs, _without(outcome, hidden), _without(records.weight, hidden), classes, hindsight
        ),
        side=blanked(cohort.side, cohort.side),
        window=cohort.window and (cohort.window[0], _without(cohort.window[1], hidden)),
    )


def _without(values: Array, hidden: Array) -> Array:
    found = values.copy()
    found[hidden] = np.nan
    return found


def _blanked(column: Column, hidden: Array) -> Column:
    if not isinstance(column, Category):
        return _without(column, hidden)
    levels = tuple(sorted({*column.levels, MISSING_LEVEL}))
    position = {level: code for code, level in enumerate(levels)}
    codes = np.array([position[level] for level in column.levels], dtype=column.codes.dtype)[column.codes]
    codes[hidden] = position[MISSING_LEVEL]
    return Category(codes, levels).present()


def in_class_order(records: Records, classes: Sequence[str]) -> Records:
    """With these classes first, then any that only these records have."""
    if records.outcome.ndim == 1:
        return records
    every = (*classes, *(name for name in records.classes if name not in classes))
    return replace(records, outcome=by_class(records.outcome, records.classes, every), classes=every)


def by_class(chances: Array, classes: Sequence[str], wanted: Sequence[str]) -> Array:
    """A class that a model has never seen has no chance."""
    if chances.ndim == 1 or tuple(classes) == tuple(wanted):
        return chances
    columns = [classes.index(name) if name in classes else -1 for name in wanted]
    return np.pad(chances, ((0, 0), (0, 1)))[:, columns]
