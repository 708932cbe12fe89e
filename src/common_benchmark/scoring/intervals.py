"""How sure a difference between two candidates is. Records in one cluster count as one piece of evidence."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..cohort.records import Array
from .metrics import Scorer

LEVEL = 0.95
BLOCKS = 50


@dataclass(frozen=True)
class Interval:
    value: float
    low: float | None = None  # None: too few clusters to say
    high: float | None = None

    @property
    def holds_zero(self) -> bool:
        return self.low is None or self.high is None or self.low <= 0 <= self.high


class Clusters:
    def __init__(self, keys: Array) -> None:
        distinct, self.index = np.unique(keys, return_inverse=True)
        self.count = len(distinct)

    @cached_property
    def blocks(self) -> Array:
        """Clusters dealt into equal blocks, in a scrambled order."""
        scrambled = np.arange(self.count, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        scrambled = (scrambled ^ (scrambled >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
        return (np.argsort(scrambled) % BLOCKS)[self.index]


class Pairing:
    """Differences in one metric on one set of records. `comparisons` share the 5% between them."""

    def __init__(self, scorer: Scorer, clusters: Clusters, comparisons: int = 1) -> None:
        self.scorer, self.clusters, self.comparisons = scorer, clusters, max(comparisons, 1)
        self._parts: dict[int, tuple[Array, Array]] = {}

    def _of(self, predicted: Array) -> Array:
        if id(predicted) not in self._parts:
            is_loss = self.scorer.metric.is_loss
            parts = (
                self.scorer.losses(predicted)
                if is_loss
                else self.scorer.ranked(predicted, self.clusters.blocks)
            )
            self._parts[id(predicted)] = predicted, parts
        return self._parts[id(predicted)][1]

    def difference(self, predicted: Array, other: Array) -> Interval | None:
        """By how much `predicted` is worse than `other`. None if either score is undefined."""
        scorer, first, second = self.scorer, self._of(predicted), self._of(other)
        if not scorer.metric.is_loss:
            value, *left_out = second - first
            spread = (len(left_out) - 1) * np.var(left_out)
            return self._interval(value, spread**0.5, len(left_out))
        if not (np.isfinite(first).all() and np.isfinite(second).all()):
            return None
        value = scorer.share @ (first - second)
        scale = 1.0
        if scorer.metric.base == "rmse":
            scale = sum((scorer.share @ losses) ** 0.5 for losses in (first, second)) or 1.0
        elif scorer.metric.base == "r2":
            scale = scorer.variance
        error = self._error(scorer.share * (first - second - value), scorer.share)
        return self._interval(value / scale, error / scale, self.clusters.count)

    def ratio(self, predicted: Array) -> Interval | None:
        """Actual to expected, with its own interval."""
        scorer, value = self.scorer, self.scorer.score(predicted)
        if np.isnan(value):
            return None
        expected = scorer.share @ predicted
        error = self._error(
            scorer.share * (scorer.y - value * predicted) / expected, scorer.share * predicted / expected
        )
        return self._interval(value, error, self.clusters.count)

    def _error(self, residuals: Array, shares: Array) -> float:
        """The standard error from leaving out one cluster at a time."""
        count, index = self.clusters.count, self.clusters.index
        with np.errstate(all="ignore"):
            shifts = np.bincount(index, residuals) / (1 - np.bincount(index, shares))
            return float((count - 1) / count * (shifts @ shifts)) ** 0.5

    def _interval(self, value: float, error: float, units: int) -> Interval | None:
        from scipy.special import stdtrit

        if not np.isfinite(value):
            return None
        if units < 2 or not np.isfinite(error):
            return Interval(float(value))
        # Folds share their fitting records, which the clusters do not show.
        widening = 1 if self.scorer.observed.folds is None else 2**0.5
        reach = widening * error * stdtrit(units - 1, 1 - (1 - LEVEL) / 2 / self.comparisons)
        return Interval(float(value), float(value - reach), float(value + reach))
