"""Predictions that were made elsewhere."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..core.failure import Failure
from ..core.records import Array, Inputs, Records, refuse_records
from ..partitions.resample import Folds
from .balance import Balance
from .base import Description, Fitted, Learner, Outside
from .families import Family
from .kind import Context, Kind, SettingFault

NOT_KNOWN = "not known"  # its size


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
        return Description(NOT_KNOWN)


@dataclass(frozen=True, eq=False)
class RebasedFit(Fitted):
    given: External
    balance: Balance

    def rate(self, inputs: Inputs) -> Array:
        return self.balance.apply(self.given.rate(inputs))

    def models_inside(self) -> Iterable[Fitted]:
        return (self.given,)

    def parts(self, records: Records) -> Iterator[tuple[str, Fitted, Records]]:
        return self.given.parts(records)

    def describe(self) -> Description:
        factor = self.balance.factor
        scaled = {"odds times": float(factor[1] / factor[0])} if factor.ndim else {"times": float(factor)}
        return Description(NOT_KNOWN, scaled)


@dataclass(frozen=True)
class Rebased(Learner):
    """Outside predictions, scaled to the total of the fitting records. A chance has its odds scaled."""

    given: External

    def inner(self) -> tuple[Learner, ...]:
        return (self.given,)

    def fit(self, records: Records, folds: Folds) -> Fitted:
        rates = self.given.rate(records.inputs)
        is_lacking = ~np.isfinite(rates)
        fix = "give one for every training record too, or remove rebase"
        refuse_records(
            records.inputs.ids,
            is_lacking,
            lambda count: f"rebase finds no prediction for {count} of train",
            fix,
        )
        if records.classes:
            is_outside = (rates < 0) | (rates > 1)
            refuse_records(
                records.inputs.ids,
                is_outside,
                lambda count: f"its prediction is not a probability for {count}",
            )
        if not (records.rate_weight @ rates > 0 and records.mean_rate() > 0):
            raise Failure(
                "rebase needs train's predictions and outcomes to add to more than zero", "remove rebase"
            )
        family = Family.named("binomial" if records.classes else "poisson")
        return RebasedFit(self.given, Balance.learn(family, records, rates))


@dataclass(frozen=True, kw_only=True)
class ExternalSettings(Kind):
    model, words = "external", "a set of predictions made elsewhere"
    is_fitted_on_predictors = can_be_part = False
    column: str | None = None
    path: str | None = None
    lock: str | None = None
    predicts: Literal["total", "rate"] = "total"
    rebase: bool = False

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
        if self.rebase and task.kind == "multiclass":
            yield ("rebase",), "several classes have no one total", "remove rebase"
        if self.predicts == "rate" and not task.exposure:
            yield ("predicts",), "a rate needs an exposure", "add task.exposure, or remove predicts"

    def learner(self, context: Context) -> Learner:
        given = External(context.name, self.column, self.predicts == "rate")
        return Rebased(given) if self.rebase else given
