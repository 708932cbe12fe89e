"""The result of `tariff`."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, Self

from ..analysis.tariff import Combination, RatingTable, TariffRow
from ..core.json_form import NOT_IN_JSON
from ..core.numerals import number
from ..core.records import POOLED
from ..core.words import is_or_are, listed
from .elements import Bullets, Element, Heading, Table, Text
from .formatting import Shown
from .result import Result

SAMPLINGS = {"values": "each value in the fit", "grid": "a grid of values, as the fit has over 200"}
MOST_SHOWN = 5000
RATIOS = dict.fromkeys(("relativity", "low", "high"), Shown.RATIO)


def place_text(place: Any) -> str:
    if isinstance(place, str):
        return place
    low, high = (
        end if end is None or isinstance(end, str) else number(end, 6).replace(",", "")
        for end in (place["from"], place["to"])
    )
    if low is None:
        return "all" if high is None else f"<{high}"
    return f">={low}" if high is None else f"{low} to <{high}"


def term_table(rows: Sequence[TariffRow], as_ratios: bool) -> Table:
    header = [*rows[0].where, "exposure", "relativity" if as_ratios else "effect", "low", "high", ""]
    cells = [
        [
            *map(place_text, row.where.values()),
            row.exposure,
            row.relativity,
            row.low,
            row.high,
            "base" if row.is_base else "",
        ]
        for row in rows[:MOST_SHOWN]
    ]
    note = f"The first {MOST_SHOWN:,} of {len(rows):,} rows; --format csv has all." * (len(rows) > MOST_SHOWN)
    return Table(rows[0].term, rows[0].term, header, cells, note, digits=4, shown=RATIOS if as_ratios else {})


@dataclass(frozen=True, kw_only=True)
class Tariff(Result):
    candidate: str
    fingerprint: str
    link: str
    combine: Combination
    base: float
    rows: Sequence[TariffRow]
    notes: Sequence[str]
    has_exposure: bool = field(default=True, metadata=NOT_IN_JSON)

    @classmethod
    def of(
        cls, name: str, fingerprint: str, table: RatingTable, has_exposure: bool, warnings: Sequence[str]
    ) -> Self:
        notes = []
        for sampling, where in SAMPLINGS.items():
            if terms := [term for term, own in table.sampled.items() if own == sampling]:
                notes.append(
                    f"{listed(terms, most=20)} {is_or_are(terms)} not constant on bands, "
                    f"but can change with every value. So the table gives {where}, "
                    "and a row is exact only for the lower end of its band. "
                    "Outside the fitted range the table stays flat, while `predict` follows the term."
                )
        return cls(
            candidate=name,
            fingerprint=fingerprint,
            link=table.link,
            combine=table.combine,
            base=table.base,
            rows=table.rows,
            notes=notes,
            has_exposure=has_exposure,
            warnings=warnings,
        )

    def to_json(self) -> dict[str, Any]:
        return super(Tariff, replace(self, rows=())).to_json() | {"rows": [vars(row) for row in self.rows]}

    def main_table(self) -> Table:
        """Flat, with four columns for each predictor of a term, and the base as its first row."""
        widest = max((len(row.where) for row in self.rows), default=1)
        suffixes = ["", *(f"_{i}" for i in range(2, widest + 1))]
        header = [
            "term",
            *(name + suffix for suffix in suffixes for name in ("column", "level", "from", "to")),
        ]
        rows: list[list[Any]] = [["(base)", *[None] * (4 * widest), None, self.base, None, None, None]]
        for row in self.rows:
            places = [cell for name, place in row.where.items() for cell in _flat(name, place)]
            padding = [None] * (4 * widest - len(places))
            rows.append(
                [
                    row.term,
                    *places,
                    *padding,
                    row.exposure,
                    row.relativity,
                    row.low,
                    row.high,
                    "yes" if row.is_base else None,
                ]
            )
        return Table("tariff", "Tariff", [*header, "exposure", "relativity", "low", "high", "is_base"], rows)

    def _how(self) -> str:
        prediction = "The prediction for one unit of exposure" if self.has_exposure else "The prediction"
        what = {
            "multiply": f"{prediction} is",
            "multiply the odds": "The odds are",
        }.get(self.combine)
        if what:
            return (
                f"{what} the base, {number(self.base, 6)}, "
                "times the relativity of each row that the record matches."
            )
        scale = (
            prediction if self.link == "identity" else f"On the scale of the {self.link} link, the prediction"
        )
        return (
            f"{scale} is the base, {number(self.base, 6)}, "
            "plus the effect of each row that the record matches."
        )

    def elements(self) -> list[Element]:
        reading = (
            f"{self._how()} A band includes its lower end, and {POOLED} is any level that is not listed. "
            "Low and high bound a 95% interval."
        )
        tables = [
            term_table(list(rows), self.combine != "add")
            for _, rows in groupby(self.rows, key=lambda row: row.term)
        ]
        return [Heading(f"Tariff of {self.candidate}"), Text(reading), Bullets(self.notes), *tables]


def _flat(name: str, place: Any) -> list[Any]:
    return [name, place, None, None] if isinstance(place, str) else [name, None, place["from"], place["to"]]
