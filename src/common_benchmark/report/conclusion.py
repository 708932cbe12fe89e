"""The conclusion in plain words: what to distrust, what won and why, how surely, and where that holds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..analysis.findings.finding import Finding
from ..cohort.strata import date_text
from ..core.numerals import number
from ..core.records import Array
from ..core.words import counted, is_or_are, listed
from ..models.catalog import MODEL_KINDS
from ..protocol.types import BASELINE, Protocol
from ..scoring.catalog import primary_metric
from ..scoring.verdict import Verdict
from ..study.judging import Judgement
from ..study.study import Study
from .comparison import NO_FINDINGS, PLACES, Comparison
from .formatting import interval_text
from .review import denominator


def _nth_look(count: int) -> str:
    words = ("first", "second", "third", "fourth", "fifth")
    return f"the {words[count - 1]} look" if count <= len(words) else f"look {count}"


def _frame(study: Study, selected: str | None, findings: Sequence[Finding]) -> Comparison:
    """With no record scored."""
    protocol, evaluation = study.protocol, study.protocol.evaluation
    required = (evaluation.require.candidate, evaluation.require.beats) if evaluation.require else ()
    return Comparison(
        fingerprint=study.lock.fingerprint,
        scored_on="new",
        records=0,
        clusters=0,
        primary=evaluation.primary.written,
        metrics=[metric.written for metric in evaluation.metrics],
        units=protocol.task.units,
        denominator=denominator(protocol),
        higher_is_better=primary_metric(protocol).higher_is_better,
        best=None,
        selected=selected,
        candidates=[],
        findings=findings,
        look=len(study.lock.looks),
        size_name=study.cohort.records.size_name,
        in_focus=[name for name in required if name and name != BASELINE],
    )


def unscored(study: Study, name: str, findings: Sequence[Finding], why: str) -> Comparison:
    """For new records that have no outcomes yet."""
    unchecked = ", and not the requirement" if study.protocol.evaluation.require else ""
    said = f"The new records are not scored, as {why}. So only drift is checked{unchecked}."
    return replace(
        _frame(study, name, findings),
        conclusion=[
            *(what_to_distrust(findings, name) if findings else [f"{NO_FINDINGS} so far."]),
            said,
        ],
    )


def concluded(
    study: Study, judgement: Judgement, findings: Sequence[Finding], look: int | None = None
) -> Comparison:
    """`look` is the number of the look that this is, if it is one."""
    protocol, verdict, holdout = study.protocol, judgement.verdict, judgement.holdout
    found = replace(
        _frame(study, judgement.selected, findings),
        scored_on=holdout.place,
        records=len(holdout.rows),
        clusters=verdict.evidence.clusters.count,
        best=verdict.best,
        candidates=judgement.candidates,
        requirement=judgement.requirement,
        segments=judgement.segments,
        look=len(study.lock.looks) if look is None else look,
        warnings=judgement.warnings,
    )
    look_at_test = f"This is {_nth_look(found.look)} at test." if found.scored_on == "test" else ""
    sentences = [
        *what_to_distrust(findings, found.selected),
        _selection(found, protocol, judgement),
        *_leads(found, protocol),
        _scope(found, protocol, holdout.cohort.window[0][holdout.rows] if holdout.cohort.window else None),
        look_at_test,
    ]
    return replace(
        found, conclusion=list(filter(None, sentences)), limits=list(_limits(found, study, verdict))
    )


def what_to_distrust(findings: Sequence[Finding], name: str | None) -> list[str]:
    leading = [finding.message for finding in findings if finding.bears_on(name)]
    return leading or [f"{NO_FINDINGS} on the data{' or on the selected candidate' if name else ''}."]


def _scope(found: Comparison, protocol: Protocol, starts: Array | None) -> str:
    task, period = protocol.task, ""
    if starts is not None and np.isfinite(starts).any():
        first, last = date_text(np.nanmin(starts)), date_text(np.nanmax(starts))
        period = f", predicted on {first}" if first == last else f", predicted from {first} to {last}"
    each = f" (each is {task.record})" if task.record else ""
    units = f" in {task.units}" if task.kind == "number" and task.units not in ("", task.outcome) else ""
    return (
        f"This holds for {found.records:,} {PLACES[found.scored_on]} records{each}{period}, "
        f"judged by {found.primary} of {task.outcome}{units}, {found.denominator}."
    )


def _introduced(name: str, protocol: Protocol, is_as_defined: bool) -> str:
    if name == BASELINE:
        return "The baseline, which predicts the same for every record,"
    candidate = protocol.candidates.get(name) if is_as_defined else None
    return f"{name}, {MODEL_KINDS[candidate.model].words}," if candidate else name


def _selection(found: Comparison, protocol: Protocol, judgement: Judgement) -> str:
    name = found.selected
    if name is None:
        return judgement.why_none_is_selected()
    # A signed model need no longer be what the protocol has under its name.
    subject = _introduced(name, protocol, is_as_defined=found.scored_on != "new")
    metric = f"{found.primary} ({judgement.verdict.metric.words})"
    score = number(found[name].scores.get(found.primary), 6)
    if judgement.was_chosen_earlier:
        return f"{subject} was chosen before these records were scored. Its {metric} on them is {score}."
    among = ""
    if barred := [c.name for c in found.candidates if c.out_of_bounds]:
        among = (
            f" among those inside the bounds on the other metrics ({listed(barred)} {is_or_are(barred)} not)"
        )
    if protocol.evaluation.select == "best" or name == found.best:
        return (
            f"{subject} is selected: "
            f"it has the {'highest' if found.higher_is_better else 'lowest'} {metric}, {score}{among}."
        )
    return (
        f"{subject} is selected: it is the simplest of those that are tied with the best{among}, "
        "going by the protocol's order. "
        f"Its {metric} is {score}."
    )


def _leads(found: Comparison, protocol: Protocol) -> Iterator[str]:
    names = [c.name for c in found.candidates]
    unscored = [name for name in protocol.candidates if name not in names]
    undefined = [c.name for c in found.candidates if c.status == "ok" and c.scores[found.primary] is None]
    absent = [*unscored, *undefined, *(c.name for c in found.candidates if c.status == "failed")]
    yield _lead(found, is_over_all=not absent)
    if unscored and found.best:
        were = "was" if len(unscored) == 1 else "were"
        yield (
            f"{listed(unscored)} {were} not scored here, "
            f"so this says nothing of a lead over {'it' if len(unscored) == 1 else 'them'}."
        )
    if undefined and found.best:
        yield (
            f"{listed(undefined)} {'has' if len(undefined) == 1 else 'have'} "
            f"no {found.primary} on these records."
        )
    if (
        BASELINE in names
        and found.best
        and found.selected != BASELINE
        and (score := found[BASELINE].scores.get(found.primary)) is not None
    ):
        gap = found[BASELINE].difference
        is_unbeaten = gap is not None and not gap.excludes(0)
        unbeaten = ", and no candidate is shown to beat it" if is_unbeaten else ""
        yield f"The baseline, which predicts the same for every record, scores {number(score, 6)}{unbeaten}."


def _lead(found: Comparison, is_over_all: bool) -> str:
    rivals = {c.name: c.difference for c in found.candidates if c.difference and c.name != found.best}
    if not rivals:
        return ""
    is_selected = found.best == found.selected
    doubts = []
    if tied := [name for name in rivals if found[name].tied]:
        doubts.append(f"{listed(tied)} {is_or_are(tied)} tied with it")
    if unclear := [name for name, gap in rivals.items() if name not in tied and not gap.excludes(0)]:
        doubts.append(f"these records cannot tell it from {listed(unclear, 'or')}")
    if doubts:
        subject = "Its lead" if is_selected else f"{found.best} scores best, but its lead"
        return f"{subject} is not clear: {', and '.join(doubts)}."
    nearest = min(rivals, key=lambda name: rivals[name].value)
    by = f"by {number(rivals[nearest].value, 3)} (95% interval {interval_text(rivals[nearest])})"
    if is_over_all:
        subject = "Its lead" if is_selected else f"{found.best} scores best, and its lead"
        return f"{subject} is clear: the nearest, {nearest}, is worse {by}."
    leader = "It" if is_selected else f"{found.best} scores best, and"
    if len(rivals) == 1:
        return f"{leader} beats {nearest} {by}, which is beyond chance."
    return f"{leader} beats {listed(rivals)} beyond chance, and the nearest, {nearest}, {by}."


def _limits(found: Comparison, study: Study, verdict: Verdict) -> Iterator[str]:
    """What the design of the study leaves open. What its records show is among the findings."""
    if found.requirement and (other := study.protocol.evaluation.required_besides(found.selected)):
        yield f"The requirement is on {other}, and says nothing of {found.selected}."
    if found.scored_on == "out_of_fold":
        yield (
            "There is no validation partition, "
            "so the scores are out of fold and the intervals are approximate."
        )
    if not study.protocol.task.has_window:
        yield (
            "Timing is not checked: the task has no dates, "
            "so nothing shows that the predictors were known in time."
        )
    if (calendar := verdict.evidence.calendar) and len(calendar.history.times) == 1:
        yield (
            f"All the records are of one {calendar.noun}, "
            "so the intervals cannot allow for what changes from one to the next."
        )
    if elsewhere := [c.name for c in found.candidates if c.fitted_elsewhere]:
        were = "was" if len(elsewhere) == 1 else "were"
        yield f"{listed(elsewhere)} {were} fitted elsewhere, perhaps on these very records."
    if found.scored_on == "test" and (moved := study.lock.moved_into_test):
        yield f"{counted(moved, 'test record')} had been outside test under an earlier lock."
