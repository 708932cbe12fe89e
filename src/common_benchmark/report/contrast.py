"""The result of `explain --against`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..analysis.moves import Move
from ..analysis.suggestions import Suggestion
from ..core.numerals import number
from ..core.words import listed
from ..scoring.intervals import Interval
from .comparison import PLACES
from .elements import Element, Heading, Table, Text
from .formatting import Shown
from .result import Result


@dataclass(frozen=True, kw_only=True)
class Contrast(Result):
    candidate: str
    against: str
    fingerprint: str
    scored_on: str
    records: int
    metric: str
    scores: Mapping[str, float | None]
    gap: Interval | None  # by how much the candidate is worse
    moves: Sequence[Move]
    suggestions: Sequence[Suggestion]
    has_formula: bool

    def elements(self) -> list[Element]:
        heading = Heading(
            f"{self.candidate} against {self.against}, on {self.records:,} {PLACES[self.scored_on]} records"
        )
        return [heading, Text(self._gap()), self._moves(), *self._suggestions()]

    def _gap(self) -> str:
        said = (
            f"{self.metric}: {listed(f'{name} {number(score, 6)}' for name, score in self.scores.items())}."
        )
        if self.gap is None:
            return said
        said += (
            f" {self.candidate} is {'worse' if self.gap.value > 0 else 'better'} "
            f"by {number(abs(self.gap.value), 3)}"
        )
        return said + (", beyond chance." if self.gap.excludes(0) else ", which could be chance.")

    def _moves(self) -> Table:
        names = list(self.scores)
        header = [
            "class",
            f"{self.candidate} is",
            "records",
            "actual",
            *(f"A/E {name}" for name in names),
            "nearer",
        ]
        rows = [
            [
                m.outcome_class,
                m.band,
                m.records,
                m.actual,
                *(m.actual / own if own else None for own in m.expected.values()),
                m.nearer,
            ]
            for m in self.moves
        ]
        note = (
            f"Records are grouped by how the prediction of {self.candidate} "
            f"compares with that of {self.against}. "
            "A/E is actual divided by expected, and is best at 1. "
        )
        if any(move.nearer for move in self.moves):
            note += "Nearer names the better of the two, where that is beyond chance."
        else:
            note += "In no group is either better beyond chance."
        return Table(
            "moves",
            "Who moves, and who is right",
            header,
            rows,
            note,
            shown=dict.fromkeys(header[4:6], Shown.RATIO),
        )

    def _suggestions(self) -> list[Element]:
        if not self.suggestions:
            return (
                [Text(f"No smooth, credibility or interaction term improves {self.candidate} on the folds.")]
                if self.has_formula
                else []
            )
        rows = [[own.part, own.term, own.gain] for own in self.suggestions]
        note = (
            "Add them to the formula with +. "
            f"Gain is in {'the deviance of each part' if rows[0][0] else self.metric}, on the folds of train."
        )
        title = f"Terms that would improve {self.candidate}"
        return [Table("suggestions", title, ["part", "term", "gain"], rows, note, digits=3)]
