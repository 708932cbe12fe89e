"""The factors of a formula, each learned from fitting records and replayed on others."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from ..core.numerals import in_full
from ..core.records import MISSING_LEVEL, Array, Category, Inputs
from ..core.stored import Stored
from .levels import Levels, binned


class NumberStep(Stored, ABC):
    """A function of one number."""

    @abstractmethod
    def label(self, inner: str) -> str: ...

    @abstractmethod
    def apply(self, x: Array, inner: str, ids: Array) -> Array:
        """`inner` and `ids` are for the message, if some values lie outside the function's domain."""


class Basis(Stored, ABC):
    @abstractmethod
    def apply(self, inputs: Array) -> Array:
        """Takes and gives one row for each column."""


@dataclass(frozen=True, eq=False)
class Number(Stored):
    """A column with its median for missing values, and then any functions of it."""

    column: str
    median: float
    steps: tuple[NumberStep, ...] = ()

    @property
    def label(self) -> str:
        label = self.column
        for step in self.steps:
            label = step.label(label)
        return label

    def values(self, inputs: Inputs, fill: bool = True) -> Array:
        x = np.asarray(inputs.columns[self.column], dtype=float)
        if fill and (missing := np.isnan(x)).any():
            x = np.where(missing, self.median, x)
        return self.applied(x, inputs.ids)

    def applied(self, x: Array, ids: Array) -> Array:
        label = self.column
        for step in self.steps:
            x, label = step.apply(x, label, ids), step.label(label)
        return x


@dataclass(frozen=True, eq=False)
class NumberFactor(Stored):
    label: str
    sources: tuple[Number, ...]
    basis: Basis | None = None
    width: int = 1

    @property
    def names(self) -> list[str]:
        return [f"{self.label}[{i + 1}]" for i in range(self.width)] if self.basis else [self.label]

    def predictors(self) -> list[str]:
        return [source.column for source in self.sources]

    def values(self, inputs: Inputs) -> list[Array]:
        columns = [source.values(inputs) for source in self.sources]
        return list(self.basis.apply(np.array(columns))) if self.basis else columns


@dataclass(frozen=True, eq=False)
class LevelFactor(Stored):
    label: str
    source: str | Number
    levels: Levels
    cuts: Array | None = None
    empty_bands: tuple[int, ...] = ()
    is_from_outcome: bool = False  # whether the outcome decided which levels go together

    @property
    def names(self) -> list[str]:
        return [f"{self.label}[{level}]" for level in self.levels.labels]

    def predictors(self) -> list[str]:
        return [self.source.column if isinstance(self.source, Number) else self.source]

    def category(self, inputs: Inputs) -> Category:
        if isinstance(self.source, Number) and self.cuts is not None:
            return binned(self.source.values(inputs, fill=False), self.cuts)
        if isinstance(self.source, Number):
            return as_levels(self.source.values(inputs, fill=False))
        column = inputs.columns[self.source]
        assert isinstance(column, Category)
        return column

    def codes(self, inputs: Inputs) -> Array:
        return self.levels.codes(self.category(inputs))

    @property
    def is_number_as_levels(self) -> bool:
        return isinstance(self.source, Number) and self.cuts is None

    def stand_ins(self, inputs: Inputs) -> dict[str, int]:
        if not (self.empty_bands or self.is_number_as_levels):
            return {}
        found = self.category(inputs)
        counts = found.counts().astype(int).tolist()
        if self.is_number_as_levels:
            pairs = zip(found.levels, counts, strict=True)
            unseen = sum(count for level, count in pairs if level not in self.levels.code_of)
            said = (
                f"{self.label} has a value not seen in the fit, predicted as the reference or average level"
            )
            return {said: unseen} if unseen else {}
        said = "the band {}[{}] has no fitting record, and is predicted as its nearest neighbour"
        return {said.format(self.label, found.levels[i]): counts[i] for i in self.empty_bands if counts[i]}


@dataclass(frozen=True, eq=False)
class MissingFlag(Stored):
    column: str

    @property
    def names(self) -> list[str]:
        return [f"{self.column}[(missing)]"]

    def predictors(self) -> list[str]:
        return [self.column]

    def values(self, inputs: Inputs) -> list[Array]:
        return [1.0 * np.isnan(np.asarray(inputs.columns[self.column]))]


def as_levels(values: Array) -> Category:
    """Each distinct number as a level."""
    distinct, codes = np.unique(values + 0.0, return_inverse=True)
    return Category(
        codes, tuple(MISSING_LEVEL if np.isnan(value) else in_full(value) for value in distinct.tolist())
    )


def median_of(column: Array) -> float:
    """With no value at all, 1: the column is then constant, and every function can take it."""
    given = column[~np.isnan(column)]
    if not len(given):
        return 1.0
    middle = len(given) // 2
    given.partition(middle)  # several times as fast as np.median, which partitions at three places
    return float(given[middle] if len(given) % 2 else (given[:middle].max() + given[middle]) / 2)
