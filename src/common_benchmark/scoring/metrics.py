"""The metrics. A loss metric is a weighted mean of per-record losses, then a finishing step."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..cohort.records import Array
from . import ranks
from .deviance import class_deviance, tweedie_deviance


@dataclass(frozen=True, eq=False)
class Observed:
    outcome: Array
    weight: Array
    exposure: Array | None = None
    folds: Array | None = None  # given when each fold's predictions come from a model of its own

    def take(self, rows: Array) -> "Observed":
        exposure, folds = (None if values is None else values[rows] for values in (self.exposure, self.folds))
        return Observed(self.outcome[rows], self.weight[rows], exposure, folds)


@dataclass(frozen=True)
class Metric:
    base: str
    power: float | None = None
    per_exposure: bool = False
    threshold: float = 0.5

    @property
    def higher_is_better(self) -> bool:
        return self.base in ("r2", *RANKS)

    @property
    def is_loss(self) -> bool:
        return self.base in LOSSES

    def on(self, observed: Observed) -> "Scorer":
        return Scorer(self, observed)


def _squared(y: Array, predicted: Array, metric: Metric) -> Array:
    return (y - predicted) ** 2 if y.ndim == 1 else ((y - predicted) ** 2).sum(axis=1)


def _wrong_class(y: Array, predicted: Array, metric: Metric) -> Array:
    if y.ndim == 1:
        return 1.0 * ((predicted > metric.threshold) != y)
    return 1 - y[np.arange(len(y)), predicted.argmax(axis=1)]


LOSSES: dict[str, Callable[[Array, Array, Metric], Array]] = {
    **dict.fromkeys(("rmse", "mse", "r2", "brier"), _squared),
    "mae": lambda y, predicted, _: np.abs(y - predicted),
    "poisson_deviance": lambda y, predicted, _: tweedie_deviance(y, predicted, 1),
    "gamma_deviance": lambda y, predicted, _: tweedie_deviance(y, predicted, 2),
    "tweedie_deviance": lambda y, predicted, metric: tweedie_deviance(y, predicted, metric.power or 0),
    "log_loss": lambda y, predicted, _: class_deviance(y, predicted) / 2,
    "error_rate": _wrong_class,
}
RANKS = {"gini": ranks.gini, "auc": ranks.auc}
NEED_CHANCES = ("log_loss", "brier")


class Scorer:
    """A metric, bound to the outcomes that it scores. Predictions are totals. Undefined is NaN."""

    def __init__(self, metric: Metric, observed: Observed) -> None:
        self.metric, self.observed = metric, observed
        # Ranked by total, a constant rate would get credit for the exposure.
        by_rate = (metric.per_exposure and metric.is_loss) or metric.base in RANKS
        self.divisor = observed.exposure if by_rate else None
        self.y = self.scaled(observed.outcome)
        weight = observed.weight if self.divisor is None else observed.weight * self.divisor
        self.share = weight / weight.sum()

    def scaled(self, totals: Array) -> Array:
        return totals if self.divisor is None else totals / self.divisor

    def losses(self, predicted: Array) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            losses = LOSSES[self.metric.base](self.y, self.scaled(predicted), self.metric)
        if self.metric.base in NEED_CHANCES:
            losses[((predicted < 0) | (predicted > 1)).reshape(len(losses), -1).any(axis=1)] = np.nan
        return losses

    def undefined(self, predicted: Array) -> Array:
        """The records that lie outside the metric's domain."""
        return np.flatnonzero(~np.isfinite(self.losses(predicted))) if self.metric.is_loss else np.arange(0)

    @cached_property
    def variance(self) -> float:
        return float(self.share @ (self.y - self.share @ self.y) ** 2) if np.ptp(self.y) else np.nan

    def badness(self, predicted: Array) -> float:
        """Lower is better, and it can be averaged over folds."""
        if not self.metric.is_loss:
            return -float(self.ranked(predicted)[0])
        with np.errstate(invalid="ignore", over="ignore"):
            mean = float(self.share @ self.losses(predicted))
        return mean if np.isfinite(mean) else np.nan

    def finish(self, badness: float) -> float:
        if self.metric.base == "r2":
            return 1 - badness / self.variance
        return badness**0.5 if self.metric.base == "rmse" else badness if self.metric.is_loss else -badness

    def score(self, predicted: Array) -> float:
        if self.metric.base == "actual_to_expected":
            expected = float(self.share @ predicted)
            return float(self.share @ self.y) / expected if expected else np.nan
        return self.finish(self.badness(predicted))

    def ranked(self, predicted: Array, blocks: Array | None = None) -> Array:
        """A rank metric on all records, then without each block.

        Ranks from different folds' models do not mix.
        """
        folds, rate = self.observed.folds, self.scaled(predicted)
        parts = (
            [slice(None)] if folds is None else [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        )
        width = 1 if blocks is None else blocks.max() + 2
        values = []
        for rows in parts:
            found = RANKS[self.metric.base](
                self.y[rows], rate[rows], self.share[rows], None if blocks is None else blocks[rows]
            )
            values.append(np.append(found, np.full(width - len(found), found[0])))
        # A fold with one class has no order to get right, whichever candidate is scored.
        defined = np.isfinite(values)
        return np.where(defined, values, 0).sum(axis=0) / np.where(
            defined.any(axis=0), defined.sum(axis=0), np.nan
        )
