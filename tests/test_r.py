"""Linear models give R's numbers on the sample data. `r/answers.R` wrote them, so R is not needed."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest

from .helpers import ROOT, Study, cli

ANSWERS = json.loads((ROOT / "tests" / "r" / "answers.json").read_text(encoding="utf-8"))
STUDIES, CASES = ANSWERS["studies"], ANSWERS["cases"]
# Relative, by the function that R fitted with.
TOLERANCES = {"lm": 1e-9, "glm": 1e-6, "multinom": 1e-5, "glmnet": 1e-5}
ON_FOLDS = 1e-4  # the fits behind a tuning curve stop sooner than the final one


def every(step, file):
    kept = pd.read_csv(ROOT / "sample_data" / file).iloc[step - 1 :: step]
    number = np.arange(1, len(kept) + 1)
    return kept.assign(
        id=number,
        part=np.where(number % 5 == 0, "validation", "train"),
        fold=number // 5 % 4 + 1,
        w=1 + number % 3,
        years=0.5 + number % 7 / 4,
    )


@cache
def tables():
    """The same records as in `answers.R`."""
    people = every(17, "rand_hie.csv").dropna(subset="educdec")
    people = people.assign(
        income=people.income / 1000,
        spent=(people.meddol > 0).astype(int),
        health=np.select([people.hlthf + people.hlthp > 0, people.hlthg > 0], ["worse", "good"], "excellent"),
    )
    policies = every(5, "renewals.csv").dropna(subset="telemetry")
    policies = policies.assign(
        claims=np.ceil(policies.claim_cost / 1500).astype(int), claimed=(policies.claim_cost > 0).astype(int)
    )
    return {"people": people, "policies": policies, "claimants": policies[policies.claimed == 1]}


def short(name):
    return name.partition("-")[2]


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    """By a study's name: the study with all of its cases as candidates, their scores and predictions."""

    @cache
    def run(name):
        stated = STUDIES[name]
        study = Study(
            tmp_path_factory.mktemp(name),
            tables()[stated["table"]],
            task=stated["task"],
            predictors=stated["predictors"],
            evaluation={"primary": stated["primary"], "per": "record"},
            candidates={
                short(key): case["candidate"] for key, case in CASES.items() if case["study"] == name
            },
        )
        return study, study.compare("--jobs", 1), study.predictions().set_index("id")

    return run


def by_term(case, key):
    """R lists them in order of class, then of term. An interaction's parts may come in any order."""
    names = [(label, parts_of(term)) for label in case.get("classes", [None]) for term in case["terms"]]
    return dict(zip(names, np.atleast_1d(case[key]), strict=True))


def parts_of(term):
    return tuple(sorted(term.split(":")))


def check_fit(explained, case, close):
    for theirs, ours in (("estimates", "estimate"), ("errors", "standard_error")):
        if theirs in case:
            found = {(c["outcome_class"], parts_of(c["term"])): c[ours] for c in explained["coefficients"]}
            assert found == close(by_term(case, theirs)), ours
    assert explained["fit"]["deviance"] == close(case["deviance"])
    if "theta" in case:
        assert explained["fit"]["theta"] == close(case["theta"])


def check_predictions(shown, name, case, close):
    expected = case["predictions"]
    columns = {f"{name}[{k}]": own for k, own in expected.items()} if "classes" in case else {name: expected}
    for column, values in columns.items():
        assert list(shown[column]) == close(values), column


def check_moves(steps, moves):
    signs = {"add": "+", "drop": "-"}
    assert [(signs[step["action"]], parts_of(step["term"])) for step in steps[1:]] == [
        (move[0], parts_of(move[2:])) for move in moves
    ]


def check_curve(points, curve, close):
    assert len(points) == curve["length"]
    assert [points[i]["settings"]["lambda"] for i in curve["at"]] == close(curve["lambdas"])
    assert [points[i]["held_out"] for i in curve["at"]] == pytest.approx(curve["scores"], rel=ON_FOLDS)


@pytest.mark.parametrize("key", CASES)
def test_matches_r(key, compared):
    case, name = CASES[key], short(key)
    stated = STUDIES[case["study"]]
    study, scored, predictions = compared(case["study"])
    explained = study.ok("explain", name, "--jobs", 1)

    def close(expected):
        # With no absolute slack, a coefficient that the lasso sets to zero must be exactly zero.
        return pytest.approx(expected, rel=TOLERANCES[case["method"]], abs=0)

    assert explained["records"] == stated["train"]
    if "moves" in case:
        check_moves(explained["steps"], case["moves"])
    if "curve" in case:
        check_curve(explained["tuning"][0]["points"], case["curve"], close)
    if "lambda" in case:
        assert scored[name]["tuned"] == close({"lambda": case["lambda"]})
    check_fit(explained, case, close)
    check_predictions(predictions.loc[stated["shown"]], name, case, close)
    assert scored[name]["scores"][stated["primary"]] == close(case["score"])


@pytest.mark.parametrize("setting", ["family", "link", "transform", "search", "criterion", "lambda_rule"])
def test_every_choice_has_a_case(setting):
    """A new family, link or search needs an answer from R."""
    assert set(choices_of(setting)) <= {case["candidate"].get(setting) for case in CASES.values()}


def choices_of(setting):
    pending = [cli("schema").json]
    while pending:
        node = pending.pop()
        if isinstance(node, dict) and "enum" in node.get("properties", {}).get(setting, {}):
            return node["properties"][setting]["enum"]
        if isinstance(node, dict | list):
            pending.extend(node.values() if isinstance(node, dict) else node)
    raise LookupError(setting)
