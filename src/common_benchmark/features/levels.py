"""Encodings whose result is a level. Level 0 is the reference."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..cohort.strata import band_labels
from ..core.failure import Failure
from ..core.records import MISSING_LEVEL, POOLED, Array, Category, Records
from ..core.stored import Stored
from .cutting import runs_of_alike

MOST_MERGED = 5000


@dataclass(frozen=True, eq=False)
class Levels(Stored):
    labels: tuple[str, ...]
    code_of: dict[str, int]  # for each level seen in the fit
    unseen: int = 0

    @classmethod
    def learn(cls, column: Category) -> Self:
        present = [level for level, count in zip(column.levels, column.counts(), strict=True) if count]
        return cls(tuple(present), {level: i for i, level in enumerate(present)}).by_size(column)

    def with_neighbours(self, bands: Category, median_band: int) -> Self:
        """A band with no record goes with the nearest that has some, and a missing value with the median."""
        counts = bands.counts()[:-1]
        filled = np.flatnonzero(counts)
        if not len(filled):
            return self
        code_of = {}
        for label, band in zip(bands.levels, [*range(len(counts)), median_band], strict=True):
            nearest = filled[np.lexsort((-counts[filled], np.abs(filled - band)))[0]]
            code_of[label] = self.code_of[bands.levels[nearest]]
        return replace(self, code_of=code_of | self.code_of)

    def codes(self, column: Category) -> Array:
        return np.array([self.code_of.get(level, self.unseen) for level in column.levels])[column.codes]

    def sizes(self, column: Category, weights: Array | None = None) -> Array:
        own = [self.code_of.get(level, self.unseen) for level in column.levels]
        return np.bincount(own, column.counts(weights), len(self.labels))

    def regrouped(self, groups: Sequence[Sequence[int]], labels: Sequence[str]) -> Self:
        code = {old: new for new, members in enumerate(groups) for old in members}
        unseen = labels.index(POOLED) if POOLED in labels else 0
        if POOLED in self.code_of:  # the data came pooled
            unseen = code[self.code_of[POOLED]]
        return replace(
            self,
            labels=tuple(labels),
            code_of={k: code[old] for k, old in self.code_of.items()},
            unseen=unseen,
        )

    def led_by(self, first: int) -> Self:
        order = [first, *(i for i in range(len(self.labels)) if i != first)]
        return self.regrouped([[i] for i in order], [self.labels[i] for i in order])

    def by_size(self, column: Category) -> Self:
        return self.led_by(int(self.sizes(column).argmax()))

    def releveled(self, level: str) -> Self:
        if level not in self.code_of and level not in self.labels:
            raise Failure(f"relevel names {level!r}, and no fitting record has that level")
        return self.led_by(self.code_of[level] if level in self.code_of else self.labels.index(level))

    def pooled(self, column: Category, fewest: float) -> Self:
        large = (self.sizes(column) >= fewest) & (np.array(self.labels) != POOLED)
        groups, labels = (
            [[i] for i in np.flatnonzero(large).tolist()],
            [self.labels[i] for i in np.flatnonzero(large)],
        )
        if not large.all():
            groups, labels = [*groups, np.flatnonzero(~large).tolist()], [*labels, POOLED]
        return self.regrouped(groups, labels).by_size(column)

    def outcome_means(self, column: Category, records: Records) -> tuple[Array, Array, Array]:
        """Each level's weight and mean outcome, and the levels in order of that mean."""
        rate_weight = self.sizes(column, records.rate_weight)
        rates = records.rate.reshape(len(records), -1).T
        means = np.stack(
            [self.sizes(column, records.rate_weight * rate) / rate_weight for rate in rates], axis=1
        )
        score = means[:, 0]
        if means.shape[1] > 1:  # several classes are put in order along their first principal component
            axis = np.linalg.svd(
                (means - rate_weight @ means / rate_weight.sum()) * rate_weight[:, None] ** 0.5,
                full_matrices=False,
            )[2][0]
            score = means @ (axis * np.sign(axis[np.abs(axis).argmax()]))
        return rate_weight, means, np.argsort(score, kind="stable")

    def merged(self, column: Category, records: Records, count: int) -> Self:
        """Join the neighbours in mean outcome that lose the least, as Ward's method does."""
        if len(self.labels) > MOST_MERGED:
            raise Failure(
                f"merge takes up to {MOST_MERGED:,} levels, and there are {len(self.labels):,}; "
                "write merge(pool(x, 20), n)"
            )
        rate_weight, means, order = self.outcome_means(column, records)
        groups = [order[run].tolist() for run in runs_of_alike(rate_weight[order], means[order], count)]
        labels = ["+".join(sorted(self.labels[i] for i in members)) for members in groups]
        return self.regrouped(groups, labels).by_size(column)


def binned(values: Array, cuts: Array) -> Category:
    """Bins hold their lower end."""
    if len(cuts) <= 8:  # a few comparisons beat a search
        codes = sum(((values >= cut).view(np.int8) for cut in cuts), np.zeros(len(values), np.int8)).astype(
            np.intp
        )
    else:
        codes = np.searchsorted(cuts, values, side="right")
    codes[np.isnan(values)] = len(cuts) + 1
    return Category(codes, (*band_labels(cuts), MISSING_LEVEL))


def quantile_cuts(values: Array, count: int) -> Array:
    given = values[~np.isnan(values)]
    if not len(given):
        return given
    marks, repeats = np.unique(np.quantile(given, np.arange(count) / count), return_counts=True)
    # A value on which several quantiles fall gets a band of its own.
    above_heaps = [given[given > heap].min() for heap in marks[repeats > 1] if heap < given.max()]
    return np.union1d(marks[1:], above_heaps)
