"""Metrics of order.

AUC and Gini count the pairs of records in the right order; the others try each threshold.
"""

from abc import abstractmethod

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

    name, words = "gini", "normalized Gini index"
    span = (-1.0, 1.0)
    outcome_kinds = (*AMOUNTS, "binary")

    def jackknifed(self, y: Array, predicted: Array, weight: Array, blocks: Array | None = None) -> Array:
        excess = weight * (y - y.min())
        return _ratio(
            _concordance(predicted, excess, weight, blocks), _concordance(y, excess, weight, blocks)
        )


class OfClasses(RankMetric):
    """With several classes, the mean of each class that occurs against the rest."""

    outcome_kinds = CLASSES

    @abstractmethod
    def of_one_class(self, y: Array, predicted: Array, weight: Array, blocks: Array | None) -> Array: ...

    def jackknifed(self, y: Array, predicted: Array, weight: Array, blocks: Array | None = None) -> Array:
        if y.ndim == 1:
            return self.of_one_class(y, predicted, weight, blocks)
        classes = np.flatnonzero(y.any(axis=0))
        return np.mean([self.of_one_class(y[:, k], predicted[:, k], weight, blocks) for k in classes], axis=0)


class Auc(OfClasses):
    name, words = "auc", "area under the ROC curve"

    def of_one_class(self, y: Array, predicted: Array, weight: Array, blocks: Array | None) -> Array:
        return (1 + Gini().jackknifed(y, predicted, weight, blocks)) / 2


class OverThresholds(OfClasses):
    @abstractmethod
    def of_flagged(self, positives: Array, negatives: Array) -> float:
        """From the weight of each class that is flagged, as the threshold falls."""

    def of_one_class(self, y: Array, predicted: Array, weight: Array, blocks: Array | None) -> Array:
        ranks = _ranks(-predicted)
        parts = [] if blocks is None else [np.flatnonzero(blocks == own) for own in range(blocks.max() + 1)]
        width, amounts = ranks.max() + 1, (weight * y, weight * (1 - y))
        totals = [np.bincount(ranks, amount, width) for amount in amounts]

        def without(rows: Array) -> float:
            positives, negatives = (
                np.cumsum(total - np.bincount(ranks[rows], amount[rows], width))
                for total, amount in zip(totals, amounts, strict=True)
            )
            return (
                self.of_flagged(positives, negatives) if positives[-1] > 0 and negatives[-1] > 0 else np.nan
            )

        return np.array([without(rows) for rows in (np.arange(0), *parts)])


class Ks(OverThresholds):
    name, words = "ks", "Kolmogorov-Smirnov distance between the classes"
    outcome_kinds = ("binary",)

    def of_flagged(self, positives: Array, negatives: Array) -> float:
        return float(np.abs(positives / positives[-1] - negatives / negatives[-1]).max())


class PrAuc(OverThresholds):
    name, words = "pr_auc", "average precision"

    def of_flagged(self, positives: Array, negatives: Array) -> float:
        gained = np.diff(positives, prepend=0)
        steps = np.flatnonzero(gained > 0)
        return float(gained[steps] @ (positives[steps] / (positives + negatives)[steps]) / positives[-1])
