"""Metrics of the decision to flag a record, which is taken when its chance is above the threshold."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from ..core.problems import Fault
from ..core.records import Array
from ..protocol.types import Costs, Evaluation, OutcomeKind
from .metric import CLASSES, LossMetric, Metric, RatioMetric

EVEN = Costs(1, 1)


@dataclass(frozen=True, kw_only=True)
class AtThreshold(Metric):
    outcome_kinds: ClassVar[tuple[OutcomeKind, ...]] = ("binary",)
    moves_in_jumps = True
    span = (0.0, 1.0)
    threshold: float = 0.5

    @classmethod
    def of(cls, argument: float | None, evaluation: Evaluation) -> Self:
        return replace(super().of(argument, evaluation), threshold=evaluation.threshold)

    def flagged(self, predicted: Array) -> Array:
        return 1.0 * (predicted > self.threshold)


class ErrorRate(AtThreshold, LossMetric):
    name, words = "error_rate", "share of records put in the wrong class"
    outcome_kinds = CLASSES

    def losses(self, y: Array, predicted: Array) -> Array:
        if y.ndim == 1:
            return np.abs(self.flagged(predicted) - y)
        return 1 - y[np.arange(len(y)), predicted.argmax(axis=1)]


@dataclass(frozen=True, kw_only=True)
class Cost(AtThreshold, LossMetric):
    name, words = "cost", "mean cost of wrong decisions"
    span = (0.0, np.inf)
    costs: Costs = EVEN

    @classmethod
    def of(cls, argument: float | None, evaluation: Evaluation) -> Self:
        if evaluation.costs is None:
            fix = "add costs: {false_positive: 1, false_negative: 10} under evaluation"
            raise Fault("nothing says what a wrong decision costs", fix)
        return replace(super().of(argument, evaluation), costs=evaluation.costs)

    def losses(self, y: Array, predicted: Array) -> Array:
        flagged = self.flagged(predicted)
        return self.costs.false_positive * flagged * (1 - y) + self.costs.false_negative * (1 - flagged) * y


class Sensitivity(AtThreshold, RatioMetric):
    name, words = "sensitivity", "share of positive records that are flagged"
    higher_is_better = True

    def terms(self, y: Array, predicted: Array) -> tuple[Array, Array]:
        return self.flagged(predicted) * y, y


class Specificity(AtThreshold, RatioMetric):
    name, words = "specificity", "share of negative records that are not flagged"
    higher_is_better = True

    def terms(self, y: Array, predicted: Array) -> tuple[Array, Array]:
        return (1 - self.flagged(predicted)) * (1 - y), 1 - y


class Precision(AtThreshold, RatioMetric):
    name, words = "precision", "share of flagged records that are positive"
    higher_is_better = True
    without_bottom = 0.0  # the baseline of a rare outcome flags nothing, and must still be ranked

    def terms(self, y: Array, predicted: Array) -> tuple[Array, Array]:
        flagged = self.flagged(predicted)
        return flagged * y, flagged
