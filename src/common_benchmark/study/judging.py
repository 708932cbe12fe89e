"""From candidates' predictions to their scores and the selection. Every command that scores ends here."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np

from ..core.failure import Failure
from ..core.records import Array
from ..core.words import counted, listed
from ..partitions.resample import Resample
from ..protocol.types import Protocol
from ..running.run import Run
from ..scoring.catalog import primary_metric
from ..scoring.intervals import Interval
from ..scoring.metric import Observed, Scorer, defined
from ..scoring.verdict import Check, Verdict
from .holdout import Holdout
from .outside import some_ids
from .sealing import by_class
from .study import Study
from .unseen import stand_in_notes


@dataclass(frozen=True)
class Scored:
    name: str
    status: Literal["ok", "failed"]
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

    @classmethod
    def from_json(cls, found: Mapping[str, Any]) -> Self:
        def interval(given: Mapping[str, Any] | None) -> Interval | None:
            return Interval(**given) if given and given["value"] is not None else None

        intervals = {metric: interval(given) for metric, given in found["intervals"].items()}
        return cls(**{**found, "difference": interval(found["difference"]), "intervals": intervals})


@dataclass(frozen=True)
class Segment:
    column: str
    level: str
    records: int
    scores: Mapping[str, Mapping[str, float | None]]  # by candidate, then by metric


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

    def with_warnings(self, warnings: Iterable[str]) -> Self:
        return replace(self, warnings=[*self.warnings, *warnings])

    def why_none_is_selected(self) -> str:
        if self.verdict.best:
            return "No candidate is selected: none is inside the bounds on the secondary metrics."
        return f"No candidate is selected: none has a defined {self.verdict.primary}."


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
) -> Judgement:
    """`chosen` is the candidate that was selected on other records."""
    evaluation = study.protocol.evaluation
    runs = {name: result for name, result in results.items() if isinstance(result, Run)}
    predictions = {name: run.predictions for name, run in runs.items()}
    verdict = Verdict(evaluation, holdout.observed, holdout.cohort.clusters[holdout.rows], predictions)
    selected = chosen or verdict.select()
    return Judgement(
        holdout,
        verdict,
        selected,
        was_chosen_earlier=chosen is not None,
        candidates=[_scored(study, verdict, name, result, fit) for name, result in results.items()],
        requirement=verdict.check(evaluation.require, selected) if evaluation.require and fit else [],
        segments=list(_segments(holdout, verdict, study.protocol)),
        warnings=[*holdout.cohort.warnings, *_fit_warnings(runs), *_undefined_scores(holdout, verdict)],
    )


def _scored(study: Study, verdict: Verdict, name: str, result: Run | Failure, fit: Resample | None) -> Scored:
    is_external = study.candidates.is_external(name)
    if isinstance(result, Failure):
        return Scored(name, "failed", study.why(result), fitted_elsewhere=is_external)
    intervals = verdict.intervals(name)
    difference = intervals.pop(verdict.primary)
    return Scored(
        name,
        "ok",
        scores=verdict.scores[name],
        difference=difference,
        tied=bool(difference and difference.holds_zero),
        tuned=result.description.tuned,
        seconds=result.seconds,
        train_score=train_score(study, fit, result) if fit else None,
        fold_mean=_fold_mean(verdict.scorers[verdict.primary], result.predictions),
        size=result.description.size,
        fitted_elsewhere=is_external,
        out_of_bounds=verdict.out_of_bounds(name),
        intervals=intervals,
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


def _fit_warnings(runs: Mapping[str, Run]) -> list[str]:
    """Each note once, with the candidates that share it."""
    notes: dict[str, list[str]] = {}
    for name, run in runs.items():
        for note in (*run.description.notes, *stand_in_notes(run.stand_ins)):
            notes.setdefault(note, []).append(name)
    return [f"{listed(names)}: {note}." for note, names in notes.items()]


def _undefined_scores(holdout: Holdout, verdict: Verdict) -> Iterator[str]:
    for name, scores in verdict.scores.items():
        for metric in (metric for metric, score in scores.items() if score is None):
            outside = verdict.scorers[metric].undefined(verdict.predictions[name])
            if not len(outside):
                yield f"{name}: {metric} is undefined, as the scored outcomes or predictions do not vary."
                continue
            line = holdout.cohort.index.line_of(int(holdout.records.inputs.ids[outside[0]]))
            yield (
                f"{name}: {metric} is undefined: the prediction or the outcome is outside its domain in "
                f"{counted(len(outside), 'record')}, such as line {line}."
            )


def _segments(holdout: Holdout, verdict: Verdict, protocol: Protocol) -> Iterator[Segment]:
    for column, bands in holdout.segments(protocol).items():
        for code, level in enumerate(bands.levels):
            rows = np.flatnonzero(bands.codes == code)
            observed = holdout.observed.take(rows)
            scorers = {name: scorer.metric.on(observed) for name, scorer in verdict.scorers.items()}
            scores = {
                candidate: {name: defined(scorer.score(predicted[rows])) for name, scorer in scorers.items()}
                for candidate, predicted in verdict.predictions.items()
            }
            yield Segment(column, level, len(rows), scores)
