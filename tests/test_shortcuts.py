"""Each shortcut gives the answer of the plain way."""

import csv
import io
import json
import shutil

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Lasso

from common_benchmark.core.csv_text import csv_text
from common_benchmark.core.records import Category
from common_benchmark.features.design import ColumnGroup, Design
from common_benchmark.models.trees import boosting
from common_benchmark.sources import database

from .helpers import RANDOM, policies
from .oracles import sm, smf


@pytest.mark.parametrize("seed", range(6))
def test_a_gram_matrix_is_that_of_the_dummy_columns(seed):
    draw = np.random.default_rng(seed)
    size = int(draw.integers(20, 3000))
    numbers = draw.normal(size=(draw.choice([1, 30]), size))
    groups, columns = [ColumnGroup(None, 1, row) for row in numbers], [np.ones(size), *numbers]
    for width in (1, 2, 5, 40):
        codes, values = draw.integers(0, width + 1, size), draw.normal(size=size) if width == 5 else None
        groups.append(ColumnGroup(codes, width, values))
        columns += [(codes == code) * (1 if values is None else values) for code in range(1, width + 1)]
    matrix, weights = np.array(columns), draw.random(size)
    np.testing.assert_allclose(Design.of(groups, size).gram(weights), matrix * weights @ matrix.T, atol=1e-9)


def with_many_levels(seed):
    draw = np.random.default_rng(seed)
    table, codes = policies(8000, seed), draw.permutation(8000) % 170
    effect = draw.normal(0, 0.3, 170)[codes]
    return table.assign(
        zone=[f"z{code:03}" for code in codes],
        y=table.y + effect,
        claims=draw.poisson(np.exp(1 + effect + table.x / 4)),
    )


@pytest.mark.parametrize("seed", range(2))
def test_a_lasso_on_many_levels_is_that_of_coordinate_descent(study, seed):
    table = with_many_levels(seed)
    predictors = {"x": "number", "zone": "category", "region": "category"}
    own = study(table, predictors=predictors, candidates={"lasso": {"model": "lasso", "lambda": 0.01}})
    own.compare()
    train = table.part == "train"
    references = [f"{name}_{table[name][train].mode()[0]}" for name in ("zone", "region")]
    dummies = pd.get_dummies(table[list(predictors)], dtype=float).drop(columns=references)
    scaled = dummies / dummies[train].std(ddof=0)
    oracle = Lasso(0.01, tol=1e-12, max_iter=100_000).fit(scaled[train], table.y[train])
    assert 20 < np.count_nonzero(oracle.coef_) < 160
    np.testing.assert_allclose(
        own.predictions().lasso, oracle.predict(scaled[table.part == "validation"]), atol=1e-6
    )


def test_a_glm_on_many_levels_is_that_of_statsmodels(study):
    table = with_many_levels(3)
    own = study(
        table, task={"outcome": "claims", "kind": "count"}, predictors={"x": "number", "zone": "category"}
    )
    own.compare()
    oracle = smf.glm("claims ~ x + zone", table[table.part == "train"], family=sm.families.Poisson()).fit()
    np.testing.assert_allclose(
        own.predictions().glm, oracle.predict(table[table.part == "validation"]), rtol=1e-7
    )


