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
    ratio, by_chances = found.value, _reach_of_chances(predicted, observed)
    high = max(found.high, ratio + by_chances)
    if ratio <= 0:
        return Interval(ratio, found.low, high)
    plain = _own(ActualToExpected(), predicted, evidence.without_tails())
    reach = plain.high - ratio if plain and plain.high else 0.0
    below = max(reach, by_chances, ratio - found.low)
    low = ratio * max(1 - below / (2 * ratio), 0) ** 2
    return Interval(ratio, low, max(high, ratio * (1 + reach / (2 * ratio)) ** 2))


def _own(metric: Metric, predicted: Array, evidence: Evidence) -> Interval | None:
    """A few records can all miss alike by chance, and would then get far too narrow an interval."""
    found = pairing_of(metric.on(evidence.observed), evidence).own(predicted)
    return Interval(found.value) if found and evidence.clusters.count < FEWEST_CLUSTERS else found


def _reach_of_chances(predicted: Array, observed: Observed) -> float:
    """Predicted chances say themselves how much their total may vary. For other predictions it is zero."""
    if not (np.isin(observed.outcome, (0, 1)).all() and 0 <= predicted.min() <= predicted.max() <= 1):
        return 0.0
    spread = float(observed.weight**2 @ (predicted * (1 - predicted))) ** 0.5
    return NormalDist().inv_cdf(1 - MISS / 2) * spread / float(observed.weight @ predicted)
