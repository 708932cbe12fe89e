import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from benchmarks.coverage import coverage, stays_tied
from common_benchmark.scoring.amounts import Mse, Rmse
from common_benchmark.scoring.catalog import METRICS
from common_benchmark.scoring.evidence import Clusters, Evidence
from common_benchmark.scoring.intervals import pairing_of
from common_benchmark.scoring.metric import Observed
from common_benchmark.scoring.ranks import Auc

from .helpers import policies

DRAW = np.random.default_rng(0)
Y, P, W = DRAW.gamma(2, size=200), DRAW.gamma(5, 0.4, 200), DRAW.uniform(0.5, 2, 200)
CHANCE = DRAW.uniform(0.05, 0.95, 200).round(1).clip(0.1, 0.9)
CLASS = 1.0 * (DRAW.random(200) < CHANCE)


def score(base, y, predicted, weight=None, power=None, **observed):
    y, predicted = np.array(y, float), np.array(predicted, float)
    weight = np.ones(len(y)) if weight is None else np.array(weight, float)
    metric = METRICS[base](per_exposure="exposure" in observed, **({} if power is None else {"power": power}))
    return metric.on(Observed(y, weight, **observed)).score(predicted)


@pytest.mark.parametrize(
    ("base", "oracle", "y", "predicted"),
    [
        ("rmse", metrics.root_mean_squared_error, Y, P),
        ("mse", metrics.mean_squared_error, Y, P),
        ("mae", metrics.mean_absolute_error, Y, P),
        ("r2", metrics.r2_score, Y, P),
        ("poisson_deviance", metrics.mean_poisson_deviance, Y.round(), P),
        ("gamma_deviance", metrics.mean_gamma_deviance, Y, P),
        ("log_loss", metrics.log_loss, CLASS, CHANCE),
        ("brier", metrics.brier_score_loss, CLASS, CHANCE),
        ("auc", metrics.roc_auc_score, CLASS, CHANCE),
        ("error_rate", lambda y, p, **weight: metrics.zero_one_loss(y, p > 0.5, **weight), CLASS, CHANCE),
    ],
)
def test_metric_matches_scikit_learn(base, oracle, y, predicted):
    assert score(base, y, predicted, W) == pytest.approx(oracle(y, predicted, sample_weight=W), rel=1e-12)


@pytest.mark.parametrize("power", [1.2, 1.5, 1.9, 3])
def test_tweedie_deviance(power):
    y = Y.round() if power < 2 else Y
    assert score("tweedie_deviance", y, P, W, power) == pytest.approx(
        metrics.mean_tweedie_deviance(y, P, sample_weight=W, power=power)
    )


def test_gini_pools_ties_and_ranks_by_rate():
    assert score("gini", [0, 1, 0, 4], [1, 1, 2, 2], [1, 2, 1, 1]) == pytest.approx(4 / 9)
    assert score("gini", Y * W, 0.3 * W, exposure=W) == pytest.approx(0, abs=1e-12)


def test_per_exposure_scores_rates():
    assert score("mae", [2, 0], [1, 3], exposure=np.array([1.0, 3.0])) == (1 * 1 + 3 * 1) / 4
    assert score(
        "actual_to_expected", [2, 1], [1, 3], [2, 1], exposure=np.array([1.0, 3.0])
    ) == pytest.approx(5 / 5)


def test_rank_metrics_do_not_mix_folds():
    folds = np.arange(200) % 4
    constant_in_each = np.array([CLASS[folds != fold].mean() for fold in folds])
    assert score("auc", CLASS, constant_in_each, folds=folds) == pytest.approx(0.5)


def test_leaving_out_blocks_equals_scoring_again():
    blocks = DRAW.integers(0, 7, 200)
    expected = [
        metrics.roc_auc_score(CLASS[blocks != b], CHANCE[blocks != b], sample_weight=W[blocks != b])
        for b in range(7)
    ]
    np.testing.assert_allclose(Auc().jackknifed(CLASS, CHANCE, W, blocks)[1:], expected)


