"""What is done otherwise on large data gives the answer of the plain way."""

import hashlib
import json
import threading
import time

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from common_benchmark.core import parallel, progress, records
from common_benchmark.core.csv_text import csv_text
from common_benchmark.core.hashing import distinct
from common_benchmark.core.texts import Texts
from common_benchmark.features import design
from common_benchmark.features.cutting import cuts_below
from common_benchmark.models.linear import newton, penalized
from common_benchmark.models.trees import boosting, head_start
from common_benchmark.running import runner
from common_benchmark.sources.database import FEW_RECORDS
from common_benchmark.sources.numerals import with_numerals

from .helpers import RANDOM, Study, cli, policies


def odd_texts(size, seed):
    draw = np.random.default_rng(seed)
    letters = ["", "a", "B", "é", "𝔸", "\0", "\x1f", "\n", '"', ",", "x" * 300]
    return ["".join(letters[i] for i in own) for own in draw.integers(0, len(letters), (size, 2))]


@pytest.mark.parametrize("size", [0, 1, 500, records.BATCH + 7])
def test_packed_texts_behave_as_strings(size):
    first, second = odd_texts(size, 1), odd_texts(size, 2)
    rows = np.random.default_rng(0).permutation(size)
    assert Texts.of(first)[rows].strings() == [first[row] for row in rows]
    assert Texts.of(first).equals(Texts.of(second)).tolist() == list(
        map(str.__eq__, first, second, strict=True)
    )


@pytest.mark.parametrize("bits", [3, 20, 64])
def test_distinct_hashes_are_those_of_numpy(bits):
    draw = np.random.default_rng(bits)
    keys = draw.choice(draw.integers(0, 2**bits, 3000, dtype=np.uint64), 9000)
    _, first, position = np.unique(keys, return_index=True, return_inverse=True)
    assert [own.tolist() for own in distinct(keys)] == [first.tolist(), position.tolist()]


@pytest.mark.parametrize("shape", [np.negative, np.round, lambda x: np.exp(40 * x), lambda x: 1e15 + x])
def test_ranks_from_a_grid_are_those_of_a_search(shape):
    values = np.append(shape(np.random.default_rng(0).normal(size=80_000)), [-1e308, 1e308, np.inf])
    cuts = np.unique(np.append(values[:300], [-1e300, 999_999_999]))
    assert (cuts_below(cuts, values) == np.searchsorted(cuts, values)).all()


def test_many_numbers_are_written_as_few_are():
    draw = np.random.default_rng(0)
    numbers = draw.normal(size=FEW_RECORDS + 1) * 10.0 ** draw.integers(-30, 30, FEW_RECORDS + 1)
    numbers[:8] = np.nan, 0, 7, -3, 1e15, 1e16, 1e-4, 1e-5
    written = csv_text(*with_numerals(("n", numbers))).split("\n")[1:-1]
    assert written == ["", *(repr(own).removesuffix(".0") for own in numbers[1:].tolist())]


def test_the_digests_of_ids_and_groups_are_those_of_their_plain_texts(study):
    size = 2 * records.BATCH + 5
    table = policies(size).sample(frac=1, random_state=0)
    table["holder"] = [f'é"{i // 2}' if i % 7 else f"line\nbreak {i}" for i in range(size)]
    own = study(table, partitions=RANDOM | {"group": "holder"})
    own.ok("split")
    digests = json.loads((own.lock / "lock.json").read_text(encoding="utf-8"))["values"]
    levels, codes = np.unique(table.sort_values("id").holder.to_numpy(object), return_inverse=True)
    assert (
        digests["id (text)"] == hashlib.sha256("\x1f".join(map(str, range(1, size + 1))).encode()).hexdigest()
    )
    plain = json.dumps(levels.tolist()).encode() + codes.astype("<i4").tobytes()
    assert digests["holder (text)"] == hashlib.sha256(plain).hexdigest()[:16]


