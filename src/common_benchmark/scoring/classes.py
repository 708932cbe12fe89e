"""Metrics of predicted chances."""

import numpy as np

from ..core.records import Array
from .amounts import Mse
from .deviance import class_deviance
from .metric import CLASSES, LossMetric


def _only_for_chances(losses: Array, predicted: Array) -> Array:
    losses[((predicted < 0) | (predicted > 1)).reshape(len(losses), -1).any(axis=1)] = np.nan
    return losses


class LogLoss(LossMetric):
    name, words = "log_loss", "a measure of misfit of the predicted chances"
    outcome_kinds = CLASSES

    def losses(self, y: Array, predicted: Array) -> Array:
        return _only_for_chances(class_deviance(y, predicted) / 2, predicted)


class Brier(LossMetric):
    name, words = "brier", "mean squared error of the predicted chances"
    outcome_kinds = CLASSES

    def losses(self, y: Array, predicted: Array) -> Array:
        return _only_for_chances(Mse().losses(y, predicted), predicted)
