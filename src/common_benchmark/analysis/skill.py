"""How well one column, or several, tell another on records that they were not fitted to."""

from dataclasses import replace

import numpy as np

from ..cohort.strata import strata_of
from ..core.records import Array, Category, Column, Inputs, Records
from ..partitions.resample import NO_FOLDS
from .sampling import mid_ranks

BINS = 40
COMMON = 0.05


def as_target(column: Column) -> Array:
    """A row for each thing to tell. Amounts go by rank, so that a few huge ones do not decide."""
    if isinstance(column, Category):
        common = np.flatnonzero(column.counts() >= COMMON * len(column))
        return 1.0 * (column.codes == common[:, None])
    return column.T if column.ndim == 2 else mid_ranks(np.nan_to_num(column, nan=-np.inf))[None]


def explained(target: Array, predicted: Array) -> float:
    total = ((target.T - target.mean(axis=1)) ** 2).sum()
    return float(1 - ((target - predicted) ** 2).sum() / total) if total > 0 else 0.0


def skill_alone(column: Column, target: Array, block: Array) -> float:
    """The variance that the means of its levels or bands explain, each block predicted by the others."""
    codes = strata_of(column, int(np.clip(len(column) // 10, 2, BINS)))
    predicted = np.zeros(target.shape)
    for own in np.unique(block):
        fit, held, width = block != own, block == own, codes.max() + 1
        if fit.any():
            counts = np.bincount(codes[fit], minlength=width)
            for row, values in zip(predicted, target, strict=True):
                row[held] = (
                    (np.bincount(codes[fit], values[fit], width) + values[fit].mean() / 10) / (counts + 0.1)
                )[codes[held]]
    return explained(target, predicted)


def skill_together(inputs: Inputs, target: Array, block: Array) -> float:
    from ..models.families import Family
    from ..models.trees.boosting import Boosting

    fit, held = np.flatnonzero(block != block[0]), np.flatnonzero(block == block[0])
    if not inputs.columns or not len(fit):
        return 0.0
    inputs = replace(inputs, exposure=None)
    learner = Boosting(Family.named("gaussian"), tuple(inputs.columns), trees=100, learning_rate=0.1)
    models = [
        learner.fit(Records(inputs.take(fit), values[fit], np.ones(len(fit))), NO_FOLDS) for values in target
    ]
    return max(explained(target[:, held], np.array([model.rate(inputs.take(held)) for model in models])), 0)