def test_a_book_that_is_not_copied_and_is_summed_in_stretches_gives_the_same_fits(study, monkeypatch):
    table = policies(3000).assign(x=lambda own: own.x.mask(own.id % 17 == 0))
    kinds = ("glm", "lasso", "gam", "tree", "boosting")
    own = study(
        table, task={"outcome": "claims", "kind": "count"}, candidates={k: {"model": k} for k in kinds}
    )
    own.compare("--no-cache")
    plain = own.predictions()
    monkeypatch.setattr(records, "LARGE_BOOK", 100)
    monkeypatch.setattr(runner, "HUGE_BOOK", 100)
    monkeypatch.setattr(parallel, "LARGE", 256)
    monkeypatch.setattr(design, "LARGE", 256)
    own.compare("--no-cache")
    pd.testing.assert_frame_equal(own.predictions(), plain, rtol=1e-6)
    assert own.run("report").code == 0


@pytest.mark.parametrize("count", [2, 3])
def test_nested_work_keeps_to_its_cores_and_uses_them_all(count):
    busy, seen, guard = [], [], threading.Lock()

    def leaf(item):
        with guard:
            busy.append(item)
            seen.append(len(busy))
        time.sleep(0.01)
        busy.remove(item)
        return item

    with parallel.threads(count):
        found = parallel.each(lambda i: parallel.each(leaf, [(i, j) for j in range(1 + 20 * i)]), range(2))
    assert found == [[(0, 0)], [(1, j) for j in range(21)]] and max(seen) == count


