"""Rules, derived columns and late values."""

import numpy as np
import pandas as pd
import pytest

from .helpers import policies

ALL_TRAIN = {"method": "random", "train": 1}
SMALL = "id,a,b,t,d,y\n1,6,3,on,2024-01-31,1\n2,,0,off,2024-02-29,2\n3,0,0,,2023-05-05,4\n"


def derived(study, sql, type_="number", **sections):
    return study(SMALL, predictors={"x": {"type": type_, "sql": sql}}, partitions=ALL_TRAIN, **sections)


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("least(a, 5)", [5, np.nan, 0]),
        ("greatest(a, 1)", [6, np.nan, 1]),
        ("a / nullif(b, 0)", [2, np.nan, np.nan]),
        ("case when b > 0 then ln(a / b) else -1 end", [np.log(2), -1, -1]),
        ("(a + 43) // 10 * 10", [40, np.nan, 40]),
        ("(a - 7) // 4", [-1, np.nan, -2]),
        ("concat('A', a + 43) = 'A49'", [1, 0, 0]),
        ("length(b || '-' || a / 4)", [5, np.nan, 3]),
        ("length(b::varchar || '1.0')", [4, 4, 4]),
        ("if(b <> 0 and A / `b` > 1, 1, 0)", [1, 0, 0]),
        ("coalesce(a, 7) % 4 + -b ** 2", [11, 3, 0]),
        ("day(d + interval 1 month) -- clamped", [29, 29, 5]),
        ("date_diff('day', d, date '2024-03-01')", [30, 1, 301]),
        ("t in ('on', ‘x’) or t like 'of%'", [1, 1, np.nan]),
        ("extract(year from d) between 2024 and 2030", [1, 1, 0]),
    ],
)
def test_expressions(study, sql, expected):
    np.testing.assert_allclose(derived(study, sql).seen().x, expected)


@pytest.mark.parametrize(
    ("sql", "said"),
    [
        ("(select max(y) from t0)", "a subquery is not allowed"),
        ("1) from read_text('data.csv') where (true", "more than one expression"),
        ("1); select (2", "more than one expression"),
        ("avg(a)", "function avg is not allowed"),
        ("lag(a) over ()", "a window is not allowed"),
        ("columns(*)", "not allowed"),
        ("t0", "no column 't0'"),
        ("random()", "not allowed"),
        ("length(repeat('a', 999999999))", "not allowed"),
        ("length(replace(replace(t, 'o', 'ooooooooooo'), 'o', 'ooooooooooo'))", "100 times as long"),
        ("year(current_date)", "from day to day"),
        ("d > '3/9/18'", "year first"),
        ("a // b", "no finite value"),
        ("log(a)", "write ln or log10"),
        ("a / b", "data.csv:4: x: the expression has no finite value"),
        ("(a / b >= 18)::int", "no finite value"),
        ("ln(a)", "no finite value"),
        ("t::int", "data.csv:2"),
        ("t > 3", "t is text, as line 2 of the data holds 'on'"),
        ('t = "on"', "single quotes"),
        ("t", "gives text, not a number"),
        ("a +", "not a SQL expression"),
        ("(" * 3000 + "a" + ")" * 3000 + "+" * 3, "expression"),
    ],
    ids=lambda value: value[:22],
)
def test_expressions_that_are_refused(study, sql, said):
    assert said in derived(study, sql).refused()


def test_own_name_means_the_files_column(study):
    own = study(SMALL, predictors={"a": {"type": "number", "sql": "least(a, 2)"}}, partitions=ALL_TRAIN)
    np.testing.assert_array_equal(own.seen().a, [2, np.nan, 0])


def test_flow_counts_each_step_and_unknowns_apart(study):
    table = policies(10).assign(
        y=[np.nan, *range(9)], x=[1, np.nan, -1, -1, *[1] * 6], exposure=[1] * 9 + [0]
    )
    task = {"outcome": "y", "kind": "number", "exposure": "exposure"}
    own = study(
        table, task=task, eligibility={"rules": {"up": "x > 0"}, "sample": {"size": 3}}, partitions=ALL_TRAIN
    )
    assert [tuple(step.values()) for step in own.ok("split")["steps"]] == [
        ("outcome present", 1, 0, 9),
        ("up", 3, 1, 6),
        ("exposure above zero", 1, 0, 5),
        ("sample", 2, 0, 3),
    ]
    assert pd.read_csv(own.lock / "excluded.csv").reason.tolist()[:3] == [
        "outcome present",
        "up (unknown)",
        "up",
    ]


