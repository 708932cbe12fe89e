"""A selection that other periods, or other draws of the records, do not bear out."""

from collections.abc import Collection, Iterator

from ...core.numerals import number
from ...protocol.types import BASELINE
from ...study.rounds import METHODS, Rounds
from ...study.study import Study
from .finding import Finding

MATTERS = 0.02  # of the lead over the baseline


def unstable(study: Study, selected: str, rivals: Collection[str]) -> Iterator[Finding]:
    for method, noun in METHODS.items():
        rounds = Rounds.last(study, method, {selected, BASELINE, *rivals})
        if rounds is None or rounds.best in (None, selected):
            continue
        summaries = {own.name: own for own in rounds.summaries()}
        own, best = summaries.get(selected), summaries[rounds.best or ""]
        if own is None or own.difference is None:
            continue
        # A simpler candidate is selected in the knowledge that another may score a little better.
        is_behind = study.protocol.evaluation.select == "best" and best.wins > own.wins
        baseline = summaries[BASELINE].difference if BASELINE in summaries else None
        is_behind &= not baseline or own.difference.value > MATTERS * baseline.value
        if is_behind or own.difference.excludes(0):
            surely = "beyond chance" if own.difference.excludes(0) else "which could be chance"
            yield Finding(
                "unstable",
                None,
                f"The last {method} favours {best.name}: "
                f"it wins {best.wins} of {len(rounds.rounds)} {noun}s, and "
                f"{selected} {own.wins}. "
                f"On average {selected} is worse by {number(own.difference.value, 3)}, {surely}.",
                selected,
            )
