import hashlib

import numpy as np
import pandas as pd
import pytest

from common_benchmark.partitions.dealing import apportion, deal
from common_benchmark.study.loading import open_study
from common_benchmark.study.options import Options

from .helpers import RANDOM, policies


def test_assignment_is_the_order_of_sha256(study):
    own = study(policies(11), partitions=RANDOM | {"folds": 3})
    own.ok("split")
    order = sorted(range(1, 12), key=lambda i: hashlib.sha256(f"1:{i}".encode()).digest())
    found = own.partitions().set_index("id").loc[order]
    assert found.partition.tolist() == ["train"] * 7 + ["validation"] * 2 + ["test"] * 2
    assert found.fold.tolist()[:7] == [1, 1, 1, 2, 2, 3, 3]


def test_largest_remainder():
    assert apportion(528_765, [0.6, 0.2, 0.2]) == [317_259, 105_753, 105_753]
    assert apportion(9_997, [0.7, 0, 0.3]) == [6_998, 0, 2_999]


@pytest.mark.parametrize("seed", range(30))
def test_strata_are_balanced_and_totals_exact(seed):
    draw = np.random.default_rng(seed)
    size, shares = int(draw.integers(5, 300)), draw.integers(0, 6, 3) + np.array([1, 0, 0])
    strata = draw.integers(0, draw.integers(1, size), size)
    piles = deal(strata, shares.tolist(), np.full(size, -1))
    assert np.bincount(piles, minlength=3).tolist() == apportion(size, shares.tolist())
    for stratum in np.unique(strata):
        own = piles[strata == stratum]
        assert np.abs(np.bincount(own, minlength=3) - len(own) * shares / shares.sum()).max() < 2.5


def test_stratify_spreads_a_rare_class(study):
    table = policies().assign(rare=lambda d: d.id <= 10)
    own = study(table, partitions=RANDOM | {"stratify": "rare"})
    own.ok("split")
    assert own.partitions()[table.rare].partition.value_counts().to_dict() == {
        "train": 6,
        "validation": 2,
        "test": 2,
    }


def dated(size=900):
    draw = np.random.default_rng(0)
    return policies(size).assign(
        start=pd.Timestamp("2019-01-01") + pd.to_timedelta(draw.integers(0, 2000, size), "D")
    )


def by_time(study, table, **plan):
    task = {"outcome": "y", "kind": "number", "prediction_time": "start", "horizon": "3 months"}
    plan = {"method": "time", "validation_from": "2023-01-01", "test_from": "12 months", **plan}
    own = study(table, task=task, eligibility={"freeze_date": "2025-01-01"}, partitions=plan)
    own.ok("split")
    return own, own.partitions().merge(table.drop(columns="fold")).assign(
        end=lambda d: d.start + pd.DateOffset(months=3)
    )


def test_time_split_has_its_gap(study):
    _, found = by_time(study, dated())
    conditions = [
        found.end <= "2023-01-01",
        (found.start >= "2023-01-01") & (found.end <= "2024-01-01"),
        found.start >= "2024-01-01",
    ]
    assert found.partition.tolist() == np.select(conditions, ["train", "validation", "test"], "gap").tolist()


@pytest.mark.parametrize("plan", [{}, {"group": "holder"}])
def test_stopping_records_are_later_than_the_fitting_ones(study, plan):
    own, found = by_time(study, dated(), **plan)
    train, folds = found[found.partition == "train"], open_study(own.path, Options()).split.folds
    assert len(folds) >= 3
    for fold in folds:
        assert train.end.iloc[fold.fit].max() <= train.start.iloc[fold.held].min()
    if plan:
        assert (
            (found[found.partition != "gap"].groupby("holder")[["partition", "fold"]].nunique() <= 1)
            .all()
            .all()
        )


def test_empty_partition_is_an_error(study):
    own, _ = by_time(study, dated())
    assert (
        "test comes out empty" in own.edit(partitions={"method": "time", "test_from": "2030-01-01"}).refused()
    )


def test_column_values_can_be_listed(study):
    plan = {"method": "column", "column": "w", "train": [1, 2], "test": 3}
    counts = study(partitions=plan).ok("split")["counts"]
    assert (counts["train"], counts["validation"], counts["test"]) == (
        (policies().w < 3).sum(),
        0,
        (policies().w == 3).sum(),
    )


def test_group_is_never_missing(study):
    table = policies().assign(holder=lambda d: d.holder.mask(d.id == 5))
    assert "data.csv:6" in study(table, partitions=RANDOM | {"group": "holder"}).refused()
