"""What is amiss with a candidate's predictions, whatever its score."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...cohort.index import RecordIndex
from ...core.numerals import number
from ...core.records import Array, Inputs
from ...core.words import counted
from ...protocol.types import BASELINE, OutcomeKind
from ...scoring.amounts import Shortfall
from ...scoring.calibration import CalibrationSlope
from ...scoring.evidence import Evidence
from ...scoring.intervals import pairing_of
from ...scoring.metric import LossMetric, Observed
from ...scoring.verdict import Verdict
from ...study.judging import Judgement
from ...study.study import Study
from .finding import Finding
from .leaks import is_all_but_exact
from .skill import FEWEST_RECORDS

BY_CHANCE = 0.001
MATTERS_OF_MEAN, MATTERS_OF_SPREAD = 0.05, 0.25  # a miss matters beyond the smaller of these shares
SLOPES, HARDLY_RELATED = (0.8, 1.25), 0.25


def _miss_that_matters(y: Array, share: Array) -> float:
    size, spread = float(share @ np.abs(y)), float(share @ (y - share @ y) ** 2) ** 0.5
    return min(MATTERS_OF_MEAN * size, MATTERS_OF_SPREAD * spread)


def wild(study: Study, name: str, predicted: Array, inputs: Inputs, index: RecordIndex) -> Iterator[Finding]:
    """Further outside train's outcomes than their range is wide. It takes no outcome of these records."""
    train = Observed.of(study.cohort.records).take(study.train)
    if predicted.ndim > 1 or not len(train.outcome) or not np.ptp(train.outcome):
        return
    judged = predicted
    if train.exposure is not None:  # a larger risk may well cost more
        judged = predicted * np.minimum(
            train.exposure.max() / (1 if inputs.exposure is None else inputs.exposure), 1
        )
    low, high = float(train.outcome.min()), float(train.outcome.max())
    beyond = np.maximum(judged - high, low - judged)
    if count := int((beyond > high - low).sum()):
        furthest = int(beyond.argmax())
        yield Finding(
            "wild",
            None,
            f"{name} predicts {number(predicted[furthest])} for the "
            f"record on {index.place_of(int(inputs.ids[furthest]))}, "
            f"where train's outcomes run from {number(low)} to "
            f"{number(high)} ({counted(count, 'such prediction')} in all). "
            "Look for extreme predictor values; a log or a cap in the formula tames them.",
            name,
        )


def _inside_its_domain(predicted: Array, kind: OutcomeKind) -> Array:
    """A rounded score can be exactly 0 or 1, which has no logarithm."""
    inner = predicted[(predicted > 0) & ((predicted < 1) | (kind == "count"))]
    if kind == "number" or not len(inner):
        return predicted
    return np.clip(predicted, inner.min() / 2, (1 + inner.max()) / 2 if kind == "binary" else None)


def _what_is_wrong(slope: float) -> str:
    if slope < 0:
        return "run the wrong way: the high ones go with low outcomes"
    if slope < HARDLY_RELATED:
        return "hardly relate to the outcomes"
    if slope < 1:
        return "are too spread out: they overstate the difference between high and low risks"
    return "are too flat: they understate the difference between high and low risks"


