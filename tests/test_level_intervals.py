"""The interval for one level's actual over expected, against exact ones and by simulation."""

import numpy as np
import pytest
from scipy import stats

from common_benchmark.scoring.evidence import Evidence
from common_benchmark.scoring.levels import ratio_at_level
from common_benchmark.scoring.metric import Observed


@pytest.mark.parametrize(
    ("claims", "expected"), [(3, 9.3), (3, 1), (8, 15.3), (12, 5.7), (20, 31.9), (44, 31.1), (300, 280)]
)
def test_the_interval_of_a_ratio_of_counts_is_near_the_exact_one(claims, expected):
    """Garwood's, for a Poisson count. An interval that is even about 12 / 5.7 would hold 1."""
    outcome = np.zeros(20_000)
    outcome[:claims], outcome[-50:] = 1, 1
    everyone = Evidence.of(Observed(outcome, np.ones(len(outcome))), np.arange(len(outcome)))
    found = ratio_at_level(np.full(10_000, expected / 10_000), everyone.take(np.arange(10_000)))
    low, high = stats.chi2.ppf([0.025, 0.975], [2 * claims, 2 * claims + 2]) / 2 / expected
    assert found.low == pytest.approx(low, rel=0.15)
    assert found.high == pytest.approx(high, abs=0.15 * (high - low))


@pytest.mark.parametrize("claims", [5, 30])
def test_a_right_model_is_seldom_marked_and_on_both_sides(claims):
    draw, marked = np.random.default_rng(claims), np.zeros(2)
    for _ in range(1000):
        mean = claims / 300 * draw.gamma(4, 0.25, 900)
        everyone = Evidence.of(Observed(draw.poisson(mean) * 1.0, np.ones(900)), np.arange(900))
        found = ratio_at_level(mean[:300], everyone.take(np.arange(300)))
        marked += [found.excludes(1) and found.value > 1, found.excludes(1) and found.value < 1]
    assert marked.max() <= 35 and marked[0] >= 8


@pytest.mark.parametrize(("events", "chance"), [(38, 0.8), (55, 0.95), (30, 0.5), (4, 0.1)])
def test_the_interval_for_events_holds_wilsons(events, chance):
    outcome = np.tile(np.arange(60) < events, 3) * 1.0
    everyone = Evidence.of(Observed(outcome, np.ones(180)), np.arange(180))
    found = ratio_at_level(np.full(60, chance), everyone.take(np.arange(60)))
    low, high = np.divide(stats.binomtest(events, 60).proportion_ci(method="wilson"), chance)
    assert found.low <= low + 1e-9 and high - 1e-9 <= found.high < found.low + 1.4 * (high - low)
