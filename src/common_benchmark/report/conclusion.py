"""The conclusion in plain words: who is selected, how surely, where that holds, and what weakens it."""

from dataclasses import replace
from typing import assert_never

import numpy as np

from ..cohort.strata import date_text
from ..core.records import Array, Records
from ..core.words import counted, listed
from ..partitions.split import TRAIN, VALIDATION
from ..protocol.types import Protocol
from ..scoring.catalog import primary_metric
from ..study.judging import Judgement
from ..study.study import Study
from .comparison import PLACES, Comparison
from .formatting import number
from .review import denominator

FEW_CLUSTERS = 30
LARGEST, THEIR_SHARE = 5, 0.2


def _nth_look(count: int) -> str:
    words = ("first", "second", "third", "fourth", "fifth")
    return f"the {words[count - 1]} look" if count <= len(words) else f"look {count}"


def concluded(study: Study, judgement: Judgement, look: int | None = None) -> Comparison:
    """`look` is the number of the look that this is, if it is one."""
    protocol, verdict, holdout = study.protocol, judgement.verdict, judgement.holdout
    found = Comparison(
        fingerprint=study.lock.fingerprint,
        scored_on=holdout.place,
        records=len(holdout.rows),
        clusters=verdict.clusters.count,
        primary=verdict.primary,
        metrics=list(verdict.scorers),
        units=protocol.task.units,
        denominator=denominator(protocol),
        higher_is_better=primary_metric(protocol).higher_is_better,
        best=verdict.best,
        selected=judgement.selected,
        candidates=judgement.candidates,
        requirement=judgement.requirement,
        segments=judgement.segments,
        look=len(study.lock.looks) if look is None else look,
        warnings=judgement.warnings,
    )
    unsealed = study.cohort.records.only(()).take(study.split.rows(TRAIN, VALIDATION))
    limits = _limits(
        found, protocol, unsealed if len(unsealed) else holdout.records, study.lock.moved_into_test
    )
    return replace(found, conclusion=_conclusion(found, protocol, judgement), limits=limits)


def _conclusion(found: Comparison, protocol: Protocol, judgement: Judgement) -> list[str]:
    holdout = judgement.holdout
    starts = holdout.cohort.window[0][holdout.rows] if holdout.cohort.window else None
    look = f"This is {_nth_look(found.look)} at test." if found.scored_on == "test" else ""
    sentences = [
        _selection(found, protocol, judgement),
        _lead(found),
        _scope(found, protocol, starts),
        look,
    ]
    return [sentence for sentence in sentences if sentence]


def _scope(found: Comparison, protocol: Protocol, starts: Array | None) -> str:
    task, period = protocol.task, ""
    if starts is not None and np.isfinite(starts).any():
        first, last = date_text(np.nanmin(starts)), date_text(np.nanmax(starts))
        period = f", predicted on {first}" if first == last else f", predicted from {first} to {last}"
    each = f" (each is {task.record})" if task.record else ""
    units = f" in {task.units}" if task.units else ""
    return (
        f"This holds for {found.records:,} {PLACES[found.scored_on]} records{each}{period}, "
        f"judged by {found.primary} of {task.outcome}{units}, {found.denominator}."
    )


def _selection(found: Comparison, protocol: Protocol, judgement: Judgement) -> str:
    name = found.selected
    if name is None:
        return judgement.why_none_is_selected()
    score = number(found[name].scores.get(found.primary), 6)
    if judgement.was_chosen_earlier:
        return f"{name} was chosen before these records were scored. Its {found.primary} on them is {score}."
    among = ""
    if barred := [c.name for c in found.candidates if c.out_of_bounds]:
        among = f" among those inside the bounds ({listed(barred)} {'is' if len(barred) == 1 else 'are'} not)"
    match protocol.evaluation.select:
        case "best":
            return f"{name} is selected: it has the best {found.primary}, {score}{among}."
        case "simplest":
            why = f"it is the first listed that is not clearly worse than the best{among}"
            return f"{name} is selected, with {found.primary} {score}: {why}."
        case unknown:
            assert_never(unknown)


def _lead(found: Comparison) -> str:
    rivals = {c.name: c.difference for c in found.candidates if c.difference and c.name != found.best}
    if not rivals:
        return ""
    subject = "Its lead" if found.best == found.selected else f"{found.best} scores best, and its lead"
    if tied := [name for name in rivals if found[name].tied]:
        return f"{subject} is not clear: {listed(tied)} {'is' if len(tied) == 1 else 'are'} tied with it."
    nearest = min(rivals, key=lambda name: rivals[name].value)
    gap = rivals[nearest]
    return (
        f"{subject} is clear: the nearest, {nearest}, "
        f"is worse by {number(gap.value, 3)} (95% interval {number(gap.low, 3)} to {number(gap.high, 3)})."
    )


def _share_of_largest(records: Records) -> float:
    """Of the outcomes' sum of squares."""
    if records.classes or len(records) <= LARGEST or not records.outcome.any():
        return 0
    squares = (records.outcome / np.abs(records.outcome).max()) ** 2
    return np.partition(squares, -LARGEST)[-LARGEST:].sum() / squares.sum()


def _limits(found: Comparison, protocol: Protocol, unsealed: Records, moved_into_test: int) -> list[str]:
    """`unsealed` are the records whose outcomes may be described."""
    limits = []
    if (share := _share_of_largest(unsealed)) > THEIR_SHARE:
        cure = "" if primary_metric(protocol).withstands_heavy_tails else ", or score by a deviance"
        limits.append(
            f"A few records decide the score: the five largest outcomes hold {share:.0%} of the sum of "
            f"squares, so the intervals may be too narrow. Cap the outcome{cure}."
        )
    if found.clusters < FEW_CLUSTERS:
        noun = "cluster" if protocol.evaluation.cluster else "record"
        limits.append(
            f"Only {counted(found.clusters, noun)} scored: with under {FEW_CLUSTERS}, "
            "a few of them decide the score, and the intervals are rough."
        )
    if found.scored_on == "out_of_fold":
        limits.append(
            "There is no validation partition, "
            "so the scores are out of fold and the intervals are approximate."
        )
    if not protocol.task.has_window:
        limits.append(
            "Timing is not checked: the task has no dates, "
            "so nothing shows that the predictors were known in time."
        )
    if elsewhere := [c.name for c in found.candidates if c.fitted_elsewhere]:
        limits.append(
            f"{listed(elsewhere)} {'was' if len(elsewhere) == 1 else 'were'} fitted elsewhere, "
            "perhaps on these very records."
        )
    if earlier := found.look - (found.scored_on == "test"):
        limits.append(
            f"There {'was' if earlier == 1 else 'were'} {counted(earlier, 'earlier look')} at test, "
            "and choices made since may be fitted to it."
        )
    if moved_into_test and found.scored_on == "test":
        limits.append(
            f"{counted(moved_into_test, 'test record')} had been outside test under an earlier lock."
        )
    return limits
