"""audit, diff, export, predict, monitor and explore, and the forms of output."""

import io

import numpy as np
import pandas as pd
import pytest

import common_benchmark as benchmark

from .helpers import RANDOM, policies, process
from .oracles import smf

DATA, LARGE = policies(), policies(4000)
USUAL = {"x": "number", "z": "number", "region": "category"}


def findings(own):
    own.ok("split")
    outcome = own.run("audit", "--json")
    assert outcome.code == bool(outcome.json["findings"])
    return [(finding["kind"], finding["column"]) for finding in outcome.json["findings"]]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("outcome", "kind"), [("y", "number"), ("cost", "number"), ("lapsed", "binary"), ("grade", "multiclass")]
)
def test_honest_data_passes_the_audit(study, outcome, kind, seed):
    table = policies([120, 600, 3000, 3000][seed], seed)
    if seed == 3:  # coarse and related predictors, so that most records have a match by chance
        table = table.assign(x=table.x.round(), z=(table.x + table.z).round())
    evaluation = {"primary": "rmse" if kind == "number" else "log_loss"}
    assert (
        findings(
            study(
                table,
                task={"outcome": outcome, "kind": kind},
                evaluation=evaluation,
                withheld={"w": "protected"},
            )
        )
        == []
    )


def test_audit_finds_leaks_by_value_and_by_being_missing(study):
    table = LARGE.assign(paid=LARGE.cost * (1 + LARGE.noise / 20), adjuster=LARGE.noise.where(LARGE.cost > 0))
    own = study(
        table,
        task={"outcome": "cost", "kind": "number"},
        predictors=USUAL | {"paid": "number", "adjuster": "number"},
    )
    assert findings(own) == [("leak", "paid"), ("leak", "adjuster")]
    assert "Whether adjuster is missing" in own.run("audit").text


def test_audit_finds_a_proxy_and_drift(study):
    table = LARGE.assign(
        sex=np.where(LARGE.x + LARGE.noise / 3 > 0, "f", "m"), z=LARGE.z + 2 * (LARGE.part == "test")
    )
    assert findings(study(table, withheld={"sex": "protected"})) == [("proxy", "x"), ("drift", "z")]


def test_audit_finds_twins_and_names_the_group(study):
    table = pd.concat([DATA.assign(year=year) for year in (1, 2)])
    own = study(table, data={"id": ["id", "year"]}, partitions=RANDOM)
    assert findings(own) == [("twins", None), ("repeats", "id")] and "group: [id]" in own.run("audit").text
    assert (
        findings(
            study(table, name="grouped", data={"id": ["id", "year"]}, partitions=RANDOM | {"group": "id"})
        )
        == []
    )


@pytest.mark.parametrize(
    ("sections", "differs"),
    [
        ({"task": {"outcome": "size", "kind": "number"}}, ["task"]),
        ({"eligibility": {"rules": {"r": "id <= 100"}}}, ["eligibility"]),
        ({"predictors": {"x": "number"}, "evaluation": {"primary": "mae"}}, ["predictors", "evaluation"]),
        ({"partitions": RANDOM}, ["partitions"]),
        ({"data": {"path": "edited.csv"}}, ["data"]),
    ],
)
def test_diff_names_the_parts(study, sections, differs):
    first, second = study(), study(name="second", **sections)
    first.write(DATA.assign(x=-DATA.x), "edited.csv")
    found = second.ok("diff", first.path, code=1)
    assert (found["comparable"], found["differs"]) == (False, differs)
    assert found["records"]["eligible"]["common"] == (100 if "eligibility" in differs else 600)


def test_diff_joins_comparable_results(study):
    first, second = study(), study(name="second", candidates={"glm": {"model": "glm", "formula": "x"}})
    scores = [own.compare()["glm"]["scores"]["rmse"] for own in (first, second)]
    joint = {c["name"]: c for c in second.ok("diff", first.path)["joint"]["candidates"]}
    assert list(joint) == ["baseline", "study: glm", "second: glm"]
    assert joint["second: glm"]["difference"]["value"] == pytest.approx(scores[1] - scores[0])


