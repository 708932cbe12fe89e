"""Data on which a candidate could be handicapped without anyone noticing."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import optimize
from sklearn import metrics

from .helpers import RANDOM, policies
from .oracles import sm

TREES = {model: {"model": model} for model in ("tree", "forest", "boosting")}


def parted(**columns):
    table = pd.DataFrame(columns)
    return table.assign(id=table.index + 1, part=np.where(table.index % 4 < 3, "train", "validation"))


def study_on(study, table, candidates, kind="number", primary="rmse", **task):
    roles = {"id", "part", "y", *task.values()}
    return study(
        table,
        task={"outcome": "y", "kind": kind, **task},
        predictors={
            name: "number" if pd.api.types.is_numeric_dtype(table[name]) else "category"
            for name in table
            if name not in roles
        },
        partitions={"method": "column", "column": "part"},
        evaluation={"primary": primary},
        candidates=candidates,
    )


def scores_of(own):
    found = own.compare()
    return {candidate["name"]: candidate["scores"][found["primary"]] for candidate in found["candidates"]}


def predicted(own, name, **columns):
    table = pd.DataFrame(columns)
    outcome = own.run("predict", "--candidate", name, own.write(table.assign(id=table.index), "new.csv"))
    assert outcome.code == 0, outcome.text
    return pd.read_csv(io.StringIO(outcome.out)).prediction.to_numpy(), outcome.text


def test_trees_use_categories_on_rating_cells(study):
    draw = np.random.default_rng(1)
    zone, cover, exposure = draw.integers(0, 8, 8000), draw.integers(0, 2, 8000), draw.uniform(0.2, 1, 8000)
    y = draw.poisson(exposure * np.exp(np.linspace(-1, 1, 8)[zone * 3 % 8] + 0.3 * cover))
    table = parted(
        zone=np.char.add("z", zone.astype(str)), cover=np.array(["a", "b"])[cover], e=exposure, y=y
    )
    own = study_on(study, table, TREES | {"glm": {"model": "glm"}}, "count", "poisson_deviance", exposure="e")
    found = scores_of(own)
    assert found["glm"] < 0.85 * found["baseline"]
    assert max(found[name] for name in TREES) < 1.01 * found["glm"]


def test_a_forest_whose_trees_cannot_split_keeps_the_share(study):
    draw = np.random.default_rng(2)
    table = parted(flag=1 * (draw.random(400) < 0.05), y=1 * (draw.random(400) < 0.3))
    own = study_on(study, table, {"f": {"model": "forest", "min_leaf": 100}}, "binary", "log_loss")
    own.compare()
    np.testing.assert_allclose(own.predictions().f, table[table.part == "train"].y.mean())


@pytest.mark.parametrize("model", TREES)
def test_a_blank_is_the_median_where_train_had_none(study, model):
    age = np.random.default_rng(3).uniform(18, 80, 1200).round()
    own = study_on(study, parted(age=age, y=200 + 9000 / age), {"m": {"model": model}})
    own.ok("split")
    (blank, median, young), _ = predicted(own, "m", age=[np.nan, np.median(age[np.arange(1200) % 4 < 3]), 18])
    assert blank == median < 0.7 * young


def test_one_heavy_record_does_not_silence_the_rest(study):
    draw = np.random.default_rng(4)
    x, weight = draw.uniform(0, 10, 2000), np.append(1e6, np.ones(1999))
    found = scores_of(
        study_on(study, parted(x=x, w=weight, y=10 * x + draw.normal(0, 5, 2000)), TREES, weight="w")
    )
    assert max(found[name] for name in TREES) < 6.5  # the noise is 5, and the baseline has about 30


@pytest.mark.parametrize("model", ["forest", "boosting"])
def test_min_leaf_is_a_weight_that_every_leaf_has(study, model):
    """One tree on one predictor has a value for each leaf."""
    draw = np.random.default_rng(5)
    x, exposure = np.arange(2000) % 199, draw.uniform(0.05, 1, 2000)
    table = parted(x=x, e=exposure, y=draw.poisson(exposure * np.exp(2 * np.sin(x / 9))))
    candidate = {"model": model, "trees": 1, "leaves": 64, "min_leaf": 60}
    own = study_on(study, table, {"m": candidate}, "count", "poisson_deviance", exposure="e")
    own.ok("split")
    train = table[table.part == "train"]
    rates, _ = predicted(own, "m", x=train.x.to_numpy(), e=1)
    weights = train.e.groupby(rates).sum() / train.e.mean()
    assert len(weights) > 5 and weights.min() > 59


def test_a_postcode_helps_and_an_idle_one_does_no_harm(study):
    draw = np.random.default_rng(6)
    x, code = draw.normal(size=8000), draw.integers(0, 400, 8000)
    table = parted(
        x=x,
        postcode=np.char.add("p", code.astype(str)),
        agent=np.char.add("a", draw.integers(0, 3000, 8000).astype(str)),
        y=x + draw.normal(0, 0.5, 400)[code] + draw.normal(size=8000),
    )
    used = {"plain": ["x"], "postcode": ["x", "postcode"], "agent": ["x", "agent"]}
    candidates = {
        f"{model} {label}": {"model": model, "predictors": names}
        for model in ("forest", "boosting")
        for label, names in used.items()
    }
    found = scores_of(study_on(study, table, candidates))
    for model in ("forest", "boosting"):
        assert found[f"{model} postcode"] < 0.96 * found[f"{model} plain"]
        assert found[f"{model} agent"] < 1.003 * found[f"{model} plain"]


def test_levels_without_events_get_sensible_chances(study):
    draw = np.random.default_rng(7)
    score, state = draw.normal(size=2400), draw.integers(0, 60, 2400)
    y = 1 * (draw.random(2400) < 1 / (1 + np.exp(3.3 - 1.2 * score)))
    table = parted(score=score, state=np.char.add("s", state.astype(str)), y=y)
    own = study_on(study, table, {"glm": {"model": "glm"}}, "binary", "log_loss")
    found = own.compare()
    assert found["glm"]["scores"]["log_loss"] < found["baseline"]["scores"]["log_loss"]
    assert own.predictions().glm.min() > 1e-5
    assert any("A prior keeps them finite" in warning for warning in found["warnings"])


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
@pytest.mark.parametrize("seed", range(4))
def test_separation_by_a_skewed_amount_is_found(study, link, seed):
    draw = np.random.default_rng(seed)
    spent = np.where(draw.random(1200) < 0.45, 0, draw.lognormal(3, 2.5, 1200))
    table = parted(spent=spent, z=draw.normal(size=1200), y=1 * ((spent > 0) | (draw.random(1200) < 0.1)))
    own = study_on(study, table, {"glm": {"model": "glm", "link": link}}, "binary", "log_loss")
    assert "with certainty from spent (separation)" in " ".join(own.compare()["warnings"])


def test_a_reference_level_with_no_claims_is_the_one_named(study):
    zone = np.tile(list("AAABC"), 120)
    y = np.random.default_rng(0).poisson(1, 600) * (zone != "A")
    own = study_on(study, parted(zone=zone, y=y), {"glm": {"model": "glm"}}, "count")
    assert "no outcome is above zero for zone[A], so" in " ".join(own.compare()["warnings"])


def test_a_path_goes_on_while_it_gains(study):
    draw = np.random.default_rng(11)
    x = np.where(draw.random(2000) < 0.05, 9999, draw.uniform(0, 10, 2000))
    table = parted(x=x, y=np.sin(x) + draw.normal(0, 0.3, 2000))
    models = {model: {"model": model, "formula": "spline(x, 6)"} for model in ("glm", "ridge", "lasso")}
    found = scores_of(study_on(study, table, models))
    assert max(found["ridge"], found["lasso"]) < 1.01 * found["glm"]


def test_a_factor_that_acts_only_through_a_slope_is_found(study):
    draw = np.random.default_rng(12)
    x, code = draw.normal(size=4000), draw.integers(0, 200, 4000)
    y = x * draw.normal(size=200)[code] + draw.normal(0, 0.3, 4000)
    found = scores_of(study_on(study, parted(x=x, branch=np.char.add("b", code.astype(str)), y=y), TREES))
    assert max(found[name] for name in TREES) < 0.6 * found["baseline"]


@pytest.mark.parametrize(("family", "link"), [("binomial", "log"), ("poisson", "identity")])
def test_a_maximum_at_the_bound_is_that_of_a_constrained_optimizer(study, family, link):
    draw = np.random.default_rng(8)
    x = draw.uniform(0, 1, 600)
    y = 1 * (draw.random(600) < 1.4 * x**2) if family == "binomial" else draw.poisson(6 * x**3)
    kind, primary = ("binary", "log_loss") if family == "binomial" else ("count", "rmse")
    table = parted(x=x, y=y)
    own = study_on(study, table, {"glm": {"model": "glm", "family": family, "link": link}}, kind, primary)
    train = table[table.part == "train"]
    design, side = sm.add_constant(train.x.to_numpy()), -1 if link == "log" else 1

    def deviance(beta):
        eta = side * np.maximum(side * (design @ beta), 1e-12)
        if family == "binomial":
            return 2 * metrics.log_loss(train.y, np.exp(eta), normalize=False)
        return len(train) * metrics.mean_poisson_deviance(train.y, eta)

    inside = optimize.LinearConstraint(side * design, 1e-9)
    best = optimize.minimize(deviance, [side, 0], method="SLSQP", constraints=inside, tol=1e-10)
    found = own.explain()
    assert found["fit"]["deviance"] == pytest.approx(best.fun, abs=0.01)
    assert "reaches its bound" in found["warnings"][0]


def test_a_heap_gets_a_band_of_its_own(study):
    draw = np.random.default_rng(9)
    prior = np.where(draw.random(2000) < 0.85, 0, draw.gamma(2, 500, 2000))
    table = parted(prior=prior, y=50 * (prior > 0) + draw.normal(size=2000))
    assert scores_of(study_on(study, table, {"g": {"model": "glm", "formula": "bin(prior, 4)"}}))["g"] < 1.1


def test_an_empty_band_goes_with_its_neighbour_and_is_counted(study):
    x = np.tile([1, 1, 1, 12, 32], 40)
    own = study_on(study, parted(x=x, y=x), {"g": {"model": "glm", "formula": "bin(x, [10, 30, 40])"}})
    own.ok("split")
    (beyond,), said = predicted(own, "g", x=[45])
    assert beyond == pytest.approx(32) and "bin(x)[>=40]" in said and "1 record" in said


AWKWARD = {
    "tied knots": lambda draw: np.where(draw.random(2000) < 0.8, 50, draw.uniform(50, 150, 2000)),
    "special code": lambda draw: np.where(draw.random(2000) < 0.05, 999_999_999, draw.uniform(18, 80, 2000)),
    "tiny values": lambda draw: 10 ** draw.uniform(-18, 0, 2000),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_values_lose_no_spline_column_and_no_split(study, name):
    draw = np.random.default_rng(10)
    x = AWKWARD[name](draw)
    table = parted(
        x=x, y=np.sin(3 * pd.Series(x).rank(method="dense", pct=True)) + draw.normal(0, 0.02, 2000)
    )
    own = study_on(study, table, TREES | {"glm": {"model": "glm", "formula": "spline(x, 4)"}})
    assert len(own.estimates()) == 5
    found = scores_of(own)
    assert max(found[model] for model in TREES) < 0.04


def test_a_spline_on_too_few_values_names_the_lost_columns(study):
    x = np.tile([1, 2, 3], 40)
    own = study_on(study, parted(x=x, y=x**2), {"glm": {"model": "glm", "formula": "spline(x, 4)"}})
    assert "dropped spline(x, 4)[3] and spline(x, 4)[4]" in " ".join(own.compare()["warnings"])


PEAK = """
import resource, sys, common_benchmark as b
assert b.compare(sys.argv[1]).exit_code == 0
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's count of peak memory")
@pytest.mark.parametrize(
    ("candidate", "partitions"),
    [
        ({"model": "boosting", "leaves": 131_072, "trees": 20}, RANDOM),
        ({"model": "forest", "depth": 17, "trees": 8}, RANDOM),
        ({"model": "glm"}, {"method": "random", "train": 0.8, "test": 0.2, "folds": 1000}),
    ],
)
def test_memory_follows_the_records_and_not_the_settings(study, candidate, partitions):
    own = study(policies(1500), candidates={"m": candidate}, partitions=partitions)
    own.ok("split")
    # Through a shell that forks, as a child would inherit this process's peak.
    command = ["sh", "-c", '"$@"; true', "sh", sys.executable, "-c", PEAK, own.path]
    assert int(subprocess.run(command, capture_output=True, text=True).stdout) < 600_000


IMPORTS = """
import sys, threading
from common_benchmark.cli.main import run
def note(event, details):
    is_codec = event == "import" and details[0].startswith("encodings.")  # which imports nothing more
    if event == "import" and not is_codec and threading.current_thread() is not threading.main_thread():
        print("imported on a thread:", details[0], file=sys.stderr)
sys.addaudithook(note)
sys.exit(run(sys.argv[1:]))
"""


def test_threads_never_import(study):
    candidates = TREES | {
        "glm": {"model": "glm", "family": "negative_binomial", "formula": "spline(x, 3) + region"},
        "lasso": {"model": "lasso"},
        "stack": {"model": "blend", "of": ["glm", "lasso"], "combine": "stack"},
    }
    own = study(task={"outcome": "claims", "kind": "count"}, candidates=candidates)
    own.ok("split")
    for _ in ("cold", "from the cache"):
        command = [sys.executable, "-c", IMPORTS, "report", "--jobs", "2", own.path]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0 and "imported on a thread" not in done.stderr, done.stderr
