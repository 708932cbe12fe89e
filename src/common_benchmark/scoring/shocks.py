"""Shocks that the records of a period share, such as a month's weather.

They make the records count for less.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ..core.libraries import load
from ..core.records import Array
from .metric import Observed

ENOUGH_PERIODS = 6
# With so many periods, moves that chance would give this often can hide only small shocks.
ENOUGH_TO_RULE_OUT, SMALL_IF_LIKELIER = 12, 0.1
MOST_PERSISTENCE = 0.9


def periods_of(days: Array) -> tuple[Array, str]:
    """Each day's month, or if the records span only a few, its week or the day itself.

    Undated is one period.
    """
    whole = np.floor(np.nan_to_num(days, nan=np.nanmin(days))).astype(np.int64)
    distinct, position = np.unique(whole, return_inverse=True)
    months = distinct.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    for keys, noun in ((months, "month"), ((distinct + 3) // 7, "week"), (distinct, "day")):
        if len(np.unique(keys)) >= ENOUGH_PERIODS:
            return keys[position], noun
    return months[position], "month"


def is_beyond_chance(chi_square: float, freedom: float, chance: float) -> bool:
    return bool(load("scipy.special").chdtrc(freedom, chi_square) < chance)


@dataclass(frozen=True)
class Shock:
    variance: float  # that it adds to an estimate from the scored periods
    freedom: float


@dataclass(frozen=True, eq=False)
class PeriodMeans:
    """The outcome's mean in each period that may be looked at. A column for each class, or one."""

    times: Array
    means: Array
    sizes: Array  # the number of equal records that would be as precise
    within: Array  # the covariance of one such record

    @classmethod
    def of(cls, observed: Observed, periods: Array) -> Self:
        times, index = np.unique(periods, return_inverse=True)
        rates, weight = observed.rates(observed.outcome), observed.rate_weight
        totals = np.bincount(index, weight)
        means = np.array([np.bincount(index, weight * rate) for rate in rates.T]).T / totals[:, None]
        # A rate over twice the exposure is twice as precise, and a weight makes it no more so.
        precisions = observed.weight * weight
        deviations = (rates - means[index]) * weight[:, None]
        within = deviations.T @ deviations / precisions.sum() * len(index) / max(len(index) - len(times), 1)
        return cls(times, means, totals**2 / np.bincount(index, precisions), within)

    def shock(self, sensitivity: Array, scored_shares: Array, chance: float | None = None) -> Shock | None:
        """What the moves between periods, beyond a trend and beyond chance, do to an estimate.

        `sensitivity` is how far it follows the outcome's mean. The spread is DerSimonian and Laird's.
        """
        noise, degree = float(sensitivity @ self.within @ sensitivity), int(len(self.times) >= ENOUGH_PERIODS)
        if (freedom := len(self.times) - 1 - degree) < 1 or not noise > 0:
            return None
        times, levels = self.times - self.times[0], self.means @ sensitivity
        moves = levels - np.polyval(np.polyfit(times, levels, degree, w=self.sizes**0.5), times)
        chi_square = float(self.sizes @ moves**2 / noise)
        chance = chance or (SMALL_IF_LIKELIER if len(times) >= ENOUGH_TO_RULE_OUT else 1)
        if chi_square <= freedom or not is_beyond_chance(chi_square, freedom, chance):
            return None
        spread = (
            (chi_square - freedom) * noise / (self.sizes.sum() - self.sizes @ self.sizes / self.sizes.sum())
        )
        # Where a shock lasts into the next period, fewer of them are independent.
        scaled = moves * self.sizes**0.5
        persistence = float(np.clip(scaled[1:] @ scaled[:-1] / (scaled @ scaled), 0, MOST_PERSISTENCE))
        independent = (1 - persistence) / (1 + persistence)
        share = min(float(scored_shares @ scored_shares) / independent, 1)
        return Shock(spread * share, max(freedom * independent, 1))


@dataclass(frozen=True, eq=False)
class Calendar:
    scored: Array  # each scored record's period
    noun: str
    history: PeriodMeans

    @cached_property
    def index(self) -> Array:
        return np.unique(self.scored, return_inverse=True)[1]

    @property
    def count(self) -> int:
        return int(self.index.max()) + 1

    def has_clear_shocks(self) -> bool:
        each_class = np.eye(self.history.means.shape[1])
        return any(self.history.shock(own, np.ones(1), chance=0.001) for own in each_class)