@pytest.mark.parametrize("size", [50, database.FEW_RECORDS + 1, 300_000])
def test_levels_are_in_the_order_of_their_code_points_at_any_size(size):
    draw = np.random.default_rng(size)
    starts = np.array(["", "a", "B", "é", "ÿ", "\uffee", "𝔸"], dtype=object)[draw.integers(0, 7, size)]
    texts = starts + draw.integers(0, size // 9, size).astype(str).astype(object)
    with database.Database() as own:
        own.connection.register("given", {"text": texts})
        table = own.store("FROM given")
        found = database.Frame(own, table).category(f"{table}.text::VARCHAR")
    assert list(found.levels) == sorted(set(texts)) and (found.texts() == texts).all()


@pytest.mark.parametrize("order", [(0,), (1,), (0, 1, 2), (1, 0, 1), (2, 1)])
def test_csv_is_read_back_by_the_standard_library(order):
    texts = ["a,b", 'c"', "d\ne"]
    kinds = [texts, Category(np.array([2, 0, 1]), tuple(texts)), np.array([1.0, 2.5, -3])]
    expected = [texts, ["d\ne", "a,b", 'c"'], ["1", "2.5", "-3"]]
    header, *rows = csv.reader(io.StringIO(csv_text(*((f"n,{kind}", kinds[kind]) for kind in order))))
    assert header == [f"n,{kind}" for kind in order]
    assert [list(column) for column in zip(*rows, strict=True)] == [expected[kind] for kind in order]


@pytest.mark.parametrize(
    ("outcome", "kind"), [("claims", "count"), ("lapsed", "binary"), ("grade", "multiclass")]
)
def test_trees_that_grow_beside_their_fold_are_those_of_a_refit(study, monkeypatch, outcome, kind):
    monkeypatch.setattr(boosting, "ONE_FOLD_FROM", 1000)
    primary = "poisson_deviance" if kind == "count" else "log_loss"
    own = study(
        policies(4000),
        task={"outcome": outcome, "kind": kind},
        evaluation={"primary": primary},
        candidates={"m": {"model": "boosting", "leaves": 6, "min_leaf": 20}},
    )
    tuned, beside = own.compare("--no-cache")["m"]["tuned"], own.predictions()
    assert tuned["trees"] > 10
    own.edit(candidates={"m": own.sections["candidates"]["m"] | tuned}).compare("--no-cache")
    assert own.predictions().equals(beside)


def test_bins_from_a_sample_lose_no_rare_value(study):
    size = 100_000
    draw = np.random.default_rng(0)
    table = pd.DataFrame(
        {"id": range(size), "x": draw.integers(0, 200, size), "flag": np.arange(size) % 9000 == 1}
    )
    table["y"] = np.sin(table.x) + 50 * table.flag + draw.normal(size=size) / 10
    table["part"], table["fold"] = np.where(table.id < 80_000, "train", "validation"), table.id % 4
    table["z"] = draw.integers(0, 250, size)  # so that the records do not collapse
    table["u"] = draw.integers(0, 250, size)
    settings = {"trees": 20, "learning_rate": 0.3, "leaves": 8, "min_leaf": 2}
    predictors = {"x": "number", "flag": "boolean", "z": "number", "u": "number"}
    own = study(table, predictors=predictors, candidates={"m": {"model": "boosting", **settings}})
    own.compare()
    inputs, train = table[list(predictors)].to_numpy(float), (table.part == "train").to_numpy()
    plain = {
        "learning_rate": 0.3,
        "num_leaves": 8,
        "min_data_in_leaf": 2,
        "min_data_in_bin": 1,
        "verbose": -1,
    }
    oracle = lightgbm.train(plain, lightgbm.Dataset(inputs[train], table.y[train], params=plain), 20)
    np.testing.assert_allclose(own.predictions().m, oracle.predict(inputs[~train]), atol=1e-4)


@pytest.fixture
def remembered(study):
    own = study(policies(20_000), partitions=RANDOM | {"group": "holder"})
    own.ok("split")
    return own


def test_a_check_with_nothing_changed_reads_no_records_and_says_the_same(remembered, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(database.Database, "store", lambda *_: pytest.fail("it read the data"))
        quick = remembered.ok("split", "--check")
    shutil.rmtree(remembered.results)
    assert remembered.ok("split", "--check") == quick and not remembered.results.exists()


@pytest.mark.parametrize(
    "change",
    [
        lambda own: own.write((own.folder / "data.csv").read_text().replace("north", "south", 1)),
        lambda own: own.edit(evaluation={"primary": "mae"}),
        lambda own: own.edit(data={"missing": "west"}),
        lambda own: own.write(
            (own.lock / "partitions.csv").read_text().replace("test", "train", 1), "study.lock/partitions.csv"
        ),
        lambda own: own.write(json.dumps({}), "study.lock/lock.json"),
        lambda own: shutil.rmtree(own.lock),
    ],
)
def test_a_check_still_sees_every_change(remembered, change):
    change(remembered)
    assert remembered.run("split", "--check").code == 3


@pytest.mark.parametrize(
    ("noise", "given", "rate"),
    [(1, {}, 0.1), (0.01, {}, 0.05), (1, {"learning_rate": 0.3}, None), (1, {"trees": 30}, None)],
)
def test_many_noisy_records_get_longer_steps_unless_the_protocol_says(study, monkeypatch, noise, given, rate):
    monkeypatch.setattr(boosting, "RATES", {1000: 0.1})
    table = policies(4000)
    table["y"] = np.sin(3 * table.x) * table.z / 3 + noise * table.noise
    own = study(table, candidates={"m": {"model": "boosting", **given}})
    assert own.compare("--no-cache")["m"]["tuned"].get("learning_rate") == rate
