"""The result of `compare`, `final` and `monitor`: the scores, and what follows from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from ..analysis.findings.finding import Finding
from ..core.json_form import NOT_IN_JSON
from ..core.numerals import number
from ..core.words import counted
from ..scoring.verdict import Check
from ..study.judging import Scored
from ..study.segments import Segment
from .audit import finding_list
from .elements import Bullets, Element, Heading, Table, Text
from .formatting import Shown, column_texts, interval_text, settings_text
from .result import Result
from .segments import flat_segment_table, tables_by_level

PLACES = {"validation": "validation", "out_of_fold": "out-of-fold", "test": "test", "new": "new"}
NO_FINDINGS = "There are no findings"
DIFFERENCES = "The difference is how much worse a candidate is than the best."
SHOWN = {"difference": Shown.DIFFERENCE, "seconds": Shown.TWO_DECIMALS}


@dataclass(frozen=True, kw_only=True)
class Comparison(Result):
    fingerprint: str
    scored_on: str
    records: int
    clusters: int
    primary: str
    metrics: Sequence[str]
    units: str
    denominator: str
    higher_is_better: bool
    best: str | None
    selected: str | None
    candidates: Sequence[Scored]
    requirement: Sequence[Check] = ()
    conclusion: Sequence[str] = ()
    limits: Sequence[str] = ()
    segments: Sequence[Segment] = ()
    findings: Sequence[Finding] = ()
    look: int = 0  # how many times these test records have been scored
    shows_intervals: bool = field(default=False, metadata=NOT_IN_JSON)  # of each score itself
    by: Sequence[str] = field(default=(), metadata=NOT_IN_JSON)  # the segments that were asked for
    size_name: str = field(default="exposure", metadata=NOT_IN_JSON)
    in_focus: Sequence[str] = field(default=(), metadata=NOT_IN_JSON)  # those that the requirement names

    def __getitem__(self, name: str) -> Scored:
        return {candidate.name: candidate for candidate in self.candidates}[name]

    @property
    def exit_code(self) -> int:
        if any(candidate.status == "failed" for candidate in self.candidates):
            return 4
        return int(self.selected is None or not all(check.met for check in self.requirement))

    def to_json(self) -> dict[str, Any]:
        found = super().to_json()
        for candidate in found["candidates"]:
            candidate["scores"] = candidate["scores"] or dict.fromkeys(self.metrics)
            candidate["difference"] = candidate["difference"] or dict.fromkeys(("value", "low", "high"))
        return found | {"warnings": [*self.warnings, *self.limits]}

    @classmethod
    def from_json(cls, found: Mapping[str, Any]) -> Self:
        candidates = [Scored.from_json(own, found["selected"], found["best"]) for own in found["candidates"]]
        rebuilt: dict[str, Any] = {
            "requirement": [Check(**own) for own in found["requirement"]],
            "findings": [Finding(**own) for own in found["findings"]],
            "segments": [Segment.from_json(own) for own in found["segments"]],
        }
        warnings = [text for text in found["warnings"] if text not in found["limits"]]
        return cls(**{**found, **rebuilt, "candidates": candidates, "warnings": warnings})

    def _standing(self, candidate: Scored) -> str:
        return f"{candidate.verdict}, out of bounds" if candidate.out_of_bounds else candidate.verdict

    def _score(self, candidate: Scored, metric: str) -> float | str | None:
        score = candidate.scores.get(metric)
        return "undefined" if score is None and candidate.status == "ok" else score

    def main_table(self) -> Table:
        if self.by:
            return flat_segment_table([own for own in self.segments if own.column in self.by], self.primary)
        header = [
            "candidate", "status", *self.metrics, "train",
            "difference", "low", "high",
            "tied", "selected", "size", "seconds", "tuned", "reason", "verdict",
        ]  # fmt: skip
        rows = [
            [
                c.name, c.status, *map(c.scores.get, self.metrics), c.train_score,
                *(vars(c.difference).values() if c.difference else [None] * 3),
                c.tied, c.name == self.selected, c.size, c.seconds, settings_text(c.tuned), c.reason,
                c.verdict,
            ]
            for c in self.candidates
        ]  # fmt: skip
        return Table("scores", "Scores", header, rows, shown=SHOWN)

    @property
    def _succeeded(self) -> list[Scored]:
        return [candidate for candidate in self.candidates if candidate.status == "ok"]

    def _gap(self, candidate: Scored) -> tuple[float | None, str]:
        """The difference from the best, and its interval."""
        gap = candidate.difference
        if not gap or candidate.name == self.best:
            return None, ""
        return gap.value, interval_text(gap)

    def primary_table(self) -> Table:
        units = f"outcome in {self.units}, " if self.units else ""
        title = f"Scores on {self.records:,} {PLACES[self.scored_on]} records ({units}{self.denominator})"
        header = ["candidate", self.primary, "difference", "95% interval", "verdict"]
        rows = [
            [c.name, self._score(c, self.primary), *self._gap(c), self._standing(c)] for c in self.candidates
        ]
        better = "Higher" if self.higher_is_better else "Lower"
        note = f"{better} is better. {DIFFERENCES}"
        return Table("scores", title, header, rows, note, digits=6, marked=self.selected, shown=SHOWN)

    def _details_table(self) -> Table:
        secondary = self.metrics[1:]
        header = ["candidate", *secondary, "train", "mean of folds", "size", "seconds"]
        rows = [
            [c.name, *(self._score(c, m) for m in secondary), c.train_score, c.fold_mean, c.size, c.seconds]
            for c in self._succeeded
        ]
        note = f"Train is the {self.primary} on the records that the candidate was fitted on."
        if self.scored_on == "out_of_fold":
            note += " Mean of folds scores each fold alone, and averages those scores."
        if tuned := [f"{c.name}: {settings_text(c.tuned)}" for c in self.candidates if c.tuned]:
            note += f" Tuned: {'; '.join(tuned)}."
        return Table("details", "Other measures", header, rows, note, marked=self.selected, shown=SHOWN)

    def intervals_table(self) -> Table:
        rows = [
            [c.name, metric, *_with_interval(c, metric)] for metric in self.metrics for c in self._succeeded
        ]
        note = (
            "Do not judge a lead by whether these overlap. "
            "The candidates share their records, so their difference is known better than either score."
        )
        header = ["candidate", "metric", "score", "95% interval"]
        return Table(
            "intervals",
            "Each score with its own interval",
            header,
            rows,
            note,
            marked=self.selected,
            shown={"score": Shown.AS_NUMBER},
        )

    def score_tables(self) -> list[Element]:
        if not self._succeeded:
            return [self.primary_table()]
        own_intervals = [self.intervals_table()] if self.shows_intervals else []
        return [self.primary_table(), self._details_table(), *own_intervals]

    def segment_tables(self) -> list[Table]:
        columns = dict.fromkeys(own.column for own in self.segments)
        return [table for column in columns for table in self.tables_of_segment(column)]

    def tables_of_segment(self, column: str, totals_are_shown_for: str | None = None) -> list[Table]:
        if not (levels := [own for own in self.segments if own.column == column]):
            return []
        names = [candidate.name for candidate in self._succeeded]
        in_focus = [name for name in names if name in (self.selected or self.best, *self.in_focus)]
        return list(
            tables_by_level(levels, self.primary, names, in_focus, self.size_name, totals_are_shown_for)
        )

    @property
    def leading_findings(self) -> list[Finding]:
        """Those on the data and on the selected candidate, with whose messages the conclusion starts."""
        return [own for own in self.findings if own.message in self.conclusion]

    @property
    def all_clear(self) -> str:
        """The sentence that the conclusion starts with if it has no findings to start with."""
        return next((sentence for sentence in self.conclusion if sentence.startswith(NO_FINDINGS)), "")

    @property
    def reasoning(self) -> list[str]:
        """The conclusion after its findings: the choice, and then how sure it is and where it holds."""
        said = {self.all_clear, *(own.message for own in self.findings)}
        return [sentence for sentence in self.conclusion if sentence not in said]

    def outcomes(self) -> list[str]:
        """Each part of the requirement, and the candidates that failed."""
        checks = [
            f"Requirement {'met' if own.met else 'NOT MET'}: {own.statement}." for own in self.requirement
        ]
        return [*checks, *(f"{c.name} failed: {c.reason}." for c in self.candidates if c.status == "failed")]

    def doubts(self, in_words: bool = False) -> list[Element]:
        leading = self.leading_findings
        lead = f"Read this result with care. It has {counted(len(leading), 'finding')}:"
        return finding_list(lead, leading, in_words)

    def afterthoughts(self, in_words: bool = False) -> list[Element]:
        others = [own for own in self.findings if own not in self.leading_findings]
        limits: list[Element] = [Text("What weakens this:", leads_in=True), Bullets(self.limits)]
        return [
            *finding_list(
                "Findings on other candidates:" if self.selected else "Findings:", others, in_words
            ),
            *(limits if self.limits else []),
        ]

    def verdict_elements(self) -> list[Element]:
        return [
            *self.doubts(),
            *([Text(self.all_clear)] if self.all_clear else []),
            Text(" ".join(self.reasoning)),
            Bullets(self.outcomes()),
            *self.afterthoughts(),
        ]

    def elements(self) -> list[Element]:
        return [*self.score_tables(), *self.segment_tables(), Heading("Conclusion"), *self.verdict_elements()]


def _with_interval(candidate: Scored, metric: str) -> tuple[str, str]:
    """A score and its own interval, to the same decimals."""
    score, interval = candidate.scores[metric], candidate.score_intervals.get(metric)
    if interval is None or interval.low is None:
        return number(score), interval_text(interval)
    value, low, high = column_texts([score, interval.low, interval.high], 4, None)
    return value, f"{low} to {high}"
