"""From candidates' predictions to their scores and the selection. Every command that scores ends here."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np

from ..core.failure import Failure
from ..core.records import Array, by_each_class
from ..core.words import counted, listed
from ..partitions.resample import Resample
from ..protocol.types import BASELINE
from ..running.run import Run
from ..scoring.catalog import primary_metric
from ..scoring.intervals import Interval
from ..scoring.metric import Observed, Scorer, defined
from ..scoring.verdict import Check, Standing, Verdict
from .holdout import Holdout
from .outside import some_ids
from .sealing import by_class
from .segments import Segment, segments_of
from .study import Study
from .unseen import stand_in_notes


@dataclass(frozen=True)
class Scored:
    name: str
    status: Literal["ok", "failed"]
    verdict: Standing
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

    score_intervals: Mapping[str, Interval | None] = field(default_factory=dict)  # of each score itself

    @classmethod
    def from_json(cls, found: Mapping[str, Any], selected: str | None, best: str | None) -> Self:
        intervals = {
            key: {metric: Interval.from_json(given) for metric, given in found.get(key, {}).items()}
            for key in ("intervals", "score_intervals")
        }
        difference = Interval.from_json(found["difference"])
        verdict = found.get("verdict") or _verdict_in_format_1(found, difference, selected, best)
        return cls(**{**found, **intervals, "difference": difference, "verdict": verdict})


def _verdict_in_format_1(
    found: Mapping[str, Any], difference: Interval | None, selected: str | None, best: str | None
) -> Standing:
    if found["status"] == "failed":
        return "failed"
    if found["name"] in (selected, best):
        return "selected" if found["name"] == selected else "best"
    if difference is None or difference.low is None:
        return "unclear"
    return "tied" if found["tied"] else "worse"


@dataclass(frozen=True, eq=False)
class Judgement:
    holdout: Holdout
    verdict: Verdict
    selected: str | None
    was_chosen_earlier: bool
    candidates: list[Scored]
    requirement: list[Check]
    segments: list[Segment]
    warnings: list[str]
    unseen_classes: str  # in words, if some scored records have a class that their fit has not

    def with_warnings(self, warnings: Iterable[str]) -> Self:
        return replace(self, warnings=[*self.warnings, *warnings])

    def why_none_is_selected(self) -> str:
        if self.verdict.best:
            return "No candidate is selected: none is inside the bounds on the secondary metrics."
        primary = self.verdict.primary
        if self.verdict.can_rank:
            return f"No candidate is selected: none has a defined {primary}."
        why = f" {self.unseen_classes}" if self.unseen_classes else ""
        return f"No candidate is selected: even the baseline has no {primary} on these records.{why}"


def usable(study: Study, name: str, holdout: Holdout, result: Run | Failure) -> Run | Failure:
    """Every candidate predicts every scored record, or it has failed."""
    for external in study.candidates.learners[name].externals():
        if isinstance(failure := study.supplied.get(external.candidate), Failure):
            return failure
    if isinstance(result, Failure):
        return result
    predictions = by_class(result.predictions, study.cohort.records.classes, holdout.records.classes)
    result = replace(result, predictions=predictions)
    is_finite = np.isfinite(result.predictions).reshape(len(holdout.rows), -1).all(axis=1)
    if is_finite.all():
        return result
    lacking = holdout.records.inputs.ids[~is_finite]
    examples = some_ids(holdout.cohort.index.keys_at(lacking[:3]))
    return Failure(
        f"its prediction is missing or not finite for {counted(len(lacking), 'scored record')}, "
        f"such as {examples}",
        "give one for every record"
        if study.candidates.is_external(name)
        else "look for extreme predictor values",
    )


def judge(
    study: Study,
    holdout: Holdout,
    results: Mapping[str, Run | Failure],
    fit: Resample | None,
    chosen: str | None = None,
    by: Sequence[str] = (),
) -> Judgement:
    """`chosen` is the candidate that was selected on other records.

    `by` are columns to show beside the segments.
    """
    evaluation = study.protocol.evaluation
    runs = {name: result for name, result in results.items() if isinstance(result, Run)}
    predictions = {name: run.predictions for name, run in runs.items()}
    verdict = Verdict(evaluation, holdout.evidence(study), predictions)
    selected, unseen = chosen or verdict.select(), _unseen_classes(holdout, predictions)
    return Judgement(
        holdout,
        verdict,
        selected,
        was_chosen_earlier=chosen is not None,
        candidates=[_scored(study, verdict, name, result, fit, selected) for name, result in results.items()],
        requirement=verdict.check(evaluation.require, selected) if evaluation.require and fit else [],
        segments=[
            own
            for column in dict.fromkeys([*evaluation.segments, *by])
            for own in segments_of(column, holdout, verdict, study.protocol)
        ],
        warnings=[
            *holdout.cohort.warnings,
            *_each_once([*_fit_notes(runs), *_undefined_scores(holdout, verdict)]),
            *([unseen] if unseen and (selected or verdict.can_rank) else []),
        ],
        unseen_classes=unseen,
    )


def _scored(
    study: Study,
    verdict: Verdict,
    name: str,
    result: Run | Failure,
    fit: Resample | None,
    selected: str | None,
) -> Scored:
    is_external = study.candidates.is_external(name)
    if isinstance(result, Failure):
        return Scored(name, "failed", "failed", study.why(result), fitted_elsewhere=is_external)
    intervals = verdict.intervals(name)
    difference = intervals.pop(verdict.primary)
    return Scored(
        name,
        "ok",
        verdict.standing(name, selected),
        scores=verdict.scores[name],
        difference=difference,
        tied=verdict.is_tied(name, verdict.best),
        tuned=result.description.tuned,
        seconds=result.seconds,
        train_score=train_score(study, fit, result) if fit else None,
        fold_mean=_fold_mean(verdict.scorers[verdict.primary], result.predictions),
        size=result.description.size,
        fitted_elsewhere=is_external,
        out_of_bounds=verdict.out_of_bounds(name),
        intervals=intervals,
        score_intervals=verdict.own_intervals(name),
    )


def train_score(study: Study, fit: Resample, run: Run) -> float | None:
    if not (len(run.on_fit) and np.isfinite(run.on_fit).all()):
        return None
    return defined(
        primary_metric(study.protocol).on(Observed.of(study.cohort.records).take(fit.fit)).score(run.on_fit)
    )


def _fold_mean(scorer: Scorer, predictions: Array) -> float | None:
    observed = scorer.observed
    if observed.folds is None:
        return None
    folds = [np.flatnonzero(observed.folds == fold) for fold in np.unique(observed.folds)]
    return defined(
        np.mean([scorer.metric.on(observed.take(rows)).score(predictions[rows]) for rows in folds])
    )


def _fit_notes(runs: Mapping[str, Run]) -> Iterator[tuple[str, str]]:
    for name, run in runs.items():
        yield from ((name, note) for note in (*run.description.notes, *stand_in_notes(run.stand_ins)))


def _each_once(notes: Iterable[tuple[str, str]]) -> list[str]:
    """With the candidates that share it."""
    sharing: dict[str, list[str]] = {}
    for name, note in notes:
        sharing.setdefault(note, []).append(name)
    return [f"{listed(names)}: {note}." for note, names in sharing.items()]


def _unseen_classes(holdout: Holdout, predictions: Mapping[str, Array]) -> str:
    """The baseline gives no chance to a class that its fitting records lack."""
    records = holdout.records
    if BASELINE not in predictions or not records.classes:
        return ""
    outcome, chances = by_each_class(records.outcome), by_each_class(predictions[BASELINE])
    counts = (outcome * (chances == 0)).sum(axis=0).astype(int)
    unseen = [
        f"{name} ({counted(count, 'record')})"
        for name, count in zip(records.classes, counts, strict=True)
        if count
    ]
    if not unseen:
        return ""
    subject = f"The class {unseen[0]} is" if len(unseen) == 1 else f"The classes {listed(unseen)} are"
    return (
        f"{subject} scored, and absent from the fitting records. "
        "Join rare classes in a sql column, or stratify the split by the outcome."
    )


def _undefined_scores(holdout: Holdout, verdict: Verdict) -> Iterator[tuple[str, str]]:
    for name, scores in verdict.scores.items():
        for metric in (metric for metric, score in scores.items() if score is None):
            scorer = verdict.scorers[metric]
            if len(outside := scorer.undefined(verdict.predictions[name])):
                place = holdout.cohort.index.place_of(int(holdout.records.inputs.ids[outside[0]]))
                where = f"{counted(len(outside), 'record')}, such as {place}"
                yield (
                    name,
                    f"{metric} is undefined: the prediction or the outcome is outside its domain in {where}",
                )
            elif not (
                name == BASELINE and scorer.metric.is_best_at_one
            ):  # that a constant has no slope is no news
                yield name, f"{metric} is undefined, as the scored outcomes or predictions do not vary"
