"""What each column of a bare file is likely to be, from its name and its values."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...core.records import Array, Category, Column, Inputs, Records, is_missing
from ...core.words import folded
from ...protocol.types import ColumnType, OutcomeKind
from ..names import (
    CODE_WORDS,
    ID_WORDS,
    PERSONAL_WORDS,
    PROTECTED_WORDS,
    is_named_as_id,
    is_named_as_protected_flag,
    words_in,
)

type Role = Literal["predictor", "id", "group", "exposure", "time", "late", "protected", "personal", "unused"]
type SkewedFamily = Literal["gamma", "tweedie"]

SEXES = ({"male", "female"}, {"man", "woman"}, {"men", "women"})
RACES = {"asian", "hispanic", "caucasian", "african american", "latino"}
MOST_LEVELS = 100


@dataclass(frozen=True)
class Guess:
    role: Role
    type: ColumnType
    why: str = ""
    is_personal: bool = False  # though it is the group


def given_values(column: Column) -> Array:
    values = column.codes if isinstance(column, Category) else column
    return values[~is_missing(column)]


def guess_kind(column: Column, exposure: Array | None = None) -> OutcomeKind:
    values = given_values(column)
    if len(np.unique(values)) == 2:
        return "binary"
    if isinstance(column, Category):
        return "multiclass"
    # Over a large exposure, a count is large too. An amount would not come out at 1 or 2.
    is_small = values.mean() < 10 or (exposure is not None and np.isin(values, (1, 2, 3, 4, 5)).mean() > 0.02)
    return "count" if (values >= 0).all() and not (values % 1).any() and is_small else "number"


def guess_family(column: Column, kind: OutcomeKind) -> SkewedFamily | None:
    """For an amount that is skewed and never negative: Tweedie if it has zeros, else gamma."""
    values = given_values(column)
    if kind != "number" or values.min() < 0 or not values.std():
        return None
    is_skewed = ((values - values.mean()) ** 3).mean() > 2 * values.std() ** 3
    if not is_skewed:
        return None
    return "tweedie" if (values == 0).any() else "gamma"


class _Clues:
    """What a column's name and values say about it."""

    def __init__(self, name: str, column: Column, type_: ColumnType) -> None:
        self.name, self.words, self.type = name, words_in(name), type_
        self.records, self.values = len(column), given_values(column)
        self.distinct = len(np.unique(self.values))
        self.levels = set(map(folded, column.present().levels)) if isinstance(column, Category) else set()
        self.is_whole = type_ == "number" and not (self.values % 1).any()

    def has_over(self, levels: int) -> bool:
        return self.distinct > min(MOST_LEVELS, levels)

    def looks_personal(self) -> bool:
        return bool(self.words & PERSONAL_WORDS) and self.has_over(self.records // 4)

    def looks_protected(self) -> bool:
        is_flag = self.distinct == 2 and is_named_as_protected_flag(self.name)
        has_such_levels = (
            any(own <= self.levels for own in SEXES) or len(self.levels & (RACES | {"black"})) > 1
        )
        return bool(self.words & PROTECTED_WORDS) or is_flag or has_such_levels

    def looks_like_id(self) -> bool:
        if self.distinct < self.records:
            return False
        counts_up = self.is_whole and self.records >= 50 and bool((np.diff(self.values) == 1).all())
        return self.type == "category" or counts_up or (self.is_whole and is_named_as_id(self.name))

    def looks_like_repeated_id(self) -> bool:
        can_label = self.is_whole or self.type == "category"
        return can_label and is_named_as_id(self.name) and self.has_over(self.records // 10)


def guess_role(name: str, column: Column, type_: ColumnType) -> Guess:
    """From the column alone. The group, the time and the exposure take the others to tell."""
    clues = _Clues(name, column, type_)
    if clues.looks_personal():
        return Guess("personal", type_, "looks personal")
    if clues.looks_protected():
        return Guess("protected", type_, "looks like a trait that the law often protects")
    if clues.distinct < 2:
        return Guess("unused", type_, "constant or empty")
    if type_ == "date":
        return Guess("unused", type_, "a date: see prediction_time above")
    if clues.looks_like_id():
        return Guess("id", type_, "every value is different")
    if clues.looks_like_repeated_id():
        return Guess("unused", type_, f"looks like an id that repeats ({clues.distinct:,} values)")
    return _as_predictor(clues)


def _as_predictor(clues: _Clues) -> Guess:
    is_code = clues.is_whole and clues.words & (ID_WORDS | CODE_WORDS)
    type_: ColumnType = "category" if is_code else clues.type
    if type_ == "category" and clues.has_over(max(clues.records // 5, 10)):
        return Guess("unused", type_, f"{clues.distinct:,} levels; use it with pool() in a formula")
    if type_ == "number" and clues.is_whole and 2 < clues.distinct <= 7:
        return Guess("predictor", type_, f"{clues.distinct} whole values: a category, if they are codes")
    return Guess("predictor", type_)


def as_records(columns: Mapping[str, Column], outcome: Column, exposure: Array | None = None) -> Records:
    """Those with an outcome, and with an exposure above zero. Their ids are their rows."""
    rows = np.flatnonzero(~is_missing(outcome) & (True if exposure is None else exposure > 0))
    given = outcome[rows]
    classes: tuple[str, ...] = ()
    if isinstance(given, Category):
        given = given.present()
        classes = given.levels
        given = np.eye(len(classes))[given.codes] if len(classes) > 2 else 1.0 * given.codes
    inputs = Inputs(
        rows,
        {name: column[rows] for name, column in columns.items()},
        None if exposure is None else exposure[rows],
    )
    return Records(inputs, given, np.ones(len(rows)), classes)