def test_interval_without_clusters_is_the_paired_t_interval():
    other, observed = P[::-1].copy(), Observed(Y, np.ones(200))
    found = pairing_of(Mse().on(observed), Evidence(observed, Clusters(np.arange(200)))).gap(
        P, other, miss=0.025
    )
    expected = stats.ttest_rel((Y - P) ** 2, (Y - other) ** 2).confidence_interval(0.975)
    assert (found.low, found.high) == pytest.approx(tuple(expected))
    root = pairing_of(Rmse().on(observed), Evidence.of(observed, np.arange(200))).gap(P, other)
    assert root.value == pytest.approx(score("rmse", Y, P) - score("rmse", Y, other))


@pytest.mark.parametrize("metric", ["rmse", "poisson_deviance", "auc"])
def test_intervals_cover_with_clustered_records(metric):
    assert 0.93 <= coverage(metric, runs=1000) <= 0.97


def test_true_best_stays_tied_among_ten_equals():
    assert stays_tied(runs=500) >= 0.95


def outside(study, errors, **evaluation):
    """Candidates whose errors are known multiples of one noise, each with a little noise of its own."""
    data = policies(2000)
    draw = np.random.default_rng(1)
    for name, (scale, bias) in errors.items():
        data[name] = data.y + scale * data.noise + bias + draw.normal(0, 0.3, 2000)
    candidates = {name: {"model": "external", "column": name} for name in errors}
    return study(data, evaluation={"primary": "rmse", **evaluation}, candidates=candidates)


THREE = {"poor": (1.2, 0), "plain": (0.51, 0), "fancy": (0.49, 0)}


@pytest.mark.parametrize(("rule", "selected"), [("best", "fancy"), ("simplest", "plain")])
def test_selection(study, rule, selected):
    found = outside(study, THREE, select=rule).compare()
    assert found["selected"] == selected
    assert [c["tied"] for c in found["candidates"]] == [False, False, True, True]
    assert found["poor"]["difference"]["low"] > 0 and found["fancy"]["difference"]["value"] == 0
    assert "fitted elsewhere" in " ".join(found["warnings"]) and "not clear" in " ".join(found["conclusion"])


def test_bounds_bar_a_candidate(study):
    own = outside(
        study, {"biased": (0.1, 0.4), "fair": (0.8, 0)}, secondary={"actual_to_expected": {"min": 0.98}}
    )
    found = own.compare()
    assert (found["best"], found["selected"]) == ("biased", "fair")
    own.edit(evaluation={"primary": "rmse", "secondary": {"mae": {"max": 0.01}}}).ok(
        "split", "--relock", "stricter"
    )
    assert own.compare(code=1)["selected"] is None


@pytest.mark.parametrize(
    ("require", "code"),
    [
        ({"beats": "poor"}, 0),
        ({"beats": "poor", "margin": 0.9}, 1),
        ({"beats": "plain"}, 1),
        ({"beats": "plain", "evidence": "point"}, 0),
        ({"beats": "fancy"}, 1),
        ({"candidate": "plain", "beats": "fancy", "margin": -0.2}, 0),
        ({"candidate": "poor", "max": 1}, 1),
        ({"max": 1}, 0),
    ],
)
def test_requirement_sets_the_exit_code(study, require, code):
    assert outside(study, THREE, require=require).compare(code=code)["requirement"][0]["met"] == (code == 0)


def test_only_still_checks_the_requirement(study):
    own = outside(study, THREE, require={"candidate": "poor", "max": 1})
    assert [c["name"] for c in own.compare("--only", "fancy", code=1)["candidates"]] == [
        "baseline",
        "poor",
        "fancy",
    ]


def test_segments(study):
    own = study(evaluation={"primary": "mae", "segments": ["region"]})
    found = own.compare()
    scored = own.predictions().merge(policies())
    expected = (scored.y - scored.glm).abs().groupby(scored.region).mean()
    assert {s["level"]: s["scores"]["glm"]["mae"] for s in found["segments"]} == pytest.approx(dict(expected))


def test_conclusion_names_what_weakens_it(study):
    assert "Timing is not checked" in " ".join(study().compare()["limits"])


def test_a_large_test_outcome_is_not_described(study):
    data = policies(3000).assign(y=lambda d: d.y.mask(d.part == "test", 1e6 * 1.01**d.id))
    assert study(data).compare()["findings"] == []
