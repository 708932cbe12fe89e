"""Faults that users of other tools have met."""

import numpy as np
import pandas as pd
import pytest

from .helpers import RANDOM, policies

MODELS = {model: {"model": model} for model in ("glm", "lasso", "tree", "forest", "boosting")}
DATA = policies()


def test_level_only_in_validation(study):
    own = study(DATA.assign(region=DATA.region.mask(DATA.id.isin([4, 9, 14]), "new")), candidates=MODELS)
    assert "region has a level not seen in the fit in 3 records" in own.compare()["warnings"][0]
    assert own.predictions().notna().all().all() and len(own.predictions()) == 120


def test_predictor_missing_only_in_scored_records(study):
    gaps = (DATA.part == "validation") & (DATA.id % 2 == 0)
    own = study(DATA.assign(x=DATA.x.mask(gaps), region=DATA.region.mask(gaps)), candidates=MODELS)
    assert own.compare()["records"] == 120 == len(own.predictions().dropna())


def test_group_far_apart_in_the_file(study):
    own = study(partitions=RANDOM | {"group": "holder"})
    own.ok("split")
    assert (own.partitions().groupby(DATA.holder)[["partition", "fold"]].nunique() <= 1).all().all()


def test_value_entered_after_the_prediction_time_is_late(study):
    text = (
        "id,start,measured,entered,x,y\n1,2024-01-01 09:00,2023-12-01,2024-01-01 09:01,5,1\n2,2024-01-01 "
        "09:00,2023-12-01,2024-01-01 09:00,6,1\n"
    )
    task = {"outcome": "y", "kind": "number", "prediction_time": "start", "horizon": "1 day"}
    own = study(
        text,
        task=task,
        eligibility={"freeze_date": "2024-01-02"},
        predictors={"x": {"type": "number", "recorded_at": "entered"}},
    )
    np.testing.assert_array_equal(own.edit(partitions={"method": "random", "train": 1}).seen().x, [np.nan, 6])


def test_weights_count_in_scoring_and_in_tuning(study):
    table = DATA.assign(y=np.where(DATA.id % 2, 0, 10), w=np.where(DATA.id % 2, 9, 1), zero=0)
    constant = {
        "model": "python",
        "estimator": "sklearn.dummy:DummyRegressor",
        "params": {"strategy": "constant"},
        "tune": {"constant": [6, 0]},
    }
    task = {"outcome": "y", "kind": "number", "weight": "w"}
    own = study(
        table.assign(fold=table.id // 10 % 4),
        task=task,
        evaluation={"primary": "mae"},
        candidates={"m": constant},
    )
    assert own.compare("--allow-code")["m"]["scores"]["mae"] == pytest.approx(1)
    held_out = [point["held_out"] for point in own.ok("explain", "m", "--allow-code")["tuning"][0]["points"]]
    train = table[table.part == "train"]
    assert held_out == pytest.approx([np.average(abs(train.y - level), weights=train.w) for level in (6, 0)])


def test_failure_on_one_fold_fails_the_candidate(study):
    table = DATA.assign(part="train", region=DATA.region.mask((DATA.fold == 2) & (DATA.id < 50), "rare"))
    own = study(
        table,
        candidates={
            "glm": {"model": "glm"},
            "m": {"model": "glm", "formula": "relevel(region, rare)"},
            "mix": {"model": "blend", "of": ["glm", "m"]},
        },
    )
    found = own.compare(code=4)
    assert (found["m"]["status"], found["m"]["scores"]["rmse"], found["selected"]) == ("failed", None, "glm")
    assert "fold 2" in found["m"]["reason"] and "member m failed" in found["mix"]["reason"]
    assert "m failed: without fold 2" in own.run("compare").text


@pytest.mark.parametrize("model", ["glm", "lasso"])
def test_identical_and_constant_columns(study, model):
    own = study(
        DATA.assign(copy=DATA.x, one=0.1),
        predictors=dict.fromkeys(["x", "copy", "one"], "number"),
        candidates={"glm": {"model": model}},
    )
    assert "dropped copy and one" in own.compare()["warnings"][0]
    assert list(own.estimates()) == ["(Intercept)", "x"]


@pytest.mark.parametrize(
    ("outcome", "kind", "values", "settings", "named"),
    [
        ("lapsed", "binary", (DATA.x > 0) * 1, {}, "x"),
        ("lapsed", "binary", (DATA.x > 0) * 1, {"link": "probit"}, "x"),
        ("lapsed", "binary", DATA.lapsed.mask(DATA.region == "west", 1), {"link": "cloglog"}, "region[west]"),
        ("grade", "multiclass", DATA.grade.mask(DATA.region == "west", "a"), {}, "region[west]"),
        ("claims", "count", DATA.claims.mask(DATA.region == "west", 0), {}, "region[west]"),
        ("claims", "count", DATA.claims.mask(DATA.region == "north", 0), {"search": "backward"}, "region["),
        (
            "cost",
            "number",
            DATA.cost.mask(DATA.region == "west", 0),
            {"family": "tweedie", "power": 1.5},
            "region[west]",
        ),
    ],
)
def test_separation_and_levels_without_claims(study, outcome, kind, values, settings, named):
    evaluation = {"primary": "rmse" if kind in ("count", "number") else "log_loss"}
    own = study(
        DATA.assign(**{outcome: values}),
        task={"outcome": outcome, "kind": kind},
        evaluation=evaluation,
        candidates={"glm": {"model": "glm", **settings}},
    )
    (warning,) = [text for text in own.compare()["warnings"] if "would grow without limit" in text]
    cause = "above zero for" if kind in ("count", "number") else "with certainty from"
    assert f"{cause} {named}" in warning and np.isfinite(own.predictions().iloc[:, -1]).all()
    assert own.run("explain", "glm").code == 0


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("settings", "value"),
    [({"family": "gamma"}, 0), ({"family": "poisson"}, -1), ({"family": "tweedie", "power": 1.5}, -1)],
)
def test_outcome_outside_the_family(study, model, settings, value):
    found = study(
        DATA.assign(y=DATA.y.mask(DATA.id.isin([2, 7]), value)),
        candidates={"m": {"model": model, **settings}},
    ).compare(code=4)
    assert all(part in found["m"]["reason"] for part in (settings["family"], "2 records", "line 3"))


