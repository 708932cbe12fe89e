"""Protocols as people type them, and the messages for their faults."""

import jsonschema
import pytest
import yaml

from common_benchmark.core.problems import Fault
from common_benchmark.features.formula import parse_formula
from common_benchmark.protocol.load import draft_protocol
from common_benchmark.protocol.times import parse_date

from .helpers import RANDOM, ROOT, cli, policies

TEXT = """\
version: 1
name: study
data: {path: data.csv, id: id}
task: {outcome: y, kind: number}
predictors:
  x: number
  region: category
partitions: {method: random, train: 0.6, validation: 0.4}
evaluation: {primary: rmse}
candidates:
  lasso: {model: lasso, lambda: 1e-3}
"""


@pytest.fixture
def typed(study):
    def write(text):
        own = study()
        own.path.write_bytes(text.encode())
        return own

    return write


def test_every_fault_comes_at_once_with_its_line(typed):
    text = (
        TEXT.replace("x: number", "x: numbr\n  zz: number")
        .replace("0.4", "0.5")
        .replace("rmse", "rsme")
        .replace("lambda", "lamda")
    )
    own = typed(text + "  glm: {model: glm, formula: regoin}\n")
    errors = own.ok("validate", code=2)["errors"]
    assert [(error["line"], error["key"]) for error in errors] == [
        (6, "predictors.x"),
        (7, "predictors.zz"),
        (9, "partitions"),
        (10, "evaluation.primary"),
        (12, "candidates.lasso.lamda"),
        (13, "candidates.glm.formula"),
    ]
    for word in ("number", "rmse", "lambda", "region"):
        assert f"did you mean '{word}'?" in own.refused()
    own.refused("split")
    assert sorted(path.name for path in own.folder.iterdir()) == ["data.csv", "study.yaml"]


@pytest.mark.parametrize(
    "retype",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "---\n# a comment\n" + text.replace("  ", "\u00a0\u00a0") + "withheld:\n",
        lambda text: (
            text.replace("0.6", "60%").replace("0.4", '"0.40"').replace("version: 1", "version: '1'")
        ),
        lambda text: text.replace("rmse", "RMSE").replace("kind: number", "Kind: Number").replace("x:", "X:"),
        lambda text: text.replace("outcome: y", "outcome: “y”").replace(
            "name: study", "name: 2025\nquestion: Why?"
        ),
        lambda text: text.replace("0.4}", "0.4, seed: 0, folds: 5}").replace(
            "rmse}", "rmse, select: best, per: record}"
        ),
        lambda text: text.replace(
            "  x: number\n  region: category", "  region: category\n  x: {type: number, about: X}"
        ),
    ],
)
def test_wording_and_typing_leave_the_fingerprint(typed, retype):
    expected = typed(TEXT).ok("split")["fingerprint"]
    assert typed(retype(TEXT)).ok("split", "--check")["fingerprint"] == expected


def test_yaml_does_not_guess(typed):
    text = TEXT.replace("region: category", "region: {type: category, levels: [NO, SE, 007, 1.50, null]}")
    protocol = draft_protocol(typed(text).path).finish()
    assert protocol.columns["region"].levels == ("NO", "SE", "007", "1.50", "null")
    assert protocol.candidates["lasso"].settings["lambda"] == 0.001


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (TEXT.replace("  region: category", "  x: category"), "'x' is given twice, on lines 6 and 7"),
        (TEXT + "  glm: {model: glm, formula: poly(x, 2)}", "split at its comma"),
        (TEXT.replace("  x:", "\tx:"), "study.yaml:6: this is not valid YAML: a tab"),
        (TEXT.replace("0.6", "0,6"), "split at its comma"),
        (TEXT.replace("kind: number", "kind:number"), "space after the colon"),
        (TEXT + "question: " + "a" * 1_000_000, "over 1 MB"),
        (
            "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40)),
            "over 1 MB",
        ),
        (TEXT + "eligibility:\n  rules:\n    private: ! commercial\n", "write not"),
        (TEXT + "eligibility:\n  rules:\n    private: !commercial\n", "write not"),
        (TEXT + "eligibility:\n  rules:\n    private: !(x > 1)\n", "write not"),
        (TEXT.replace("data.csv", r'"C:\Users\data.csv"'), "backslash"),
        (TEXT.replace("data.csv", r'"..\new\test.csv"'), "backslash"),
        ("a: &a [*a]", "over 1 MB"),
        ("a: " + "[" * 5000 + "]" * 5000, "nested over 50"),
        ("", "empty"),
        ("- a list", "expected a map"),
        (TEXT.replace("name: study", "name: !!python/object/apply:os.getcwd []"), "expected text"),
    ],
    ids=lambda value: value[:25],
)
def test_text_that_is_refused(typed, text, said):
    assert said in typed(text).refused()


def candidate(**settings):
    return {"candidates": {"m": {"model": "glm", **settings}}}


DATED = {"outcome": "y", "kind": "number", "prediction_time": "start", "horizon": "12 months"}