def test_sample_takes_its_size_from_each_stratum(study):
    own = study(eligibility={"sample": {"size": 20, "stratify": "region"}}, partitions=ALL_TRAIN)
    assert own.seen().region.value_counts().tolist() == [20] * 4


def test_bad_value_is_excused_only_by_a_rule_that_does_not_read_it(study):
    table = policies(10).astype({"x": object})
    table.loc[2, "x"] = "unknown"
    assert len(study(table, eligibility={"rules": {"r": "id <> 3"}}, partitions=ALL_TRAIN).seen()) == 9
    assert (
        "data.csv:4" in study(table, eligibility={"rules": {"r": "x > -9"}}, partitions=ALL_TRAIN).refused()
    )


def test_negative_exposure_is_an_error_and_a_rule_on_the_outcome_a_warning(study):
    assert "the exposure '-" in study(task={"outcome": "y", "kind": "number", "exposure": "noise"}).refused()
    assert (
        "reads y, which is the outcome"
        in study(eligibility={"rules": {"small": "y < 13"}}).ok("validate")["warnings"][0]
    )


def with_telemetry(study, when_late, table=None, name="study", model="glm"):
    table = policies() if table is None else table
    table = table.assign(start="2024-01-01", at=np.where(table.id % 4 == 0, "2024-01-02", "2024-01-01"))
    predictors = {"x": {"type": "number", "recorded_at": "at", "when_late": when_late}, "z": "number"}
    if when_late != "estimate":
        predictors["twice"] = {"type": "number", "sql": "x * x"}
    task = {"outcome": "y", "kind": "number", "prediction_time": "start", "horizon": "1 month"}
    candidates = {"m": {"model": model}}
    return study(
        table,
        name=name,
        predictors=predictors,
        task=task,
        eligibility={"freeze_date": "2025-01-01"},
        candidates=candidates,
    )


def test_mask_reaches_derived_predictors(study):
    own = with_telemetry(study, "mask")
    seen = own.seen()
    assert seen.x.isna().tolist() == seen.twice.isna().tolist() == (policies().id % 4 == 0).tolist()
    assert own.ok("split")["late"] == {"x": 150}


def test_drop_removes_the_column_for_all(study):
    assert "x" not in with_telemetry(study, "drop").estimates("m")


@pytest.mark.parametrize("model", ["glm", "lasso", "boosting"])
@pytest.mark.parametrize("when_late", ["mask", "drop", "estimate"])
def test_late_values_change_no_prediction(study, when_late, model):
    """An estimate learns from the true values in train, so there only the others are changed."""
    table, found = policies(), []
    changed = (table.id % 4 == 0) & ((table.part != "train") | (when_late != "estimate"))
    for name, x in (("a", table.x), ("b", table.x.mask(changed, table.y * 100))):
        own = with_telemetry(study, when_late, table.assign(x=x), name, model)
        own.compare()
        found.append(own.predictions())
    assert found[0].equals(found[1])


def test_estimate_predicts_from_the_other_predictors(study):
    table = policies().assign(x=lambda d: d.z * 2 + d.noise / 100, y=lambda d: d.x)
    always_late = {"available_when": "false", "when_late": "estimate"}
    predictors = {
        "x": {"type": "number", **always_late},
        "size": {"type": "category", **always_late},
        "z": "number",
    }
    candidates = {"m": {"model": "glm", "formula": "x"}, "c": {"model": "tree", "predictors": ["size"]}}
    found = study(
        table.assign(size=np.where(table.z > 3, "big", "small")), predictors=predictors, candidates=candidates
    ).compare()
    assert (
        found["m"]["scores"]["rmse"] < 0.05
        and found["c"]["scores"]["rmse"] < 0.6 * found["baseline"]["scores"]["rmse"]
    )


def test_masking_everything_is_an_error(study):
    assert (
        "late for every eligible record"
        in study(predictors={"x": {"type": "number", "available_when": "false"}}).refused()
    )
