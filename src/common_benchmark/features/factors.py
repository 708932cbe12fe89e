"""The factors of a formula, each learned from fitting records and replayed on others."""

from dataclasses import dataclass, replace

import numpy as np

from ..cohort.records import Array, Category, Inputs, Records
from ..protocol.formula import Call, Factor
from .bases import BASES, Components, NaturalSpline, Polynomial
from .failure import refuse_records
from .levels import Levels, binned, quantile_cuts


@dataclass(frozen=True, eq=False)
class Number:
    """A column with its median for missing values, and then any of log, sqrt and hinge."""

    column: str
    median: float
    steps: tuple[tuple[str, float], ...] = ()

    @property
    def label(self) -> str:
        label = self.column
        for function, knot in self.steps:
            label = f"hinge({label}, {knot:.12g})" if function == "hinge" else f"{function}({label})"
        return label

    def values(self, inputs: Inputs, fill: bool = True) -> Array:
        x = np.asarray(inputs.columns[self.column], dtype=float)
        if fill and (missing := np.isnan(x)).any():
            x = np.where(missing, self.median, x)
        for function, knot in self.steps:
            if function == "hinge":
                x = np.maximum(x - knot, 0)
            else:
                outside, limit = (x <= 0, "zero or below") if function == "log" else (x < 0, "below zero")
                reason = (
                    f"{function}({self.column}) is undefined for {{}} at {limit}; use sqrt, "
                    "bin or a shifted sql column"
                )
                refuse_records(inputs.ids, outside, reason)
                x = np.log(x) if function == "log" else np.sqrt(x)
        return x


@dataclass(frozen=True, eq=False)
class NumberFactor:
    label: str
    sources: tuple[Number, ...]
    basis: Polynomial | NaturalSpline | Components | None = None
    width: int = 1

    @property
    def names(self) -> list[str]:
        return [f"{self.label}[{i + 1}]" for i in range(self.width)] if self.basis else [self.label]

    def values(self, inputs: Inputs) -> list[Array]:
        columns = [source.values(inputs) for source in self.sources]
        return list(self.basis.apply(np.array(columns))) if self.basis else columns


@dataclass(frozen=True, eq=False)
class LevelFactor:
    label: str
    source: str | Number
    levels: Levels
    cuts: Array | None = None
    empty_bands: tuple[int, ...] = ()

    @property
    def names(self) -> list[str]:
        return [f"{self.label}[{level}]" for level in self.levels.labels]

    def category(self, inputs: Inputs) -> Category:
        if isinstance(self.source, Number) and self.cuts is not None:
            return binned(self.source.values(inputs, fill=False), self.cuts)
        column = inputs.columns[str(self.source)]
        assert isinstance(column, Category)
        return column

    def codes(self, inputs: Inputs) -> Array:
        return self.levels.codes(self.category(inputs))

    def in_empty_bands(self, inputs: Inputs) -> dict[str, int]:
        if not self.empty_bands:
            return {}
        bands = self.category(inputs)
        counts = bands.counts()
        return {f"{self.label}[{bands.levels[i]}]": int(counts[i]) for i in self.empty_bands if counts[i]}


@dataclass(frozen=True, eq=False)
class MissingFlag:
    column: str

    @property
    def names(self) -> list[str]:
        return [f"{self.column}[(missing)]"]

    def values(self, inputs: Inputs) -> list[Array]:
        return [1.0 * np.isnan(np.asarray(inputs.columns[self.column]))]


def learn_factor(factor: Factor, records: Records) -> NumberFactor | LevelFactor:
    inputs = records.inputs
    if isinstance(factor, str):
        column = inputs.columns[factor]
        if isinstance(column, Category):
            return LevelFactor(factor, factor, Levels.learn(column))
        return NumberFactor(factor, (Number(factor, median_of(column)),))
    inner = [learn_factor(source, records) for source in factor.inputs]
    if isinstance(inner[0], LevelFactor):
        return _regrouped(factor, inner[0], records)
    sources = tuple(source for found in inner if isinstance(found, NumberFactor) for source in found.sources)
    if factor.function == "bin":
        values, given = sources[0].values(inputs, fill=False), factor.setting
        cuts = np.array(given) if isinstance(given, tuple) else quantile_cuts(values, int(_number(factor)))
        bands = binned(values, cuts)
        median = median_of(values)
        levels = Levels.learn(bands).with_neighbours(bands, int(np.searchsorted(cuts, median, side="right")))
        empty = tuple(np.flatnonzero(bands.counts()[:-1] == 0).tolist())
        return LevelFactor(f"bin({factor.inputs[0]})", sources[0], levels, cuts, empty)
    if factor.function not in BASES:
        return NumberFactor(
            str(factor), (replace(sources[0], steps=(*sources[0].steps, (factor.function, _number(factor)))),)
        )
    columns = np.array([source.values(inputs) for source in sources])
    basis = BASES[factor.function].learn(columns, int(_number(factor)))
    label = str(factor) if len(sources) < 4 else f"pca({factor.inputs[0]}, ..., {factor.inputs[-1]})"
    return NumberFactor(label, sources, basis, len(basis.apply(columns[:, :1])))


def median_of(column: Array) -> float:
    """With no value at all, 1: the column is then constant, and every function can take it."""
    given = column[~np.isnan(column)]
    if not len(given):
        return 1.0
    middle = len(given) // 2
    given.partition(middle)  # several times as fast as np.median, which partitions at three places
    return float(given[middle] if len(given) % 2 else (given[:middle].max() + given[middle]) / 2)


def _number(call: Call) -> float:
    return call.setting if isinstance(call.setting, float | int) else 0.0


def _regrouped(call: Call, inner: LevelFactor, records: Records) -> LevelFactor:
    column = inner.category(records.inputs)
    if call.function == "relevel":
        return replace(inner, levels=inner.levels.releveled(str(call.setting)))
    if call.function == "pool":
        return replace(inner, levels=inner.levels.pooled(column, _number(call)))
    return replace(inner, levels=inner.levels.merged(column, records, int(_number(call))))
