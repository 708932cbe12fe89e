"""Data that is valid but next to useless gives results or reasons, and never a crash."""

import re

import numpy as np
import pytest

from .helpers import RANDOM, policies

DATA = policies(150)
TABLES = {
    "five records": DATA[:5],
    "constant outcome": DATA.assign(cost=3.0),
    "no claims": DATA.assign(cost=0.0, claims=0),
    "one claim": DATA.assign(cost=1.0 * (DATA.id == 1), claims=1 * (DATA.id == 1), lapsed=1 * (DATA.id == 1)),
    "constant predictors": DATA.assign(x=1, z=2, region="a"),
    "empty predictors": DATA.assign(x=np.nan, region=np.nan),
    "a level each": DATA.assign(
        region="r" + DATA.id.astype(str), grade=DATA.grade.mask(DATA.id == 4, "rare")
    ),
    "huge": DATA.assign(cost=DATA.cost * 1e90, x=DATA.x * 1e90),
    "tiny": DATA.assign(cost=DATA.cost * 1e-40, x=DATA.x * 1e-40, exposure=DATA.exposure * 1e-12),
    "exact fit": DATA.assign(cost=DATA.z * 2),
}
EVERY_KIND = {model: {"model": model} for model in ("glm", "gam", "lasso", "ridge", "tree", "boosting")} | {
    "forest": {"model": "forest", "trees": 8},
    "search": {
        "model": "glm",
        "search": "both",
        "formula": "spline(x, 3) + poly(z, 2) + bin(x, 3) + merge(region, 2)",
    },
    "components": {"model": "glm", "formula": "pca(x, z, k=2)"},
    "stack": {"model": "blend", "of": ["glm", "baseline"], "combine": "stack"},
}
TASKS = {
    "number": ({"outcome": "cost", "exposure": "exposure"}, ["rmse", "r2", "gini", "actual_to_expected"]),
    "count": ({"outcome": "claims"}, ["poisson_deviance", "gini"]),
    "multiclass": ({"outcome": "grade"}, ["auc", "log_loss"]),
    "binary": ({"outcome": "lapsed"}, ["log_loss", "auc"]),
}
CASES = [(name, "number") for name in TABLES]
CASES += [(name, kind) for name in ("five records", "one claim", "a level each") for kind in list(TASKS)[1:]]
ON_FOLDS = set(EVERY_KIND) - {"glm", "gam", "components"}
# The candidates that cannot be fitted, and why. Any other failure is a fault.
EXCUSES = {
    ("five records", "number"): (["search"], "no more records than coefficients"),
    ("five records", "count"): (EVERY_KIND, "needs an outcome above zero"),
    ("five records", "multiclass"): (ON_FOLDS, "needs two classes|no more records than coefficients"),
    ("five records", "binary"): (ON_FOLDS, "needs two classes|no more records than coefficients"),
    ("one claim", "count"): (EVERY_KIND, "needs an outcome above zero"),
    ("one claim", "binary"): (EVERY_KIND, "needs two classes"),
}


@pytest.mark.parametrize(("name", "kind"), CASES)
def test_every_command_ends_cleanly(study, name, kind):
    task, (primary, *secondary) = TASKS[kind]
    evaluation = {"primary": primary, "secondary": secondary, "segments": ["region"]}
    own = study(
        TABLES[name],
        task=task | {"kind": kind},
        evaluation=evaluation,
        partitions=RANDOM,
        candidates=EVERY_KIND,
    )
    own.ok("split")
    found = own.run("compare", "--json").json["candidates"]
    failed = {c["name"]: c["reason"] for c in found if c["status"] == "failed"}
    may_fail, reason = EXCUSES.get((name, kind), ((), ""))
    assert set(failed) == set(may_fail)
    assert [why for why in failed.values() if not re.search(reason, why)] == []
    explained = [
        ["explain", candidate] for candidate in ("glm", "gam", "lasso", "search", "tree", "boosting")
    ]
    for command in (
        ["compare", "--json"],
        ["compare"],
        *explained,
        ["explore"],
        ["audit"],
        ["final"],
        ["report"],
    ):
        outcome = own.run(*command)
        assert (
            outcome.code in ((0, 1, 4) if failed else (0, 1)) and outcome.text and " nan" not in outcome.text
        ), outcome.text
    assert (own.results / "report.html").exists()