@pytest.mark.parametrize(
    ("sections", "said"),
    [
        (candidate(family="tweedie"), "tweedie needs a power"),
        (candidate(family="binomial"), "no binomial family"),
        (candidate(family="poisson", link="logit"), "no logit link"),
        (candidate(trees=5), "'trees' does not apply here"),
        (candidate(criterion="bic"), "nothing without search"),
        (candidate(transform="log", family="gamma"), "least squares"),
        (candidate(model="boosting", monotone={"region": "increasing"}), "has no order"),
        (candidate(model="boosting", tune={"leaves": [1]}), "at least 2"),
        (candidate(model="boosting", leaves=4, tune={"leaves": [8]}), "both set and tuned"),
        (
            candidate(model="forest", tune={"leaves": list(range(2, 42)), "depth": list(range(1, 41))}),
            "1,600 points",
        ),
        (candidate(model="blend", of=["m", "glm"]), "'glm' is not a candidate"),
        (candidate(model="external", column="y"), "which is the outcome"),
        (candidate(model="external", path="p.csv"), "path needs lock"),
        ({"candidates": {"baseline": {"model": "glm"}}}, "is taken"),
        ({"evaluation": {"primary": "auc"}}, "does not score an outcome of kind number"),
        ({"evaluation": {"primary": "actual_to_expected"}}, "cannot rank"),
        ({"evaluation": {"primary": "rmse", "require": {"beats": "gml"}}}, "not a candidate"),
        ({"task": DATED}, "nothing says which outcomes are complete"),
        ({"task": DATED, "eligibility": {"freeze_date": "01/06/2025"}}, "year first"),
        (
            {"task": {"outcome": "grade", "kind": "binary"}, "evaluation": {"primary": "auc"}},
            "has two values",
        ),
        ({"partitions": {"method": "time", "test_from": "2024-01-01"}}, "needs a dated task"),
        ({"partitions": RANDOM | {"train": 5, "validation": 5, "test": 5}}, "there are 600 eligible records"),
        ({"partitions": {"method": "column", "column": "region"}}, "names no partition"),
        ({"partitions": {"method": "column", "column": "part", "group": "holder"}}, "divides this record"),
        ({"withheld": {"gendr": "protected"}}, "no column 'gendr'"),
        ({"withheld": {"id": "personal"}}, "id is personal"),
        ({"withheld": {"x": "protected"}}, "it is withheld as protected"),
        ({"predictors": {"y": "number"}}, "it is the outcome"),
        ({"predictors": {"p": {"type": "number", "sql": "y * 2"}}}, "derived from y, which is the outcome"),
        (
            {"predictors": {"p": {"type": "number", "sql": "q"}, "q": {"type": "number", "sql": "p"}}},
            "from itself",
        ),
        (
            {"data": {"columns": {"y": {"type": "number", "sql": "cost * x"}}}},
            "the outcome is derived from x",
        ),
        ({"predictors": {"x": {"type": "number", "available_when": "y > 10"}}}, "would reveal it"),
        (
            {"data": {"events": {"c": {}}}, "predictors": {"n": {"type": "number", "events": "c"}}},
            "'key' is missing",
        ),
        ({"data": {"path": "dta.csv"}}, "did you mean 'data.csv'?"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_settings_that_are_refused(study, sections, said):
    assert said in study(policies().assign(start="2024-01-01"), **sections).refused()


def test_no_data_checks_the_protocol_alone(study):
    assert study(data={"path": "elsewhere.csv"}).ok("validate", "--no-data")["counts"] is None


def test_usage_errors_are_json_too():
    outcome = cli("compare", "--jobs", "many", "--json")
    assert outcome.code == 2 and "--jobs" in outcome.json["errors"][0]["message"]


def test_printed_schema_is_valid_and_accepts_a_sample():
    schema = cli("schema").json
    jsonschema.Draft202012Validator.check_schema(schema)
    jsonschema.validate(yaml.safe_load((ROOT / "protocols" / "rand-health.yaml").read_text()), schema)


TYPES = {"a": "number", "b": "number", "c": "category", "Claim Amount ($)": "number"}


@pytest.mark.parametrize(
    ("formula", "terms"),
    [
        ("a*b*c - a:b:c", "a b c a:b a:c b:c"),
        ("(a + b + c)^2 - b", "a c a:b a:c b:c"),
        ("~ b:a + A", "a b:a"),
        ("(a + b):c", "a:c b:c"),
        (". - `claim amount ($)` - c", "a b"),
    ],
)
def test_formula_operators_work_as_in_r(formula, terms):
    assert [":".join(term) for term in parse_formula(formula, TYPES)] == terms.split()


@pytest.mark.parametrize(
    ("formula", "said"),
    [
        ("a^2", r"poly\(a, 2\)"),
        ("y ~ a", "not a predictor"),
        ("a - 1", "intercept"),
        ("__import__('os')", "not a function"),
        ("log(c)", "takes a number"),
        ("bin(a, [3, 2])", "rising cuts"),
        ("poly(a)", "wrong arguments"),
        ("(" * 99 + "a" + ")" * 99, "nested over 50"),
        ("(" + "+".join(f"hinge(a, {i})" for i in range(40)) + ")^30", "over 5,000 terms"),
    ],
    ids=lambda value: value[:20],
)
def test_formulas_that_are_refused(formula, said):
    with pytest.raises(Fault, match=said):
        parse_formula(formula, TYPES)


@pytest.mark.parametrize("text", ["2025-06-30", "30/06/2025", "6/30/2025", "30.06.2025", "30 Jun 2025"])
def test_dates_that_can_be_read_only_one_way(text):
    assert parse_date(text).isoformat() == "2025-06-30"
