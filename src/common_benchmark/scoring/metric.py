"""What a metric is. Most are a mean of losses, a measure of ranking, or a ratio of two sums."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from ..core.problems import Fault
from ..core.records import Array, Records
from ..protocol.types import Evaluation, OutcomeKind

AMOUNTS: tuple[OutcomeKind, ...] = ("number", "count")
CLASSES: tuple[OutcomeKind, ...] = ("binary", "multiclass")


def defined(value: float | np.floating) -> float | None:
    return float(value) if np.isfinite(value) else None


@dataclass(frozen=True, eq=False)
class Observed:
    outcome: Array
    weight: Array
    exposure: Array | None = None
    folds: Array | None = None  # given when each fold's predictions come from a model of its own

    @classmethod
    def of(cls, records: Records) -> Self:
        return cls(records.outcome, records.weight, records.inputs.exposure)

    @property
    def rate_weight(self) -> Array:
        return self.weight if self.exposure is None else self.weight * self.exposure

    def rates(self, totals: Array) -> Array:
        """With a column for each class, or one."""
        return (totals if self.exposure is None else totals / self.exposure).reshape(len(totals), -1)

    def followed_by(self, other: Observed) -> Observed:
        """`other` may have further classes."""
        outcome = self.outcome
        if outcome.ndim > 1:
            outcome = np.pad(outcome, ((0, 0), (0, other.outcome.shape[1] - outcome.shape[1])))
        exposure = None
        if self.exposure is not None and other.exposure is not None:
            exposure = np.concatenate([self.exposure, other.exposure])
        return Observed(
            np.concatenate([outcome, other.outcome]), np.append(self.weight, other.weight), exposure
        )

    def take(self, rows: Array) -> Observed:
        exposure, folds = (None if values is None else values[rows] for values in (self.exposure, self.folds))
        return Observed(self.outcome[rows], self.weight[rows], exposure, folds)


type Rows = Array | slice


@dataclass(frozen=True, eq=False)
class Estimate:
    """A value, and how far each record pulls it. The pulls add to zero, and their squares to its variance."""

    value: float
    pull: Callable[[Array, Rows], Array]  # of these rows, if they had these outcomes
    share: Array  # of each record in the sum that the value is divided by
    predictions: tuple[Array, ...]  # behind it

    def __sub__(self, other: Estimate) -> Estimate:
        return Estimate(
            self.value - other.value,
            lambda outcome, rows: self.pull(outcome, rows) - other.pull(outcome, rows),
            (self.share + other.share) / 2,
            self.predictions + other.predictions,
        )


@dataclass(frozen=True, kw_only=True)
class Metric(ABC):
    name: ClassVar[str]
    words: ClassVar[str]  # for a reader who does not know the name
    outcome_kinds: ClassVar[tuple[OutcomeKind, ...]]
    higher_is_better: ClassVar[bool] = False
    moves_in_jumps: ClassVar[bool] = False  # so it can stand still while a model still learns
    withstands_heavy_tails: ClassVar[bool] = False  # so a huge outcome favours no candidate by much
    is_best_at_one: ClassVar[bool] = False  # so it cannot rank candidates
    span: ClassVar[tuple[float, float]] = (0, np.inf)  # of the scores that it can give

    per_exposure: bool = False

    @classmethod
    def of(cls, argument: float | None, evaluation: Evaluation) -> Self:
        """`argument` is the number in brackets after the name. Raises Fault if it does not suit."""
        if argument is not None:
            raise Fault(f"{cls.name} takes no argument", f"write {cls.name}")
        return cls(per_exposure=evaluation.per == "exposure")

    @abstractmethod
    def on(self, observed: Observed) -> Scorer: ...


class LossMetric(Metric):
    """A weighted mean of each record's loss, then a finishing step."""

    @abstractmethod
    def losses(self, y: Array, predicted: Array) -> Array:
        """Not finite for a record outside the metric's domain."""

    def finish(self, mean_loss: float, scorer: Scorer) -> float:
        return mean_loss

    def usual_loss(self, y: Array, mean_loss: float, scorer: Scorer) -> Array | float:
        """The loss at which a record with this outcome would leave the score as it is."""
        return mean_loss

    def divisor_of_gap(self, first: float, second: float, scorer: Scorer) -> float:
        """What turns the gap between two mean losses into the gap between their scores."""
        return 1.0

    def on(self, observed: Observed) -> LossScorer:
        return LossScorer(self, observed)


class RankMetric(Metric):
    """How well predictions put records in order."""

    higher_is_better = moves_in_jumps = True
    span = (0.0, 1.0)

    @abstractmethod
    def jackknifed(self, y: Array, predicted: Array, weight: Array, blocks: Array | None) -> Array:
        """The score on all records, then with each block left out."""

    def on(self, observed: Observed) -> RankScorer:
        return RankScorer(self, observed)


class RatioMetric(Metric):
    """One weighted sum over another."""

    without_bottom: ClassVar[float] = np.nan  # the score when that sum is zero

    @abstractmethod
    def terms(self, y: Array, predicted: Array) -> tuple[Array, Array]:
        """Each record's part of the top, and of the bottom."""

    def on(self, observed: Observed) -> RatioScorer:
        return RatioScorer(self, observed)


