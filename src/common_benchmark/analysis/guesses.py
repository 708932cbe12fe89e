"""What each column of a bare file is likely to be, from its name and its values."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..core.records import Array, Category, Column, Inputs, Records, is_missing
from ..protocol.types import ColumnType, OutcomeKind
from .findings.leaks import leaks
from .names import ID_WORDS, is_named_as_id, words_in

Role = Literal["predictor", "id", "group", "exposure", "late", "protected", "personal", "unused"]
SkewedFamily = Literal["gamma", "tweedie"]

PERSONAL_WORDS = {
    "name", "surname", "firstname", "lastname", "email", "phone", "telephone", "mobile", "address", "ssn",
    "dob", "birth", "birthdate", "iban", "passport",
}  # fmt: skip
PROTECTED_WORDS = {"gender", "sex", "clmsex", "race", "ethnicity", "religion", "nationality", "disability"}
CODE_WORDS = {"postcode", "zip", "zipcode", "code"}
MOST_LEVELS = 100
FEWEST_GROUPS = 20


@dataclass(frozen=True)
class Guess:
    role: Role
    type: ColumnType
    why: str = ""


def given_values(column: Column) -> Array:
    values = column.codes if isinstance(column, Category) else column
    return values[~is_missing(column)]


def guess_kind(column: Column) -> OutcomeKind:
    values = given_values(column)
    if len(np.unique(values)) == 2:
        return "binary"
    if isinstance(column, Category):
        return "multiclass"
    return "count" if (values >= 0).all() and not (values % 1).any() and values.mean() < 10 else "number"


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
        self.is_complete = len(self.values) == self.records
        self.is_whole = type_ == "number" and not (self.values % 1).any()

    def has_over(self, levels: int) -> bool:
        return self.distinct > min(MOST_LEVELS, levels)

    def looks_personal(self) -> bool:
        return bool(self.words & PERSONAL_WORDS) and self.has_over(self.records // 4)

    def looks_like_id(self) -> bool:
        if self.distinct < self.records:
            return False
        counts_up = self.is_whole and self.records >= 50 and bool((np.diff(self.values) == 1).all())
        return self.type == "category" or counts_up or (self.is_whole and is_named_as_id(self.name))

    def looks_like_repeated_id(self) -> bool:
        can_label = self.is_whole or self.type == "category"
        return can_label and is_named_as_id(self.name) and self.has_over(self.records // 10)

    def looks_like_exposure(self) -> bool:
        is_named = any(word.startswith("expo") and not word.startswith("export") for word in self.words)
        return is_named and self.type == "number" and self.values.min() >= 0


def guess_role(name: str, column: Column, type_: ColumnType, kind: OutcomeKind) -> Guess:
    clues = _Clues(name, column, type_)
    if clues.looks_personal():
        return Guess("personal", type_, "looks personal")
    if clues.words & PROTECTED_WORDS:
        return Guess("protected", type_, "often protected by law; move it to predictors if you may use it")
    if clues.distinct < 2:
        return Guess("unused", type_, "constant or empty")
    if type_ == "date":
        return Guess("unused", type_, "a date: see prediction_time above")
    if clues.looks_like_id():
        return Guess("id", type_, "every value is different")
    if clues.looks_like_repeated_id():
        can_group = clues.is_complete and clues.distinct >= FEWEST_GROUPS
        why = f"looks like an id that repeats ({clues.distinct:,} values)"
        return Guess("group" if can_group else "unused", type_, why)
    if clues.looks_like_exposure():
        return Guess(
            "exposure" if kind in ("number", "count") else "predictor", type_, "looks like an exposure"
        )
    return _as_predictor(clues)


def _as_predictor(clues: _Clues) -> Guess:
    is_code = clues.is_whole and clues.words & (ID_WORDS | CODE_WORDS)
    type_: ColumnType = "category" if is_code else clues.type
    if type_ == "category" and clues.has_over(max(clues.records // 5, 10)):
        return Guess("unused", type_, f"{clues.distinct:,} levels; use it with pool() in a formula")
    if clues.is_whole and 2 < clues.distinct <= 7:
        return Guess("predictor", type_, f"{clues.distinct} whole values: a category, if they are codes")
    return Guess("predictor", type_)


def likely_leaks(columns: Mapping[str, Column], outcome: Column) -> set[str]:
    rows = np.flatnonzero(~is_missing(outcome))
    given = outcome[rows]
    classes: tuple[str, ...] = ()
    if isinstance(given, Category):
        given = given.present()
        classes = given.levels
        given = np.eye(len(classes))[given.codes] if len(classes) > 2 else 1.0 * given.codes
    inputs = Inputs(rows, {name: column[rows] for name, column in columns.items()})
    records = Records(inputs, given, np.ones(len(rows)), classes)
    return {finding.column or "" for finding in leaks(records, clusters=rows)}
