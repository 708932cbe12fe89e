"""Score candidates on the same records, select one, and check the requirement."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..core.records import Array
from ..protocol.types import Evaluation, Requirement
from .catalog import metric_of
from .intervals import Clusters, Interval, pairing_of
from .metric import Observed, defined


@dataclass(frozen=True)
class Check:
    met: bool
    statement: str


class Verdict:
    def __init__(
        self, evaluation: Evaluation, observed: Observed, clusters: Array, predictions: Mapping[str, Array]
    ) -> None:
        self.evaluation, self.predictions = evaluation, predictions
        self.primary, self.clusters = evaluation.primary.written, Clusters(clusters)
        self.scorers = {name.written: metric_of(name, evaluation).on(observed) for name in evaluation.metrics}
        self.pairings = {
            name: pairing_of(scorer, self.clusters, comparisons=len(predictions) - 1)
            for name, scorer in self.scorers.items()
        }
        self.scores = {
            candidate: {name: defined(scorer.score(predicted)) for name, scorer in self.scorers.items()}
            for candidate, predicted in predictions.items()
        }
        self.best = self._best(list(predictions))

    def _best(self, names: list[str]) -> str | None:
        sign = -1 if self.scorers[self.primary].metric.higher_is_better else 1
        scored = {
            name: sign * score for name in names if (score := self.scores[name][self.primary]) is not None
        }
        return min(scored, key=scored.__getitem__, default=None)

    def difference(self, name: str, other: str) -> Interval | None:
        """By how much the first is worse in the primary metric."""
        return self.pairings[self.primary].interval(self.predictions[name], self.predictions[other])

    def out_of_bounds(self, name: str) -> list[str]:
        limits = self.evaluation.secondary.items()
        return [
            metric.written for metric, bounds in limits if not bounds.hold(self.scores[name][metric.written])
        ]

    def intervals(self, name: str) -> dict[str, Interval | None]:
        """In each metric: the difference from the best candidate, or for a ratio, the ratio itself."""
        predicted, best = self.predictions[name], self.predictions[self.best or name]
        return {metric: pairing.interval(predicted, best) for metric, pairing in self.pairings.items()}

    def select(self) -> str | None:
        inside = [name for name in self.predictions if not self.out_of_bounds(name)]
        leader = self._best(inside)
        if leader is None or self.evaluation.select == "best":
            return leader
        return next(name for name in inside if (gap := self.difference(name, leader)) and gap.holds_zero)

    def check(self, require: Requirement, selected: str | None) -> list[Check]:
        name = require.candidate or selected
        if name is None:
            return [Check(False, "no candidate is selected")]
        for needed in filter(None, (name, require.beats)):
            if self.scores.get(needed, {}).get(self.primary) is None:
                return [Check(False, f"{needed} has no {self.primary}")]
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
            found += (
                " (too few clusters for an interval)"
                if lead.low is None
                else f" (95% interval of the lead: {lead.low:.4g} to {lead.high:.4g})"
            )
        demand = f"{name} must {'clearly beat' if surely else 'beat'} {rival}" + (
            f" by {require.margin:g}" if require.margin else ""
        )
        return Check(least is not None and least > require.margin, f"{demand}, and {found}")