@pytest.fixture
def outside(study):
    """A study with a model that was fitted on its export, as R or SAS would."""
    own = study(
        DATA.assign(id=lambda d: "=" + d.id.astype(str)),
        task={"outcome": "y", "kind": "number", "exposure": "exposure"},
    )
    own.ok("split")
    lock = own.ok("export", own.folder / "out")["fingerprint"]
    train, *others = (
        pd.read_csv(own.folder / "out" / f"{name}.csv") for name in ("train", "validation", "test")
    )
    assert list(train) == ["id", "x", "z", "region", "exposure", "y", "fold"] and all(
        "y" not in other for other in others
    )
    held = pd.concat(others)
    own.made = held[["id"]].assign(
        prediction=smf.wls("I(y / exposure) ~ x + z + region", train, weights=train.exposure)
        .fit()
        .predict(held)
    )
    own.write(own.made, "made.csv")
    return own.edit(
        candidates={
            "glm": {"model": "glm"},
            "r": {"model": "external", "path": "made.csv", "lock": lock, "predicts": "rate"},
        }
    )


def test_model_made_elsewhere_competes_on_equal_terms(outside):
    found = outside.compare()
    assert found["r"]["scores"] == pytest.approx(found["glm"]["scores"]) and found["r"]["fitted_elsewhere"]
    outside.write(outside.made.assign(id=outside.made.id.str.lstrip("'"), prediction=1.0), "made.csv")
    assert outside.compare()["r"]["scores"]["rmse"] > found["r"]["scores"]["rmse"]
    outside.ok("final", "--also", "r")
    outside.write(outside.made, "made.csv")
    outside.refused("final", "--also", "r", code=3)


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda own: own.write(own.made[2:], "made.csv"), "2 scored records, such as =4 and =9"),
        (lambda own: own.write(pd.concat([own.made, own.made[:1]]), "made.csv"), "repeats 1 id, such as '=4"),
        (lambda own: own.write(own.made.assign(prediction="high"), "made.csv"), "made.csv:2"),
        (lambda own: (own.folder / "made.csv").unlink(), "there is no file"),
        (
            lambda own: own.edit(evaluation={"primary": "mae"}).ok("split", "--relock", "why"),
            "made for the lock",
        ),
    ],
)
def test_bad_outside_predictions_fail_that_candidate(outside, spoil, said):
    spoil(outside)
    found = outside.compare(code=4)
    assert said in found["r"]["reason"] and found["glm"]["status"] == "ok"


def test_export_overwrites_only_its_own_files(study):
    own = study()
    own.ok("split")
    mine = own.write("mine", "train.csv")
    assert "would be overwritten" in own.refused("export", own.folder) and mine.read_text() == "mine"


def test_predict_reads_as_the_study_does(study):
    predictors = {
        "x": {"type": "number", "available_when": "w > 1"},
        "root": {"type": "number", "sql": "sqrt(z)"},
    }
    own = study(predictors=predictors, eligibility={"rules": {"r": "id > 10"}})
    own.compare()
    new = own.write(DATA[["id", "x", "z", "w"]][::-1].to_csv(index=False, sep=";", decimal=","), "new.csv")
    found = pd.read_csv(io.StringIO(own.run("predict", new).out))
    assert found.id.tolist() == DATA.id.tolist()[::-1]
    both = found.merge(own.predictions())
    np.testing.assert_allclose(both.prediction, both.glm)
    assert "no column 'w'" in own.refused("predict", own.write(DATA[["id", "x", "z"]], "new.csv"))


def test_monitor_scores_only_new_records(study):
    own = study(evaluation={"primary": "rmse", "require": {"max": 1.2}})
    own.ok("split")
    newer = policies(300, seed=4).assign(id=lambda d: d.id + 1000).drop(columns=["part", "fold"])
    found = own.ok("monitor", own.write(pd.concat([DATA, newer]), "new.csv"))
    errors = newer.y - smf.ols("y ~ x + z + region", DATA[DATA.part == "train"]).fit().predict(newer)
    assert found["records"] == 300 and found["candidates"][1]["scores"]["rmse"] == pytest.approx(
        np.sqrt((errors**2).mean())
    )
    assert not own.ok("monitor", own.write(newer.assign(y=newer.y + 2), "new.csv"), code=1)["requirement"][0][
        "met"
    ]
    assert (
        own.ok("monitor", own.write(newer.assign(z=newer.z.clip(3, 3.5)), "new.csv"), code=1)["findings"][0][
            "column"
        ]
        == "z"
    )
    assert "already in the lock" in own.refused("monitor", own.folder / "data.csv")