@dataclass(frozen=True, eq=False)
class PredictionChecks:
    study: Study
    judgement: Judgement

    @property
    def verdict(self) -> Verdict:
        return self.judgement.verdict

    @cached_property
    def evidence(self) -> Evidence:
        """A miss in these periods is a fact, whether or not others would share it."""
        return self.verdict.evidence.without_periods()

    def findings(self, name: str) -> list[Finding]:
        predicted = self.verdict.predictions[name]
        # A few wild predictions would explain the others.
        found = list(self._wild(name, predicted)) or [
            *self._balance(name, predicted),
            *self._calibration(name, predicted),
        ]
        return [*self._leak(name, predicted), *found, *self._below_baseline(name)]

    def _balance(self, name: str, predicted: Array) -> Iterator[Finding]:
        records, evidence, units = (
            self.judgement.holdout.records,
            self.evidence,
            self.study.protocol.task.units,
        )
        what = f"{units} in all".strip()
        outcome = self.study.protocol.task.outcome
        if records.classes:
            what = f"records with {outcome} = {records.classes[-1]}"
        chance, observed = BY_CHANCE, evidence.observed
        if predicted.ndim > 1:
            actual, expected = observed.weight @ observed.outcome, observed.weight @ predicted
            worst = int(np.argmax((actual - expected) ** 2 / (actual + expected + 1e-300)))
            observed, predicted = replace(observed, outcome=observed.outcome[:, worst]), predicted[:, worst]
            evidence = Evidence.of(observed, evidence.clusters.index)
            what, chance = f"records with {outcome} = {records.classes[worst]}", chance / len(records.classes)
        scorer = Shortfall().on(observed)
        if abs(scorer.score(predicted)) <= _miss_that_matters(scorer.y, scorer.share):
            return
        if (shortfall := pairing_of(scorer, evidence).own(predicted, chance)) and shortfall.excludes(0):
            total, predicted_total = (
                float(observed.weight @ observed.outcome),
                float(observed.weight @ predicted),
            )
            size = f"{abs(predicted_total / total - 1):.0%} " if total > 0 <= observed.outcome.min() else ""
            what += ", by weight," if self.study.protocol.task.weight else ""
            cure = " If it has loadings, rebase: true takes them out." if self._can_be_rebased(name) else ""
            yield Finding(
                "balance",
                None,
                f"{name} predicts {number(predicted_total, 4)} {what} against an actual {number(total, 4)}: "
                f"{size}too {'low' if shortfall.value > 0 else 'high'}, which is beyond chance.{cure}",
                name,
            )

    def _can_be_rebased(self, name: str) -> bool:
        protocol = self.study.protocol
        candidate = protocol.candidates.get(name)
        is_plain = (
            candidate is not None and candidate.model == "external" and not candidate.settings.get("rebase")
        )
        return is_plain and not protocol.task.has_classes and self.judgement.holdout.place != "new"

    def _calibration(self, name: str, predicted: Array) -> Iterator[Finding]:
        if predicted.ndim > 1:
            return
        kind = self.study.protocol.task.kind
        scorer, predicted = (
            CalibrationSlope(kind=kind).on(self.evidence.observed),
            _inside_its_domain(predicted, kind),
        )
        if (line := scorer.line(predicted)) is None or SLOPES[0] <= line.slope <= SLOPES[1]:
            return
        # On a straight line, a loading alone tilts the slope. That is a matter of balance.
        is_linear = kind == "number" and scorer.mean > 0
        if (
            is_linear
            and SLOPES[0] <= line.slope * (scorer.share @ scorer.scaled(predicted)) / scorer.mean <= SLOPES[1]
        ):
            return
        # Predictions that hardly vary can have any slope, and lose nothing by it.
        corrections = line.rates - scorer.scaled(predicted)
        size = float(scorer.share @ np.abs(corrections - scorer.share @ corrections))
        slope = pairing_of(scorer, self.evidence).own(predicted, BY_CHANCE)
        if slope and slope.excludes(1) and 2 * size > _miss_that_matters(scorer.y, scorer.share):
            message = f"The predictions of {name} {_what_is_wrong(line.slope)}."
            yield Finding(
                "calibration",
                None,
                f"{message} The calibration slope is {line.slope:.2f}, where 1 is ideal.",
                name,
            )

    def _wild(self, name: str, predicted: Array) -> Iterator[Finding]:
        holdout = self.judgement.holdout
        return wild(self.study, name, predicted, holdout.records.inputs, holdout.cohort.index)

    def _leak(self, name: str, predicted: Array) -> Iterator[Finding]:
        """The audit sees only predictors, and outside predictions may have been made with the outcome in
        hand.
        """
        records = self.judgement.holdout.records
        if not self.study.candidates.is_external(name) or len(records) < FEWEST_RECORDS:
            return
        actual, expected = (self.evidence.observed.rates(own).T for own in (records.outcome, predicted))
        if is_all_but_exact(actual, expected, are_classes=bool(records.classes)):
            message = f"The predictions of {name} are the outcomes almost exactly."
            yield Finding("leak", None, f"{message} Check that they were made before those were known.", name)

    def _below_baseline(self, name: str) -> Iterator[Finding]:
        verdict = self.verdict
        if verdict.is_below_baseline(name):
            own, baseline = (number(verdict.scores[who][verdict.primary], 6) for who in (name, BASELINE))
            message = f"{name} scores worse than the baseline, which uses no predictor"
            yield Finding(
                "below_baseline", None, f"{message}: {verdict.primary} {own} against {baseline}.", name
            )

    def level(self) -> Iterator[Finding]:
        """For the leads that the conclusion or the requirement rests on."""
        verdict, require = self.verdict, self.study.protocol.evaluation.require
        if not isinstance(verdict.metric, LossMetric) or self.evidence.observed.outcome.ndim > 1:
            return
        leader, leads = self.judgement.selected or "", {}
        for rival in verdict.predictions.keys() - {leader} if leader in verdict.predictions else ():
            if (lead := verdict.difference(rival, leader)) and lead.value > 0 and lead.excludes(0):
                leads[leader, rival] = lead.value
        pair = (require.candidate or leader, require.beats or "") if require else ("", "")
        is_met = all(check.met for check in self.judgement.requirement)
        if (
            is_met
            and set(pair) <= verdict.predictions.keys()
            and (lead := verdict.difference(pair[1], pair[0]))
        ):
            leads |= {pair: lead.value} if lead.value > 0 else {}
        for (name, rival), value in sorted(leads.items()):
            yield from self._level(name, rival, value)

    def _level(self, name: str, rival: str, lead: float) -> Iterator[Finding]:
        verdict, observed = self.verdict, self.evidence.observed
        actual = float(observed.weight @ observed.outcome)
        totals = [float(observed.weight @ verdict.predictions[own]) for own in (name, rival)]
        if min(actual, *totals) <= 0:
            return
        first, second = (
            verdict.predictions[own] * actual / total
            for own, total in zip((name, rival), totals, strict=True)
        )
        if self.study.protocol.task.has_classes:
            first, second = (np.minimum(own, 1 - 1e-9) for own in (first, second))
        left = verdict.pairings[verdict.primary].gap(second, first, verdict.miss)
        if left and left.value < lead / 2 and not (left.value > 0 and left.excludes(0)):
            cure = (
                f" To compare them fairly, give {rival} rebase: true." if self._can_be_rebased(rival) else ""
            )
            yield Finding(
                "level",
                None,
                f"The lead of {name} over {rival} comes from their totals alone: {rival} predicts "
                f"{totals[1] / actual:.0%} of the actual total, "
                f"and {name} {totals[0] / actual:.0%}. Scaled to the same "
                f"total, the lead of {number(lead, 3)} becomes {number(left.value, 3)}.{cure}",
                name,
            )
