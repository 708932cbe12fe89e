"""What each column of a bare file is likely to be, from its name and its values."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..cohort.records import Array, Category, Column, Inputs, Records, is_missing
from .audit import leaks

ID_WORDS = {"id", "key", "ref", "uuid", "casenum", "idpol"}
OWNER_WORDS = {
    "policy",
    "pol",
    "claim",
    "case",
    "customer",
    "client",
    "member",
    "account",
    "patient",
    "lic",
    "policyholder",
    "household",
}
NUMBER_WORDS = {"no", "num", "number", "nr"}
PERSONAL_WORDS = {
    "name",
    "surname",
    "firstname",
    "lastname",
    "email",
    "phone",
    "telephone",
    "mobile",
    "address",
    "ssn",
    "dob",
    "birth",
    "birthdate",
    "iban",
    "passport",
}
PROTECTED_WORDS = {"gender", "sex", "clmsex", "race", "ethnicity", "religion", "nationality", "disability"}
CODE_WORDS = {"postcode", "zip", "zipcode", "code"}
MOST_LEVELS = 100


@dataclass(frozen=True)
class Guess:
    role: str  # predictor, id, group, exposure, late, protected, personal or unused
    type: str
    why: str = ""


def words_in(name: str) -> set[str]:
    return {name.lower(), *map(str.lower, re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name))}


def _given(column: Column) -> Array:
    values = column.codes if isinstance(column, Category) else column
    return values[~is_missing(column)]


def guess_kind(column: Column) -> str:
    values = _given(column)
    if len(np.unique(values)) == 2:
        return "binary"
    if isinstance(column, Category):
        return "multiclass"
    return "count" if (values >= 0).all() and not (values % 1).any() and values.mean() < 10 else "number"


def guess_family(column: Column, kind: str) -> str:
    """For an amount: Tweedie if many are zero, gamma if it is positive and skewed."""
    values = _given(column)
    if kind != "number" or values.min() < 0 or not values.std():
        return ""
    skewed = ((values - values.mean()) ** 3).mean() > 2 * values.std() ** 3
    return "" if not skewed else "tweedie" if (values == 0).any() else "gamma"


def guess_role(name: str, column: Column, type_: str, kind: str) -> Guess:
    words, values = words_in(name), _given(column)
    distinct, complete = len(np.unique(values)), len(values) == len(column)
    whole = type_ == "number" and not (values % 1).any()
    if words & PERSONAL_WORDS and distinct > min(MOST_LEVELS, len(column) // 4):
        return Guess("personal", type_, "looks personal")
    if words & PROTECTED_WORDS:
        return Guess("protected", type_, "often protected by law; move it to predictors if you may use it")
    if distinct < 2:
        return Guess("unused", type_, "constant or empty")
    if type_ == "date":
        return Guess("unused", type_, "a date: see prediction_time above")
    named_as_id = bool(
        words & ID_WORDS
        or (words & OWNER_WORDS and words & NUMBER_WORDS)
        or name.lower() in ("policyholder", "customer")
    )
    counts_up = whole and len(column) >= 50 and (np.diff(values) == 1).all()
    if complete and distinct == len(column) and (type_ == "category" or (whole and named_as_id) or counts_up):
        return Guess("id", type_, "every value is different")
    if named_as_id and (whole or type_ == "category") and distinct > min(MOST_LEVELS, len(column) // 10):
        return Guess(
            "group" if complete and distinct >= 20 else "unused",
            type_,
            f"looks like an id that repeats ({distinct:,} values)",
        )
    if (
        type_ == "number"
        and any(word.startswith("expo") and not word.startswith("export") for word in words)
        and values.min() >= 0
    ):
        return Guess(
            "exposure" if kind in ("number", "count") else "predictor", type_, "looks like an exposure"
        )
    if whole and words & (ID_WORDS | CODE_WORDS):
        type_ = "category"
    if type_ == "category" and distinct > min(MOST_LEVELS, max(len(column) // 5, 10)):
        return Guess("unused", type_, f"{distinct:,} levels; use it with pool() in a formula")
    return Guess(
        "predictor",
        type_,
        f"{distinct} whole values: a category, if they are codes" if whole and 2 < distinct <= 7 else "",
    )


def likely_leaks(columns: Mapping[str, Column], outcome: Column) -> set[str]:
    rows = np.flatnonzero(~is_missing(outcome))
    given = outcome[rows]
    classes: tuple[str, ...] = ()
    if isinstance(given, Category):
        given = given.present()
        classes = given.levels
        given = np.eye(len(classes))[given.codes] if len(classes) > 2 else 1.0 * given.codes
    records = Records(
        Inputs(rows, {name: column[rows] for name, column in columns.items()}),
        given,
        np.ones(len(rows)),
        classes,
    )
    return {finding.column or "" for finding in leaks(records, rows)}
