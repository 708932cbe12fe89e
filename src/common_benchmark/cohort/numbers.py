"""Numbers as people write them: decimal commas, thousands separators, currency signs and brackets."""

import re
from dataclasses import dataclass

import numpy as np

from .database import Frame
from .records import MISSING_LEVEL, Category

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


def is_plain_number(text: str, cast: str) -> str:
    """SQL for whether a cast to a number is right. DuckDB's takes more than people mean."""
    return (
        f"(coalesce(isfinite({cast}), false) AND NOT contains({text}, '_') AND NOT starts_with({text}, '+-'))"
    )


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


@dataclass(frozen=True)
class Survey:
    """How one column writes its numbers. Only the values that SQL cannot settle come to Python."""

    text: str
    is_simple: str
    odd: Category
    readings: list[dict[str, float]]
    units: list[str]
    marks: dict[str, int]  # how many values can be read with this decimal mark only

    @classmethod
    def of(cls, frame: Frame, text: str) -> "Survey":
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
        return cls(text, simple, odd, list(readings), list(units), {m: n for m, n in marks.items() if n})

    def all_fit(self) -> bool:
        pairs = zip(self.odd.levels, self.readings, strict=True)
        return all(reading or level == MISSING_LEVEL for level, reading in pairs)

    def undecided(self) -> list[int]:
        """The odd values that have a different value under each decimal mark."""
        return [i for i, reading in enumerate(self.readings) if len(set(reading.values())) > 1]

    def values(self, frame: Frame, mark: str) -> str:
        other = "," if mark == "." else "."
        odd = frame.add_array(
            np.array([reading.get(mark, np.nan) for reading in self.readings])[self.odd.codes]
        )
        simple = f"nullif(nullif(TRY_CAST(replace({self.text}, ',', '.') AS DOUBLE), 'inf'), '-inf')"
        return frame.add(
            f"CASE WHEN NOT {self.is_simple} THEN {odd} WHEN NOT contains({self.text}, "
            f"'{other}') THEN {simple} END"
        )[0]
