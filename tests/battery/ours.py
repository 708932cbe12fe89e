"""A problem as a study, through the same commands as a user's."""

import numpy as np

from ..helpers import Study
from .shapes import CLASS_FAMILIES, TREE_FAMILIES

PRIMARY = {
    "gaussian": "rmse",
    "poisson": "poisson_deviance",
    "negative_binomial": "poisson_deviance",
    "gamma": "gamma_deviance",
    "inverse_gaussian": "tweedie_deviance(3)",
    "tweedie": "tweedie_deviance(1.5)",
    "binomial": "log_loss",
    "multinomial": "log_loss",
}
KINDS = {"binomial": "binary", "multinomial": "multiclass"}
TREES = ("tree", "forest", "boosting")


def candidates_for(problem, models):
    family = {"family": problem.family} | ({"power": 1.5} if problem.family == "tweedie" else {})
    linear = family | {"formula": problem.formula}
    every = {model: {"model": model} | linear for model in ("glm", "lasso", "ridge", "elastic_net")}
    every |= {"gam": {"model": "gam"} | family, "plain": {"model": "glm"} | family}
    every["search"] = every["glm"] | {"search": "both"}
    if problem.family in TREE_FAMILIES:
        every |= {model: {"model": model} | family for model in TREES}
        every["stack"] = {"model": "blend", "of": ["glm", "tree"], "combine": "stack"}
    if "claims" in problem.table:
        part = {"model": "glm", "formula": problem.formula}
        every["two_part"] = {
            "model": "frequency_severity",
            "count": "claims",
            "frequency": part,
            "severity": part,
        }
    return {
        name: every[name] for name in models or [name for name in every if name != "plain"] if name in every
    }


def study_of(folder, problem, models=None):
    table, has_classes = problem.table, problem.family in CLASS_FAMILIES
    task = {"outcome": "y", "kind": KINDS.get(problem.family, "number"), "weight": "weight"}
    if problem.family == "multinomial":
        table = table.assign(y=[f"class {code:02}" for code in table.y])
    return Study(
        folder,
        table.assign(id=range(len(table)), part=np.where(table.is_train, "train", "validation")),
        task=task if has_classes else task | {"exposure": "exposure"},
        predictors={
            name: "category" if problem.is_category(name) else "number" for name in problem.predictors
        },
        partitions={"method": "column", "column": "part", "group": "group"},
        evaluation={"primary": PRIMARY[problem.family]},
        candidates=candidates_for(problem, models),
    )


def predictions(folder, problem, models=None):
    """Each candidate's predictions for every record, with a column for each class where there are classes."""
    study = study_of(folder, problem, models)
    compared = study.compare()
    found = {}
    for name in [candidate["name"] for candidate in compared["candidates"]]:
        rows = study.ok("predict", "--candidate", name, study.folder / "data.csv")["predictions"]
        found[name] = _shaped(problem, np.array([list(row.values())[1:] for row in rows]))
    return found


def on_validation(folder, problem, models):
    """The same from `compare` alone, which is quicker, with NaN for the training records."""
    study = study_of(folder, problem, models)
    study.ok("split")
    study.run("compare", "--no-cache")
    listing = study.predictions().set_index("id").reindex(problem.table.index)
    found = {name: listing.filter(regex=rf"^{name}(\[|$)").to_numpy() for name in models}
    return {name: _shaped(problem, values) for name, values in found.items() if values.size}


def _shaped(problem, values):
    return np.hstack([1 - values, values]) if problem.family == "binomial" else values.squeeze()
