"""The result of `compare`, `final` and `monitor`: the scores, and what follows from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from ..analysis.findings import Finding
from ..scoring.verdict import Check
from ..study.judging import Scored, Segment
from .elements import Bullets, Element, Heading, Table, Text
from .formatting import Shown, number, settings_text
from .result import Result

PLACES = {"validation": "validation", "out_of_fold": "out-of-fold", "test": "test", "new": "new"}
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

    def __getitem__(self, name: str) -> Scored:
        return {candidate.name: candidate for candidate in self.candidates}[name]

    @property
    def exit_code(self) -> int:
        if any(candidate.status == "failed" for candidate in self.candidates):
            return 4
        has_drifted = self.scored_on == "new" and bool(self.findings)
        return int(self.selected is None or has_drifted or not all(check.met for check in self.requirement))

    def to_json(self) -> dict[str, Any]:
        found = super().to_json()
        for candidate in found["candidates"]:
            candidate["scores"] = candidate["scores"] or dict.fromkeys(self.metrics)
            candidate["difference"] = candidate["difference"] or dict.fromkeys(("value", "low", "high"))
        return found | {"warnings": [*self.warnings, *self.limits]}

    @classmethod
    def from_json(cls, found: Mapping[str, Any]) -> Self:
        candidates = [Scored.from_json(own) for own in found["candidates"]]
        parts = {"requirement": Check, "segments": Segment, "findings": Finding}
        rebuilt = {key: [kind(**item) for item in found[key]] for key, kind in parts.items()}
        warnings = [text for text in found["warnings"] if text not in found["limits"]]
        return cls(**{**found, **rebuilt, "candidates": candidates, "warnings": warnings})

    def _standing(self, candidate: Scored) -> str:
        if candidate.status == "failed":
            return "failed"
        if candidate.out_of_bounds:
            return "out of bounds"
        if candidate.name == self.selected:
            return "selected"
        if candidate.name == self.best:
            return "best"
        return "tied" if candidate.tied else ""

    def _score(self, candidate: Scored, metric: str) -> float | str | None:
        score = candidate.scores.get(metric)
        return "undefined" if score is None and candidate.status == "ok" else score

    def main_table(self) -> Table:
        header = [
            "candidate", "status", *self.metrics, "train",
            "difference", "low", "high",
            "tied", "selected", "size", "seconds", "tuned", "reason",
        ]  # fmt: skip
        rows = [
            [
                c.name, c.status, *map(c.scores.get, self.metrics), c.train_score,
                *(vars(c.difference).values() if c.difference else [None] * 3),
                c.tied, c.name == self.selected, c.size, c.seconds, settings_text(c.tuned), c.reason,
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
        return gap.value, "" if gap.low is None else f"{number(gap.low, 3)} to {number(gap.high, 3)}"

    def primary_table(self) -> Table:
        units = f"outcome in {self.units}, " if self.units else ""
        title = f"Scores on {self.records:,} {PLACES[self.scored_on]} records ({units}{self.denominator})"
        header = ["candidate", self.primary, "difference", "95% interval", "verdict"]
        rows = [
            [c.name, self._score(c, self.primary), *self._gap(c), self._standing(c)] for c in self.candidates
        ]
        better = "Higher" if self.higher_is_better else "Lower"
        note = f"{better} is better. A difference is how much worse than the best."
        return Table("scores", title, header, rows, note, digits=6, marked=self.selected, shown=SHOWN)

    def _details_table(self) -> Table:
        secondary = self.metrics[1:]
        header = ["candidate", *secondary, "train", "mean of folds", "size", "seconds"]
        rows = [
            [c.name, *(self._score(c, m) for m in secondary), c.train_score, c.fold_mean, c.size, c.seconds]
            for c in self._succeeded
        ]
        note = f"Train is the {self.primary} on the fitting records."
        if tuned := [f"{c.name}: {settings_text(c.tuned)}" for c in self.candidates if c.tuned]:
            note += f" Tuned: {'; '.join(tuned)}."
        return Table("details", "Other measures", header, rows, note, marked=self.selected, shown=SHOWN)

    def score_tables(self) -> list[Element]:
        return [self.primary_table(), self._details_table()] if self._succeeded else [self.primary_table()]

    def segment_tables(self) -> list[Element]:
        return [self._segment_table(column) for column in dict.fromkeys(s.column for s in self.segments)]

    def _segment_table(self, column: str) -> Table:
        names = [candidate.name for candidate in self._succeeded]
        rows = [
            [segment.level, segment.records, *(segment.scores[name][self.primary] for name in names)]
            for segment in self.segments
            if segment.column == column
        ]
        return Table(f"segments: {column}", f"{self.primary} by {column}", [column, "records", *names], rows)

    def verdict_elements(self) -> list[Element]:
        checks = [
            f"Requirement {'met' if check.met else 'NOT MET'}: {check.statement}."
            for check in self.requirement
        ]
        failures = [f"{c.name} failed: {c.reason}." for c in self.candidates if c.status == "failed"]
        elements: list[Element] = [
            Text(" ".join(self.conclusion)),
            Bullets([*failures, *checks, *(f.message for f in self.findings)]),
        ]
        if self.limits:
            elements += [Text("What weakens this:", leads_in=True), Bullets(self.limits)]
        return elements

    def elements(self) -> list[Element]:
        return [*self.score_tables(), *self.segment_tables(), Heading("Conclusion"), *self.verdict_elements()]
