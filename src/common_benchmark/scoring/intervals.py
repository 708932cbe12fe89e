"""How sure a difference between two candidates is. Records in one cluster count as one piece of evidence."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Generic, TypeVar

import numpy as np

from ..core.libraries import load
from ..core.records import Array
from .metric import LossScorer, RankScorer, RatioScorer, Scorer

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


S = TypeVar("S", bound=Scorer)


class Pairing(ABC, Generic[S]):
    """Differences in one metric on one set of records. `comparisons` share the 5% between them."""

    def __init__(self, scorer: S, clusters: Clusters, comparisons: int = 1) -> None:
        self.scorer, self.clusters, self.comparisons = scorer, clusters, max(comparisons, 1)
        self._known: dict[int, tuple[Array, Array]] = {}

    @abstractmethod
    def interval(self, predicted: Array, other: Array) -> Interval | None:
        """By how much `predicted` is worse than `other`. None if either score is undefined."""

    def _once(self, work: Callable[[Array], Array], predicted: Array) -> Array:
        """The best candidate's predictions come up in every pair."""
        if id(predicted) not in self._known:
            self._known[id(predicted)] = predicted, work(predicted)
        return self._known[id(predicted)][1]

    def _error(self, residuals: Array, shares: Array) -> float:
        """The standard error from leaving out one cluster at a time."""
        count, index = self.clusters.count, self.clusters.index
        with np.errstate(all="ignore"):
            shifts = np.bincount(index, residuals) / (1 - np.bincount(index, shares))
            return float((count - 1) / count * (shifts @ shifts)) ** 0.5

    def _interval(self, value: float, error: float, units: int) -> Interval | None:
        if not np.isfinite(value):
            return None
        if units < 2 or not np.isfinite(error):
            return Interval(float(value))
        # Folds share their fitting records, which the clusters do not show.
        widening = 1 if self.scorer.observed.folds is None else 2**0.5
        reach = (
            widening
            * error
            * load("scipy.special").stdtrit(units - 1, 1 - (1 - LEVEL) / 2 / self.comparisons)
        )
        return Interval(float(value), float(value - reach), float(value + reach))


class LossPairing(Pairing[LossScorer]):
    def interval(self, predicted: Array, other: Array) -> Interval | None:
        scorer, share = self.scorer, self.scorer.share
        first, second = (self._once(scorer.losses, own) for own in (predicted, other))
        if not (np.isfinite(first).all() and np.isfinite(second).all()):
            return None
        value = share @ (first - second)
        divisor = scorer.metric.divisor_of_gap(share @ first, share @ second, scorer)
        error = self._error(share * (first - second - value), share)
        return self._interval(value / divisor, error / divisor, self.clusters.count)


class RankPairing(Pairing[RankScorer]):
    def interval(self, predicted: Array, other: Array) -> Interval | None:
        jackknifed = partial(self.scorer.jackknifed, blocks=self.clusters.blocks)
        value, *left_out = self._once(jackknifed, other) - self._once(jackknifed, predicted)
        spread = (len(left_out) - 1) * np.var(left_out)
        return self._interval(value, spread**0.5, len(left_out))


class RatioPairing(Pairing[RatioScorer]):
    def interval(self, predicted: Array, other: Array) -> Interval | None:
        """Of the ratio itself, as it is judged against 1 and not against a rival."""
        scorer, value = self.scorer, self.scorer.score(predicted)
        if np.isnan(value):
            return None
        top, bottom = scorer.metric.terms(scorer.y, predicted)
        total = scorer.share @ bottom
        error = self._error(scorer.share * (top - value * bottom) / total, scorer.share * bottom / total)
        return self._interval(value, error, self.clusters.count)


def pairing_of(scorer: Scorer, clusters: Clusters, comparisons: int = 1) -> Pairing[Any]:
    match scorer:
        case LossScorer():
            return LossPairing(scorer, clusters, comparisons)
        case RankScorer():
            return RankPairing(scorer, clusters, comparisons)
        case RatioScorer():
            return RatioPairing(scorer, clusters)
    raise TypeError(f"{type(scorer).__name__} has no interval")
