"""Predictors, or a model's score, that are spread differently than they were in train."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ...core.json_form import NOT_IN_JSON
from ...core.records import Array, Category, Column, Inputs, is_missing
from .finding import Finding
from .skill import MOST_RECORDS

DRIFT = 0.25
MOVED = 0.2  # of a standard deviation
SCORE = "(score)"


@dataclass(frozen=True)
class Shift:
    column: str
    index: float  # of population stability
    is_drift: bool
    blanks: tuple[float, float] = field(
        default=(0, 0), metadata=NOT_IN_JSON
    )  # their shares, before and after

    @classmethod
    def of(cls, name: str, before: Column, after: Column, evidence: float) -> Self:
        """`evidence` is the number of clusters on the smaller side."""
        counts = _shared_counts(before, after) + 0.5
        first, second = counts / counts.sum(axis=1, keepdims=True)
        index = float((second - first) @ np.log(second / first))
        # Between two samples of one population, the index is a chi-square over the sample size.
        by_chance = (len(first) + 6 * np.sqrt(2 * len(first))) * 2 / evidence
        return cls(
            name,
            index,
            bool(index > max(DRIFT, by_chance)),
            (float(is_missing(before).mean()), float(is_missing(after).mean())),
        )

    def finding(self, place: str, candidate: str | None = None) -> Finding:
        size = f"(stability index {self.index:.2f}; over {DRIFT} is large)"
        if self.column == SCORE and candidate:
            message = (
                f"The predictions of {candidate} are distributed differently in {place} than before {size}. "
                "Check that its inputs are recorded the same way, and that it still suits these records."
            )
            return Finding("drift", None, message, candidate)
        message = f"{self.column} is distributed differently in {place} than in train {size}."
        if abs(self.blanks[1] - self.blanks[0]) > 0.05:
            message += " It is blank in {1:.0%} of the records, against {0:.0%}.".format(*self.blanks)
        return Finding("drift", self.column, f"{message} Check that it is recorded the same way.")


def predictor_shifts(before: Inputs, after: Inputs, evidence: float) -> Iterator[Shift]:
    return (Shift.of(name, column, after.columns[name], evidence) for name, column in before.columns.items())


def score_shift(before: Array, after: Array, evidence: float, must_move: bool) -> Shift:
    """Of predicted rates; with several classes, the one that has shifted most.

    Predictions for a model's own fitting records, or from another fit, are spread otherwise in any case.
    Against those, the mean `must_move` too.
    """
    shifts = []
    for old, new in zip(before.reshape(len(before), -1).T, after.reshape(len(after), -1).T, strict=True):
        # Equal rates can differ in their last digits, once multiplied by an exposure and divided again.
        found = Shift.of(SCORE, old.astype(np.float32), new.astype(np.float32), evidence)
        has_moved = abs(new.mean() - old.mean()) > MOVED * min(old.std(), new.std())
        shifts.append(replace(found, is_drift=found.is_drift and bool(has_moved or not must_move)))
    return max(shifts, key=lambda shift: (shift.is_drift, shift.index))


def _shared_counts(before: Column, after: Column) -> Array:
    """Two rows of counts, in bands that `before` sets."""
    if isinstance(before, Category) and isinstance(after, Category):
        return _level_counts(before, after)
    old, new = (np.asarray(column)[:: len(column) // MOST_RECORDS + 1] for column in (before, after))
    return _decile_counts(old, new)


def _level_counts(before: Category, after: Category) -> Array:
    """The rare and the new levels are counted together."""
    tallies = [dict(zip(column.levels, column.counts(), strict=True)) for column in (before, after)]
    common = [level for level, count in tallies[0].items() if count >= 0.01 * len(before)]
    counts = np.array([[tally.get(level, 0) for level in common] for tally in tallies]).reshape(2, -1)
    return np.column_stack([counts, [len(before), len(after)] - counts.sum(axis=1)])


def _decile_counts(before: Array, after: Array) -> Array:
    """Missing is a band of its own, and so is a value that many records share."""
    given = before[~np.isnan(before)]
    cuts = np.unique(np.quantile(given, np.arange(1, 10) / 10, method="lower")) if len(given) else given
    common = [cut for cut in cuts if (given == cut).mean() > 0.05]

    def counted_in_bands(x: Array) -> Array:
        band = np.where(np.isnan(x), 0, 1 + 2 * np.searchsorted(cuts, x) + np.isin(x, common))
        return np.bincount(band, minlength=2 * len(cuts) + 3)

    counts = np.array([counted_in_bands(before), counted_in_bands(after)])
    return counts[:, counts.any(axis=0)]
