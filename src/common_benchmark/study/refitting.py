"""Fit and score the candidates on each of several resamples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.failure import Failure
from ..core.words import listed
from ..partitions.resample import Resample
from ..protocol.types import BASELINE
from ..scoring.catalog import primary_metric
from ..scoring.metric import defined
from .holdout import Holdout
from .judging import usable
from .rounds import Round, best_of
from .study import Study


@dataclass(frozen=True)
class Refitted:
    rounds: list[Round]
    failures: Mapping[str, str]  # for each candidate that failed: where first, and why
    notes: list[str]


def refit(study: Study, resamples: Mapping[str, Resample], only: Sequence[str]) -> Refitted:
    study.candidates.check_has_some()
    asked = study.candidates.with_required(only or study.candidates.learners)
    names = [name for name in asked if _reaches_train(study, name)]
    results = iter(study.runner.runs([study.job(name, own) for own in resamples.values() for name in names]))
    metric, rounds, failures = primary_metric(study.protocol), [], dict[str, str]()
    for label, resample in resamples.items():
        holdout = Holdout("validation", study.cohort, resample.score)
        scorer, scores = metric.on(holdout.observed), dict[str, float | None]()
        for name in names:
            result = usable(study, name, holdout, next(results))
            scores[name] = None if isinstance(result, Failure) else defined(scorer.score(result.predictions))
            if isinstance(result, Failure):
                failures.setdefault(name, f"in {label}, {study.why(result)}")
        best = best_of(scores, metric.higher_is_better) if scores.get(BASELINE) is not None else None
        rounds.append(Round(label, len(resample.fit), len(resample.score), best, scores))
    return Refitted(rounds, failures, _notes(study, asked, names))


def _reaches_train(study: Study, name: str) -> bool:
    """Predictions made elsewhere are often given only for the records that `compare` scores."""
    inputs = study.runner.records.inputs
    for outside in study.candidates.learners[name].externals():
        given = (
            inputs.outside.get(outside.column) if outside.column else inputs.supplied.get(outside.candidate)
        )
        if given is not None and not np.isfinite(given[study.train]).all():
            return False
    return True


def _notes(study: Study, asked: list[str], names: list[str]) -> list[str]:
    notes = []
    if left_out := [name for name in asked if name not in names]:
        notes.append(f"Left out, for want of predictions for the training records: {listed(left_out)}.")
    if elsewhere := [name for name in names if study.candidates.is_external(name)]:
        notes.append(
            f"The outside predictions in {listed(elsewhere)} are not refitted, "
            "and may have been fitted on the records that are scored."
        )
    return notes