def test_reading_reports_a_share_that_rises_to_the_whole(study, monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN", 0.001)
    own, heard = study(policies(60_000)), []
    with progress.listening(lambda name, share: heard.append((name, share))):
        own.ok("validate")
    names, shares = zip(*heard, strict=True)
    assert set(names) == {"data.csv"} and len(set(shares)) > 2 and min(shares) >= 0 and shares[-1] == 1


def wide_classes(size=1500, width=60):
    draw = np.random.default_rng(0)
    table = policies(size).join(pd.DataFrame(draw.normal(size=(size, width)).round(3)).add_prefix("n"))
    predictors = dict.fromkeys(["x", "z", *(f"n{i}" for i in range(width))], "number") | {
        "region": "category"
    }
    task = {"outcome": "grade", "kind": "multiclass"}
    return table, {"task": task, "predictors": predictors, "evaluation": {"primary": "log_loss"}}


def test_a_wide_lasso_that_ends_its_path_early_chooses_the_same(study, monkeypatch):
    table, sections = wide_classes(600)
    own = study(table, **sections, candidates={"m": {"model": "lasso"}})
    monkeypatch.setattr(penalized, "COSTLY", 100)
    quick, predictions = own.compare("--no-cache")["m"]["tuned"], own.predictions()
    monkeypatch.setattr(penalized, "COSTLY", 10**9)
    monkeypatch.setattr(newton, "WIDE", 10**9)
    assert own.compare("--no-cache")["m"]["tuned"] == quick
    pd.testing.assert_frame_equal(own.predictions(), predictions, rtol=1e-6)


def large_study(study, signal, **settings):
    table = policies(40_000).assign(y=lambda own: signal(own) + own.noise)
    return study(table, candidates={"m": {"model": "boosting", **settings}})


def test_a_head_start_spares_trees_on_smooth_effects_and_can_be_written_down(study):
    own = large_study(study, lambda own: own.x + np.log(own.z) + (own.x > 1) * (own.region == "south"))
    found, predictions = own.compare()["m"], own.predictions()
    assert found["tuned"]["start"] == "effects"
    own.ok("save", own.folder / "m.model", "--candidate", "m")
    own.edit(candidates={"m": {"model": "boosting", **found["tuned"]}}).compare()
    assert own.predictions().equals(predictions)
    plain = own.edit(candidates={"m": {"model": "boosting", "start": "mean"}}).compare()["m"]
    assert found["scores"]["rmse"] < 1.001 * plain["scores"]["rmse"]
    assert found["tuned"]["trees"] < plain["tuned"]["trees"] / 2
    saved = cli("predict", own.folder / "data.csv", "--model", own.folder / "m.model", "--json").json
    by_id = {int(row["id"]): row["prediction"] for row in saved["predictions"]}
    np.testing.assert_allclose([by_id[own] for own in predictions.id], predictions.m, rtol=1e-12)


def test_steps_get_no_head_start(study):
    own = large_study(study, lambda own: 3.0 * (own.x > 1) * (own.z > 4))
    assert "start" not in own.compare()["m"]["tuned"]


def test_a_head_start_keeps_a_predictor_to_its_direction(study):
    own = large_study(study, lambda own: own.x**2 + own.z, monotone={"x": "increasing"})
    assert own.compare()["m"]["tuned"]["start"] == "effects"
    grid = pd.DataFrame({"id": range(99), "x": np.linspace(-4, 4, 99), "z": 3, "region": "north"})
    found = own.ok("predict", own.write(grid, "new.csv"))["predictions"]
    assert (np.diff([row["prediction"] for row in found]) >= 0).all()


@pytest.mark.parametrize(("outcome", "kind"), [("claims", "count"), ("grade", "multiclass")])
def test_a_stopping_fit_that_is_kept_is_that_of_the_other_folds(study, monkeypatch, outcome, kind):
    monkeypatch.setattr(boosting, "ONE_FOLD_FROM", 1000)
    monkeypatch.setattr(boosting, "NO_REFIT_FROM", 1000)
    monkeypatch.setattr(boosting, "ENOUGH_HELD_OUT", 100)
    table, settings = policies(4000), {"model": "boosting", "leaves": 6, "min_leaf": 20}
    primary = "poisson_deviance" if kind == "count" else "log_loss"
    sections = {"task": {"outcome": outcome, "kind": kind}, "evaluation": {"primary": primary}}
    own = study(table, **sections, candidates={"m": settings})
    tuned, kept = own.compare("--no-cache")["m"]["tuned"], own.predictions().filter(regex="^m")
    train = table[table.part == "train"]
    on_train = own.ok("predict", own.write(train, "train.csv"), "--candidate", "m", "--no-cache")[
        "predictions"
    ]
    actual = [train.claims.sum()] if kind == "count" else train.grade.value_counts().sort_index()
    np.testing.assert_allclose(pd.DataFrame(on_train).drop(columns="id").sum(), actual, rtol=1e-8)

    others = table[(table.part != "train") | (table.fold != 4)]
    plain = Study(own.folder / "others", others, **sections, candidates={"m": settings | tuned})
    plain.compare()
    moved = np.log(kept / plain.predictions().filter(regex="^m")).to_numpy()  # by the balance alone
    assert np.ptp(moved if kind == "count" else moved[:, 1:] - moved[:, :1], axis=0).max() < 1e-9


def test_effects_that_cancel_get_no_head_start(study):
    table = policies(40_000)
    table["z"] = (table.x + 0.1 * np.random.default_rng(1).normal(size=len(table))).round(3)
    own = study(
        table.assign(y=6 * (table.x - table.z) + table.noise), candidates={"m": {"model": "boosting"}}
    )
    assert "start" not in own.compare()["m"]["tuned"]


def test_blas_keeps_to_one_thread_until_the_last_user_is_done():
    def blas_threads():
        return {own["num_threads"] for own in threadpool_info() if own["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        before, first, second = blas_threads(), parallel.cores(1), parallel.cores(1)
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert blas_threads() == {1}
        second.__exit__(None, None, None)
        assert blas_threads() == before


def test_a_head_start_from_a_sample_knows_every_period_of_a_panel(study, monkeypatch):
    monkeypatch.setattr(head_start, "MOST_ROWS", 3000)
    table = policies(12_000).assign(part=lambda own: np.where(own.id <= 9000, "train", "validation"))
    table = table.assign(z=table.id % 3, y=table.x / 2 + table.id % 3 + table.noise)
    own = study(table, candidates={"m": {"model": "boosting", "start": "effects", "trees": 1}})
    assert own.compare()["m"]["scores"]["rmse"] < 1.02 * table.noise[table.part == "validation"].std()
