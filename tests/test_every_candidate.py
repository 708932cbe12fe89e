"""One battery that every kind of candidate passes."""

import io

import numpy as np
import pandas as pd
import pytest

from common_benchmark.study.loading import open_study
from common_benchmark.study.options import Options

from .helpers import RANDOM, Study, policies, process

TWEEDIE = {"family": "tweedie", "power": 1.5}
KINDS = {
    "glm": {"model": "glm", **TWEEDIE, "formula": "spline(x, 3) + bin(z, 3) + merge(region, 3)"},
    "gam": {"model": "gam", **TWEEDIE, "monotone": {"x": "increasing"}},
    "shrunk": {
        "model": "lasso",
        "formula": "smooth(x) + credibility(region) + smooth(x, z) + pmin(z, 4) + offset(z)",
    },
    "search": {"model": "glm", **TWEEDIE, "search": "both"},
    "transformed": {"model": "glm", "transform": "sqrt"},
    "ridge": {"model": "ridge", **TWEEDIE},
    "lasso": {"model": "lasso", "family": "poisson"},
    "elastic_net": {"model": "elastic_net", "tune": {"alpha": [0.2, 0.8]}},
    "tree": {"model": "tree", "family": "poisson"},
    "forest": {"model": "forest", "trees": 40},
    "boosting": {"model": "boosting", **TWEEDIE, "monotone": {"x": "increasing"}},
    "two_part": {
        "model": "frequency_severity",
        "count": "claims",
        "frequency": {"model": "glm", "family": "negative_binomial"},
        "severity": {"model": "ridge"},
    },
    "mean": {"model": "blend", "of": ["glm", "tree"]},
    "stack": {"model": "blend", "of": ["glm", "tree"], "combine": "stack"},
    "python": {
        "model": "python",
        "estimator": "sklearn.tree:ExtraTreeRegressor",
        "params": {"min_samples_leaf": 30},
    },
}
NAMES = ["baseline", *KINDS]
DATA = policies(1200).assign(x=lambda d: d.x.mask(d.id % 23 == 0))
ASKED = (
    "id,x,z,region,exposure\n1,0.5,2,south,1\n2,0.5,2,south,2\n3,,,,1\n4,0.5,2,atlantis,1\n5,0.5,2,north,1\n"
)


def battery(folder, table=DATA, **sections):
    task = {"outcome": "cost", "kind": "number", "exposure": "exposure", "weight": "w"}
    study = Study(folder, table, task=task, candidates=KINDS, **sections)
    study.found = study.compare("--allow-code", "--jobs", 2)
    return study


def asked(study, name):
    outcome = study.run("predict", "--allow-code", "--candidate", name, study.write(ASKED, "asked.csv"))
    assert outcome.code == 0, outcome.text
    return pd.read_csv(io.StringIO(outcome.out)).prediction.to_numpy()


@pytest.fixture(scope="module")
def usual(tmp_path_factory):
    return battery(tmp_path_factory.mktemp("usual"))


@pytest.fixture(scope="module")
def other_held_out(tmp_path_factory):
    """The same train, with everything else from another draw, and levels of its own."""
    others = policies(1200, seed=9).assign(region=lambda d: d.region.replace({"west": "aaa"}))
    return battery(tmp_path_factory.mktemp("other"), DATA.where(DATA.part == "train", others))


@pytest.mark.parametrize("name", NAMES)
def test_exposure_missing_values_and_unseen_levels(usual, name):
    once, twice, missing, unseen, reference = asked(usual, name)
    assert twice == pytest.approx(2 * once, rel=1e-14)
    assert np.isfinite(missing)
    # In these, the reference is a merged level, or an unseen level gets the mean.
    assert unseen == pytest.approx(reference) or name in ("glm", "mean", "stack", "gam", "shrunk")
    assert np.isfinite(unseen)


@pytest.mark.parametrize("name", NAMES)
def test_nothing_is_learned_from_held_out_records(usual, other_held_out, name):
    assert asked(usual, name).tolist() == asked(other_held_out, name).tolist()
    assert usual.found[name]["tuned"] == other_held_out.found[name]["tuned"]


