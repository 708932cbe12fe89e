"""The calibration slope: outcomes regressed on predictions. Under 1, the predictions are too spread out."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..core.records import Array
from ..protocol.types import Evaluation, OutcomeKind
from .metric import AMOUNTS, Estimate, Metric, Observed, Rows, SmoothScorer

MOST_STEPS = 50
NO_SPREAD = 1e-9  # relative to their size; rates that are the same differ by this much after rounding


@dataclass(frozen=True, kw_only=True)
class CalibrationSlope(Metric):
    """A logistic regression on the log odds, a Poisson one on the log rate, or for amounts a linear one."""

    name, words = "calibration_slope", "slope of the outcomes on the predictions"
    outcome_kinds = (*AMOUNTS, "binary")
    is_best_at_one = True
    span = (-np.inf, np.inf)
    kind: OutcomeKind = "number"

    @classmethod
    def of(cls, argument: float | None, evaluation: Evaluation) -> Self:
        return replace(super().of(argument, evaluation), kind=evaluation.outcome_kind)

    def link(self, mean: Array) -> Array:
        if self.kind == "number":
            return mean
        return np.log(mean if self.kind == "count" else mean / (1 - mean))

    def mean_and_variance(self, eta: Array) -> tuple[Array, Array]:
        if self.kind == "number":
            return eta, np.ones(len(eta))
        mean = np.exp(eta) if self.kind == "count" else 1 / (1 + np.exp(-eta))
        return mean, mean if self.kind == "count" else mean * (1 - mean)

    def on(self, observed: Observed) -> SlopeScorer:
        return SlopeScorer(self, observed)


@dataclass(frozen=True, eq=False)
class CalibrationLine:
    slope: float
    rates: Array  # the predictions, as the line corrects them
    leverage: Array  # how far a unit of each record's residual moves the slope


class SlopeScorer(SmoothScorer):
    metric: CalibrationSlope

    def __init__(self, metric: CalibrationSlope, observed: Observed) -> None:
        super().__init__(observed, by_rate=True)
        self.metric = metric

    def loss(self, predicted: Array) -> float:
        return abs(self.score(predicted) - 1)

    def score(self, predicted: Array) -> float:
        return self.estimate(predicted).value

    def undefined(self, predicted: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.flatnonzero(~np.isfinite(self.metric.link(self.scaled(predicted))))

    def estimate(self, predicted: Array) -> Estimate:
        line = self.line(predicted)

        def pull(outcome: Array, rows: Rows) -> Array:
            assert line
            return line.leverage[rows] * (self.scaled(outcome, rows) - line.rates[rows])

        return Estimate(line.slope if line else np.nan, pull, self.share, (predicted,))

    @np.errstate(all="ignore")
    def line(self, predicted: Array) -> CalibrationLine | None:
        """By Newton's method. None if the predictions do not vary, or separate the outcomes."""
        x = self.metric.link(self.scaled(predicted))
        if not (
            np.isfinite(x).all()
            and np.ptp(x) > NO_SPREAD * max(np.abs(x).max(), self.metric.kind != "number")
        ):
            return None
        eta, slope = np.full(len(x), self.metric.link(self.mean)), 0.0
        for _ in range(MOST_STEPS):
            rates, variance = self.metric.mean_and_variance(eta)
            weight, residual = self.share * variance, self.y - rates
            centred = x - weight @ x / weight.sum()
            leverage = self.share * centred / (weight @ centred**2)
            step = float(leverage @ residual)
            if not np.isfinite(step):
                return None
            move = step * centred + self.share @ residual / weight.sum()
            if np.abs(move).max() <= 1e-9 * np.abs(eta).max() + 1e-11 * np.ptp(x):
                return CalibrationLine(slope, rates, leverage)
            # A whole step from far away can overflow an exponential.
            length = 1.0 if self.metric.kind == "number" else min(1.0, 5 / np.abs(move).max())
            eta, slope = eta + length * move, slope + length * step
        return None
