"""The effect of a piece of a linear model at each level or band, in the predictors' own values."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise, product
from operator import add
from typing import Any, Literal, Self

import numpy as np

from ..cohort.strata import moment_text
from ..core.failure import Failure
from ..core.numerals import in_full
from ..core.records import MISSING_LEVEL, POOLED, Array, Category, Column, Inputs, Records
from .pieces import Effects, Piece

MOST_VALUES, GRID = 200, 100
MOST_ROWS = 1_000_000
Z = 1.959963984540054


@dataclass(frozen=True, eq=False)
class Side:
    """The rows of a table along one predictor."""

    column: str
    where: list[Any]  # for each: a level, or a band as {"from", "to"}
    examples: Column  # a value in each
    codes: Array  # the row of each fitting record
    sampling: Literal["exact", "values", "grid"] = "exact"

    @classmethod
    def of_levels(cls, name: str, column: Category) -> Self:
        """The last row is for any level that is not listed."""
        present = column.present()
        levels = list(present.levels)
        levels += [own for own in (MISSING_LEVEL, POOLED) if own not in levels]
        return cls(name, levels, Category(np.arange(len(levels)), tuple(levels)), present.codes)

    @classmethod
    def of_values(cls, name: str, values: Array, is_date: bool) -> Self:
        """Each number as a level. The last row is for any that is not listed."""
        given = np.unique(values[~np.isnan(values)])
        labels = [moment_text(value) if is_date else in_full(value) for value in given.tolist()]
        unlisted = np.abs(given).max(initial=0) * 2 + np.pi
        codes = np.where(np.isnan(values), len(given), np.searchsorted(given, values))
        return cls(name, [*labels, MISSING_LEVEL, POOLED], np.append(given, [np.nan, unlisted]), codes)

    @classmethod
    def of_flags(cls, name: str, values: Array) -> Self:
        codes = np.nan_to_num(values, nan=2).astype(int)
        return cls(name, ["false", "true", MISSING_LEVEL], np.array([0, 1, np.nan]), codes)

    @property
    def has_bands(self) -> bool:
        return not isinstance(self.where[0], str)

    @classmethod
    def of_numbers(
        cls, name: str, values: Array, cuts: Array | None, more_cuts: Array, is_date: bool
    ) -> Self:
        """Between `cuts`, or with none, from each value to the next. Then `more_cuts` divide it further."""
        given = np.unique(values[~np.isnan(values)]) if not np.isnan(values).all() else np.ones(1)
        sampling: Literal["exact", "values", "grid"] = "exact" if cuts is not None else "values"
        if cuts is not None:
            starts = np.append(-np.inf, np.union1d(cuts, more_cuts))
        elif len(given) <= MOST_VALUES:
            starts = np.union1d(given, more_cuts[more_cuts > given[0]])
        else:
            # Quantiles alone would leave a long tail in one band.
            evenly = given[np.searchsorted(given, np.linspace(given[0], given[-1], GRID + 1)[:-1])]
            grid = np.append(np.nanquantile(values, np.linspace(0, 1, GRID + 1), method="lower"), evenly)
            starts, sampling = np.union1d(grid, more_cuts[more_cuts > given[0]]), "grid"
        starts = np.union1d(-np.inf, starts)
        ends = [
            None if np.isinf(end) else moment_text(end) if is_date else end
            for end in (*starts.tolist(), np.inf)
        ]
        is_cut_below = sampling == "exact" and len(starts) > 1
        lowest = min(given[0], np.nextafter(starts[1], -np.inf)) if is_cut_below else given[0]
        examples = np.append(np.where(np.isinf(starts), lowest, starts), np.nan)
        codes = np.where(np.isnan(values), len(starts), np.searchsorted(starts, values, side="right") - 1)
        return cls(
            name,
            [*({"from": low, "to": high} for low, high in pairwise(ends)), MISSING_LEVEL],
            examples,
            codes,
            sampling,
        )


@dataclass(frozen=True, eq=False)
class TermTable:
    term: str
    sides: tuple[Side, ...]
    inputs: Inputs  # a made-up record for each row
    exposure: Array
    effects: Effects
    base: int | None  # the row that the others are set against. None: the term is taken as it stands

    @classmethod
    def of(cls, pieces: Sequence[Piece], records: Records, types: Mapping[str, str]) -> Self:
        """The pieces must read the same predictors."""
        sides = tuple(_side(name, pieces, records, types[name]) for name in pieces[0].columns)
        return cls.along(sides, pieces, records, records.rate_weight)

    @classmethod
    def along(
        cls, sides: tuple[Side, ...], pieces: Sequence[Piece], records: Records, weights: Array
    ) -> Self:
        """`weights` are of the records whose rows the sides give."""
        sizes, term = (
            [len(side.where) for side in sides],
            " + ".join(dict.fromkeys(own for piece in pieces for own in piece.labels)),
        )
        if math.prod(sizes) > MOST_ROWS:
            raise Failure(
                f"the table of {term} would have {math.prod(sizes):,} rows", "use bin or pool in that term"
            )
        positions = np.indices(sizes).reshape(len(sides), -1)
        columns = {side.column: side.examples[rows] for side, rows in zip(sides, positions, strict=True)}
        inputs = usual_records(records, positions.shape[1]).with_columns(columns)
        exposure = np.bincount(
            np.ravel_multi_index([side.codes for side in sides], sizes), weights, len(inputs)
        )
        effects = reduce(add, (piece.effects(inputs) for piece in pieces))
        return cls(
            term,
            sides,
            inputs,
            exposure,
            effects,
            _base(sides[0], effects, exposure) if len(sides) == 1 else None,
        )

    def places(self) -> Iterator[dict[str, Any]]:
        names = [side.column for side in self.sides]
        return (dict(zip(names, own, strict=True)) for own in product(*(side.where for side in self.sides)))

    def estimates(self, as_ratios: bool, row: int = 0) -> Array:
        """Three rows: the values against the base, and the ends of their 95% intervals."""
        values = self.effects.values[row] - (0 if self.base is None else self.effects.values[row, self.base])
        reach = Z * self.effects.errors_against(self.base)
        found = np.array([values, values - reach, values + reach])
        with np.errstate(over="ignore"):
            return np.exp(found) if as_ratios else found


def usual_records(records: Records, count: int) -> Inputs:
    """Copies of the first fitting record, on which every function of the formula is defined."""
    return replace(records.inputs.take(np.zeros(count, dtype=int)), exposure=None)


def _side(name: str, pieces: Sequence[Piece], records: Records, type_: str) -> Side:
    column = records.inputs.columns[name]
    if isinstance(column, Category):
        return Side.of_levels(name, column)
    if type_ == "boolean":
        return Side.of_flags(name, column)
    if all(name in piece.as_levels for piece in pieces):
        return Side.of_values(name, column, type_ == "date")
    cuts = reduce(np.union1d, (piece.cuts[name] for piece in pieces if name in piece.cuts), np.zeros(0))
    return Side.of_numbers(
        name, column, cuts if all(name in piece.cuts for piece in pieces) else None, cuts, type_ == "date"
    )


def _base(side: Side, effects: Effects, exposure: Array) -> int:
    """The reference level if there is one, and else the row with most exposure, blanks aside."""
    is_reference = (effects.values == 0).all(axis=0) & ~(effects.root != 0).any(axis=1) & (exposure > 0)
    if side.sampling == "exact" and is_reference.any():
        return int(np.argmax(exposure * is_reference))
    return int(np.argmax(exposure * [place != MISSING_LEVEL for place in side.where]))


def by_predictors(pieces: Iterable[Piece]) -> list[list[Piece]]:
    """Single predictors first."""
    groups: dict[frozenset[str], list[Piece]] = {}
    for piece in pieces:
        groups.setdefault(frozenset(piece.columns), []).append(piece)
    return sorted(groups.values(), key=lambda group: len(group[0].columns))
