"""A design matrix that never forms its dummy columns.

Categories stay as codes, and several small ones share one joint code, so that a pass over the records is a
few look-ups and a few `bincount`s however many columns there are.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from ..core.libraries import load
from ..core.parallel import LARGE, each_if_large
from ..core.records import Array

MOST_JOINT_CODES = 512
MANY_DENSE = 12  # from here, one sparse product beats a pass for each
CHUNK_VALUES = 1 << 17  # what stays in the processor's cache


@dataclass(frozen=True, eq=False)
class ColumnGroup:
    """`width` columns. A record has `values` (or 1) in the column that its code names, counted from 1."""

    codes: Array | None  # None: one column that every record is in
    width: int
    values: Array | None = None
    table: Array | None = None  # given: a record has the row of this that its code names, counted from 0


@dataclass(frozen=True, eq=False)
class _Coded:
    codes: Array
    columns: Array
    table: Array | None = None  # for each code, its row of the design. None: code k is column k - 1
    values: Array | None = None

    @property
    def count(self) -> int:
        return len(self.columns) + 1 if self.table is None else len(self.table)

    def by_column(self, by_code: Array) -> Array:
        return by_code[1:] if self.table is None else self.table.T @ by_code

    def weighted(self, amounts: Array) -> Array:
        return amounts if self.values is None else amounts * self.values

    def sums(self, amounts: Array) -> Array:
        return np.bincount(self.codes, amounts, self.count)

    def rows(self) -> Array:
        return np.eye(self.count)[:, 1:] if self.table is None else self.table

    def joined(self, other: _Coded) -> _Coded:
        table = np.hstack(
            [np.repeat(self.rows(), other.count, axis=0), np.tile(other.rows(), (self.count, 1))]
        )
        return _Coded(self.codes * other.count + other.codes, np.append(self.columns, other.columns), table)


@dataclass(frozen=True, eq=False)
class Design:
    width: int
    dense: Array  # a row for each dense column, the intercept first
    dense_columns: Array
    coded: tuple[_Coded, ...]

    @classmethod
    def of(cls, groups: Sequence[ColumnGroup], size: int, for_fitting: bool = False) -> Self:
        # A Gram matrix crosses the joint codes, and that table should not outgrow the records.
        most_codes = min(MOST_JOINT_CODES, size**0.5 if for_fitting else size)
        starts = np.cumsum([1, *(group.width for group in groups)])
        dense: dict[int, Array | float] = {0: 1.0}
        coded: list[_Coded] = []
        for start, group in sorted(
            zip(starts.tolist(), groups, strict=False),
            key=lambda pair: (pair[1].codes is not None) * -pair[1].width,
        ):
            if group.codes is None:
                dense[start] = np.asarray(group.values)
                continue
            new = _Coded(group.codes, start + np.arange(group.width), group.table, group.values)
            room = (
                i for i, old in enumerate(coded) if old.values is None and old.count * new.count <= most_codes
            )
            if new.values is None and (i := next(room, None)) is not None:
                coded[i] = coded[i].joined(new)
            else:
                coded.append(new)
        stacked = np.empty((len(dense), size))
        each_if_large(size, lambda pair: np.copyto(*pair), zip(stacked, dense.values(), strict=True))
        return cls(int(starts[-1]), stacked, np.array(list(dense)), tuple(coded))

    @property
    def size(self) -> int:
        return self.dense.shape[1]

    def most_levels(self) -> Array:
        """The largest set of columns of which no record is in two."""
        return max((part.columns for part in self.coded if part.table is None), key=len, default=np.arange(0))

    def arrays(self) -> list[Array]:
        """All that tells one record's row from another's."""
        return [
            *self.dense[1:],
            *(array for part in self.coded for array in (part.codes, part.values) if array is not None),
        ]

    def take(self, rows: Array | slice) -> Self:
        coded = (
            replace(p, codes=p.codes[rows], values=None if p.values is None else p.values[rows])
            for p in self.coded
        )
        dense = self.dense[:, rows] if isinstance(rows, slice) else self.dense.take(rows, axis=1)
        return replace(self, dense=dense, coded=tuple(coded))

    def standardize(self) -> tuple[Array, Array]:
        """Centre and scale the dense columns in place, for the solver's sake.

        Gives the centres and scales.
        """
        centres, scales = np.zeros(self.width), np.ones(self.width)

        def standardize_one(position: int) -> None:
            column, row = self.dense_columns[position], self.dense[position]
            # A special code would drag the mean so far off that the other values lost their digits.
            centres[column] = np.median(row[:: 1 + len(row) // 1000])
            row -= centres[column]
            spread = np.sqrt(row @ row / len(row))
            constant = spread <= 1e-13 * abs(centres[column])
            scales[column] = 1 if constant else spread
            row *= 0 if constant else 1 / spread

        each_if_large(self.size, standardize_one, range(1, len(self.dense)))
        return centres, scales

    def typical_sizes(self) -> Array:
        """For each column, by how much a record that differs from the usual value tends to differ."""

        def typical(values: Array) -> float:
            apart = values[values != 0]
            return float(np.median(np.abs(apart[:: 1 + len(apart) // 1000]))) if len(apart) else 1.0

        sizes = np.ones(self.width)
        sizes[self.dense_columns] = [typical(row) for row in self.dense]
        for part in self.coded:
            sizes[part.columns] = 1.0 if part.values is None else typical(part.values)
        return sizes

    @cached_property
    def _stretches(self) -> list[tuple[Self, slice]]:
        """Of a long design. Their length is fixed, so that sums do not depend on the number of cores."""
        cuts = [slice(start, start + LARGE) for start in range(0, self.size, LARGE)]
        return [(self.take(rows), rows) for rows in cuts] if len(cuts) > 1 else []

    def _by_stretch[T](self, work: Callable[[Self, slice], T]) -> list[T]:
        return each_if_large(self.size, lambda stretch: work(*stretch), self._stretches)

    def times(self, coefficients: Array) -> Array:
        """X @ b, for one vector of coefficients or for a row of them each."""
        if self._stretches:
            total = np.empty((*coefficients.shape[:-1], self.size))
            self._by_stretch(lambda own, rows: np.copyto(total[..., rows], own.times(coefficients)))
            return total
        total = coefficients[..., self.dense_columns] @ self.dense
        for part in self.coded:
            own = coefficients[..., part.columns]
            by_code = np.insert(own, 0, 0, axis=-1) if part.table is None else own @ part.table.T
            total += part.weighted(by_code.take(part.codes, axis=-1, mode="clip"))
        return total

    def sums(self, amounts: Array) -> Array:
        """X' @ r."""
        if self._stretches:
            return np.sum(self._by_stretch(lambda own, rows: own.sums(amounts[rows])), axis=0)
        total = np.empty(self.width)
        total[self.dense_columns] = self.dense @ amounts
        for part in self.coded:
            total[part.columns] = part.by_column(part.sums(part.weighted(amounts)))
        return total

    def gram(self, weights: Array) -> Array:
        """X' W X, for weights that are not negative."""
        if self._stretches and self.width**2 < LARGE:
            return np.sum(self._by_stretch(lambda own, rows: own.gram(weights[rows])), axis=0)
        # It is filled part by part, and put in the order of the columns at the end.
        gram, (dense, *spans), order = np.zeros((self.width, self.width)), *self._layout

        def put(rows: slice, columns: slice, group: Array) -> None:
            gram[rows, columns], gram[columns, rows] = group, group.T

        put(dense, dense, self._dense_gram(weights))
        for i, (part, span) in enumerate(zip(self.coded, spans, strict=True)):
            own = part.weighted(weights)
            by_code = self._dense_sums(part, own)
            put(span, dense, part.by_column(by_code))
            squares = by_code[:, 0] if part.values is None else part.sums(part.weighted(own))
            if part.table is None:
                np.fill_diagonal(gram[span, span], squares[1:])
            else:
                put(span, span, part.by_column(part.table * squares[:, None]))
            for other, other_span in zip(self.coded[:i], spans, strict=False):
                put(other_span, span, _crossed(part, other, other.weighted(own)))
        return gram.take(order, axis=0).take(order, axis=1)

    @cached_property
    def _layout(self) -> tuple[list[slice], Array]:
        """With each part's columns side by side: the parts' spans, and where each column has gone."""
        columns = [self.dense_columns, *(part.columns for part in self.coded)]
        edges = np.cumsum([0, *map(len, columns)]).tolist()
        return [slice(*ends) for ends in pairwise(edges)], np.argsort(np.concatenate(columns))

    def _dense_sums(self, part: _Coded, weights: Array) -> Array:
        """For each code, the weighted sum of each dense column."""
        if len(self.dense) < MANY_DENSE:
            return np.stack(
                [part.sums(weights), *(part.sums(weights * row) for row in self.dense[1:])], axis=1
            )
        entries = weights, part.codes, np.arange(self.size + 1)
        return load("scipy.sparse").csc_array(entries, shape=(part.count, self.size)) @ self._by_record

    @cached_property
    def _by_record(self) -> Array:
        return np.ascontiguousarray(self.dense.T)

    def _dense_gram(self, weights: Array) -> Array:
        roots, step = np.sqrt(weights), max(CHUNK_VALUES // len(self.dense), 1024)
        gram = np.zeros((len(self.dense),) * 2)
        for start in range(0, self.size, step):
            chunk = self.dense[:, start : start + step] * roots[start : start + step]
            gram += chunk @ chunk.T
        return gram

    def matrix(self) -> Array:
        """The whole matrix, for code that takes nothing else."""
        matrix = np.zeros((self.size, self.width))
        matrix[:, self.dense_columns] = self.dense.T
        for part in self.coded:
            matrix[:, part.columns] = part.weighted(part.rows()[part.codes].T).T
        return matrix


def _crossed(first: _Coded, second: _Coded, weights: Array) -> Array:
    """X2' W X1. From their two-way table, unless that would have far more cells than there are records."""
    if (
        first.table is not None
        and second.table is not None
        and first.count * second.count > 40 * len(weights)
    ):
        return (second.table[second.codes].T * weights) @ first.table[first.codes]
    cells = np.bincount(first.codes * second.count + second.codes, weights, first.count * second.count)
    return second.by_column(first.by_column(cells.reshape(first.count, -1)).T)
