"""Public data sets as problems: those that come with this project and its libraries, and any in a folder."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import statsmodels.api as sm
from sklearn import datasets

from ..helpers import ROOT
from .shapes import CLASS_FAMILIES, Problem


@dataclass(frozen=True)
class Described:
    outcome: str
    family: str
    unused: tuple[str, ...] = ()
    exposure: str | None = None
    group: str | None = None
    codes: tuple[str, ...] = ()  # categories that are written as numbers


CAR_OUTCOMES = ("clm", "numclaims", "claimcst0", "X_OBSTAT_")
FILES = {
    "Wage": ("Wage.csv", Described("wage", "gaussian", ("logwage", "region"))),
    "Credit": ("Credit.csv", Described("Balance", "gaussian", ("ID",))),
    "Carseats": ("Carseats.csv", Described("Sales", "gaussian")),
    "Hitters": ("Hitters.csv", Described("Salary", "gaussian", ("Player",))),
    "Default": ("Default.csv", Described("default", "binomial")),
    "Hospital stays": ("patient_length_of_stay.csv", Described("days", "poisson", ("weight",))),
    "dataCar claims": ("dataCar.csv.gz", Described("numclaims", "poisson", CAR_OUTCOMES, "exposure")),
    "dataCar cost": ("dataCar.csv.gz", Described("claimcst0", "tweedie", CAR_OUTCOMES, "exposure")),
    "AutoClaims": ("AutoClaims.csv", Described("PAID", "gamma")),
    "AutoBi": ("AutoBi.csv", Described("LOSS", "gamma", ("CASENUM",), codes=("MARITAL",))),
    "Swedish motorcycles": (
        "swmotorcycle.csv.gz",
        Described("ClaimNb", "poisson", ("ClaimAmount",), "Exposure"),
    ),
    "Glass": ("fgl.csv", Described("type", "multinomial")),
}


def public_tables(folder):
    """Each as its name, its table and its description."""
    rand = pd.read_csv(ROOT / "sample_data" / "rand_hie.csv")
    yield "RAND spending", rand, Described("meddol", "gaussian", group="zper")
    for name, load, family in (
        ("Diabetes", datasets.load_diabetes, "gaussian"),
        ("Breast cancer", datasets.load_breast_cancer, "binomial"),
        ("Wine", datasets.load_wine, "multinomial"),
    ):
        yield name, load(as_frame=True).frame, Described("target", family)
    yield "Affairs", sm.datasets.fair.load_pandas().data, Described("affairs", "tweedie")
    yield "Votes", sm.datasets.anes96.load_pandas().data, Described("vote", "binomial")
    for name, (file, described) in FILES.items():
        if (folder / file).exists():
            yield name, pd.read_csv(folder / file), described


def as_problem(table, described, seed):
    """With 70% of the groups, or of the records, in train."""
    table = table.dropna(subset=described.outcome).astype(dict.fromkeys(described.codes, "string"))
    if described.exposure:
        table = table[table[described.exposure] > 0]
    table = table.reset_index(drop=True)
    roles = {described.outcome, described.exposure, described.group, *described.unused}
    predictors = table[[name for name in table if name not in roles]]
    predictors = predictors.set_axis([f"x{i}" for i in range(predictors.shape[1])], axis=1)
    draw, y = np.random.default_rng(seed), table[described.outcome]
    group = draw.permutation(len(table))[pd.factorize(table.get(described.group, table.index))[0]]
    found = predictors.assign(
        y=pd.factorize(y, sort=True)[0] if described.family in CLASS_FAMILIES else y,
        exposure=table.get(described.exposure, 1.0),
        weight=1.0,
        group=group,
        is_train=draw.random(len(table))[group] < 0.7,
    )
    return Problem(found, described.family, list(predictors))
