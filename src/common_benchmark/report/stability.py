"""The result of `backtest` and `resample`: whether the same candidate wins on other records."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from ..core.numerals import number
from ..core.words import counted, listed
from ..protocol.types import BASELINE
from ..scoring.verdict import Standing
from ..study.rounds import METHODS, Method, Round, Rounds, Summary
from ..study.study import Study
from .comparison import DIFFERENCES
from .elements import Bullets, Element, Heading, Table, Text
from .formatting import Shown, interval_text
from .result import Result

COVERS = {
    "backtest": "The intervals allow for how much the periods differ.",
    "resample": "The intervals allow for luck in which records were fitted on, and in which were scored.",
}


@dataclass(frozen=True, kw_only=True)
class Stability(Result):
    method: Method
    fingerprint: str
    primary: str
    higher_is_better: bool
    best: str | None
    resamples: Sequence[Round]
    candidates: Sequence[Summary]
    failures: Mapping[str, str]

    @classmethod
    def of(cls, study: Study, rounds: Rounds, failures: Mapping[str, str]) -> Self:
        primary, warnings = study.protocol.evaluation.primary.written, list(rounds.notes)
        if unranked := [own.name for own in rounds.rounds if not own.best]:
            warnings.append(
                f"Left out of the means, as even the baseline has no {primary} there: {listed(unranked)}."
            )
        return cls(
            method=rounds.method,
            fingerprint=study.lock.fingerprint,
            primary=primary,
            higher_is_better=rounds.higher_is_better,
            best=rounds.best,
            resamples=rounds.rounds,
            candidates=rounds.summaries(),
            failures=failures,
            warnings=warnings,
        )

    def __getitem__(self, name: str) -> Summary:
        return {candidate.name: candidate for candidate in self.candidates}[name]

    @property
    def exit_code(self) -> int:
        return 4 if self.failures else 0

    def to_json(self) -> dict[str, Any]:
        found = super().to_json()
        for own, candidate in zip(self.candidates, found["candidates"], strict=True):
            candidate["difference"] = candidate["difference"] or dict.fromkeys(("value", "low", "high"))
            candidate["verdict"] = self._verdict(own)
        return found | {"conclusion": self.conclusion}

    def _verdict(self, own: Summary) -> Standing:
        if own.name in self.failures:
            return "failed"
        if own.name == self.best:
            return "best"
        if own.difference and own.difference.excludes(0):
            return "worse"
        baseline = next((other.difference for other in self.candidates if other.name == BASELINE), None)
        if (
            own.difference
            and own.difference.holds(0)
            and not (baseline and own.difference.value > baseline.value)
        ):
            return "tied"
        return "unclear"

    @property
    def conclusion(self) -> list[str]:
        if self.best is None:
            return [f"No candidate has a {self.primary} in every {METHODS[self.method]}."]
        best, noun = self[self.best], METHODS[self.method]
        sentences = [
            f"{best.name} has the best {self.primary} on average, {number(best.mean, 6)}, "
            f"and wins {best.wins} of {counted(len(self.resamples), noun)}."
        ]
        rivals = [own for own in self.candidates if own is not best and own.difference]
        if close := [own.name for own in rivals if self._verdict(own) != "worse"]:
            sentences.append(f"Its lead over {listed(close)} could be chance.")
        elif rivals:
            sentences.append("Its lead over every other is beyond chance.")
        return [*sentences, COVERS[self.method]] if len(self.resamples) > 1 else sentences

    def main_table(self) -> Table:
        names, noun = [own.name for own in self.candidates], METHODS[self.method]
        rows = [
            [own.name, own.fitted_on, own.records, *map(own.scores.get, names), own.best]
            for own in self.resamples
        ]
        title = f"{self.primary} in each {noun}"
        note = (
            "A window holds the records that were predicted between those dates."
            if self.method == "backtest"
            else ""
        )
        return Table("resamples", title, [noun, "fitted on", "scored", *names, "best"], rows, note)

    def _summary_table(self) -> Table:
        def gap(own: Summary) -> tuple[float | None, str]:
            is_shown = own.difference and own.name != self.best
            return (
                (own.difference.value, interval_text(own.difference))
                if own.difference and is_shown
                else (None, "")
            )

        header = ["candidate", f"mean {self.primary}", "wins", "difference", "95% interval", "verdict"]
        rows = [[own.name, own.mean, own.wins, *gap(own), self._verdict(own)] for own in self.candidates]
        note = f"{'Higher' if self.higher_is_better else 'Lower'} is better. {DIFFERENCES}"
        title = f"Over {counted(len(self.resamples), METHODS[self.method])}"
        return Table(
            "candidates",
            title,
            header,
            rows,
            note,
            digits=6,
            marked=self.best,
            shown={"difference": Shown.DIFFERENCE},
        )

    def tables_only(self) -> list[Element]:
        return [self._summary_table(), self.main_table()]

    def elements(self) -> list[Element]:
        failures = Bullets([f"{name} failed: {why}." for name, why in self.failures.items()])
        return [
            self.main_table(),
            self._summary_table(),
            Heading("Conclusion"),
            Text(" ".join(self.conclusion)),
            failures,
        ]