def test_prediction_below_zero_is_not_clipped(study):
    own = study(
        task={"outcome": "claims", "kind": "count"},
        evaluation={"primary": "poisson_deviance"},
        candidates={"glm": {"model": "glm", "family": "gaussian"}},
    )
    found = own.compare()
    below = (own.predictions().glm <= 0).sum()
    assert found["glm"]["scores"]["poisson_deviance"] is None and found["selected"] == "baseline"
    assert below > 1 and f"in {below} records" in found["warnings"][0]


def test_odd_headers(study):
    table = DATA.rename(columns={"y": "Claim Amount ($)", "x": "a:b", "region": "class", "z": "größe"})
    own = study(
        table,
        task={"outcome": "Claim Amount ($)", "kind": "number"},
        predictors={"a:b": "number", "class": "category", "größe": "number"},
        eligibility={"rules": {"r": "\"a:b\" > -2 and class <> 'x' and GRÖSSE > 0"}},
        candidates=MODELS | {"terms": {"model": "glm", "formula": "`a:b` * class + log(größe)"}},
    )
    assert own.compare()["records"] == ((DATA.part == "validation") & (DATA.x > -2)).sum()
    assert {"a:b:class[south]", "log(größe)"} < own.estimates("terms").keys()


def test_country_na_is_a_level(study):
    assert "region[NA]" in study(DATA.assign(region=DATA.region.replace({"west": "NA"}))).estimates()


def test_ids_come_back_as_they_came_and_stay_text(study):
    ids = ["007", "7", "7A", "=1+1", "'=1+1", "-5", 'a,"b"', "@x"]
    own = study(
        DATA[:8].assign(id=ids, part="validation"),
        predictors=None,
        candidates={"e": {"model": "external", "column": "x"}},
    )
    own.compare()
    for path in (own.lock / "partitions.csv", own.results / "predictions.csv"):
        assert set(pd.read_csv(path, dtype=str).id) == {
            "007",
            "7",
            "7A",
            "'=1+1",
            "''=1+1",
            "-5",
            'a,"b"',
            "'@x",
        }


def test_one_date_settles_the_column(study):
    own = study(
        "id,d,y\n1,01/02/2024,1\n2,25/02/2024,2\n",
        predictors={"d": "date"},
        partitions={"method": "random", "train": 1},
    )
    assert pd.to_datetime(own.seen().d, unit="D").dt.month.tolist() == [2, 2]