def test_monitor_without_ids_skips_the_locked_rows(study):
    own = study(data={"id": None}, partitions=RANDOM)
    own.ok("split")
    assert own.ok("monitor", own.write(pd.concat([DATA, policies(200, 4)]), "new.csv"))["records"] == 200


def test_monitor_needs_complete_outcomes(study):
    task = {"outcome": "y", "kind": "number", "prediction_time": "start", "horizon": "12 months"}
    own = study(DATA.assign(start="2020-01-01"), task=task, eligibility={"freeze_date": "2021-01-01"})
    own.ok("split")
    new = own.write(
        policies(200, 4).assign(id=lambda d: d.id + 1000, start=["2021-01-01", "2021-07-01"] * 100), "new.csv"
    )
    assert own.ok("monitor", new, "--freeze-date", "2022-01-01")["records"] == 100


def test_explore_describes_train(study):
    table = DATA.assign(
        z=DATA.z.mask(DATA.id % 50 == 1, 999),
        twin=DATA.x + DATA.noise / 10,
        region=DATA.region.mask(DATA.id == 1, "rare"),
    )
    own = study(table, predictors=USUAL | {"twin": "number"})
    own.ok("split")
    found, train = own.ok("explore"), table[table.part == "train"]
    assert found["records"] == 360 and found["distribution"]["mean"] == pytest.approx(train.y.mean())
    assert {band["level"]: band["means"][0] for band in found["one_way"]["region"]} == pytest.approx(
        dict(train.groupby("region").y.mean())
    )
    assert found["pairs"][0]["strength"] == pytest.approx(train.x.corr(train.twin, "spearman"))
    assert found["components"][0]["share"] == pytest.approx(
        np.linalg.eigvalsh(train[["x", "z", "twin"]].corr())[-1] / 3
    )
    assert "z is 999" in found["oddities"][0] and "rare (1)" in found["oddities"][1]


def test_forms_of_output(study):
    own = study(
        DATA.assign(region=DATA.region.replace({"west": "=cmd|[red]\x1b[2J"})),
        evaluation={"primary": "rmse", "segments": "region"},
    )
    rmse = own.compare()["glm"]["scores"]["rmse"]
    assert pd.read_csv(io.StringIO(own.run("compare", "--format", "csv").out)).rmse[1] == rmse
    assert (
        "| glm |" in (markdown := own.run("compare", "--format", "markdown").out)
        and r"=cmd\|\[red\]" in markdown
    )
    piped = process("compare", own.path).out
    assert "=cmd|[red]" in piped and "\x1b" not in piped and piped.isascii()


def test_python_api(study):
    own = study()
    assert benchmark.validate(own.path).counts["eligible"] == 600
    with pytest.raises(benchmark.LockError):
        benchmark.compare(own.path)
    assert benchmark.split(own.path).tables["partitions"].records.tolist() == [360, 120, 120]
    result = benchmark.compare(own.path, options=benchmark.Options(jobs=1))
    assert result.table.set_index("candidate").rmse["glm"] == result["glm"].scores[
        "rmse"
    ] and "is selected" in str(result)
    assert benchmark.explain("glm", own.path).table.term[1] == "x"
    assert benchmark.predict(own.folder / "data.csv", own.path).table.shape == (600, 2)
    assert all(getattr(benchmark, name).__doc__ for name in benchmark.__all__)


def test_failure_on_test_spends_a_look_only_if_the_verdict_stands(outside):
    outside.write(outside.made[:120].assign(prediction=outside.made.prediction[:120] + 50), "made.csv")
    outside.edit(candidates={"r": outside.sections["candidates"]["r"]} | {"glm": {"model": "glm"}})
    found = outside.ok("final", "--also", "r", code=4)
    assert [(c["name"], c["status"]) for c in found["candidates"]] == [
        ("baseline", "ok"),
        ("r", "failed"),
        ("glm", "ok"),
    ]
    outside.write(outside.made[:120], "made.csv")
    outside.edit(candidates={"r": outside.sections["candidates"]["r"]})
    assert "test was not scored" in outside.refused("final", "--again", "only r", code=4)
    assert outside.ok("compare")["look"] == 1
