"""Predictions that were made elsewhere."""

from dataclasses import dataclass

from ..cohort.records import Array, Inputs, Records
from ..features.failure import Failure
from ..partitions.resample import Folds
from .base import Description, Fitted, Learner


@dataclass(frozen=True)
class External(Learner, Fitted):
    source: str  # a key of `Inputs.outside`
    is_rate: bool = False

    def fit(self, records: Records, folds: Folds) -> Fitted:
        return self

    def _given(self, inputs: Inputs) -> Array:
        if self.source not in inputs.outside:
            raise Failure("its predictions come from a file, which has none for these records")
        return inputs.outside[self.source]

    def rate(self, inputs: Inputs) -> Array:
        given = self._given(inputs)
        return given if self.is_rate or inputs.exposure is None else given / inputs.exposure

    def predict(self, inputs: Inputs) -> Array:
        return super().predict(inputs) if self.is_rate else self._given(inputs)

    def describe(self) -> Description:
        return Description("elsewhere")
