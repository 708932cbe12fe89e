"""How much the scored records can show: their clusters, the extremes they may lack, and their periods."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..core.hashing import distinct
from ..core.libraries import load
from ..core.records import Array
from .metric import Estimate, Observed
from .shocks import Calendar, PeriodMeans, is_beyond_chance, periods_of
from .tails import Extreme, Tail

BLOCKS = 50
SHOCKS_BY_CHANCE = 0.05


class Clusters:
    def __init__(self, keys: Array) -> None:
        examples, self.index = distinct(keys)
        self.count = len(examples)

    @cached_property
    def blocks(self) -> Array:
        """Clusters dealt into equal blocks, in a scrambled order."""
        scrambled = np.arange(self.count, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        scrambled = (scrambled ^ (scrambled >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
        return (np.argsort(scrambled) % BLOCKS)[self.index]


@dataclass(frozen=True)
class Spread:
    variance: float
    freedom: float

    def __add__(self, other: Spread) -> Spread:
        """With Satterthwaite's degrees of freedom."""
        total = self.variance + other.variance
        shares = [(own.variance / total) ** 2 / own.freedom for own in (self, other)] if total else [1.0]
        return Spread(total, 1 / sum(shares))

    def reach(self, chance: float) -> float:
        """How far the truth lies above an estimate with this chance."""
        return float(self.variance**0.5 * load("scipy.special").stdtrit(self.freedom, 1 - chance))

    @classmethod
    def of_jackknife(cls, shifts: Array) -> Self:
        """From how far an estimate moves as each unit is left out."""
        return cls(float((len(shifts) - 1) / len(shifts) * (shifts @ shifts)), len(shifts) - 1)


@dataclass(frozen=True, eq=False)
class Evidence:
    observed: Observed
    clusters: Clusters
    tails: Sequence[Tail] | None = None  # None: they are not allowed for
    calendar: Calendar | None = None
    _extremes: dict[bool, list[Extreme]] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls, scored: Observed, clusters: Array, earlier: Observed | None = None, days: Array | None = None
    ) -> Self:
        """`earlier` are other records whose outcomes are known.

        `days` are their dates, then the scored ones'.
        """
        known = scored if earlier is None else earlier.followed_by(scored)
        calendar = None
        if days is not None and np.isfinite(days).any():
            periods, noun = periods_of(days)
            calendar = Calendar(periods[-len(clusters) :], noun, PeriodMeans.of(known, periods))
        return cls(scored, Clusters(clusters), Tail.both_of(known.outcome), calendar)

    def take(self, rows: Array) -> Evidence:
        """For some of the records, as they fell in these periods."""
        return Evidence(self.observed.take(rows), Clusters(self.clusters.index[rows]), self.tails)

    def without_periods(self) -> Self:
        return replace(self, calendar=None)

    def without_tails(self) -> Self:
        return replace(self, tails=None)

    @property
    def is_enough(self) -> bool:
        """Outcomes that never vary, here or in train, say nothing of how they might."""
        return self.clusters.count > 1 and (self.tails is None or len(self.tails) > 0)

    @np.errstate(all="ignore")
    def reaches(self, estimate: Estimate, chance: float, withstood: bool) -> tuple[float, float]:
        """How far below an estimate the truth may lie, and how far above: each with this chance."""
        pulls = estimate.pull(self.observed.outcome, slice(None))
        by_cluster = _left_out(pulls, estimate.share, self.clusters.index)
        if not np.isfinite(by_cluster.variance):
            return np.nan, np.nan
        spreads = [by_cluster, *self._with_shocks(estimate, pulls, by_cluster)]
        unseen = [
            0.0,
            *self._unseen_pulls(estimate, withstood),
        ]
        # The t interval itself allows for the extremes of a normal sample, and for twice those.
        allowed = 2 * np.sqrt(2 * np.log(len(pulls)) * (pulls @ pulls) / len(pulls))
        below, above = (max(pull - allowed, 0.0) for pull in (-min(unseen), max(unseen)))
        return self._widest(spreads, below, chance), self._widest(spreads, above, chance)

    def reach_of_ranks(self, shifts: Array, shifts_by_period: Array | None, chance: float) -> float:
        """A few events or losses leave a few blocks to carry the variance, which is then known less well."""
        by_block = Spread.of_jackknife(shifts)
        if not by_block.variance > 0:
            return by_block.variance
        shares = shifts**2 / (shifts @ shifts)
        unevenness = max(float(shares @ shares) - 1 / len(shifts), 1e-9)
        spreads = [replace(by_block, freedom=min(by_block.freedom, 2 / unevenness))]
        if shifts_by_period is not None and _differ(
            by_period := Spread.of_jackknife(shifts_by_period), by_block
        ):
            spreads.append(by_period)
        return self._widest(spreads, 0, chance)

    def _widest(self, spreads: Sequence[Spread], unseen: float, chance: float) -> float:
        """With one more record, which pulls by `unseen`."""
        # Folds share their fitting records, which the clusters do not show.
        widening = 1 if self.observed.folds is None else 2
        widened = (replace(own, variance=widening * own.variance + unseen**2) for own in spreads)
        return unseen + max(own.reach(chance) for own in widened)

    def _unseen_pulls(self, estimate: Estimate, withstood: bool) -> Iterator[float]:
        if withstood not in self._extremes:
            tails = self.tails or ()
            self._extremes[withstood] = [tail.extreme_for(self.observed.outcome, withstood) for tail in tails]
        for extreme in self._extremes[withstood]:
            pulls = estimate.pull(extreme.outcomes(self.observed.outcome, estimate.predictions), extreme.rows)
            if (is_defined := np.isfinite(pulls)).any():
                yield extreme.times * float(pulls[is_defined].mean())

    def _with_shocks(self, estimate: Estimate, pulls: Array, by_cluster: Spread) -> Iterator[Spread]:
        """Shocks of any sort show between the scored periods. Shocks to the mean show better in train's."""
        if (calendar := self.calendar) is None:
            return
        if calendar.count > 1 and _differ(
            by_period := _left_out(pulls, estimate.share, calendar.index), by_cluster
        ):
            yield by_period
        observed = self.observed
        share = observed.rate_weight / observed.rate_weight.sum()
        residuals = observed.rates(observed.outcome - np.mean(estimate.predictions, axis=0))
        residuals = residuals - share @ residuals
        if np.isfinite(covariance := (residuals.T * share) @ residuals).all():
            sensitivity = np.linalg.lstsq(covariance, pulls @ residuals, rcond=1e-10)[0]
            if shock := calendar.history.shock(sensitivity, np.bincount(calendar.index, share)):
                yield by_cluster + Spread(shock.variance, shock.freedom)


def _left_out(pulls: Array, share: Array, unit: Array) -> Spread:
    return Spread.of_jackknife(np.bincount(unit, pulls) / (1 - np.bincount(unit, share)))


def _differ(by_period: Spread, by_cluster: Spread) -> bool:
    """Whether the periods differ by more than their clusters would make them."""
    ratio = by_period.variance / by_cluster.variance if by_cluster.variance else 0.0
    return is_beyond_chance(by_period.freedom * ratio, by_period.freedom, SHOCKS_BY_CHANCE)
