"""A rating table is all that it takes to predict."""

import io

import numpy as np
import pandas as pd
import pytest

from .helpers import policies
from .test_shapes import predicted

COUNT = {"outcome": "claims", "kind": "count", "exposure": "exposure"}
COST = {"outcome": "cost", "kind": "number", "exposure": "exposure"}
BANDED = "bin(x, [-1, 0, 1]) + bin(z, 4) * region"
PARTS = {
    "model": "frequency_severity",
    "count": "claims",
    "frequency": {"model": "gam"},
    "severity": {"model": "glm", "formula": "bin(z, 3) + region"},
}
CASES = {
    "gam with pairs": (COUNT, {"model": "gam"}),
    "banded glm": (COUNT, {"model": "glm", "formula": BANDED}),
    "banded lasso": (COUNT, {"model": "lasso", "formula": BANDED, "lambda": 0.005}),
    "frequency and severity": (COST, PARTS),
    "numbers as levels": (COUNT, {"model": "glm", "formula": "factor(w) + credibility(storeys)"}),
    "odds": ({"outcome": "lapsed", "kind": "binary"}, {"model": "glm", "formula": "smooth(x) + region"}),
    "sums": (
        {"outcome": "y", "kind": "number"},
        {"model": "glm", "formula": "smooth(x, z) + pool(region, 400)"},
    ),
    "logs": ({"outcome": "size", "kind": "number"}, {"model": "glm", "formula": BANDED, "transform": "log"}),
}


def book(size, seed):
    table, draw = policies(size, seed), np.random.default_rng(seed + 10)
    claims = draw.poisson(table.exposure * np.exp(0.4 * table.x + (table.region == "south") * (table.z - 3)))
    return table.assign(
        x=table.x.mask(table.id % 17 == 0),
        region=table.region.mask(table.id % 29 == 0),
        claims=claims,
        w=table.w + (table.id % 7 == 0) * seed / 2,
        storeys=(table.z + seed).round(),
        cost=draw.gamma(2 * claims, 30 * table.z).round(2),
    )


def matches(row, suffix, table, listed):
    """As the manual tells it."""
    values, level = table[row[f"column{suffix}"]], row[f"level{suffix}"]
    if level == "(missing)":
        return values.isna()
    if isinstance(level, str) and values.dtype.kind == "f":
        values = values.map("{:g}".format, na_action="ignore")
    if level == "(other)":
        return values.notna() & ~values.isin(listed[listed != "(other)"])
    if isinstance(level, str):
        return values == level
    return values.notna() & ~(values < row[f"from{suffix}"]) & ~(values >= row[f"to{suffix}"])


def relativities(tariff, table):
    """A column for each term."""
    found = {}
    for term, rows in tariff[1:].groupby("term"):
        suffixes = [
            own for own in ("", "_2") if f"column{own}" in rows and rows[f"column{own}"].notna().all()
        ]
        matched = np.array(
            [
                np.all([matches(row, own, table, rows[f"level{own}"]) for own in suffixes], axis=0)
                for row in rows.to_dict("records")
            ]
        )
        assert (matched.sum(axis=0) == 1).all(), term
        found[term] = rows.relativity.to_numpy() @ matched
    return pd.DataFrame(found)


def tariff_of(study):
    study.ok("split")
    done = study.run("tariff", "glm", "--format", "csv")
    assert done.code == 0, done.text
    return pd.read_csv(io.StringIO(done.out))


@pytest.mark.parametrize("case", CASES)
def test_predictions_from_the_csv_alone(study, case):
    task, candidate = CASES[case]
    predictors = {"x": "number", "z": "number", "region": "category"}
    predictors |= {"w": "number", "storeys": "number"} if case == "numbers as levels" else {}
    own = study(book(4000, 0), task=task, predictors=predictors, candidates={"glm": candidate})
    tariff, new = tariff_of(own), book(500, 1)
    new.loc[:9, "region"], new.loc[10:19, "z"], new.loc[20:29, "x"] = "unseen", np.nan, 1e3
    new.loc[30:32, "x"] = [-1, 0, 1]
    base, terms = tariff.relativity[0], relativities(tariff, new)
    rebuilt = base + terms.sum(axis=1) if case == "sums" else base * terms.prod(axis=1)
    if case == "odds":
        rebuilt /= 1 + rebuilt
    if "exposure" in task:
        rebuilt *= new.exposure
    assert list(rebuilt) == pytest.approx(predicted(own, new), rel=1e-9)
    if case in ("gam with pairs", "frequency and severity"):
        assert "smooth(z, region)" in terms


def test_a_single_factor_has_the_rates_and_intervals_of_arithmetic(study):
    table = policies(2000)
    own = study(table, task=COUNT, candidates={"glm": {"model": "glm", "formula": "region"}})
    tariff = tariff_of(own)
    sums = table[table.part == "train"].groupby("region")[["claims", "exposure"]].sum()
    rates, rows = sums.claims / sums.exposure, tariff.set_index("level").loc[sums.index]
    assert tariff.relativity[0] == pytest.approx(rates.north) and rows.is_base.north == "yes"
    assert list(rows.relativity) == pytest.approx(list(rates / rates.north))
    assert list(rows.exposure) == pytest.approx(list(sums.exposure))
    reach = 1.959964 * np.sqrt(1 / sums.claims.south + 1 / sums.claims.north)
    assert rows.high.south == pytest.approx(rows.relativity.south * np.exp(reach), rel=1e-5)


def test_a_slope_is_exact_at_each_value_and_says_so(study):
    table = policies()
    own = study(
        table,
        task=COUNT,
        candidates={"glm": {"model": "glm", "formula": "w + offset(log(w))"}},
        predictors={"w": "number"},
    )
    tariff = tariff_of(own)
    new = table[:30].assign(exposure=1)
    assert list(tariff.relativity[0] * relativities(tariff, new).prod(axis=1)) == pytest.approx(
        predicted(own, new)
    )
    assert "not constant on bands" in own.ok("tariff", "glm")["notes"][0]


@pytest.mark.parametrize(
    ("candidate", "cause"),
    [
        ({"model": "tree"}, "not a linear model"),
        ({"model": "glm", "transform": "sqrt"}, "neither add nor multiply"),
    ],
)
def test_what_has_no_tariff(study, candidate, cause):
    own = study(candidates={"glm": candidate})
    own.ok("split")
    assert cause in own.refused("tariff", "glm")


def test_data_that_came_pooled_and_a_boolean(study):
    table = policies(2000).assign(region=lambda d: d.region.replace("south", "(other)"), w=lambda d: d.w > 1)
    own = study(
        table,
        task=COUNT,
        predictors={"region": "category", "w": "boolean"},
        candidates={"glm": {"model": "glm", "formula": "pool(region, 200) + w"}},
    )
    tariff, new = tariff_of(own), table[:40].assign(exposure=1)
    new.loc[:4, "region"] = "unseen"
    as_text = new.assign(w=new.w.map({False: "false", True: "true"}))
    rebuilt = tariff.relativity[0] * relativities(tariff, as_text).prod(axis=1)
    assert list(rebuilt) == pytest.approx(predicted(own, new), rel=1e-9)
