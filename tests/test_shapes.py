"""`smooth`, `credibility` and `gam`."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from .helpers import ROOT, Study, policies

MIXED = json.loads((ROOT / "tests" / "r" / "credibility.json").read_text(encoding="utf-8"))
KINDS = {"y": ("number", "rmse"), "claims": ("count", "poisson_deviance"), "lapsed": ("binary", "log_loss")}
# Least squares is REML in both. Otherwise ours holds the working weights fixed, and R's does not.
MARGINS = {"y": 0.01, "claims": 0.03, "lapsed": 0.1}
TO_LINK = {"y": lambda mean: mean, "claims": np.log, "lapsed": lambda mean: np.log(mean / (1 - mean))}


def predicted(study, table, name="glm"):
    done = study.run(
        "predict", study.write(table.assign(id=range(len(table))), "new.csv"), "--candidate", name
    )
    assert done.code == 0, done.text
    return pd.read_csv(io.StringIO(done.out)).prediction.to_numpy()


@pytest.mark.parametrize("outcome", KINDS)
@pytest.mark.parametrize("size", MIXED)
def test_credibility_agrees_with_lme4_and_mgcv(study, size, outcome):
    records, zones = pd.DataFrame(MIXED[size]["records"]), MIXED[size]["zones"]
    theirs, (kind, primary) = MIXED[size]["answers"][outcome], KINDS[outcome]
    both = pd.concat([records.assign(part="train"), records[:50].assign(part="validation")])
    own = study(
        both.assign(id=range(len(both)), fold=np.arange(len(both)) % 4 + 1),
        task={"outcome": outcome, "kind": kind},
        predictors={"x": "number", "zone": "category"},
        evaluation={"primary": primary},
        candidates={"glm": {"model": "glm", "formula": "x + credibility(zone)"}},
    )
    (shape,) = own.explain()["shapes"]
    eta = TO_LINK[outcome](predicted(own, pd.DataFrame({"zone": zones, "x": 0})))
    assert shape["spread"] == pytest.approx(theirs["spread"], rel=MARGINS[outcome])
    assert eta == pytest.approx(theirs["eta"], abs=2 * MARGINS[outcome] * theirs["spread"])


def test_credibility_is_buhlmanns_and_an_unseen_level_gets_the_mean(study):
    """With levels of one size, both follow from the mean squares within and between them."""
    draw, levels, each = np.random.default_rng(3), 30, 12
    y = draw.normal(size=(levels, 1)) + draw.normal(0, 2, (levels, each))
    zones = [f"z{i}" for i in range(levels)]
    table = pd.DataFrame({"zone": np.repeat(zones, each), "y": y.ravel(), "part": "train"})
    table = pd.concat([table, table[:20].assign(part="validation")])
    own = study(
        table.assign(id=range(len(table)), fold=np.arange(len(table)) % 4 + 1),
        predictors={"zone": "category"},
        candidates={"glm": {"model": "glm", "formula": "credibility(zone)"}},
    )
    credibility = 1 - y.var(axis=1, ddof=1).mean() / (each * y.mean(axis=1).var(ddof=1))
    (shape,) = own.explain()["shapes"]
    assert [row["credibility"] for row in shape["rows"]] == pytest.approx([credibility] * levels, abs=0.005)
    expected = y.mean() + credibility * np.append(y.mean(axis=1) - y.mean(), 0)
    assert predicted(own, pd.DataFrame({"zone": [*zones, "new"]})) == pytest.approx(expected, abs=0.01)


def bent(size, seed=0):
    """A wave in x, and a slope in z for the south alone."""
    table = policies(size, seed)
    truth = np.sin(2 * table.x) + (table.region == "south") * (table.z - 3)
    return table.assign(truth=truth, y=truth + np.random.default_rng(seed + 1).normal(0, 0.5, size))


def test_gam_finds_a_bend_and_a_pair(study):
    table = bent(4000)
    own = study(table, candidates={"gam": {"model": "gam"}, "mains": {"model": "gam", "pairs": 0}})
    formula = own.explain("gam")["formula"]
    assert formula == "smooth(x) + smooth(z) + credibility(region) + smooth(z, region)"
    assert own.explain("mains")["formula"] == "smooth(x) + smooth(z) + credibility(region)"
    own.edit(candidates={"gam": {"model": "gam"}, "pasted": {"model": "glm", "formula": formula}})
    for name in ("gam", "pasted"):
        assert np.sqrt(np.mean((predicted(own, table, name) - table.truth) ** 2)) < 0.12


SMOOTH = {"glm": {"model": "glm", "formula": "smooth(x)"}}


def test_a_smooth_is_flat_beyond_the_fit(study):
    table = bent(1000)
    own, train = study(table, candidates=SMOOTH), table[table.part == "train"]
    own.ok("split")
    far = predicted(own, table[:4].assign(x=[train.x.min(), -1e6, train.x.max(), 1e6]))
    assert (far[0], far[2]) == (far[1], far[3])


@pytest.mark.parametrize(
    "curve",
    [lambda x: np.sin(2 * x) / 2, lambda x: 0.05 * x**2, lambda x: 0.5 * (x > 0.3)],
    ids=["wave", "faint", "step"],
)
def test_the_interval_of_a_smooth_covers(tmp_path, curve):
    covered = []
    for seed in range(0, 16, 2):
        table = policies(1500, seed)
        table["y"] = curve(table.x) + np.random.default_rng(seed + 1).normal(size=len(table))
        (shape,) = Study(tmp_path / str(seed), table, candidates=SMOOTH).explain()["shapes"]
        x = table.x[table.part == "train"]
        bands = np.digitize(x, [row["where"]["x"]["from"] for row in shape["rows"][1:]])
        truth = (curve(x) - curve(x).mean()).groupby(bands).mean()
        covered += [row["low"] < own < row["high"] for row, own in zip(shape["rows"], truth, strict=True)]
    assert 0.9 < np.mean(covered) < 0.995


@pytest.mark.parametrize(
    "candidate", [{"model": "gam"}, {"model": "glm", "formula": "smooth(z) + region + smooth(z, region)"}]
)
@pytest.mark.parametrize(("direction", "sign"), [("increasing", 1), ("decreasing", -1)])
def test_monotone_holds_through_pairs(study, candidate, direction, sign):
    """The outcome rises steeply with z in the south, and falls elsewhere."""
    table = bent(4000).assign(y=lambda d: sign * (d.y + 2 * (d.region == "south") * d.z - 0.3 * d.z))
    own = study(table, candidates={"glm": candidate | {"monotone": {"z": direction}}})
    assert "smooth(z, region)" in [shape["term"] for shape in own.explain()["shapes"]]
    grid = pd.MultiIndex.from_product(
        [["south", "north", "east", "unseen"], [-2, 0, 2], np.linspace(0, 6, 200)], names=["region", "x", "z"]
    )
    along_z = sign * predicted(own, grid.to_frame(index=False)).reshape(-1, 200)
    assert np.diff(along_z).min() > -1e-9
    assert np.ptp(along_z[0]) > 5


def test_monotone_against_the_grain_loses_nothing_to_pairs(study):
    """The outcome zigzags upwards in z, most of all in the south. No pair may turn its falls into drift."""
    table = bent(12_000)
    zigzag = (table.z * 3).astype(int) % 2 * np.where(table.region == "south", 3, 1.5)
    monotone = {"model": "gam", "monotone": {"z": "increasing"}}
    own = study(
        table.assign(y=table.y + 0.3 * table.z + zigzag),
        candidates={"pairs": monotone, "mains": monotone | {"pairs": 0}},
    )
    found = own.compare()
    assert "smooth(z, region)" in own.explain("pairs")["formula"]
    assert found["pairs"]["scores"]["rmse"] < found["mains"]["scores"]["rmse"]


def test_thirty_thousand_levels(study):
    draw, table = np.random.default_rng(0), policies(150_000)
    zone = draw.integers(0, 30_000, len(table))
    own = study(
        table.assign(zone=zone, y=draw.normal(0, 0.7, 30_000)[zone] + draw.normal(size=len(table)))[
            ["id", "zone", "y", "part", "fold"]
        ],
        predictors={"zone": "category"},
        candidates={"glm": {"model": "glm", "formula": "credibility(zone)"}},
    )
    assert own.explain()["shapes"][0]["spread"] == pytest.approx(0.7, rel=0.03)


def test_explain_gives_knots_and_what_a_lasso_kept(study):
    own = study(
        predictors={"x": "number", "z": "number", "noise": "number"},
        candidates={
            "glm": {"model": "glm", "formula": "spline(z, [2, 4])"},
            "lasso": {"model": "lasso", "lambda": 0.2},
        },
    )
    z = policies().query("part == 'train'").z
    assert own.explain()["shapes"][0]["knots"] == [z.min(), 2, 4, z.max()]
    assert own.explain("lasso")["kept"] == ["x", "z"]


def test_against_counts_the_moves_and_suggests_the_planted_terms(study):
    table = bent(4000).assign(y=lambda d: d.y + 5, quote=lambda d: d.truth + 5)
    candidates = {"glm": {"model": "glm"}, "truth": {"model": "external", "column": "quote"}}
    own = study(table, candidates=candidates)
    own.compare()
    found, scored = own.ok("explain", "glm", "--against", "truth"), own.predictions()
    bands = scored.groupby(np.digitize(scored.glm / scored.truth, [0.8, 0.9, 0.95, 1.05, 1.1, 1.2]))
    assert [move["records"] for move in found["moves"]] == list(bands.size())
    assert [move["actual"] for move in found["moves"]] == pytest.approx(list(bands["observed"].sum()))
    assert [move["expected"]["glm"] for move in found["moves"]] == pytest.approx(list(bands.glm.sum()))
    assert {move["nearer"] for move in found["moves"]} == {"truth", None}
    terms = [suggestion["term"] for suggestion in found["suggestions"]]
    assert set(terms[:2]) == {"smooth(x)", "smooth(z, region)"}

    own.edit(candidates=candidates | {"mended": {"model": "glm", "formula": " + ".join([".", *terms])}})
    glm, mended, truth = (own.compare()[name]["scores"]["rmse"] for name in ("glm", "mended", "truth"))
    assert (glm - mended) / (glm - truth) > 0.9
    assert own.ok("explain", "truth", "--against", "glm")["suggestions"] == []


def test_a_shape_takes_the_place_of_its_plain_term(study):
    formulas = {"glm": ". + smooth(x) + credibility(region)", "same": "z + smooth(x) + credibility(region)"}
    own = study(candidates={name: {"model": "glm", "formula": text} for name, text in formulas.items()})
    assert own.estimates() == own.estimates("same") and list(own.estimates()) == ["(Intercept)", "z"]


@pytest.mark.parametrize("term", ["factor(w)", "credibility(w)"])
def test_an_unseen_value_of_a_number_taken_as_levels_is_counted(study, term):
    own = study(predictors={"w": "number"}, candidates={"glm": {"model": "glm", "formula": term}})
    own.ok("split")
    done = own.run("predict", own.write("id,w\n1,2\n2,2.5\n3,1.5\n", "new.csv"), "--candidate", "glm")
    assert (
        "has a value not seen in the fit, predicted as the reference or average level in 2 records"
        in done.text
    )


@pytest.mark.parametrize(
    ("formula", "cure"),
    [
        ("s(x)", "write smooth(x)"),
        ("x + (1 | region)", "write credibility(x)"),
        ("smooth(x, 4)", "take no number"),
        ("spline(x, c(1, 2))", "[25, 40]"),
        ("offset(log(exposure))", "task.exposure needs no offset"),
    ],
)
def test_habits_from_r_get_their_cure(study, formula, cure):
    assert cure in study(candidates={"glm": {"model": "glm", "formula": formula}}).refused()
