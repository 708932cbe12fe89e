"""Each kind of finding is planted, and sound studies have none."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.sound import sound_study

from .helpers import RANDOM, Study, policies

DATA = policies(3000)
DRAW = np.random.default_rng(5)
MEAN = 100 * np.exp(0.5 * DATA.x + 0.2 * (DATA.z - 3) + 0.4 * (DATA.region == "south"))
SIZES = {"outcome": "size", "kind": "number"}
GAMMA = {"model": "glm", "family": "gamma"}


def kinds(found):
    return [(own["kind"], own["candidate"] or own["column"]) for own in found["findings"]]


def outside(*names):
    return {name: {"model": "external", "column": name} for name in names}


@pytest.mark.parametrize("seed", range(12))
def test_a_sound_study_has_none_that_bears_on_it(tmp_path, seed):
    table, sections = sound_study(seed)
    found = Study(tmp_path, table, **sections).compare()
    assert found["conclusion"][0] == "There are no findings on the data or on the selected candidate."


def test_the_conclusion_leads_with_a_leak_and_the_exit_code_stays(study):
    own = study(
        DATA.assign(z=DATA.y + DATA.noise / 20),
        evaluation={"primary": "rmse", "require": {"beats": "baseline"}},
    )
    found = own.compare()
    assert kinds(found) == [("leak", "z")] and found["conclusion"][0] == found["findings"][0]["message"]
    assert kinds(own.ok("final")) == kinds(own.ok("report")) == [("leak", "z")]
    text = own.run("final").text
    assert text.index("leak: z explains") < text.index("was chosen") < text.index("Requirement met")
    assert (own.results / "report.html").read_text("utf-8").index("Likely leak. z explains") > 0


PARTS = pd.DataFrame(DRAW.gamma(2, 50, (len(DATA), 4)), columns=list("abcd")).round(2)


@pytest.mark.parametrize(
    ("outcome", "kind"),
    [
        (lambda p: p.sum(axis=1), "number"),
        (lambda p: p.a + p.b - p.c + 2 * p.d + 5 * DATA.noise, "number"),
        (lambda p: p.a * p.b * p.c / p.d, "number"),
        (lambda p: 1 * (p.sum(axis=1) > 550), "binary"),
    ],
)
@pytest.mark.parametrize("mostly_zero", [False, True])
def test_a_leak_spread_over_four_predictors(study, outcome, kind, mostly_zero):
    parts = PARTS
    if mostly_zero:
        parts, outcome, kind = (
            PARTS * (np.random.default_rng(2).random(PARTS.shape) < 0.04),
            lambda p: p.sum(axis=1),
            "number",
        )
    own = study(
        pd.concat([DATA, parts], axis=1).assign(y=outcome(parts)),
        task={"outcome": "y", "kind": kind},
        predictors=dict.fromkeys([*"xzabcd"], "number") | {"region": "category"},
    )
    own.ok("split")
    (finding,) = own.ok("audit", code=1)["findings"]
    named = finding["message"].split(" together")[0].replace(",", "").split()
    assert finding["kind"] == "leak" and sorted(named) == ["a", "and", "b", "c", "d"]


def test_a_proxy_and_drift_reach_compare(study):
    table = DATA.assign(
        sex=np.where(DATA.x + DATA.noise / 3 > 0, "f", "m"), noise=DATA.noise + 2 * (DATA.part == "test")
    )
    found = study(
        table, predictors={"x": "number", "noise": "number"}, withheld={"sex": "protected"}
    ).compare()
    assert kinds(found) == [("proxy", "x"), ("drift", "noise")]


def test_twins_reach_compare(study):
    table = pd.concat([DATA, DATA.assign(id=DATA.id + 5000)]).drop(columns="holder")[
        ["id", "x", "z", "region", "y"]
    ]
    assert ("twins", None) in kinds(study(table, partitions=RANDOM).compare())


def test_drift_in_the_score(study):
    data = DATA.assign(theirs=10.3 + DATA.x + 1.0 * (DATA.part != "train"))
    assert ("drift", "theirs") in kinds(
        study(data.assign(y=data.theirs + DATA.noise), candidates=outside("theirs")).compare()
    )


@pytest.mark.parametrize("label", ["text", "number", "predictor", "personal"])
def test_an_id_that_repeats(study, label):
    person = DRAW.integers(0, 500, len(DATA))
    who = [f"K{own:04}" for own in person] if label in ("text", "personal") else 7 * person
    sections = {
        "predictors": {"x": "number"} | ({"who": "number"} if label == "predictor" else {}),
        "withheld": {"who": "personal"} if label == "personal" else {},
        "partitions": RANDOM,
    }
    shared = DATA.assign(who=who, y=DATA.y + DRAW.normal(0, 0.7, 500)[person])
    found = study(shared, **sections).compare()
    assert kinds(found) == [("repeats", "who")] and "K0" not in str(found)
    assert (
        kinds(study(shared, name="grouped", **sections | {"partitions": RANDOM | {"group": "who"}}).compare())
        == []
    )
    assert kinds(study(DATA.assign(who=who), name="idle", **sections).compare()) == []


def test_a_measure_or_a_rating_factor_is_no_id(study):
    age, zone = DRAW.integers(0, 300, len(DATA)), DRAW.integers(0, 60, len(DATA))
    data = DATA.assign(age=age, zone=zone, y=DATA.y + 2 * np.sin(age / 15) + DRAW.normal(size=60)[zone])
    assert (
        kinds(study(data, predictors={"age": "number", "zone": "category"}, partitions=RANDOM).compare())
        == []
    )


@pytest.mark.parametrize(
    ("theirs", "expected"),
    [
        (MEAN, []),
        (MEAN * 1.02, []),
        (MEAN * 0.85, ["balance"]),
        (MEAN.mean() + (MEAN - MEAN.mean()) / 2, ["calibration"]),
        (MEAN.mask(DATA.id == 4, 1e5), ["wild", "below_baseline"]),
        (MEAN.mean() + 3 * DATA.noise + (MEAN.mean() - MEAN) / 100, ["calibration", "below_baseline"]),
    ],
)
def test_what_is_amiss_with_predictions(study, theirs, expected):
    found = study(DATA.assign(theirs=theirs), task=SIZES, candidates=outside("theirs")).compare()
    assert kinds(found) == [(kind, "theirs") for kind in expected]


def test_balance_of_several_classes(study):
    data = DATA.assign(grade=DATA.grade.mask((DATA.part != "train") & (DATA.noise > 0.7), "c"))
    found = study(
        data, task={"outcome": "grade", "kind": "multiclass"}, evaluation={"primary": "log_loss"}
    ).compare()
    assert kinds(found) == [("balance", "glm")] and "with grade = c" in found["conclusion"][0]


def test_a_lead_over_a_loaded_premium(study):
    evaluation = {"primary": "gamma_deviance", "require": {"candidate": "glm", "beats": "premium"}}
    own = study(
        DATA.assign(premium=MEAN / 0.7),
        task=SIZES,
        evaluation=evaluation,
        candidates=outside("premium") | {"glm": GAMMA},
    )
    found = own.compare()
    assert (
        kinds(found) == [("level", "glm"), ("balance", "premium")]
        and "rebase: true" in found["conclusion"][0]
    )
    own.edit(candidates={"premium": outside("premium")["premium"] | {"rebase": True}, "glm": GAMMA})
    assert kinds(own.compare(code=1)) == []


@pytest.mark.parametrize(
    ("table", "sections", "said"),
    [
        (DATA, {"evaluation": {"primary": "rmse", "cluster": "region"}}, "Only 4 clusters"),
        (
            DATA.assign(y=1 * (DATA.noise > 2.4)),
            {"task": {"outcome": "y", "kind": "binary"}},
            "of the class 1",
        ),
        (DATA.assign(y=DATA.y * (DATA.noise > 2.4)), {}, "above zero"),
        (DATA.assign(y=MEAN * DRAW.pareto(1.3, len(DATA))), {}, "the five most extreme outcomes"),
    ],
)
def test_few_records(study, table, sections, said):
    found = study(table, **sections).compare()
    assert [said in own["message"] for own in found["findings"] if own["kind"] == "few_records"] == [True]


def test_looks_here_and_beside(study):
    own = study(
        candidates={
            "glm": {"model": "glm"},
            "lasso": {"model": "lasso"},
            "poor": {"model": "glm", "formula": "z"},
        }
    )
    own.ok("split")
    first = own.ok("final")
    conclusion = " ".join(first["conclusion"])
    assert kinds(first) == kinds(own.ok("report")) == []
    assert "lead is clear" not in conclusion and "poor were not scored" in conclusion
    assert "earlier look" not in (own.results / "report.html").read_text("utf-8")
    assert (
        kinds(own.ok("compare"))
        == kinds(own.ok("final", "--also", "lasso", "--also", "glm", "--again", "why not"))
        == [("looks", None)]
    )
    copy = study(name="copy", predictors={"x": "number"})
    assert "study.lock" in copy.compare()["conclusion"][0] and kinds(copy.ok("final")) == [("looks", None)]
    other = study(policies(seed=3), name="other", data={"path": "other.csv"})
    other.write(policies(seed=3), "other.csv")
    assert kinds(other.compare()) == []


def test_no_interval_is_not_a_tie(study):
    data = DATA.assign(grade=DATA.grade.mask(DATA.id.isin([1, 2, 3, 4]), "rare"))
    evaluation = {"primary": "auc", "select": "simplest", "require": {"beats": "baseline"}}
    own = study(data, task={"outcome": "grade", "kind": "multiclass"}, evaluation=evaluation)
    found = own.compare(code=1)
    assert [own["verdict"] for own in found["candidates"]] == ["unclear", "selected"]


def test_simplest_passes_over_one_that_is_worse_than_the_baseline(study):
    data = DATA.assign(erratic=(10.3 + DATA.x).mask(DATA.id == 4, 40), good=10.3 + DATA.x)
    found = study(
        data, evaluation={"primary": "rmse", "select": "simplest"}, candidates=outside("erratic", "good")
    ).compare()
    assert found["erratic"]["difference"]["low"] < 0
    assert [(own["verdict"], own["tied"]) for own in found["candidates"]] == [
        ("worse", False),
        ("unclear", False),
        ("selected", True),
    ]


def test_none_is_selected_where_the_baseline_has_no_score(study):
    data = DATA.assign(grade=DATA.grade.mask(DATA.id == 4, "fraud"))
    candidates = {"glm": {"model": "glm"}, "boosted": {"model": "boosting", "trees": 5}}
    own = study(
        data,
        task={"outcome": "grade", "kind": "multiclass"},
        evaluation={"primary": "log_loss"},
        candidates=candidates,
    )
    found = own.compare(code=1)
    assert found["selected"] is None and "class fraud (1 record)" in " ".join(found["conclusion"])
    assert {own["verdict"] for own in found["candidates"]} == {"unclear"}


def test_levels_merged_by_the_outcome_get_no_test(study):
    data = DATA.assign(zone=DRAW.integers(0, 100, len(DATA)))
    own = study(
        data,
        predictors={"x": "number", "zone": "category"},
        candidates={"glm": {"model": "glm", "formula": "x + merge(zone, 3)"}},
    )
    found = own.explain()
    assert [
        row["term"] for row in (*found["coefficients"], *found["terms"]) if row["p_value"] is not None
    ] == ["x", "x"]
    assert found["whole_model"] is None
    assert {
        row["low"] for row in own.ok("tariff", "glm")["rows"] if "zone" in row["term"] and row["relativity"]
    } == {None}


def test_a_candidate_named_p_shows_its_scores(study):
    own = study(evaluation={"primary": "rmse", "segments": ["region"]}, candidates={"p": {"model": "glm"}})
    score = own.compare()["segments"][0]["scores"]["p"]["rmse"]
    assert f"{score:.3f}"[:-1] in own.run("compare").out


def test_the_money_in_unmatched_events_is_named(study):
    own = study(
        data={
            "events": {"claims": {"path": "claims.csv", "key": "id"}},
            "columns": {"paid": {"type": "number", "events": "claims", "sum": "amount"}},
        },
        task={"outcome": "paid", "kind": "number"},
    )
    own.write("id,amount\n1,10\n2,20\n9001,1200.5\n9002,34000\n", "claims.csv")
    assert (
        "2 events in claims.csv match no record by id. That leaves out 35,200.5 of amount."
        in own.ok("split")["warnings"]
    )


def test_outside_predictions_that_are_the_outcome(study):
    assert kinds(
        study(DATA.assign(vendor=DATA.y + DATA.noise / 50), candidates=outside("vendor")).compare()
    ) == [("leak", "vendor")]


@pytest.mark.parametrize(("power", "said"), [(4, "too spread out"), (-1, "run the wrong way")])
def test_chances_that_are_rounded_to_zero_are_still_checked(study, power, said):
    data = DATA.assign(theirs=(1 / (1 + np.exp(-power * DATA.x))).round(1))
    found = study(
        data,
        task={"outcome": "lapsed", "kind": "binary"},
        evaluation={"primary": "ks"},
        candidates=outside("theirs"),
    ).compare()
    assert [said in own["message"] for own in found["findings"] if own["kind"] == "calibration"] == [True]
