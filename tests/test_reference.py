"""R's answers, through the command line."""

import json

import pytest

from .helpers import SHARED, Study, needs_shared

pytestmark = needs_shared
CASES = sorted((SHARED / "reference" / "expected").glob("*.json"))
DEVIANCES = {"poisson": "poisson_deviance", "gamma": "gamma_deviance", "tweedie": "tweedie_deviance(1.5)"}
DEVIANCES |= {
    "gaussian": "mse",
    "inverse_gaussian": "tweedie_deviance(3)",
    "negative_binomial": "poisson_deviance",
}
WRITTEN = {
    "polynomial": "poly({column}, {degree})",
    "hinge": "hinge({column}, {knot})",
    "bins": "bin({column}, {breaks})",
    "interaction": "{columns[0]}:{columns[1]}",
}


def candidate_for(model):
    options = model.get("options", {})
    terms = [
        term if isinstance(term, str) else WRITTEN[term["type"]].format(**term) for term in model["terms"]
    ]
    formula = (
        f"pca({', '.join(terms)}, k={options['components']})" if model["kind"] == "pcr" else " + ".join(terms)
    )
    found = {"model": "glm", "family": model["family"], "link": model["link"], "formula": formula}
    names = {
        "power": "power",
        "selection": "search",
        "criterion": "criterion",
        "outcome_transform": "transform",
    }
    found |= {
        ours: options[theirs] for theirs, ours in (names | {"lambda": "lambda"}).items() if theirs in options
    }
    if model["kind"] == "penalized":
        found["model"] = {0: "ridge", 1: "lasso"}.get(options["alpha"], "elastic_net")
    return found | ({"tune": {"lambda": options["lambda_grid"]}} if "lambda_grid" in options else {})


def study_for(case, folder):
    family = case["model"]["family"]
    kind = {"binomial": "binary", "multinomial": "multiclass"}.get(
        family, "count" if case["exposure"] else "number"
    )
    roles = {"positive": case["positive_class"], "exposure": case["exposure"], "weight": case["weight"]}
    metrics = (
        [DEVIANCES[family], "rmse", "mae"]
        if family in DEVIANCES
        else ["log_loss", "brier", "error_rate", "auc"]
    )
    candidates = {"model": candidate_for(case["model"])}
    if "cv" in case:
        candidates["simpler"] = candidates["model"] | {"lambda_rule": "1se"}
    return Study(
        folder,
        data={"path": str(SHARED / "reference" / case["data_file"])},
        task={"outcome": case["outcome"], "kind": kind}
        | {role: name for role, name in roles.items() if name},
        predictors=case["predictors"],
        partitions={"method": "column", "column": "partition", "folds": "fold"},
        evaluation={"primary": metrics[0], "secondary": metrics[1:], "per": "record"},
        candidates=candidates,
    )


def flat(values):
    if isinstance(next(iter(values.values())), dict):
        return {(label, term): value for label, own in values.items() for term, value in own.items()}
    return {(None, term): value for term, value in values.items()}


def check_fit(explained, train, tolerance):
    listed = explained["implied_coefficients"] or explained["coefficients"]
    for theirs, ours in (("coefficients", "estimate"), ("standard_errors", "standard_error"), ("vif", "vif")):
        if theirs in train:
            found = {(c["outcome_class"], c["term"]): c[ours] for c in listed if c[ours] is not None}
            assert found == pytest.approx(flat(train[theirs]), rel=tolerance, abs=0)
    names = ["deviance", "null_deviance", "rss", "r2", "adjusted_r2", "log_likelihood", "dispersion", "theta"]
    for name in (name for name in names if train.get(name) is not None):
        assert explained["fit"][name] == pytest.approx(train[name], rel=tolerance), name
    if train.get("aic"):
        uncounted = train["parameters_in_aic"] - explained["fit"]["coefficients"]
        assert uncounted in (0, 1)
        assert explained["fit"]["aic"] + 2 * uncounted == pytest.approx(train["aic"], rel=tolerance)
        price = (train["bic"] + 2 * train["log_likelihood"]) / train["parameters_in_aic"]
        assert explained["fit"]["bic"] + price * uncounted == pytest.approx(train["bic"], rel=tolerance)
    if "gvif" in train:
        assert {test["term"]: test["gvif"] for test in explained["terms"]} == pytest.approx(
            train["gvif"], rel=1e-7
        )
        assert explained["whole_model"]["statistic"] == pytest.approx(train["f_statistic"], rel=tolerance)


def check_scores(case, study, name, compared, expected, tolerance):
    prefix = "weighted_" if case["weight"] else ""
    for metric, score in compared[name]["scores"].items():
        theirs = "mean_deviance" if "deviance" in metric else metric
        theirs = (
            "mean_poisson_deviance"
            if "mean_poisson_deviance" in expected and "deviance" in metric
            else theirs
        )
        assert score == pytest.approx(expected[prefix + theirs], rel=tolerance), metric
    predictions = study.predictions().set_index("id")
    for record, value in expected["first_predictions"].items():
        wanted = {f"{name}[{k}]": p for k, p in value.items()} if isinstance(value, dict) else {name: value}
        assert dict(predictions.loc[int(record), list(wanted)]) == pytest.approx(wanted, rel=100 * tolerance)


def test_all_cases_are_here():
    assert len(CASES) == 40


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_matches_r(path, tmp_path):
    case = json.loads(path.read_text())
    study, kind = study_for(case, tmp_path), case["model"]["kind"]
    on_fit, on_scores = {"penalized": (1e-3, 1e-5), "glm": (1e-6, 1e-6)}.get(kind, (1e-9, 1e-9))
    compared, explained = study.compare(), study.explain("model")
    check_fit(explained, case["train"], on_fit)
    if case["validation"]:
        check_scores(case, study, "model", compared, case["validation"], on_scores)
    if "nist_certified" in case:
        check_fit(explained, case["nist_certified"], 1e-9)
    if steps := case.get("selection", {}).get("path"):
        assert [(s["action"], s["term"] or None) for s in explained["steps"]] == [
            (s["action"], s["term"]) for s in steps
        ]
        gains = [
            [step["criterion"] - own[0]["criterion"] for step in own] for own in (explained["steps"], steps)
        ]
        assert gains[0] == pytest.approx(gains[1], abs=1e-5)
    if "cv" in case:
        assert compared["model"]["tuned"] == {"lambda": case["cv"]["lambda_min"]}
        assert compared["simpler"]["tuned"] == {"lambda": case["cv"]["lambda_1se"]}
        curve = [point["held_out"] for point in explained["tuning"][0]["points"]]
        assert curve == pytest.approx(case["cv"]["mean_deviance"], rel=1e-5)
        check_fit(study.explain("simpler"), case["at_lambda_1se"]["train"], on_fit)
        check_scores(case, study, "simpler", compared, case["at_lambda_1se"]["validation"], on_scores)
