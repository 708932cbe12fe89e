"""The last step of a tree model or a rebased one, after which it reproduces its training total."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..core.records import Array, Records, by_each_class
from ..core.stored import Stored
from .families import Family

MOST_STEPS = 50


@dataclass(frozen=True, eq=False)
class Balance(Stored):
    """Amounts are stretched away from a floor. Classes have their odds multiplied."""

    factor: Array  # one number, or one for each class
    floor: float = 0.0

    @classmethod
    def learn(cls, family: Family, records: Records, rates: Array) -> Self:
        return cls.to_mean(family, records.mean_rate(), floor_of(family, records), rates, records.rate_weight)

    @classmethod
    def to_mean(cls, family: Family, mean: Array, floor: float, rates: Array, weight: Array) -> Self:
        share = weight / weight.sum()
        if family.has_classes:
            return cls(_odds_factors(by_each_class(np.asarray(mean)[None])[0], by_each_class(rates), share))
        height = share @ rates - floor
        return cls(np.asarray((mean - floor) / height if height > 0 else 1.0), floor)

    def apply(self, rates: Array) -> Array:
        if not self.factor.ndim:
            return self.floor + (rates - self.floor) * self.factor
        odds = by_each_class(rates) * self.factor
        chances = odds / odds.sum(axis=1, keepdims=True)
        return chances[:, 1] if rates.ndim == 1 else chances


def floor_of(family: Family, records: Records) -> float:
    """Stretching from the lowest outcome turns no prediction negative, and ignores where zero lies."""
    return float(records.rate.min()) if family.name == "gaussian" else 0.0


def _odds_factors(wanted: Array, chances: Array, share: Array) -> Array:
    """Newton's method on the log factors, with steps short enough not to overshoot."""
    present, factor = np.flatnonzero(wanted > 0), (wanted > 0) * 1.0
    for _ in range(MOST_STEPS):
        odds = chances[:, present] * factor[present]
        balanced = odds / odds.sum(axis=1, keepdims=True)
        got = share @ balanced
        if np.abs(got / wanted[present] - 1).max() < 1e-10:
            break
        curvature = np.diag(got) - (balanced.T * share) @ balanced
        step = np.linalg.lstsq(curvature[1:, 1:], (wanted[present] - got)[1:])[0]
        factor[present[1:]] *= np.exp(step / max(np.abs(step).max(), 1))
    return factor
