"""Predictors as the table of numbers that trees take."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..cohort.records import Array, Category, Column, Inputs, Records
from .levels import Levels

AS_IT_IS = (0.0, 1.0)


@dataclass(frozen=True, eq=False)
class Table:
    names: tuple[str, ...]
    levels: dict[str, Levels]
    scales: dict[str, tuple[float, float]]  # for each number, what is taken off and what it is divided by

    @classmethod
    def learn(cls, records: Records, by_outcome: bool = False) -> Self:
        """`by_outcome` numbers levels in order of their mean outcome, so that a cut divides them well."""
        levels, scales = {}, {}
        for name, column in records.inputs.columns.items():
            if not isinstance(column, Category):
                scales[name] = _single_precision_scale(column)
                continue
            levels[name] = found = Levels.learn(column)
            if by_outcome:
                order = found.outcome_means(column, records)[2].tolist()
                ranked = found.regrouped([[i] for i in order], [found.labels[i] for i in order])
                levels[name] = Levels(ranked.labels, ranked.code_of, order.index(0))
        return cls(tuple(records.inputs.columns), levels, scales)

    def _encoded(self, name: str, column: Column) -> Array:
        if isinstance(column, Category):
            return self.levels[name].codes(column)
        centre, unit = self.scales[name]
        return column if (centre, unit) == AS_IT_IS else (column - centre) / unit

    def decoded(self, name: str, value: float) -> float:
        centre, unit = self.scales[name]
        return value * unit + centre

    def columns(self, inputs: Inputs) -> list[Array]:
        return [self._encoded(name, inputs.columns[name]) for name in self.names]

    def matrix(self, inputs: Inputs) -> Array:
        return as_matrix(self.columns(inputs), len(inputs))


def _single_precision_scale(column: Array) -> tuple[float, float]:
    """Trees work in single precision, where numbers that are huge, tiny or close would run together."""
    low = float(np.fmin.reduce(column))
    spread = float(np.fmax.reduce(column)) - low
    return (
        (low, spread) if spread > 0 and (abs(low) > 1000 * spread or not 1e-3 < spread < 1e20) else AS_IT_IS
    )


def as_matrix(columns: list[Array], size: int) -> Array:
    """With no predictor left, one constant column, on which no tree can split."""
    matrix = np.zeros((max(len(columns), 1), size), dtype=np.float32)
    for row, column in zip(matrix, columns, strict=False):
        np.clip(column, -1e30, 1e30, out=row, casting="unsafe")
    return matrix.T
