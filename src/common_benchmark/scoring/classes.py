"""Metrics of predicted chances."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..core.records import Array
from ..protocol.types import Evaluation
from .amounts import Mse
from .deviance import class_deviance
from .metric import CLASSES, LossMetric


def _only_for_chances(losses: Array, predicted: Array) -> Array:
    losses[((predicted < 0) | (predicted > 1)).reshape(len(losses), -1).any(axis=1)] = np.nan
    return losses


class LogLoss(LossMetric):
    name = "log_loss"
    outcome_kinds = CLASSES

    def losses(self, y: Array, predicted: Array) -> Array:
        return _only_for_chances(class_deviance(y, predicted) / 2, predicted)


class Brier(LossMetric):
    name = "brier"
    outcome_kinds = CLASSES

    def losses(self, y: Array, predicted: Array) -> Array:
        return _only_for_chances(Mse().losses(y, predicted), predicted)


@dataclass(frozen=True, kw_only=True)
class ErrorRate(LossMetric):
    name = "error_rate"
    outcome_kinds = CLASSES
    moves_in_jumps = True
    threshold: float = 0.5

    @classmethod
    def of(cls, argument: float | None, evaluation: Evaluation) -> Self:
        return replace(super().of(argument, evaluation), threshold=evaluation.threshold)

    def losses(self, y: Array, predicted: Array) -> Array:
        if y.ndim == 1:
            return 1.0 * ((predicted > self.threshold) != y)
        return 1 - y[np.arange(len(y)), predicted.argmax(axis=1)]
