"""The gate keeps its promise on heavy tails, rare events and shocks, and keeps its power without them."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks import gate
from common_benchmark.scoring.amounts import R2, Mse
from common_benchmark.scoring.evidence import Evidence
from common_benchmark.scoring.intervals import pairing_of
from common_benchmark.scoring.metric import Observed
from common_benchmark.scoring.ranks import Auc

from .helpers import policies

LOW_AND_HIGH = {name: {"model": "external", "column": name} for name in ("low", "high")}
GATE = {"primary": "mse", "require": {"candidate": "low", "beats": "high"}}


@pytest.mark.parametrize(
    "world", ["Pareto losses of index 1.5", "5 expected events", "Large monthly shocks, 3 months scored"]
)
def test_an_equal_candidate_rarely_passes(world):
    by_gate, by_t_test = gate.passes(gate.EQUAL[world], runs=300)
    assert by_gate <= 0.05 and by_t_test > 0.08


@pytest.mark.parametrize("world", ["Normal", "Counts"])
def test_a_better_candidate_still_passes_on_light_tails(world):
    by_gate, by_t_test = gate.passes(gate.LIGHT[world], runs=300, lead=2.8)
    assert by_gate >= by_t_test - 0.05 > 0.65


def test_the_allowance_for_events_by_arithmetic():
    """Three events in 1,000 records, and two more that might have been."""
    y, size = 1.0 * (np.arange(1000) < 3), 1000
    low, high = np.full(size, 0.002), np.full(size, 0.008)
    observed = Observed(y, np.ones(size))
    found = pairing_of(Mse().on(observed), Evidence.of(observed, np.arange(size))).gap(low, high)
    d = (y - low) ** 2 - (y - high) ** 2
    unseen = 2 * (d[0] - d.mean()) / size - 2 * np.sqrt(2 * np.log(size)) * d.std() / size
    t, error = stats.t.ppf(0.975, size - 1), stats.sem(d)
    assert (found.low, found.high) == pytest.approx(
        (d.mean() - t * error, d.mean() + unseen + t * np.hypot(error, unseen))
    )


def test_large_outcomes_that_are_foreseen_widen_nothing():
    draw = np.random.default_rng(0)
    sizes = np.exp(draw.normal(0, 1.5, 4000))
    known = Observed(sizes + draw.normal(0, 0.1, 4000), np.ones(4000))
    scored = known.take(np.arange(1000))
    evidence = Evidence.of(scored, np.arange(1000), known.take(np.arange(1000, 4000)))
    first, second = sizes[:1000] - 0.05, sizes[:1000] + 0.05
    wide, plain = (
        pairing_of(Mse().on(scored), own).gap(first, second) for own in (evidence, evidence.without_tails())
    )
    assert wide.width < 1.1 * plain.width


def test_losses_that_only_train_has_stop_the_gate(study):
    data = policies(3000).assign(low=10.3, high=12.0)
    assert study(data, evaluation=GATE, candidates=LOW_AND_HIGH).compare()["requirement"][0]["met"]
    data.loc[[0, 1, 2, 5], "y"] = 2000
    found = study(data, name="losses", evaluation=GATE, candidates=LOW_AND_HIGH).compare(code=1)
    assert "few_records" in [own["kind"] for own in found["findings"]]


@pytest.mark.parametrize(("shock", "code"), [(0, 0), (1, 1)])
def test_a_lucky_quarter_does_not_pass(study, shock, code):
    draw, month = np.random.default_rng(0), np.repeat(np.arange(27), 200)
    levels = np.append(draw.normal(0, shock, 24), [-0.2] * 3)
    starts = pd.date_range("2020-01-01", periods=27, freq="MS")
    data = policies(len(month)).assign(
        start=starts[month], y=levels[month] + draw.normal(size=len(month)), low=-0.5, high=0.5
    )
    found = study(
        data,
        task={"outcome": "y", "kind": "number", "prediction_time": "start", "horizon": "1 month"},
        eligibility={"freeze_date": "2023-01-01"},
        partitions={"method": "time", "validation_from": "2022-01-01"},
        evaluation=GATE,
        candidates=LOW_AND_HIGH,
    ).compare(code=code)
    assert any("only 3 months" in own["message"] for own in found["findings"]) == bool(shock)


def test_outcomes_that_never_vary_give_no_interval(study):
    data = policies().assign(y=0, low=0.1, high=0.2, part="validation")
    partitions = {"method": "column", "column": "part"}
    found = study(data, partitions=partitions, evaluation=GATE, candidates=LOW_AND_HIGH).compare(code=1)
    assert (found["high"]["verdict"], found["high"]["difference"]["low"]) == ("unclear", None)


@pytest.mark.parametrize("metric", [Mse(), R2(), Auc()])
def test_a_scores_own_interval_covers(metric):
    def sample(size):
        chance = draw.uniform(0.05, 0.95, size)
        return Observed(1.0 * (draw.random(size) < chance), np.ones(size)), chance

    draw = np.random.default_rng(1)
    observed, chance = sample(500_000)
    truth, hits = metric.on(observed).score(chance), 0
    for _ in range(500):
        observed, chance = sample(400)
        hits += (
            pairing_of(metric.on(observed), Evidence.of(observed, np.arange(400))).own(chance).holds(truth)
        )
    assert 0.92 <= hits / 500 <= 0.98
