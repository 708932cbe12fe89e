"""From candidates' predictions to a Comparison. `compare`, `final`, `monitor` and `diff` all end here."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..analysis.explore import display_bands
from ..cohort.cohort import Cohort
from ..cohort.records import Array, Category, Inputs, Records
from ..features.failure import Failure
from ..models.external import External
from ..models.run import Run
from ..models.tuning import observed_in
from ..partitions.resample import Resample
from ..partitions.split import TRAIN, VALIDATION
from ..protocol.words import counted, listed
from ..report.comparison import Comparison, Scored, Segment
from ..report.conclusion import conclusion_of, limits_of
from ..report.review import denominator
from ..scoring.metrics import Observed
from ..scoring.verdict import Verdict, defined, metric_of
from .outside import some_ids
from .study import Study

MOST_SEGMENTS = 50


@dataclass(frozen=True, eq=False)
class Scene:
    """The records that are scored."""

    place: str
    cohort: Cohort
    rows: Array
    folds: Array | None = None

    @cached_property
    def records(self) -> Records:
        return self.cohort.records.take(self.rows)

    @property
    def observed(self) -> Observed:
        return replace(observed_in(self.records), folds=self.folds)

    def segments(self, study: Study) -> dict[str, Category]:
        protocol = study.protocol
        return {
            name: display_bands(self.cohort.side[name][self.rows], protocol.type_of(name), MOST_SEGMENTS)
            for name in protocol.evaluation.segments
        }


def usable(study: Study, name: str, scene: Scene, result: Run | Failure) -> Run | Failure:
    """Every candidate predicts every scored record, or it has failed."""
    for part in study.parts_of(name) if scene.place != "new" else ():
        if isinstance(part, External) and isinstance(failure := study.outside.get(part.source), Failure):
            return failure
    if isinstance(result, Failure):
        return result
    lacking = scene.records.inputs.ids[
        ~np.isfinite(result.predictions).reshape(len(scene.rows), -1).all(axis=1)
    ]
    if len(lacking):
        examples = some_ids(scene.cohort.index.keys_at(lacking[:3]))
        cure = "give one for every record" if study.is_external(name) else "look for extreme predictor values"
        return Failure(
            f"its prediction is missing or not finite for {counted(len(lacking), 'scored record')}, "
            f"such as {examples}; {cure}"
        )
    return result


def unseen_levels(fitted_on: Inputs, scored: Inputs) -> Counter[str]:
    """For each category, how many scored records have a level that the fit has not seen."""
    counts: Counter[str] = Counter()
    for name, column in scored.columns.items():
        known = fitted_on.columns[name]
        if isinstance(column, Category) and isinstance(known, Category) and len(known):
            seen = set(known.present().levels)
            counts[name] = int(
                sum(
                    count
                    for level, count in zip(column.levels, column.counts(), strict=True)
                    if level not in seen
                )
            )
    return +counts


def unseen_warnings(counts: Counter[str]) -> list[str]:
    return [
        f"{name} has a level not seen in the fit in {counted(count, 'record')}, "
        "predicted as the pooled or reference level."
        for name, count in counts.items()
    ]


def band_notes(empty_bands: Mapping[str, int]) -> list[str]:
    return [
        f"the band {band} has no fitting record, and is predicted as its nearest neighbour "
        f"in {counted(count, 'record')}"
        for band, count in empty_bands.items()
    ]


def judge(
    study: Study,
    scene: Scene,
    results: Mapping[str, Run | Failure],
    fit: Resample | None,
    chosen: str | None = None,
    look: int | None = None,
) -> Comparison:
    """`chosen` is the candidate that was selected on other records."""
    protocol, evaluation = study.protocol, study.protocol.evaluation
    runs = {name: result for name, result in results.items() if isinstance(result, Run)}
    verdict = Verdict(
        evaluation,
        scene.observed,
        scene.cohort.clusters[scene.rows],
        {name: run.predictions for name, run in runs.items()},
    )
    selected = chosen or verdict.select()
    rows = _Rows(study, scene, verdict, fit)
    require = evaluation.require
    found = Comparison(
        fingerprint=study.lock.fingerprint,
        scored_on=scene.place,
        records=len(scene.rows),
        clusters=verdict.clusters.count,
        primary=verdict.primary,
        metrics=list(verdict.scorers),
        units=protocol.task.units,
        denominator=denominator(protocol),
        higher_is_better=verdict.scorers[verdict.primary].metric.higher_is_better,
        best=verdict.best,
        selected=selected,
        candidates=[rows.scored(name, result) for name, result in results.items()],
        requirement=verdict.check(require, selected) if require and fit else [],
        segments=[
            segment
            for name, bands in scene.segments(study).items()
            for segment in _segments(name, bands, verdict, scene.observed)
        ],
        look=len(study.lock.looks) if look is None else look,
    )
    notes: dict[str, list[str]] = {}
    for name, run in runs.items():
        for note in (*run.description.notes, *band_notes(run.empty_bands)):
            notes.setdefault(note, []).append(name)
    warnings = [
        *scene.cohort.warnings,
        *(f"{listed(names)}: {note}." for note, names in notes.items()),
        *rows.warnings,
    ]
    unsealed = study.cohort.records.only(()).take(study.split.rows(TRAIN, VALIDATION))
    starts = scene.cohort.window[0][scene.rows] if scene.cohort.window else None
    moved = (
        next(entry for entry in reversed(study.lock.ledger) if entry["event"] == "lock").get(
            "moved_into_test"
        )
        or 0
    )
    return replace(
        found,
        warnings=warnings,
        conclusion=conclusion_of(found, protocol, starts, chosen is not None),
        limits=limits_of(found, protocol, unsealed if len(unsealed) else scene.records, moved),
    )


class _Rows:
    def __init__(self, study: Study, scene: Scene, verdict: Verdict, fit: Resample | None) -> None:
        self.study, self.scene, self.verdict = study, scene, verdict
        self.warnings: list[str] = []
        evaluation = study.protocol.evaluation
        self.metric = metric_of(evaluation.primary, evaluation)
        self.on_fit = (
            self.metric.on(observed_in(study.cohort.records).take(fit.fit)) if fit and len(fit.fit) else None
        )

    def scored(self, name: str, result: Run | Failure) -> Scored:
        study, scene, primary = self.study, self.scene, self.verdict.primary
        elsewhere = name in study.learners and study.is_external(name)
        if isinstance(result, Failure):
            return Scored(name, "failed", study.why(result), fitted_elsewhere=elsewhere)
        standing = self.verdict.standing(name)
        for metric, count in standing.undefined.items():
            self.warnings.append(self._undefined(name, metric, count, result.predictions))
        difference, fold_mean = standing.intervals[primary], None
        if scene.folds is not None:
            parts = [np.flatnonzero(scene.folds == fold) for fold in np.unique(scene.folds)]
            fold_mean = defined(
                np.mean(
                    [
                        self.metric.on(scene.observed.take(rows)).score(result.predictions[rows])
                        for rows in parts
                    ]
                )
            )
        return Scored(
            name,
            "ok",
            None,
            standing.scores,
            difference,
            bool(difference and difference.holds_zero),
            result.description.tuned,
            result.seconds,
            defined(self.on_fit.score(result.on_fit))
            if self.on_fit and np.isfinite(result.on_fit).all()
            else None,
            fold_mean,
            result.description.size,
            elsewhere,
            standing.out_of_bounds,
            {metric: interval for metric, interval in standing.intervals.items() if metric != primary},
        )

    def _undefined(self, name: str, metric: str, count: int, predictions: Array) -> str:
        if not count:
            return f"{name}: {metric} is undefined, as the scored outcomes or predictions do not vary."
        first = self.scene.records.inputs.ids[self.verdict.scorers[metric].undefined(predictions)[0]]
        line = self.scene.cohort.index.problem(int(first), "", "").line
        return (
            f"{name}: {metric} is undefined: the prediction or the outcome is outside its domain in "
            f"{counted(count, 'record')}, such as line {line}."
        )


def _segments(column: str, bands: Category, verdict: Verdict, observed: Observed) -> Sequence[Segment]:
    segments = []
    for code, level in enumerate(bands.levels):
        rows = np.flatnonzero(bands.codes == code)
        scorers = {name: scorer.metric.on(observed.take(rows)) for name, scorer in verdict.scorers.items()}
        scores = {
            candidate: {name: defined(scorer.score(predicted[rows])) for name, scorer in scorers.items()}
            for candidate, predicted in verdict.predictions.items()
        }
        segments.append(Segment(column, level, len(rows), scores))
    return segments
