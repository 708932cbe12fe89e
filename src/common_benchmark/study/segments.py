"""Scores, totals and decisions for each level of a column."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ..cohort.strata import display_bands, in_reading_order
from ..core.records import Array
from ..protocol.types import Protocol
from ..scoring.decisions import Sensitivity, Specificity
from ..scoring.evidence import Evidence
from ..scoring.intervals import Interval
from ..scoring.levels import ratio_at_level
from ..scoring.metric import defined
from ..scoring.verdict import Verdict
from .holdout import Holdout

MOST_SEGMENTS = 50
LARGE_ENOUGH = 0.02  # of the records, for the other levels to be set against this one


@dataclass(frozen=True)
class AtLevel:
    """What one candidate does with the records of one level."""

    predicted: float
    ratio: Interval | None  # actual over predicted
    flagged: float | None = None  # a share
    flagged_ratio: float | None = None  # to the level that is flagged most
    false_positive_rate: float | None = None
    false_negative_rate: float | None = None


@dataclass(frozen=True)
class Segment:
    column: str
    level: str
    records: int
    scores: Mapping[str, Mapping[str, float | None]]  # by candidate, then by metric
    exposure: float | None = None
    actual: float | None = None  # several classes have no one total
    candidates: Mapping[str, AtLevel] = field(default_factory=dict)

    @classmethod
    def from_json(cls, found: Mapping[str, Any]) -> Self:
        candidates = {
            name: AtLevel(**own | {"ratio": Interval.from_json(own["ratio"])})
            for name, own in found.get("candidates", {}).items()
        }
        return cls(**{**found, "candidates": candidates})


def segments_of(column: str, holdout: Holdout, verdict: Verdict, protocol: Protocol) -> list[Segment]:
    values = in_reading_order(holdout.column(column), protocol.levels_of(column))
    bands = display_bands(values, protocol.type_of(column), MOST_SEGMENTS)
    threshold = protocol.evaluation.threshold if protocol.task.kind == "binary" else None
    segments = [
        _segment(column, level, rows, verdict, threshold)
        for level, rows in zip(bands.levels, bands.rows_of_levels(), strict=True)
    ]
    return segments if threshold is None else _with_flagged_ratios(segments)


def _segment(column: str, level: str, rows: Array, verdict: Verdict, threshold: float | None) -> Segment:
    evidence = verdict.evidence.take(rows)
    observed, predictions = evidence.observed, {name: own[rows] for name, own in verdict.predictions.items()}
    scorers = {name: scorer.metric.on(observed) for name, scorer in verdict.scorers.items()}
    scores = {
        candidate: {name: defined(scorer.score(predicted)) for name, scorer in scorers.items()}
        for candidate, predicted in predictions.items()
    }
    segment = Segment(column, level, len(rows), scores, float(observed.rate_weight.sum()))
    if observed.outcome.ndim > 1:
        return segment
    candidates = {name: _at_level(evidence, predicted, threshold) for name, predicted in predictions.items()}
    return replace(segment, actual=float(observed.weight @ observed.outcome), candidates=candidates)


def _at_level(evidence: Evidence, predicted: Array, threshold: float | None) -> AtLevel:
    observed = evidence.observed
    found = AtLevel(float(observed.weight @ predicted), ratio_at_level(predicted, evidence))
    if threshold is None:
        return found
    caught, cleared = Sensitivity(threshold=threshold), Specificity(threshold=threshold)
    return replace(
        found,
        flagged=float(np.average(caught.flagged(predicted), weights=observed.weight)),
        false_positive_rate=defined(1 - cleared.on(observed).score(predicted)),
        false_negative_rate=defined(1 - caught.on(observed).score(predicted)),
    )


def _with_flagged_ratios(segments: list[Segment]) -> list[Segment]:
    fewest = min(LARGE_ENOUGH * sum(own.records for own in segments), max(own.records for own in segments))
    large = [segment for segment in segments if segment.records >= fewest]

    def with_ratio(name: str, own: AtLevel) -> AtLevel:
        most = max(segment.candidates[name].flagged or 0 for segment in large)
        return replace(own, flagged_ratio=(own.flagged or 0) / most if most else None)

    return [
        replace(segment, candidates={name: with_ratio(name, own) for name, own in segment.candidates.items()})
        for segment in segments
    ]
