"""Score candidates on the same records, select one, and check the requirement."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from ..core.records import Array
from ..protocol.types import BASELINE, Evaluation, Requirement
from .catalog import metric_of
from .evidence import Evidence
from .intervals import MISS, Interval, pairing_of
from .metric import Metric, defined

type Standing = Literal["selected", "best", "tied", "worse", "unclear", "failed"]
SAME_SCORE = 1e-9  # relative; a model that has shrunk to the mean differs from the baseline by rounding


@dataclass(frozen=True)
class Check:
    met: bool
    statement: str


class Verdict:
    def __init__(self, evaluation: Evaluation, evidence: Evidence, predictions: Mapping[str, Array]) -> None:
        self.evaluation, self.evidence, self.predictions = evaluation, evidence, predictions
        self.primary = evaluation.primary.written
        self.scorers = {
            name.written: metric_of(name, evaluation).on(evidence.observed) for name in evaluation.metrics
        }
        self.pairings = {name: pairing_of(scorer, evidence) for name, scorer in self.scorers.items()}
        self.miss = MISS / max(len(predictions) - 1, 1)  # the comparisons share it
        self.scores = {
            candidate: {name: defined(scorer.score(predicted)) for name, scorer in self.scorers.items()}
            for candidate, predicted in predictions.items()
        }
        self._gaps: dict[tuple[str, str], Interval | None] = {}
        self.best = self._best(list(predictions))

    @property
    def metric(self) -> Metric:
        return self.scorers[self.primary].metric

    @property
    def can_rank(self) -> bool:
        """Where even the baseline has no score, a candidate has one only by an accident of its method."""
        return BASELINE not in self.scores or self.scores[BASELINE][self.primary] is not None

    def _loss(self, name: str) -> float | None:
        score = self.scores[name][self.primary] if name in self.scores else None
        return -score if score is not None and self.metric.higher_is_better else score

    def _best(self, names: list[str]) -> str | None:
        losses = {name: loss for name in names if (loss := self._loss(name)) is not None}
        return min(losses, key=losses.__getitem__, default=None) if self.can_rank else None

    def difference(self, name: str, other: str) -> Interval | None:
        """By how much the first is worse in the primary metric."""
        if (name, other) not in self._gaps:
            first, second = self.predictions[name], self.predictions[other]
            self._gaps[name, other] = self.pairings[self.primary].gap(first, second, self.miss)
        return self._gaps[name, other]

    def is_below_baseline(self, name: str) -> bool:
        own, baseline = self._loss(name), self._loss(BASELINE)
        return (
            own is not None
            and baseline is not None
            and own - baseline > SAME_SCORE * max(abs(baseline), 1e-3)
        )

    def is_tied(self, name: str, leader: str | None) -> bool:
        if leader is None or name == leader:
            return name == leader
        gap = self.difference(name, leader)
        return bool(gap and gap.holds(0)) and not self.is_below_baseline(name)

    def standing(self, name: str, selected: str | None) -> Standing:
        if name in (selected, self.best):
            return "selected" if name == selected else "best"
        if self.is_tied(name, self.best):
            return "tied"
        gap = self.difference(name, self.best) if self.best else None
        return "worse" if gap and gap.excludes(0) else "unclear"

    def out_of_bounds(self, name: str) -> list[str]:
        limits = self.evaluation.secondary.items()
        return [
            metric.written for metric, bounds in limits if not bounds.hold(self.scores[name][metric.written])
        ]

    def intervals(self, name: str) -> dict[str, Interval | None]:
        """In each metric: the difference from the best candidate, or for one that is best at 1, its own."""

        def interval(metric: str) -> Interval | None:
            pairing, predicted = self.pairings[metric], self.predictions[name]
            if pairing.scorer.metric.is_best_at_one:
                return pairing.own(predicted)
            if self.best is None:
                return None
            if metric == self.primary:
                return self.difference(name, self.best)
            return pairing.gap(predicted, self.predictions[self.best], self.miss)

        return {metric: interval(metric) for metric in self.pairings}

    def own_intervals(self, name: str) -> dict[str, Interval | None]:
        return {metric: pairing.own(self.predictions[name]) for metric, pairing in self.pairings.items()}

    def select(self) -> str | None:
        inside = [name for name in self.predictions if not self.out_of_bounds(name)]
        leader = self._best(inside)
        if leader is None or self.evaluation.select == "best":
            return leader
        return next(name for name in inside if self.is_tied(name, leader))

    def check(self, require: Requirement, selected: str | None) -> list[Check]:
        name = require.candidate or selected
        if name is None:
            return [Check(False, "no candidate is selected")]
        for needed in filter(None, (name, require.beats)):
            if self.scores.get(needed, {}).get(self.primary) is None:
                return [Check(False, f"{needed} has no {self.primary}")]
        if not self.can_rank:
            return [Check(False, f"even the baseline has no {self.primary} on these records")]
        score = self.scores[name][self.primary]
        checks = [
            Check(False, f"{name} is outside its bounds on {metric}") for metric in self.out_of_bounds(name)
        ]
        if require.bounds:
            checks.append(
                Check(
                    require.bounds.hold(score),
                    f"the {self.primary} of {name} must be {require.bounds}, and is {score:.6g}",
                )
            )
        if require.beats:
            checks.append(self._beats(name, require.beats, require))
        return checks

    def _beats(self, name: str, rival: str, require: Requirement) -> Check:
        if name == rival:
            return Check(False, f"the selected candidate must beat {rival}, and is {rival} itself")
        lead = self.difference(rival, name)
        assert lead
        surely = require.evidence == "interval"
        least = lead.low if surely else lead.value
        found = f"{'leads' if lead.value >= 0 else 'trails'} by {abs(lead.value):.4g}"
        if surely:
            found += ", which could be chance" if lead.holds(0) else ""
            found += (
                " (these records cannot support an interval)"
                if lead.low is None
                else f" (95% interval of the lead: {lead.low:.4g} to {lead.high:.4g})"
            )
        demand = f"{name} must {'clearly beat' if surely else 'beat'} {rival}" + (
            f" by {require.margin:g}" if require.margin else ""
        )
        return Check(least is not None and least > require.margin, f"{demand}, and {found}")
