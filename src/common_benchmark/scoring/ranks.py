"""AUC and Gini. Both count, over all pairs of records, how often predictions put them in the right order."""

import numpy as np

from ..core.records import Array
from .metric import AMOUNTS, CLASSES, RankMetric

# A rate that was multiplied by an exposure and divided again is still the same rate.
TIE = 1e-14


def _ranks(values: Array) -> Array:
    order = np.argsort(values)
    ordered = values[order]
    ranks = np.empty(len(values), dtype=np.int64)
    ranks[order] = np.concatenate([[0], np.cumsum(np.diff(ordered) > TIE * np.abs(ordered[1:]))])
    return ranks


def _below_less_above(ranks: Array, amounts: Array) -> Array:
    totals = np.bincount(ranks, amounts)
    running = np.cumsum(totals)
    return (2 * running - totals - running[-1])[ranks]


def _concordance(values: Array, upper: Array, lower: Array, blocks: Array | None) -> Array:
    """Over all pairs, upper[i] * lower[j] * sign(values[i] - values[j]); then without each block."""
    ranks = _ranks(values)
    as_upper = upper * _below_less_above(ranks, lower)
    if blocks is None:
        return np.array([as_upper.sum()])
    as_lower = -lower * _below_less_above(ranks, upper)
    count = blocks.max() + 1
    # Ranked by block first, a record's pairs with other blocks are a constant that can be taken off.
    inside = _below_less_above(np.unique(blocks * len(ranks) + ranks, return_inverse=True)[1], lower)
    inside -= _below_less_above(blocks, lower)
    removed = np.bincount(blocks, as_upper + as_lower - upper * inside, count)
    return as_upper.sum() - np.append(0, removed)


def _ratio(top: Array, bottom: Array) -> Array:
    return np.divide(
        top, bottom, out=np.full(len(top), np.nan), where=np.abs(bottom) > 1e-12 * np.abs(bottom[0])
    )


class Gini(RankMetric):
    """Normalized, so that the outcomes' own order scores 1."""

    name = "gini"
    outcome_kinds = (*AMOUNTS, "binary")

    def jackknifed(self, y: Array, predicted: Array, weight: Array, blocks: Array | None = None) -> Array:
        excess = weight * (y - y.min())
        return _ratio(
            _concordance(predicted, excess, weight, blocks), _concordance(y, excess, weight, blocks)
        )


class Auc(RankMetric):
    """With several classes, the mean of each class that occurs against the rest."""

    name = "auc"
    outcome_kinds = CLASSES

    def jackknifed(self, y: Array, predicted: Array, weight: Array, blocks: Array | None = None) -> Array:
        if y.ndim == 1:
            return (1 + Gini().jackknifed(y, predicted, weight, blocks)) / 2
        classes = np.flatnonzero(y.any(axis=0))
        return np.mean([self.jackknifed(y[:, k], predicted[:, k], weight, blocks) for k in classes], axis=0)
