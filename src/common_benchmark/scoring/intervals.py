"""How sure a score is, or the difference between two candidates' scores."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..core.records import Array
from .evidence import Evidence
from .metric import Estimate, LossScorer, RankScorer, Scorer, SmoothScorer

MISS = 0.05  # the chance that an interval misses the truth


@dataclass(frozen=True)
class Interval:
    value: float
    low: float | None = None  # None: the records cannot support one
    high: float | None = None

    @classmethod
    def from_json(cls, found: Mapping[str, Any] | None) -> Self | None:
        return cls(**found) if found and found["value"] is not None else None

    @property
    def width(self) -> float | None:
        return None if self.low is None or self.high is None else self.high - self.low

    def holds(self, value: float) -> bool:
        return self.low is not None and self.high is not None and self.low <= value <= self.high

    def excludes(self, value: float) -> bool:
        return self.low is not None and not self.holds(value)


class Pairing[S: Scorer, Worked](ABC):
    """Intervals in one metric on one set of records. Each is None if a score is undefined."""

    def __init__(self, scorer: S, evidence: Evidence) -> None:
        self.scorer, self.evidence = scorer, evidence
        self._known: dict[int, tuple[Array, Worked]] = {}

    @abstractmethod
    def gap(self, predicted: Array, other: Array, miss: float = MISS) -> Interval | None:
        """By how much `predicted` is worse than `other`."""

    @abstractmethod
    def _around(self, predicted: Array, miss: float) -> Interval | None: ...

    @abstractmethod
    def _work(self, predicted: Array) -> Worked: ...

    def own(self, predicted: Array, miss: float = MISS) -> Interval | None:
        """Of the score itself. One that no record moves, as when every event is found, has none."""
        found = self._around(predicted, miss)
        if found is None or found.low is None or found.high is None:
            return found
        if found.high - found.low <= 1e-12 * abs(found.value):
            return Interval(found.value)
        least, most = self.scorer.metric.span
        if found.value < least:  # a ratio of totals that are not positive
            return found
        return Interval(found.value, max(found.low, least), min(found.high, most))

    def _once(self, predicted: Array) -> Worked:
        """The best candidate's predictions come up in every pair."""
        if id(predicted) not in self._known:
            self._known[id(predicted)] = predicted, self._work(predicted)
        return self._known[id(predicted)][1]

    def _interval(self, value: float, below: float, above: float) -> Interval:
        if not (self.evidence.is_enough and np.isfinite(below + above)):
            return Interval(float(value))
        least, most = self.scorer.metric.span
        widest = most - least  # that two scores can be apart
        return Interval(float(value), float(max(value - below, -widest)), float(min(value + above, widest)))


class SmoothPairing(Pairing[SmoothScorer, Estimate]):
    def _work(self, predicted: Array) -> Estimate:
        return self.scorer.estimate(predicted)

    def _of(self, estimate: Estimate, miss: float, is_gap: bool, divisor: float = 1) -> Interval | None:
        if not np.isfinite(estimate.value / divisor):
            return None
        withstood = is_gap and self.scorer.metric.withstands_heavy_tails
        below, above = self.evidence.reaches(estimate, miss / 2, withstood)
        return self._interval(estimate.value / divisor, below / divisor, above / divisor)

    def gap(self, predicted: Array, other: Array, miss: float = MISS) -> Interval | None:
        return self._of(self._once(other) - self._once(predicted), miss, is_gap=True)

    def _around(self, predicted: Array, miss: float) -> Interval | None:
        return self._of(self._once(predicted), miss, is_gap=False)


class LossPairing(SmoothPairing):
    scorer: LossScorer

    def gap(self, predicted: Array, other: Array, miss: float = MISS) -> Interval | None:
        first, second = self._once(predicted), self._once(other)
        divisor = self.scorer.metric.divisor_of_gap(first.value, second.value, self.scorer)
        return self._of(first - second, miss, is_gap=True, divisor=divisor)

    def _around(self, predicted: Array, miss: float) -> Interval | None:
        loss = super()._around(predicted, miss)
        if loss is None or not np.isfinite(score := self.scorer.finish(loss.value)):
            return None
        ends = (self.scorer.finish(max(end, 0.0)) for end in (loss.low, loss.high) if end is not None)
        return Interval(score, *sorted(ends))


@dataclass(frozen=True, eq=False)
class Jackknife:
    """Each starts with the score on all the records."""

    by_block: Array
    by_period: Array | None

    def __sub__(self, other: Jackknife) -> Jackknife:
        by_period = None if self.by_period is None else self.by_period - other.by_period
        return Jackknife(self.by_block - other.by_block, by_period)


class RankPairing(Pairing[RankScorer, Jackknife]):
    def _work(self, predicted: Array) -> Jackknife:
        calendar = self.evidence.calendar
        by_period = (
            self.scorer.jackknifed(predicted, calendar.index) if calendar and calendar.count > 1 else None
        )
        return Jackknife(self.scorer.jackknifed(predicted, self.evidence.clusters.blocks), by_period)

    def _of(self, found: Jackknife, miss: float) -> Interval | None:
        def shifts(scores: Array) -> Array:
            return scores[1:] - scores[1:].mean()

        if not np.isfinite(value := found.by_block[0]):
            return None
        by_period = None if found.by_period is None else shifts(found.by_period)
        reach = self.evidence.reach_of_ranks(shifts(found.by_block), by_period, miss / 2)
        return self._interval(value, reach, reach)

    def gap(self, predicted: Array, other: Array, miss: float = MISS) -> Interval | None:
        return self._of(self._once(other) - self._once(predicted), miss)

    def _around(self, predicted: Array, miss: float) -> Interval | None:
        return self._of(self._once(predicted), miss)


def pairing_of(scorer: Scorer, evidence: Evidence) -> Pairing[Any, Any]:
    match scorer:
        case LossScorer():
            return LossPairing(scorer, evidence)
        case SmoothScorer():
            return SmoothPairing(scorer, evidence)
        case RankScorer():
            return RankPairing(scorer, evidence)
    raise TypeError(f"{type(scorer).__name__} has no interval")
