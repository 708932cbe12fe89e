"""What each predictor was like in a fit, and the new records that are unlike that."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..cohort.strata import date_text
from ..core.numerals import NUMBER
from ..core.records import MISSING_LEVEL, Array, Category, Column, Inputs, is_missing
from ..core.stored import Stored
from ..core.words import counted, shown
from ..protocol.types import Protocol
from ..sources.limits import loose_spelling


@dataclass(frozen=True)
class Range(Stored):
    had_blanks: bool
    low: float = np.nan
    high: float = np.nan
    levels: tuple[str, ...] | None = None  # for a category

    @classmethod
    def of(cls, column: Column) -> Self:
        if isinstance(column, Category):
            levels = column.present().levels
            return cls(
                MISSING_LEVEL in levels, levels=tuple(level for level in levels if level != MISSING_LEVEL)
            )
        low, high = (float(end.reduce(column, initial=np.nan)) for end in (np.fmin, np.fmax))
        return cls(bool(np.isnan(column).any()), low, high)

    def respelt(self, column: Column) -> Column:
        """A spreadsheet turns True into TRUE and 015 into 15, and it is still the level that the fit saw."""
        if not isinstance(column, Category) or set(column.levels) <= {*(self.levels or ()), MISSING_LEVEL}:
            return column
        known, alike = set(self.levels or ()), Counter(map(_as_resaved, self.levels or ()))
        usual = {spelling: level for level in known if alike[spelling := _as_resaved(level)] == 1}
        names = [level if level in known else usual.get(_as_resaved(level), level) for level in column.levels]
        levels, codes = np.unique(np.array(names, dtype=object), return_inverse=True)
        return Category(codes[column.codes], tuple(levels))

    def mix_up(self, column: Column) -> str:
        """If the fit had labels and these are all codes, or the reverse: that, in words.

        No level would match.
        """
        given = set(column.present().levels) - {MISSING_LEVEL} if isinstance(column, Category) else set()
        known, new = ({bool(NUMBER.fullmatch(level)) for level in own} for own in (self.levels or (), given))
        if self.levels and known == {False} and new == {True}:
            return (
                f"has codes, such as {shown(min(given))}, "
                f"where the fit had labels, such as {shown(self.levels[0])}"
            )
        if self.levels and known == {True} and new == {False} and len(given) > 1:
            return (
                f"has labels, such as {shown(min(given))}, "
                f"where the fit had codes, such as {shown(self.levels[0])}"
            )
        return ""

    def strangers(self, column: Column, is_date: bool) -> Iterator[tuple[str, Array, str]]:
        """For each way of being unlike the fit: what it is, where, and how it is predicted."""
        if not self.had_blanks:
            treatment = "a level not seen in the fit" if self.levels is not None else "its median"
            yield "is blank, as it never was in the fit,", is_missing(column), f", predicted as {treatment}"
        if isinstance(column, Category):
            known = {*(self.levels or ()), MISSING_LEVEL}
            is_new = np.array([level not in known for level in column.levels])[column.codes]
            yield (
                "has a level not seen in the fit",
                is_new,
                ", predicted as the pooled, reference or average level",
            )
        elif np.isfinite(self.low):
            low, high = (date_text(end) if is_date else f"{end:.6g}" for end in (self.low, self.high))
            yield (
                f"lies outside the fit's range of {low} to {high}",
                (column < self.low) | (column > self.high),
                "",
            )


def _as_resaved(level: str) -> str:
    return repr(float(level)) if NUMBER.fullmatch(level) and len(level) < 16 else loose_spelling(level)


def range_warnings(
    ranges: Mapping[str, Range], inputs: Inputs, protocol: Protocol, place_of: Callable[[int], str]
) -> Iterator[str]:
    """`inputs.ids` are rows of the file."""
    for name, own in ranges.items():
        for what, found, treatment in own.strangers(inputs.columns[name], protocol.type_of(name) == "date"):
            if found.any():
                first = place_of(int(inputs.ids[found].min()))
                yield f"{name} {what} in {counted(found.sum(), 'record')} (first on {first}){treatment}."
