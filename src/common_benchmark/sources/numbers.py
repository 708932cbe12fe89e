"""Numbers as people write them: decimal commas, thousands separators, currency signs and brackets."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.records import MISSING_LEVEL, Category
from ..core.words import listed, shown
from .database import literal
from .flaws import BadValue, flaws_where
from .layout import ColumnLayout, Layout
from .marks import Marks
from .text_column import Converted, TextColumn
from .text_table import TextTable, is_plain_number
from .values import Value

CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF|AUD|CAD|JPY|SEK|NOK|DKK|kr\.?)"
DRESSED = re.compile(
    rf"(?P<before>[-+(]?)\s*(?P<prefix>{CURRENCY})?\s*(?P<inside>[-+(]?)\s*"
    r"(?P<digits>[0-9.,][0-9.,'’ "
    rf"]{{0,40}}?(?:[eE][-+]?[0-9]{{1,3}})?|-)\s*(?P<suffix>{CURRENCY}|%)?\s*(?P<after>[-)]?)"
)
SHAPES = {
    mark: re.compile(
        rf"([0-9]*|[1-9][0-9]{{0,2}}(?P<by>[{other}'’ ])[0-9]{{3}}((?P=by)[0-9]{{3}})*"
        rf"|[1-9][0-9]?([{other}][0-9][0-9])+[{other}][0-9]{{3}})([{mark}][0-9]*)?([eE][-+]?[0-9]+)?"
    )
    for mark, other in ((".", ","), (",", "."))
}
ONE_MARK = r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?"
EITHER_WAY = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
# Where these come before the amount, a comma parts thousands. R$ and the like may not.
IN_POINT_CURRENCY = re.compile(r"(?:(?<![A-Z])\$|US\$|[£¥₹])\s*[-+(]?\s*\d")
STATE_THE_MARK = 'say which is the decimal mark: add decimal: "." or decimal: "," beside the path'
AS_THE_STUDY = "save this file with the delimiter and the decimal mark of the study's file"


def read_number(text: str) -> tuple[dict[str, float], str]:
    """The value under each decimal mark that fits, and the currency or percent sign."""
    match = DRESSED.fullmatch(" ".join(text[:80].replace("−", "-").replace("–", "-").split()))
    if not match or (match["prefix"] and match["suffix"]):
        return {}, ""
    unit, signs = match["prefix"] or match["suffix"] or "", match["before"] + match["inside"] + match["after"]
    if signs not in ("", "+", "-", "()"):
        return {}, ""
    if match["digits"] == "-":  # how the accounting format shows zero
        return dict.fromkeys(SHAPES, 0.0) if unit not in ("", "%") else {}, unit
    readings = {}
    for mark, shape in SHAPES.items():
        if shape.fullmatch(match["digits"]):
            digits = re.sub(rf"[^0-9eE+\-{mark}]", "", match["digits"]).replace(mark, ".")
            try:
                value = float(digits + ("e-2" if unit == "%" else ""))
            except ValueError:
                continue
            if np.isfinite(value):
                readings[mark] = -value if signs in ("-", "()") else value
    return readings, unit


def without_markers(value: Value, missing: Sequence[str]) -> Value:
    """A marker that is a number means missing however the file writes it."""
    readings = [set(read_number(marker.strip())[0].values()) for marker in missing]
    numbers = [f"{literal(own.pop())}::DOUBLE" for own in readings if len(own) == 1]
    if not numbers:
        return value
    return Value(f"CASE WHEN {value.sql} NOT IN ({', '.join(numbers)}) THEN {value.sql} END", "number")


def looks_numeric(column: TextColumn) -> bool:
    """By its first values."""
    given = column.frame.query(column.text, where=f"{column.text} IS NOT NULL")
    return all(read_number(text)[0] for (text,) in column.frame.database.rows(f"{given} LIMIT 50"))


def as_numbers(
    columns: Sequence[TextColumn], table: TextTable, layout: Layout | None = None
) -> dict[str, Converted]:
    """A file's numbers are read together, as one column can show the decimal mark of another.

    A column that is not declared is left out, unless all its values are numbers.
    """
    marks = Marks.of(table.origin, [column.name for column in columns], layout)
    if plain := table.numbers or (columns and marks.are_points and _read_plain(columns)):
        return {
            name: Converted(Value(sql, "number"), layout=ColumnLayout("number", "."))
            for name, sql in plain.items()
        }
    styles = [style for style in map(NumberStyle.of, columns) if style.column.is_declared or style.all_fit()]
    converted = {}
    for style in styles:
        if marks.stated:
            choice = _Choice(marks.stated)
        elif mark := marks.known.get(style.column.name):
            choice = _replay_mark(
                style, mark, [own for own in styles if marks.known[own.column.name] == mark]
            )
        else:
            choice = _choose_mark(
                style, {own.usual_mark for own in styles if own.marks}, marks.in_doubt, bool(layout)
            )
        converted[style.column.name] = _convert(style, choice)
    return converted


def _read_plain(columns: Sequence[TextColumn]) -> dict[str, str]:
    """SQL for each, if a cast reads every number."""
    frame = columns[0].frame
    casts = frame.add(*(f"TRY_CAST({column.text} AS DOUBLE)" for column in columns))
    pairs = list(zip(columns, casts, strict=True))
    tests = (f"bool_and({is_plain_number(column.written, cast)})" for column, cast in pairs)
    return {column.name: cast for column, cast in pairs} if all(frame.totals(*tests)) else {}


@dataclass(frozen=True)
class NumberStyle:
    """How one column writes its numbers. Only the odd values, which SQL cannot settle, come to Python."""

    column: TextColumn
    is_simple: str  # SQL
    odd: Category
    readings: list[dict[str, float]]  # for each odd value, by decimal mark
    units: list[str]  # for each odd value
    marks: dict[str, int]  # how many values can be read with this decimal mark only

    @classmethod
    def of(cls, column: TextColumn) -> NumberStyle:
        frame, text = column.frame, column.text
        (simple,) = frame.add(
            f"regexp_full_match({text}, '{ONE_MARK}') AND NOT regexp_full_match({text}, '{EITHER_WAY}')"
        )
        counts = frame.totals(
            *(f"count(*) FILTER ({simple} AND contains({text}, '{mark}'))" for mark in SHAPES)
        )
        marks = dict(zip(SHAPES, counts, strict=True))
        odd = frame.category(f"CASE WHEN NOT {simple} THEN {text} END")
        readings, units = zip(*map(read_number, odd.levels), strict=True)
        for reading, count in zip(readings, odd.counts(), strict=True):
            if len(reading) == 1:
                marks[next(iter(reading))] += count
        return cls(column, simple, odd, list(readings), list(units), {m: n for m, n in marks.items() if n})

    @property
    def usual_mark(self) -> str:
        return max(self.marks, key=self.marks.__getitem__)

    def all_fit(self) -> bool:
        pairs = zip(self.odd.levels, self.readings, strict=True)
        return all(reading or level == MISSING_LEVEL for level, reading in pairs)

    def undecided(self) -> dict[str, list[float]]:
        """The texts that have a different value under each decimal mark."""
        pairs = zip(self.odd.levels, self.readings, strict=True)
        return {text: list(reading.values()) for text, reading in pairs if len(set(reading.values())) > 1}

    def value(self, mark: str) -> Value:
        frame, text, other = self.column.frame, self.column.text, "," if mark == "." else "."
        odd = frame.add_by_level(self.odd, [reading.get(mark, np.nan) for reading in self.readings])
        simple = f"nullif(nullif(TRY_CAST(replace({text}, ',', '.') AS DOUBLE), 'inf'), '-inf')"
        fits_mark = f"NOT contains({text}, '{other}')"
        (sql,) = frame.add(f"CASE WHEN NOT {self.is_simple} THEN {odd} WHEN {fits_mark} THEN {simple} END")
        return Value(sql, "number")


@dataclass(frozen=True)
class _Choice:
    mark: str | None  # None: nothing shows it, and no value depends on it
    unclear: BadValue | None = None


def _choose_mark(style: NumberStyle, file_marks: set[str], in_doubt: bool, is_new: bool) -> _Choice:
    """The column's own decimal mark, else the file's, else a point."""
    if style.marks:
        return _Choice(style.usual_mark)
    if len(file_marks) == 1:
        return _Choice(next(iter(file_marks)))
    for text in style.undecided():
        if ("," in text and not IN_POINT_CURRENCY.search(text)) or file_marks or in_doubt:
            return _Choice(".", _ambiguous(style, text, "", AS_THE_STUDY if is_new else STATE_THE_MARK))
    return _Choice(None if in_doubt else ".")


def _replay_mark(style: NumberStyle, mark: str, alike: Sequence[NumberStyle]) -> _Choice:
    """An ambiguous value is read as in the study, or if this file is at odds with that, refused."""
    if all(own.marks.keys() <= {mark} for own in alike):
        return _Choice(mark)
    for text in style.undecided():
        doubt = f": the study's decimal mark is {mark!r}, and other numbers here have another"
        return _Choice(mark, _ambiguous(style, text, doubt, AS_THE_STUDY))
    return _Choice(style.usual_mark if len(style.marks) == 1 else mark)


def _ambiguous(style: NumberStyle, text: str, why: str, fix: str) -> BadValue:
    readings = listed((f"{value:g}" for value in style.undecided()[text]), "or")
    cause = (
        "a value could be read with either decimal mark"
        if style.column.is_personal
        else f"{shown(text)} could be {readings}"
    )
    return style.column.first_with(text, cause + why, fix)


def _convert(style: NumberStyle, choice: _Choice) -> Converted:
    mark, unclear = choice.mark or ".", choice.unclear
    column, value, flaws = style.column, style.value(mark), []
    units = {unit: level for level, unit in enumerate(style.units) if unit}
    if len(units) > 1:
        example = style.odd.levels[max(units.values())]
        unclear = unclear or column.first_with(example, f"it mixes {listed(units)}", "convert to one unit")
    elif "%" in units:
        is_bare = f"NOT contains({column.text}, '%') AND {column.text} <> '0'"
        cause = "{} has no % sign, and other values do"
        flaws += flaws_where(column.frame, is_bare, column.name, column.text, cause, "write them all one way")
    which_mark = f" with the decimal mark {mark!r}" if style.marks.keys() - {mark} else ""
    flaws += column.unread(value, "{} is not a number" + which_mark)
    return Converted(value, flaws, unclear, layout=ColumnLayout("number", choice.mark))
