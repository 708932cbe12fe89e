"""Predictors as the table of numbers that trees take."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..cohort.records import Array, Category, Inputs, Records
from .levels import Levels


@dataclass(frozen=True, eq=False)
class Table:
    names: tuple[str, ...]
    levels: dict[str, Levels]
    centres: dict[str, float]

    @classmethod
    def learn(cls, records: Records, by_outcome: bool = False) -> Self:
        """`by_outcome` numbers levels in order of their mean outcome, so that a cut divides them well."""
        levels, centres = {}, {}
        for name, column in records.inputs.columns.items():
            if not isinstance(column, Category):
                # Trees work in single precision, in which large numbers that are close would run together.
                low, high = np.fmin.reduce(column), np.fmax.reduce(column)
                centres[name] = float(low) if abs(low) > 1000 * (high - low) else 0.0
                continue
            levels[name] = found = Levels.learn(column)
            if by_outcome:
                order = found.outcome_means(column, records)[2].tolist()
                ranked = found.regrouped([[i] for i in order], [found.labels[i] for i in order])
                levels[name] = Levels(ranked.labels, ranked.code_of, order.index(0))
        return cls(tuple(records.inputs.columns), levels, centres)

    def columns(self, inputs: Inputs) -> list[Array]:
        columns = ((name, inputs.columns[name]) for name in self.names)
        return [
            self.levels[n].codes(c)
            if isinstance(c, Category)
            else c - self.centres[n]
            if self.centres[n]
            else c
            for n, c in columns
        ]

    def matrix(self, inputs: Inputs) -> Array:
        return as_matrix(self.columns(inputs), len(inputs))


def as_matrix(columns: list[Array], size: int) -> Array:
    """With no predictor left, one constant column, on which no tree can split."""
    limit = np.finfo(np.float32).max / 2
    return np.array(
        [np.clip(column, -limit, limit) for column in columns] or np.zeros((1, size)), dtype=np.float32
    ).T