@pytest.mark.parametrize("name", KINDS)
def test_beats_the_baseline_and_can_be_explained(usual, name):
    assert usual.found[name]["scores"]["rmse"] < usual.found["baseline"]["scores"]["rmse"]
    outcome = usual.run("explain", "--allow-code", name)
    assert outcome.code == 0 and ("Coefficients" in outcome.out or "Importance" in outcome.out)
    assert max(map(len, outcome.out.splitlines())) <= 80


def test_same_predictions_whatever_the_row_order_jobs_or_process(tmp_path):
    first = battery(tmp_path / "a", partitions=RANDOM | {"group": "holder"})
    second = Study(
        tmp_path / "b",
        DATA.sample(frac=1, random_state=1),
        **{k: v for k, v in first.sections.items() if k != "name"},
    )
    second.ok("split")
    assert (
        process("compare", "--allow-code", "--jobs", 1, "--json", second.path).json["selected"]
        == first.found["selected"]
    )
    assert (first.lock / "partitions.csv").read_bytes() == (second.lock / "partitions.csv").read_bytes()
    assert (first.results / "predictions.csv").read_bytes() == (
        second.results / "predictions.csv"
    ).read_bytes()


def test_weights_are_respected(tmp_path):
    """Half of the records cost ten times as much, but carry next to no weight."""
    light = DATA.id % 2 == 0
    table = DATA.assign(cost=DATA.cost * np.where(light, 10, 1), w=np.where(light, 1e-6, 1))
    means = battery(tmp_path, table).predictions()[NAMES].mean()
    heavy = table[~light & (table.part == "train")].cost.mean()
    assert means.between(0.7 * heavy, 1.4 * heavy).all(), means


@pytest.mark.parametrize(("outcome", "kind"), [("lapsed", "binary"), ("grade", "multiclass")])
@pytest.mark.parametrize("primary", ["log_loss", "auc", "error_rate"])
def test_classes_go_through_every_kind(study, outcome, kind, primary):
    candidates = {
        model: {"model": model} for model in ("glm", "gam", "lasso", "ridge", "tree", "forest", "boosting")
    }
    candidates |= {"stack": KINDS["stack"], "search": {"model": "glm", "search": "forward"}}
    candidates["python"] = {"model": "python", "estimator": "sklearn.naive_bayes:GaussianNB"}
    evaluation = {"primary": primary, "secondary": ["log_loss", "brier", "auc"], "segments": ["region"]}
    own = study(DATA, task={"outcome": outcome, "kind": kind}, evaluation=evaluation, candidates=candidates)
    found = own.compare("--allow-code")
    for name in candidates:
        assert found[name]["scores"]["auc"] > 0.58 and found[name]["scores"]["log_loss"] < 1.2, name
    if kind == "multiclass":
        for name in candidates:
            np.testing.assert_allclose(own.predictions()[[f"{name}[{k}]" for k in "abc"]].sum(axis=1), 1)
    if primary == "log_loss":
        assert all(own.run("explain", name).code == 0 for name in ("glm", "lasso", "tree", "forest"))
        assert own.run("report", "--allow-code").code == own.run("final", "--allow-code").code == 0


@pytest.mark.parametrize("model", ["gam", "tree", "forest", "boosting"])
def test_monotone(study, model):
    own = study(
        DATA.assign(y=np.sin(2 * DATA.z) + DATA.z / 4),
        candidates={"m": {"model": model, "monotone": {"z": "increasing"}}},
    )
    own.ok("split")
    grid = own.write(
        pd.DataFrame({"id": range(50), "x": 0, "z": np.linspace(1, 5, 50), "region": "north"}), "grid.csv"
    )
    steps = np.diff([row["prediction"] for row in own.ok("predict", "--candidate", "m", grid)["predictions"]])
    assert steps.min() >= 0 and steps.max() > 0


def test_tree_is_pruned_to_the_true_rules(study):
    table = DATA.assign(y=10 * (DATA.z > 3) + 5 * ((DATA.z > 3) & (DATA.region == "east")) + DATA.noise / 10)
    rules = study(table, candidates={"tree": {"model": "tree"}}).explain("tree")["rules"]
    assert [round(rule["prediction"]) for rule in rules] == [0, 10, 15]
    assert rules[2]["conditions"][1] == "region is east"


