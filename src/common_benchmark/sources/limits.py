"""Hold a column to its declared range and levels, and to one spelling of each level."""

import re
import unicodedata
from dataclasses import replace

import numpy as np

from ..core.records import Array, Category
from ..core.words import folded, listed
from ..protocol.types import ColumnSpec
from .database import Frame, literal
from .flaws import Flaw, flaws_where, quoted
from .values import Value


def within_limits(
    frame: Frame,
    name: str,
    value: Value,
    spec: ColumnSpec | None,
    *,
    is_personal: bool,
    any_case: bool = False,
) -> tuple[Value, list[Flaw]]:
    """The column with its levels spelt as declared, and the records that break its limits."""
    flaws = _out_of_range(frame, name, value, spec) if spec else []
    if spec and spec.levels:
        value, strays = _in_levels(frame, name, value, spec.levels)
        flaws += strays
    elif value.type == "category" and not any_case:
        flaws += _respellings(frame, name, value, is_personal)
    return value, flaws


def _out_of_range(frame: Frame, name: str, value: Value, spec: ColumnSpec) -> list[Flaw]:
    subject = f"{value.sql}::DATE" if value.type == "date" else value.sql
    fix = "correct it, widen the range, or exclude the record by a rule on another column"
    flaws = []
    for end, sign, words in ((spec.min, "<", "below its min"), (spec.max, ">", "above its max")):
        if end is not None:
            is_outside = f"{subject} {sign} {literal(end)}"
            flaws += flaws_where(frame, is_outside, name, value.sql, f"{{}} is {words} of {end}", fix)
    return [replace(flaw, is_out_of_range=True) for flaw in flaws]


def _in_levels(frame: Frame, name: str, value: Value, levels: tuple[str, ...]) -> tuple[Value, list[Flaw]]:
    words = frame.category(value.sql)
    exact = {level: i for i, level in enumerate(levels)}
    loose = {loose_spelling(level): i for i, level in enumerate(levels)}
    found = [exact.get(word, loose.get(loose_spelling(word), np.nan)) for word in words.levels]
    position = frame.add_by_level(words, found)
    is_stray = f"{value.sql} IS NOT NULL AND {position} IS NULL"
    cause = f"{{}} is not among its levels ({listed(levels)})"
    flaws = flaws_where(frame, is_stray, name, value.sql, cause, "correct it, or add it to levels")
    listing = ", ".join(map(literal, levels))
    (respelt,) = frame.add(f"coalesce([{listing}][{position}::INTEGER + 1], {value.sql})")
    return Value(respelt, "category"), flaws


def _respellings(frame: Frame, name: str, value: Value, is_personal: bool) -> list[Flaw]:
    words = frame.category(value.sql)
    usual = usual_spellings(words)[words.codes]
    rows = usual != words.codes
    if not rows.any():
        return []
    other = quoted(words.levels[usual[rows.argmax()]], is_personal)
    fix = "if they are one level, give levels with one spelling of each; if they are two, list both"
    return [Flaw(name, rows, value.sql, f"{{}} stands beside a spelling such as {other}", fix)]


def usual_spellings(words: Category) -> Array:
    """For each level, the commonest of those that differ from it only in case, spacing or a full stop."""
    commonest: dict[str, int] = {}
    usual = np.empty(len(words.levels), dtype=int)
    for level in np.argsort(-words.counts(), kind="stable"):
        usual[level] = commonest.setdefault(loose_spelling(words.levels[level]), level)
    return usual


def loose_spelling(level: str) -> str:
    return re.sub(r"^(\d+)\.0$|(?<=\w)[.\x00-\x1f]+$", r"\1", folded(unicodedata.normalize("NFKC", level)))
