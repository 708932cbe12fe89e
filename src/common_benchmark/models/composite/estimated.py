"""`when_late: estimate`: a first stage predicts late values from the other predictors."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from ...core.failure import Failure
from ...core.parallel import each
from ...core.records import Array, Category, Column, Inputs, Records, is_missing
from ...core.stored import Stored
from ...features.terms import Call
from ...partitions.resample import NO_FOLDS, Folds
from ..base import Description, Fitted, Learner
from ..baseline import Baseline
from ..families import Family
from ..linear.penalized import Penalized

RIDGE = 0.01  # enough to settle aliased or separating columns, and too little to need tuning
RARE_LEVEL = 20


@dataclass(frozen=True, eq=False)
class FirstStage(Stored):
    model: Fitted
    levels: tuple[str, ...]
    low: float = 0.0
    high: float = 0.0

    @classmethod
    def learn(cls, records: Records, name: str) -> FirstStage:
        rows = np.flatnonzero(~is_missing(records.hindsight[name]))
        if not len(rows):
            raise Failure(f"{name} cannot be estimated: no fitting record has its true value")
        known = records.take(rows)
        truth, inputs = known.hindsight[name], replace(known.inputs, exposure=None)
        others = {other: column for other, column in inputs.columns.items() if other not in inputs.late}
        terms = tuple(
            (Call("pool", (other,), RARE_LEVEL) if isinstance(column, Category) else other,)
            for other, column in others.items()
        )
        if isinstance(truth, Category):
            truth = truth.present()
            target = Records(inputs, np.eye(len(truth.levels))[truth.codes], known.weight, truth.levels)
            learner = (
                Penalized(terms, Family("multinomial", "logit"), 0, (RIDGE,))
                if len(truth.levels) > 1
                else Baseline()
            )
            return cls(learner.fit(target, NO_FOLDS), truth.levels)
        ridge = Penalized(terms, Family.named("gaussian", "identity"), 0, (RIDGE * float(truth.std()),))
        return cls(
            ridge.fit(Records(inputs, truth, known.weight), NO_FOLDS),
            (),
            float(truth.min()),
            float(truth.max()),
        )

    def fill(self, column: Column, rows: Array, inputs: Inputs) -> Column:
        if not len(rows):
            return column
        guess = self.model.rate(inputs.take(rows))
        if not isinstance(column, Category):
            filled = column.copy()
            # Within the range of true values, so that log and sqrt can take an estimate as they can those.
            filled[rows] = np.clip(guess, self.low, self.high)
            return filled
        levels = tuple(sorted({*column.levels, *self.levels}))
        position = {level: i for i, level in enumerate(levels)}
        codes = np.array([position[level] for level in column.levels])[column.codes]
        codes[rows] = np.array([position[level] for level in self.levels])[guess.argmax(axis=1)]
        return Category(codes, levels)


@dataclass(frozen=True, eq=False)
class Staged(Fitted):
    stages: Mapping[str, FirstStage]
    cross_fitted: Mapping[str, Column]  # what the model saw in its fitting records
    model: Fitted

    def rate(self, inputs: Inputs) -> Array:
        filled = {
            name: stage.fill(inputs.columns[name], np.flatnonzero(inputs.late[name]), inputs)
            for name, stage in self.stages.items()
        }
        return self.model.rate(inputs.with_columns(filled))

    def fitted_rate(self, inputs: Inputs) -> Array:
        return self.model.fitted_rate(inputs.with_columns(self.cross_fitted))

    def models_inside(self) -> Iterable[Fitted]:
        return (self.model, *(stage.model for stage in self.stages.values()))

    def predictors(self) -> set[str]:
        return super().predictors() | set(self.stages)

    def for_saving(self) -> Self:
        return replace(self, cross_fitted={})

    def describe(self) -> Description:
        return self.model.describe()

    def parts(self, records: Records) -> Iterator[tuple[str, Fitted, Records]]:
        return self.model.parts(replace(records, inputs=records.inputs.with_columns(self.cross_fitted)))


@dataclass(frozen=True)
class Estimated(Learner):
    learner: Learner
    libraries = ("scipy.linalg.lapack", "scipy.sparse")

    def inner(self) -> tuple[Learner, ...]:
        return (self.learner,)

    def fit(self, records: Records, folds: Folds) -> Fitted:
        """A fitting record's estimate comes from a first stage that has not seen its true value."""
        block = folds.blocks_for_cross_fitting(len(records))
        columns = {}
        for name, late in records.inputs.late.items():
            blocks = np.unique(block[late])
            others = (records.take(np.flatnonzero(block != own)) for own in blocks)
            stages = each(partial(FirstStage.learn, name=name), others)
            column = records.inputs.columns[name]
            for own, stage in zip(blocks, stages, strict=True):
                column = stage.fill(column, np.flatnonzero(late & (block == own)), records.inputs)
            columns[name] = column
        model = self.learner.fit(replace(records, inputs=records.inputs.with_columns(columns)), folds)
        return Staged({name: FirstStage.learn(records, name) for name in columns}, columns, model)
