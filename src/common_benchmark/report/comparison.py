"""The result of `compare`, `final` and `monitor`: the scores, and what follows from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from ..analysis.audit import Finding
from ..scoring.intervals import Interval
from ..scoring.verdict import Check
from .blocks import Block, Bullets, Heading, Result, Table, Text, number

PLACES = {"validation": "validation", "out_of_fold": "out-of-fold", "test": "test", "new": "new"}


@dataclass(frozen=True)
class Scored:
    name: str
    status: str  # ok or failed
    reason: str | None = None
    scores: Mapping[str, float | None] = field(default_factory=dict)
    difference: Interval | None = None  # from the best, in the primary metric; positive is worse
    tied: bool = False
    tuned: Mapping[str, Any] = field(default_factory=dict)
    seconds: float | None = None
    train_score: float | None = None
    fold_mean: float | None = None
    size: str = ""
    fitted_elsewhere: bool = False
    out_of_bounds: Sequence[str] = ()
    intervals: Mapping[str, Interval | None] = field(default_factory=dict)  # for the secondary metrics


@dataclass(frozen=True)
class Segment:
    column: str
    level: str
    records: int
    scores: Mapping[str, Mapping[str, float | None]]  # by candidate, then by metric


def settings_text(settings: Mapping[str, Any]) -> str:
    values = (
        number(value, 3)
        if isinstance(value, float)
        else "+".join(value)
        if isinstance(value, list | tuple) and all(isinstance(v, str) for v in value)
        else value
        for value in settings.values()
    )
    return ", ".join(f"{name} {value}" for name, value in zip(settings, values, strict=True))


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
        return int(
            self.selected is None or bool(self.findings) or not all(check.met for check in self.requirement)
        )

    def to_json(self) -> dict[str, Any]:
        found = super().to_json()
        for candidate in found["candidates"]:
            candidate["scores"] = candidate["scores"] or dict.fromkeys(self.metrics)
            candidate["difference"] = candidate["difference"] or dict.fromkeys(("value", "low", "high"))
        return found | {"warnings": [*self.warnings, *self.limits]}

    @classmethod
    def from_json(cls, found: Mapping[str, Any]) -> Self:
        def interval(given: Mapping[str, Any] | None) -> Interval | None:
            return Interval(**given) if given and given["value"] is not None else None

        candidates = [
            Scored(
                **own
                | {
                    "difference": interval(own["difference"]),
                    "intervals": {k: interval(v) for k, v in own["intervals"].items()},
                }
            )
            for own in found["candidates"]
        ]
        parts = {"requirement": Check, "segments": Segment, "findings": Finding}
        rebuilt = {key: [kind(**item) for item in found[key]] for key, kind in parts.items()}
        warnings = [text for text in found["warnings"] if text not in found["limits"]]
        return cls(**{**found, **rebuilt, "candidates": candidates, "warnings": warnings})

    def _standing(self, candidate: Scored) -> str:
        if candidate.status == "failed":
            return "failed"
        if candidate.out_of_bounds:
            return "out of bounds"
        return (
            "selected"
            if candidate.name == self.selected
            else "best"
            if candidate.name == self.best
            else ("tied" if candidate.tied else "")
        )

    def _score(self, candidate: Scored, metric: str) -> float | str | None:
        score = candidate.scores.get(metric)
        return "undefined" if score is None and candidate.status == "ok" else score

    def main_table(self) -> Table:
        header = [
            "candidate",
            "status",
            *self.metrics,
            "train",
            "difference",
            "low",
            "high",
            "tied",
            "selected",
            "size",
            "seconds",
            "tuned",
            "reason",
        ]
        rows = [
            [
                c.name, c.status, *map(c.scores.get, self.metrics), c.train_score,
                *(vars(c.difference).values() if c.difference else [None] * 3),
                c.tied, c.name == self.selected, c.size, c.seconds, settings_text(c.tuned), c.reason,
            ]
            for c in self.candidates
        ]  # fmt: skip
        return Table("scores", "Scores", header, rows)

    def score_tables(self) -> list[Block]:
        def span(gap: Interval | None) -> str:
            return f"{number(gap.low, 3)} to {number(gap.high, 3)}" if gap and gap.low is not None else ""

        rows = [
            [
                c.name,
                self._score(c, self.primary),
                *(
                    [None, ""]
                    if c.name == self.best or not c.difference
                    else [c.difference.value, span(c.difference)]
                ),
                self._standing(c),
            ]
            for c in self.candidates
        ]
        units = f"outcome in {self.units}, " if self.units else ""
        title = f"Scores on {self.records:,} {PLACES[self.scored_on]} records ({units}{self.denominator})"
        note = (
            f"{'Higher' if self.higher_is_better else 'Lower'} is better. "
            "A difference is how much worse than the best."
        )
        header = ["candidate", self.primary, "difference", "95% interval", "verdict"]
        details = [
            [
                c.name,
                *(self._score(c, metric) for metric in self.metrics[1:]),
                c.train_score,
                c.fold_mean,
                c.size,
                c.seconds,
            ]
            for c in self.candidates
            if c.status == "ok"
        ]
        more = ["candidate", *self.metrics[1:], "train", "mean of folds", "size", "seconds"]
        tuned = "; ".join(f"{c.name}: {settings_text(c.tuned)}" for c in self.candidates if c.tuned)
        return [
            Table("scores", title, header, rows, note, 6, self.selected),
            *(
                [
                    Table(
                        "details",
                        "Other measures",
                        more,
                        details,
                        f"Train is the {self.primary} on the fitting records."
                        + (f" Tuned: {tuned}." if tuned else ""),
                        5,
                        self.selected,
                    )
                ]
                if details
                else []
            ),
        ]

    def segment_tables(self) -> list[Block]:
        names = [c.name for c in self.candidates if c.status == "ok"]
        return [
            Table(
                f"segments: {column}",
                f"{self.primary} by {column}",
                [column, "records", *names],
                [
                    [s.level, s.records, *(s.scores[name][self.primary] for name in names)]
                    for s in self.segments
                    if s.column == column
                ],
            )
            for column in dict.fromkeys(segment.column for segment in self.segments)
        ]

    def verdict_blocks(self) -> list[Block]:
        checks = [
            f"Requirement {'met' if check.met else 'NOT MET'}: {check.statement}."
            for check in self.requirement
        ]
        failures = [f"{c.name} failed: {c.reason}." for c in self.candidates if c.status == "failed"]
        blocks: list[Block] = [
            Text(" ".join(self.conclusion)),
            Bullets([*failures, *checks, *(f.message for f in self.findings)]),
        ]
        return blocks + ([Text("What weakens this:"), Bullets(self.limits)] if self.limits else [])

    def blocks(self) -> list[Block]:
        return [*self.score_tables(), *self.segment_tables(), Heading("Conclusion"), *self.verdict_blocks()]
