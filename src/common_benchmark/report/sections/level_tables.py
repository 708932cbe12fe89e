"""The tables of one rating factor."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...analysis.rating_factors import RatingFactor, Relativities
from ...core.numerals import number
from ...core.records import Array, Records
from ...core.words import listed
from ...scoring.intervals import Interval
from ...scoring.metric import defined
from ..elements import PAGE_WIDTH, Table
from ..formatting import Shown, interval_text, ratio_interval_text
from ..page import Block, Panel
from .rated import Rated

MOST_CLASSES = 10

type Column = tuple[str, Sequence[object]]


@dataclass(frozen=True, eq=False)
class LevelTables:
    leader: str
    has_ratios: bool
    size_name: str
    rated: Rated | None

    @property
    def measure(self) -> str:
        return "A/E" if self.has_ratios else "A − E"

    def of(self, factor: RatingFactor) -> Iterator[Block]:
        """The other candidates get a table of their own if one would not fit on a page."""
        names = list(factor.expected)
        together = self._main(factor, names[1:])
        if len(names) == 1 or together.without_empty_columns().width <= PAGE_WIDTH:
            yield together
            return
        yield self._main(factor, [])
        columns: list[Column] = [(factor.name, factor.levels)]
        columns += [(name, self.misses(factor, name)) for name in names]
        title = f"{self.measure} of every candidate, by {factor.name}"
        shown = dict.fromkeys(names, Shown.TWO_DECIMALS) if self.has_ratios else {}
        yield Panel("folded", [_table(title, columns, "", shown)], "The other candidates")

    def misses(self, factor: RatingFactor, name: str) -> list[float | None]:
        actual, expected = factor.actual, factor.expected[name]
        with np.errstate(all="ignore"):
            return list(map(defined, actual / expected if self.has_ratios else actual - expected))

    def _main(self, factor: RatingFactor, others: Sequence[str]) -> Table:
        leader = self.leader
        intervals = [
            ratio_interval_text(own, 2) if self.has_ratios else interval_text(own) for own in factor.misses
        ]
        ways = np.where(factor.expected[leader] > factor.actual, "too high", "too low")
        columns: list[Column] = [
            (factor.name, factor.levels),
            (self.size_name, factor.exposure.tolist()),
            ("actual", factor.actual.tolist()),
            (f"expected by {leader}", factor.expected[leader].tolist()),
            (f"{self.measure} {leader}", self.misses(factor, leader)),
            ("95% interval", intervals),
            (f"{leader} is", np.where(factor.is_off, ways, "").tolist()),
            *((f"{self.measure} {name}", self.misses(factor, name)) for name in others),
        ]
        shown = {f"A/E {name}": Shown.TWO_DECIMALS for name in factor.expected}
        if self.rated and (found := factor.relativities):
            header = f"{self.rated.noun} in {self.rated.name}"
            columns.append((header, list(map(defined, found.estimates[0]))))
            columns.append(("its 95% interval" if self.rated.has_intervals else "", list(_intervals(found))))
            shown |= {header: Shown.RATIO} if found.are_ratios else {}
        return _table(f"{factor.name}, level by level", columns, " ".join(self._notes(factor)), shown)

    def _notes(self, factor: RatingFactor) -> Iterator[str]:
        if any(own and own.low is None for own in factor.misses):
            yield "A level has no interval if its records are too few, or all alike."
        if self.rated and factor.name in self.rated.terms.records.inputs.columns:
            yield from _on_relativities(factor, self.rated)
        if factor.joined:
            yield (
                "The largest levels are listed, and those most clearly off. "
                f"The last row joins the other {factor.joined:,}."
            )

    def by_class(self, factor: RatingFactor, records: Records, chances: Array) -> Table:
        """`chances` are the leader's, with a column for each class."""
        kept = np.sort(np.argsort(-records.outcome.sum(axis=0), kind="stable")[:MOST_CLASSES])
        columns: list[Column] = [(factor.name, factor.levels)]
        for k in kept:
            actual, expected = (
                factor.bands.counts(records.weight * own[:, k]) for own in (records.outcome, chances)
            )
            cells = [f"{number(own, 3)} / {other:,.1f}" for own, other in zip(actual, expected, strict=True)]
            columns.append((records.classes[k], cells))
        note = f"Each cell is the actual count / the count that {self.leader} expects."
        if len(kept) < len(records.classes):
            note += f" These are the commonest {len(kept)} of {len(records.classes)} classes."
        shown = dict.fromkeys(records.classes, Shown.AS_NUMBER)
        return _table(f"Each class, by {factor.name}", columns, note, shown)


def _table(title: str, columns: Sequence[Column], note: str, shown: dict[str, Shown]) -> Table:
    header, cells = zip(*columns, strict=True)
    return Table(title, title, header, list(zip(*cells, strict=True)), note, digits=4, shown=shown)


def _intervals(found: Relativities) -> Iterator[str]:
    for row, (value, low, high) in enumerate(found.estimates.T.tolist()):
        if row == found.base:
            yield "base"
        elif np.isnan(low + high):
            yield ""
        elif found.are_ratios:
            yield ratio_interval_text(Interval(value, low, high))
        else:
            yield interval_text(Interval(value, low, high), 4)


def _on_relativities(factor: RatingFactor, rated: Rated) -> Iterator[str]:
    if found := factor.relativities:
        if np.isnan(found.estimates[0, : len(factor.levels) - bool(factor.joined)]).any():
            yield f"A level that is not in train has no {rated.noun}."
        if found.vary_within_bands:
            yield f"The {rated.noun} varies within a band, and is given for the band's median."
        if found.interactions:
            yield f"The {rated.noun} leaves out {listed(found.interactions)}."
        return
    pieces = [piece for piece in rated.terms.pieces if factor.name in piece.columns]
    if not pieces:
        yield f"{rated.name} does not use {factor.name}, so there is no {rated.noun}."
    elif all(len(piece.columns) > 1 for piece in pieces):
        yield f"{rated.name} uses {factor.name} only in interactions, so there is no {rated.noun}."
    else:
        yield f"There is no {rated.noun}, as a term of {rated.name} is not defined for some of these values."
