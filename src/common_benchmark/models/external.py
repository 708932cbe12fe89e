"""Predictions that were made elsewhere."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ..core.failure import Failure
from ..core.records import Array, Inputs, Records
from ..partitions.resample import Folds
from .base import Description, Fitted, Learner, Outside
from .kind import Context, Kind, SettingFault


@dataclass(frozen=True)
class External(Learner, Fitted):
    candidate: str
    column: str | None  # None: they come in a file of their own
    is_rate: bool = False

    def externals(self) -> tuple[Outside, ...]:
        return (Outside(self.candidate, self.column),)

    def private_values(self, records: Records, rows: Array) -> list[object]:
        found = self._found(records.inputs)
        return [] if found is None else [found[rows]]

    def fit(self, records: Records, folds: Folds) -> Fitted:
        return self

    def _found(self, inputs: Inputs) -> Array | None:
        return inputs.outside.get(self.column) if self.column else inputs.supplied.get(self.candidate)

    def _given(self, inputs: Inputs) -> Array:
        if (found := self._found(inputs)) is None:
            raise Failure("its predictions come from a file, which has none for these records")
        return found

    def rate(self, inputs: Inputs) -> Array:
        given = self._given(inputs)
        return given if self.is_rate or inputs.exposure is None else given / inputs.exposure

    def predict(self, inputs: Inputs) -> Array:
        return super().predict(inputs) if self.is_rate else self._given(inputs)

    def describe(self) -> Description:
        return Description("elsewhere")


@dataclass(frozen=True, kw_only=True)
class ExternalSettings(Kind):
    model = "external"
    is_fitted_on_predictors = can_be_part = False
    column: str | None = None
    path: str | None = None
    lock: str | None = None
    predicts: Literal["total", "rate"] = "total"

    def faults(self, context: Context) -> Iterator[SettingFault]:
        task = context.protocol.task
        if (self.column is None) == (self.path is None):
            yield (), "an external candidate takes either column or path", "give one of them"
        if self.column and task.kind == "multiclass":
            yield (
                ("column",),
                "one column cannot hold several classes",
                "use path, with prediction[CLASS] columns",
            )
        if self.predicts == "rate" and not task.exposure:
            yield ("predicts",), "a rate needs an exposure", "add task.exposure, or remove predicts"

    def learner(self, context: Context) -> Learner:
        return External(context.name, self.column, self.predicts == "rate")
