"""How well one column, or several, tell another on records that they were not fitted to."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...cohort.strata import strata_of
from ...core.hashing import row_hashes
from ...core.records import Array, Category, Column, Inputs, Records
from ...partitions.resample import NO_FOLDS
from ..sampling import mid_ranks

BINS = 40
COMMON = 0.05
BLOCKS = 5
FEWEST_RECORDS, MOST_RECORDS = 50, 100_000
MOST_MEANS = 5  # classes


def blocks_of(clusters: Array) -> Array:
    return (row_hashes([clusters + 1]) % np.uint64(BLOCKS)).astype(int)


def as_target(column: Column) -> Array:
    """A row for each thing to tell. Amounts go by rank, so that a few huge ones do not decide."""
    if isinstance(column, Category):
        common = np.flatnonzero(column.counts() >= COMMON * len(column))
        return 1.0 * (column.codes == common[:, None])
    return column.T if column.ndim == 2 else mid_ranks(np.nan_to_num(column, nan=-np.inf))[None]


def explained(target: Array, predicted: Array) -> float:
    total = ((target.T - target.mean(axis=1)) ** 2).sum()
    return float(1 - ((target - predicted) ** 2).sum() / total) if total > 0 else 0.0


def means_alone(column: Column, target: Array, block: Array) -> Array:
    """The means of its levels or bands, each block predicted by the others."""
    codes = strata_of(column, int(np.clip(len(column) // 10, 2, BINS)))
    width = codes.max() + 1
    cell = block * width + codes

    def in_other_blocks(values: Array | None) -> Array:
        sums = np.bincount(cell, values, BLOCKS * width).reshape(BLOCKS, width)
        return sums.sum(axis=0) - sums

    counts, predicted = in_other_blocks(None), np.zeros(target.shape)
    for row, values in zip(predicted, target, strict=True):
        sums = in_other_blocks(values)
        mean = sums.sum(axis=1, keepdims=True) / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        row[:] = ((sums + mean / 10) / (counts + 0.1)).ravel()[cell]
    return predicted


def skill_alone(column: Column, target: Array, block: Array) -> float:
    return explained(target, means_alone(column, target, block))


class WeightedSum:
    """Least squares on numbers and on each category's means, each block predicted by the others."""

    def __init__(self, columns: Mapping[str, Column], target: Array, block: Array) -> None:
        self.target, self.block = target, block
        terms = [("", np.ones(len(block)))]
        for name, column in columns.items():
            if isinstance(column, Category):
                rows = [*means_alone(column, target[:MOST_MEANS], block)]
            else:
                rows = [np.nan_to_num(column), 1.0 * np.isnan(column)]
            terms += [(name, _standardized(row)) for row in rows if np.ptp(row)]
        self.owners, self.design = np.array([name for name, _ in terms]), np.array([row for _, row in terms])

    def _weights(self, design: Array, rows: Array | slice) -> Array:
        return np.linalg.lstsq(design[:, rows] @ design[:, rows].T, design[:, rows] @ self.target[:, rows].T)[
            0
        ].T

    def strongest_first(self) -> list[str]:
        sizes = np.abs(self._weights(self.design, slice(None))).max(axis=0)
        return list(dict.fromkeys(self.owners[1:][np.argsort(-sizes[1:], kind="stable")].tolist()))

    def predicted(self, names: Sequence[str]) -> Array:
        design, predicted = self.design[np.isin(self.owners, ["", *names])], np.zeros(self.target.shape)
        for held in (self.block == own for own in range(BLOCKS)):
            predicted[:, held] = self._weights(design, ~held) @ design[:, held]
        return predicted


def _standardized(values: Array) -> Array:
    values = values / np.abs(values).max()
    return (values - values.mean()) / values.std()


def skill_together(inputs: Inputs, target: Array, block: Array) -> float:
    from ...models.families import Family
    from ...models.trees.boosting import Boosting

    fit, held = np.flatnonzero(block != block[0]), np.flatnonzero(block == block[0])
    if not inputs.columns or not len(fit):
        return 0.0
    inputs = replace(inputs, exposure=None)
    learner = Boosting(Family.named("gaussian"), tuple(inputs.columns), trees=100, learning_rate=0.1)
    models = [
        learner.fit(Records(inputs.take(fit), values[fit], np.ones(len(fit))), NO_FOLDS) for values in target
    ]
    return max(explained(target[:, held], np.array([model.rate(inputs.take(held)) for model in models])), 0)