class Scorer(ABC):
    """A metric, bound to the outcomes that it scores. Predictions are totals. Undefined is NaN."""

    metric: Metric

    def __init__(self, observed: Observed, by_rate: bool) -> None:
        self.observed, self.divisor = observed, observed.exposure if by_rate else None
        self.y = self.scaled(observed.outcome)
        self.weight = observed.weight if self.divisor is None else observed.weight * self.divisor
        self.share = self.weight / self.weight.sum()

    def scaled(self, totals: Array, rows: Rows = slice(None)) -> Array:
        return totals if self.divisor is None else totals / self.divisor[rows]

    @cached_property
    def mean(self) -> Array:
        return self.share @ self.y

    @cached_property
    def variance(self) -> float:
        return float(self.share @ (self.y - self.mean) ** 2) if np.ptp(self.y) else np.nan

    @abstractmethod
    def loss(self, predicted: Array) -> float:
        """What tuning minimizes. Unlike some scores, it can be averaged over folds."""

    def finish(self, loss: float) -> float:
        return loss

    def score(self, predicted: Array) -> float:
        return self.finish(self.loss(predicted))

    def undefined(self, predicted: Array) -> Array:
        """The records that lie outside the metric's domain."""
        return np.arange(0)


class SmoothScorer(Scorer):
    """Its score comes from sums over the records, so each record's pull on it is known."""

    @abstractmethod
    def estimate(self, predicted: Array) -> Estimate: ...


class LossScorer(SmoothScorer):
    metric: LossMetric

    def __init__(self, metric: LossMetric, observed: Observed) -> None:
        super().__init__(observed, metric.per_exposure)
        self.metric = metric

    def losses(self, predicted: Array) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            return self.metric.losses(self.y, self.scaled(predicted))

    def loss(self, predicted: Array) -> float:
        with np.errstate(invalid="ignore", over="ignore"):
            mean = float(self.share @ self.losses(predicted))
        return mean if np.isfinite(mean) else np.nan

    def finish(self, loss: float) -> float:
        return self.metric.finish(loss, self)

    def undefined(self, predicted: Array) -> Array:
        return np.flatnonzero(~np.isfinite(self.losses(predicted)))

    def estimate(self, predicted: Array) -> Estimate:
        """Of the mean loss, before the finishing step."""
        mean = self.loss(predicted)

        def pull(outcome: Array, rows: Rows) -> Array:
            y = self.scaled(outcome, rows)
            losses = self.metric.losses(y, self.scaled(predicted[rows], rows))
            return self.share[rows] * (losses - self.metric.usual_loss(y, mean, self))

        return Estimate(mean, pull, self.share, (predicted,))


class RankScorer(Scorer):
    metric: RankMetric

    def __init__(self, metric: RankMetric, observed: Observed) -> None:
        # Ranked by total, a constant rate would get credit for the exposure.
        super().__init__(observed, by_rate=True)
        self.metric = metric

    def loss(self, predicted: Array) -> float:
        return -float(self.jackknifed(predicted)[0])

    def finish(self, loss: float) -> float:
        return -loss

    def jackknifed(self, predicted: Array, blocks: Array | None = None) -> Array:
        """The mean over the folds, as ranks from different folds' models do not mix."""
        folds, rate = self.observed.folds, self.scaled(predicted)
        parts = (
            [slice(None)] if folds is None else [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        )
        width = 1 if blocks is None else blocks.max() + 2
        values = []
        for rows in parts:
            own_blocks = None if blocks is None else blocks[rows]
            found = self.metric.jackknifed(self.y[rows], rate[rows], self.share[rows], own_blocks)
            values.append(np.append(found, np.full(width - len(found), found[0])))
        # A fold with one class has no order to get right, whichever candidate is scored.
        by_fold = np.array(values)
        is_ranked = np.isfinite(by_fold)
        count = np.where(is_ranked.any(axis=0), is_ranked.sum(axis=0), np.nan)
        return np.where(is_ranked, by_fold, 0).sum(axis=0) / count


class RatioScorer(SmoothScorer):
    metric: RatioMetric

    def __init__(self, metric: RatioMetric, observed: Observed) -> None:
        super().__init__(observed, by_rate=False)
        self.metric = metric

    def loss(self, predicted: Array) -> float:
        return -self.estimate(predicted).value

    def finish(self, loss: float) -> float:
        return -loss

    def estimate(self, predicted: Array) -> Estimate:
        tops, bottoms = self.metric.terms(self.y, predicted)
        top, bottom = float(self.share @ tops), float(self.share @ bottoms)
        ratio = top / bottom if bottom else self.metric.without_bottom

        def pull(outcome: Array, rows: Rows) -> Array:
            own_top, own_bottom = self.metric.terms(outcome, predicted[rows])
            return self.share[rows] * (own_top - ratio * own_bottom) / (bottom or np.inf)

        return Estimate(ratio, pull, self.share * bottoms / (bottom or np.inf), (predicted,))
