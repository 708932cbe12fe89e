"""Fit on the log or the square root of the outcome, and predict on its own scale."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ...core.records import Array, Inputs, Records, refuse_records
from ...core.stored import Stored
from ...partitions.resample import Folds
from ..base import Description, Fitted, Learner


@dataclass(frozen=True)
class Transform(Stored):
    function: Literal["log", "sqrt"]
    shift: float = 0.0

    def applied(self, records: Records) -> Records:
        shifted, is_log = records.rate + self.shift, self.function == "log"
        refuse_records(
            records.inputs.ids,
            shifted <= 0 if is_log else shifted < 0,
            lambda count: f"the {self.function} of the outcome is undefined for {count}",
            "add a shift, or use a family with a log link",
        )
        outcome = np.log(shifted) if is_log else np.sqrt(shifted)
        return Records(replace(records.inputs, exposure=None), outcome, records.rate_weight)


@dataclass(frozen=True, eq=False)
class BackTransformed(Fitted):
    model: Fitted
    transform: Transform
    correction: float  # Duan's smearing factor, or the mean squared residual

    def rate(self, inputs: Inputs) -> Array:
        fitted = self.model.rate(inputs)
        with np.errstate(over="ignore"):
            mean = (
                np.exp(fitted) * self.correction
                if self.transform.function == "log"
                else fitted**2 + self.correction
            )
        return mean - self.transform.shift

    def models_inside(self) -> Iterable[Fitted]:
        return (self.model,)

    def describe(self) -> Description:
        return self.model.describe()

    def parts(self, records: Records) -> Iterator[tuple[str, Fitted, Records]]:
        scale = f"{self.transform.function} scale"
        return ((scale, model, seen) for _, model, seen in self.model.parts(self.transform.applied(records)))


@dataclass(frozen=True)
class Transformed(Learner):
    learner: Learner
    transform: Transform

    def inner(self) -> tuple[Learner, ...]:
        return (self.learner,)

    def check(self, records: Records) -> None:
        self.transform.applied(records)

    def fit(self, records: Records, folds: Folds) -> Fitted:
        seen = self.transform.applied(records)
        model = self.learner.fit(seen, folds)
        residual = seen.outcome - model.rate(seen.inputs)
        spread = np.exp(residual) if self.transform.function == "log" else residual**2
        return BackTransformed(model, self.transform, float(np.average(spread, weights=seen.weight)))
