"""The candidate that knows nothing: the training mean, rate or class shares."""

from dataclasses import dataclass

import numpy as np

from ..core.records import Array, Inputs, Records
from ..partitions.resample import Folds
from .base import Description, Fitted, Learner


@dataclass(frozen=True, eq=False)
class Constant(Fitted):
    value: Array

    def rate(self, inputs: Inputs) -> Array:
        return np.full((len(inputs), *self.value.shape), self.value)

    def describe(self) -> Description:
        return Description("mean" if self.value.ndim == 0 else "shares")


@dataclass(frozen=True)
class Baseline(Learner):
    def fit(self, records: Records, folds: Folds) -> Fitted:
        return Constant(np.asarray(records.mean_rate()))
