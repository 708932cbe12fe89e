"""Metrics of how far predicted amounts lie from the outcomes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..core.problems import Fault
from ..core.records import Array
from ..protocol.types import Evaluation
from .deviance import tweedie_deviance
from .metric import AMOUNTS, LossMetric, RatioMetric, Scorer


class Mse(LossMetric):
    name, words = "mse", "mean squared error"
    outcome_kinds = (*AMOUNTS, "binary")

    def losses(self, y: Array, predicted: Array) -> Array:
        return (y - predicted) ** 2 if y.ndim == 1 else ((y - predicted) ** 2).sum(axis=1)


class Rmse(Mse):
    name, words = "rmse", "root mean squared error"

    def finish(self, mean_loss: float, scorer: Scorer) -> float:
        return mean_loss**0.5

    def divisor_of_gap(self, first: float, second: float, scorer: Scorer) -> float:
        return first**0.5 + second**0.5 or 1.0


class R2(Mse):
    name, words = "r2", "share of variance explained"
    higher_is_better = True
    span = (-np.inf, 1.0)

    def usual_loss(self, y: Array, mean_loss: float, scorer: Scorer) -> Array:
        return mean_loss * (y - scorer.mean) ** 2 / scorer.variance

    def finish(self, mean_loss: float, scorer: Scorer) -> float:
        return 1 - mean_loss / scorer.variance

    def divisor_of_gap(self, first: float, second: float, scorer: Scorer) -> float:
        return scorer.variance


class Mae(LossMetric):
    name, words = "mae", "mean absolute error"
    withstands_heavy_tails = True
    outcome_kinds = (*AMOUNTS, "binary")

    def losses(self, y: Array, predicted: Array) -> Array:
        return np.abs(y - predicted)


@dataclass(frozen=True, kw_only=True)
class Deviance(LossMetric):
    outcome_kinds = AMOUNTS
    power: float = 0.0

    def losses(self, y: Array, predicted: Array) -> Array:
        return tweedie_deviance(y, predicted, self.power)


@dataclass(frozen=True, kw_only=True)
class PoissonDeviance(Deviance):
    name, words = "poisson_deviance", "a measure of misfit to counts"
    power: float = 1.0


@dataclass(frozen=True, kw_only=True)
class GammaDeviance(Deviance):
    name, words = "gamma_deviance", "a measure of misfit to amounts, relative to their size"
    power: float = 2.0


class TweedieDeviance(Deviance):
    name, words = "tweedie_deviance", "a measure of misfit to skewed amounts"

    @classmethod
    def of(cls, argument: float | None, evaluation: Evaluation) -> Self:
        if argument is None or not (argument == 0 or 1 <= argument <= 5):
            raise Fault("tweedie_deviance needs a power: 0, or from 1 to 5", "write tweedie_deviance(1.5)")
        return replace(super().of(None, evaluation), power=argument)


def deviance_per_exposure(power: float) -> LossMetric:
    """Under its usual name, if it has one."""
    named: dict[float, type[LossMetric]] = {0: Mse, 1: PoissonDeviance, 2: GammaDeviance}
    return (
        named[power](per_exposure=True) if power in named else TweedieDeviance(per_exposure=True, power=power)
    )


class ActualToExpected(RatioMetric):
    name, words = "actual_to_expected", "actual total over the predicted"
    is_best_at_one = True
    outcome_kinds = (*AMOUNTS, "binary")

    def terms(self, y: Array, predicted: Array) -> tuple[Array, Array]:
        return y, predicted


class Shortfall(RatioMetric):
    """The mean of outcome less prediction. Unlike their ratio, it makes sense for outcomes around zero."""

    span = (-np.inf, np.inf)

    def terms(self, y: Array, predicted: Array) -> tuple[Array, Array]:
        return y - predicted, np.ones(len(y))