def test_importance_ranks_the_signal_first(study):
    own = study(predictors={"noise": "number", "x": "number"}, candidates={"forest": {"model": "forest"}})
    first, second = own.explain("forest")["importances"]
    assert first["predictor"] == "x" and first["worsening"] > 5 * abs(second["worsening"])


def test_blend_and_two_parts_are_what_they_say(usual):
    found = usual.predictions()
    np.testing.assert_allclose(found["mean"], (found.glm + found.tree) / 2)
    weights = list(usual.found["stack"]["tuned"].values())
    np.testing.assert_allclose(found["stack"], found[["glm", "tree"]] @ weights, rtol=1e-5)
    assert min(weights) >= 0 and sum(weights) == pytest.approx(1)


def test_two_parts_without_terms_give_the_mean_rate(study):
    flat = {"model": "glm", "formula": "1"}
    candidates = {
        "two": {"model": "frequency_severity", "count": "claims", "frequency": flat, "severity": flat}
    }
    own = study(
        DATA, task={"outcome": "cost", "kind": "number", "exposure": "exposure"}, candidates=candidates
    )
    own.compare()
    train, held = DATA[DATA.part == "train"], DATA[DATA.part == "validation"]
    np.testing.assert_allclose(own.predictions().two, train.cost.sum() / train.exposure.sum() * held.exposure)


def test_out_of_fold_tuning_is_nested(study):
    """Changing one fold's outcomes must not move the predictions for that fold."""
    candidates = {name: KINDS[name] for name in ("glm", "tree", "lasso", "boosting", "stack")}
    table, found = DATA.assign(part="train"), []
    for name, cost in (("a", table.cost), ("b", table.cost.mask(table.fold == 2, table.cost * 5 + 1))):
        own = study(
            table.assign(cost=cost),
            name=name,
            task={"outcome": "cost", "kind": "number"},
            candidates=candidates,
        )
        assert own.compare()["scored_on"] == "out_of_fold"
        found.append(own.predictions()[list(candidates)])
    assert found[0][table.fold == 2].equals(found[1][table.fold == 2])
    assert not found[0][table.fold == 1].equals(found[1][table.fold == 1])


def test_python_runs_only_when_allowed(study):
    own = study(
        candidates={
            "own": {"model": "python", "estimator": "flat_model:Flat", "tune": {"level": [0, 10, 20]}}
        }
    )
    marker = own.folder / "ran"
    source = f"""open({str(marker)!r}, "w").close()
class Flat:
    def __init__(self, level): self.level = level
    def fit(self, x, y): print("noise")
    def predict(self, x): return [self.level + 0] * len(x)
"""
    own.write(source, "flat_model.py")
    own.ok("split")
    assert "--allow-code" in own.refused("compare") and not marker.exists()
    assert process("compare", "--allow-code", "--json", own.path).json["candidates"][1]["tuned"] == {
        "level": 10
    }
    own.write(source.replace("+ 0", "- 10.0"), "flat_model.py")
    assert process("compare", "--allow-code", "--json", own.path).json["candidates"][1]["tuned"] == {
        "level": 20
    }


@pytest.mark.parametrize("model", ["tree", "forest", "boosting"])
@pytest.mark.parametrize(("scale", "shift"), [(1e-12, 0), (1e60, 0), (1, 1e9)])
def test_trees_split_numbers_of_any_size(study, model, scale, shift):
    table = DATA.assign(y=10 * (DATA.z > 3) + DATA.noise / 10, z=DATA.z * scale + shift)
    assert (
        study(table, predictors={"z": "number"}, candidates={"m": {"model": model}}).compare()["m"]["scores"][
            "rmse"
        ]
        < 1
    )


def test_a_blend_fitted_alone_equals_the_one_made_from_shared_runs(usual):
    study = open_study(usual.path, Options(allow_code=True))
    records, resample = study.cohort.records, study.resamples.on_train
    alone = study.candidates.learners["stack"].fit(records.take(resample.fit), resample.folds)
    np.testing.assert_allclose(
        alone.predict(records.inputs.take(resample.score)), usual.predictions()["stack"]
    )
