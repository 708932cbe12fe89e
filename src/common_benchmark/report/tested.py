"""What the report says of test.

It shows only what `final` recorded, and never as the score of another model.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from ..analysis.findings.looks import latest_result
from ..partitions.lock import LedgerLine
from ..study.study import Study
from .comparison import Comparison
from .formatting import settings_text


@dataclass(frozen=True)
class Tested:
    state: str
    in_words: str
    result: Comparison | None = None
    signed: str = ""

    @classmethod
    def of(cls, study: Study, changed: Collection[str | None]) -> Self:
        lock, line = study.lock, latest_result(study.lock)
        result = None
        if line:
            recorded = _relabelled(Comparison.from_json(line["result"]), changed)
            result = replace(recorded, size_name=study.cohort.records.size_name)
        return cls(
            *_state(study), result, _in_words(lock.signed, line is None, changed) if lock.signed else ""
        )


def _state(study: Study) -> tuple[str, str]:
    """In a few words, and in a sentence."""
    lock = study.lock
    if lock.looks:
        state = f"scored {_times(len(lock.looks))}" + ("" if lock.own_looks else ", under an earlier lock")
        return state, f"Test was {state}."
    if not study.split.counts()["test"]:
        return "none", "This study has no test partition."
    said = (
        "Test is sealed: no model has been scored on it. "
        "`benchmark final` does that once, when the choice is made."
    )
    if earlier := sum(line["event"] == "look" for line in lock.ledger):
        before = f"other records were scored {_times(earlier)}, under an earlier lock"
        return f"sealed; {before}", f"{said} As test, {before}."
    return "sealed", said


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def _in_words(line: LedgerLine, is_earlier: bool, changed: Collection[str | None]) -> str:
    if not (name := line["result"]["selected"]):
        return ""
    said = f"The signed model, which makes all later predictions, is {name} as tested on {line['time'][:10]}"
    said += f" (look {line['look']})" if line["look"] > 1 else ""
    if is_earlier:
        said += ". That was under an earlier lock, so it is none of the models in this report"
    if "definitions" in line and (is_earlier or name in changed):
        said += f". Its settings were: {settings_text(line['definitions'][name]['settings'])}"
    return said + "."


def _relabelled(result: Comparison, changed: Collection[str | None]) -> Comparison:
    def label(name: Any) -> Any:
        return f"{name} (as it was)" if name in changed else name

    def relabelled(by_name: Mapping[str, Any]) -> dict[str, Any]:
        return {label(name): found for name, found in by_name.items()}

    return replace(
        result,
        best=label(result.best),
        selected=label(result.selected),
        candidates=[replace(candidate, name=label(candidate.name)) for candidate in result.candidates],
        segments=[
            replace(own, scores=relabelled(own.scores), candidates=relabelled(own.candidates))
            for own in result.segments
        ],
    )
