"""Intervals for the actual total against the predicted, on the records of one level."""

from statistics import NormalDist

import numpy as np

from ..core.records import Array
from .amounts import ActualToExpected, Shortfall
from .evidence import Evidence
from .intervals import MISS, Interval, pairing_of
from .metric import Metric, Observed

FEWEST_CLUSTERS = 30


def shortfall_at_level(predicted: Array, evidence: Evidence) -> Interval | None:
    """The mean of the outcome less the prediction."""
    return _own(Shortfall(), predicted, evidence)


def ratio_at_level(predicted: Array, evidence: Evidence) -> Interval | None:
    """The actual total over the predicted.

    A level that has many claims by luck also seems to vary more. So an interval that is even about the ratio
    would hide the levels that are priced too low. On the scale of square roots, the spread is the same at any
    ratio.
    """
    found, observed = _own(ActualToExpected(), predicted, evidence), evidence.observed
    if found is None or found.low is None or found.high is None or observed.outcome.min() < 0:
        return found
    ratio, low, high = found.value, found.low, found.high
    if ratio > 0:
        plain = _own(ActualToExpected(), predicted, evidence.without_tails())
        reach = plain.high - ratio if plain and plain.high else 0.0
        low = ratio * max(1 - max(reach, ratio - low) / (2 * ratio), 0) ** 2
        high = max(high, ratio * (1 + reach / (2 * ratio)) ** 2)
    if by_chances := _by_chances(predicted, observed):
        low, high = min(low, by_chances[0]), max(high, by_chances[1])
    return Interval(ratio, low, high)


def _own(metric: Metric, predicted: Array, evidence: Evidence) -> Interval | None:
    """A few records can all miss alike by chance, and would then get far too narrow an interval."""
    found = pairing_of(metric.on(evidence.observed), evidence).own(predicted)
    return Interval(found.value) if found and evidence.clusters.count < FEWEST_CLUSTERS else found


def _by_chances(predicted: Array, observed: Observed) -> tuple[float, float] | None:
    """Wilson's interval, with the variance that predicted chances imply. Other predictions imply none."""
    if not (np.isin(observed.outcome, (0, 1)).all() and 0 <= predicted.min() <= predicted.max() <= 1):
        return None
    share = observed.weight / observed.weight.sum()
    actual, expected = float(share @ observed.outcome), float(share @ predicted)
    if not (variance := float(share**2 @ (predicted * (1 - predicted)))) or not 0 < expected < 1:
        return None
    pull = NormalDist().inv_cdf(1 - MISS / 2) ** 2 * variance / (expected * (1 - expected))
    middle, reach = actual + pull / 2, max(pull * actual * (1 - actual) + pull**2 / 4, 0) ** 0.5
    return max(middle - reach, 0) / (1 + pull) / expected, (middle + reach) / (1 + pull) / expected
