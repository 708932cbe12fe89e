"""Studies on public data, against figures that were computed apart from this tool."""

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import mean_poisson_deviance

from .helpers import SHARED, Study, cli, needs_shared

pytestmark = needs_shared


@pytest.fixture
def real(tmp_path):
    def copy(name):
        study = Study(tmp_path / "protocols", name=name)
        (tmp_path / "data").symlink_to(SHARED / "data")
        study.path.write_text(text := (SHARED / "protocols" / f"{name}.yaml").read_text())
        study.sections = yaml.safe_load(text)
        return study

    return copy


def sizes(found):
    return [found["counts"][name] for name in ("eligible", "train", "validation", "test", "gap")]


def test_french_motor(real):
    study = real("french-motor")
    found = study.ok("split")
    assert found["counts"]["eligible"] == 678_013
    assert list(found["groups"].values()) == [317_259, 105_753, 105_753, 0]
    compared = study.compare()
    data = pd.read_csv(SHARED / "data" / "freMTPL2freq.csv.gz").merge(study.partitions())
    data["driver"] = np.digitize(data.DrivAge, [21, 26, 31, 41, 51, 71]).astype(str)
    data["vehicle"] = np.digitize(data.VehAge, [1, 11]).astype(str)
    data["log_density"] = np.log(data.Density)
    names = [
        "Area",
        "VehBrand",
        "VehGas",
        "Region",
        "driver",
        "vehicle",
        "VehPower",
        "BonusMalus",
        "log_density",
    ]
    design, train, held = (
        pd.get_dummies(data[names], drop_first=True),
        data.partition == "train",
        data.partition == "validation",
    )
    oracle = PoissonRegressor(alpha=0, solver="newton-cholesky", tol=1e-8)
    oracle.fit(design[train], (data.ClaimNb / data.Exposure)[train], sample_weight=data.Exposure[train])
    expected = mean_poisson_deviance(data.ClaimNb[held], oracle.predict(design[held]) * data.Exposure[held])
    assert compared["glm"]["scores"]["poisson_deviance"] == pytest.approx(expected, rel=1e-7)
    assert compared["selected"] == "boosted"
    assert study.ok("audit")["findings"] == []


def test_french_motor_split_by_record_has_twins(real):
    study = real("french-motor")
    study.edit(
        partitions={key: value for key, value in study.sections["partitions"].items() if key != "group"}
    )
    study.ok("split")
    assert [finding["kind"] for finding in study.ok("audit", code=1)["findings"]] == ["twins"]


def test_french_premium(real):
    study = real("french-premium")
    assert "195 events" in study.compare()["warnings"][0]
    study.edit(task=study.sections["task"] | {"outcome": "paid_claims"}, candidates=None)
    assert study.seen().outcome.sum() == 26_444
    study.edit(task=study.sections["task"] | {"outcome": "cost"})
    assert study.seen().outcome.sum() == pytest.approx(49_302_196.05, abs=0.005)


def test_fleet(real):
    study = real("fleet")
    assert sizes(study.ok("split")) == [87_228, 26_530, 29_648, 31_050, 0]
    assert study.compare()["requirement"][0]["met"]


def test_hospital(real):
    study = real("hospital")
    assert sizes(study.ok("split")) == [9_997, 6_998, 0, 2_999, 0]
    assert study.compare()["scored_on"] == "out_of_fold"
    assert study.ok("audit")["findings"] == []


def test_wisconsin(real):
    study = real("wisconsin")
    assert sizes(study.ok("split")) == [4_485, 2_263, 1_112, 1_110, 0]
    prior = study.seen().prior_claims
    assert (prior.isna().sum(), prior.sum()) == (77, 4_838)
    compared = study.compare()
    assert compared["baseline"]["scores"]["tweedie_deviance(1.5)"] == pytest.approx(516.47707, abs=1e-5)
    assert compared["premium"]["scores"]["tweedie_deviance(1.5)"] == pytest.approx(337.94028, abs=1e-5)
    assert compared["premium"]["scores"]["rmse"] == pytest.approx(66_031.790, abs=1e-3)
    study.edit(predictors=study.sections["predictors"] | {"yAvg": "number"}, withheld=None)
    study.ok("split", "--relock", "a leak on purpose")
    assert [f["column"] for f in study.ok("audit", code=1)["findings"] if f["kind"] == "leak"] == ["yAvg"]


OUTCOMES = {
    "ANUMotorClaims2022.csv": "Motor Net Incurred",
    "ANUTravelClaims2022.csv": "Incurred Loss",
    "AutoBi.csv": "LOSS",
    "AutoClaims.csv": "PAID",
    "Carseats.csv": "ShelveLoc",
    "Credit.csv": "Balance",
    "Default.csv": "default",
    "Hitters.csv": "Salary",
    "PropertyFundInsample.csv": "y",
    "Wage.csv": "wage",
    "WorkersComp.csv": "LOSS",
    "beMTPL97.csv.gz": "nclaims",
    "dataCar.csv.gz": "numclaims",
    "fgl.csv": "type",
    "longley.csv": "TOTEMP",
    "patient_length_of_stay.csv": "days",
    "pg16trainclaim.csv": "ClaimCharge",
    "pg16trainpol.csv.gz": "ClaimNb",
    "prostate.csv": "lpsa",
    "swmotorcycle.csv.gz": "ClaimNb",
}


@pytest.mark.parametrize("name", OUTCOMES)
def test_a_bare_file_gets_to_a_report_with_no_editing(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for command in (
        ["init", SHARED / "data" / name, "--outcome", OUTCOMES[name]],
        ["split"],
        ["compare"],
        ["report"],
    ):
        outcome = cli(*command)
        assert outcome.code == 0, outcome.text
        assert max(map(len, outcome.out.splitlines())) <= 80
    assert (tmp_path / "protocol.results" / "report.html").stat().st_size < 2e6
