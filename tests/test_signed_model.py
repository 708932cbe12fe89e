"""What `final` scored is what predicts: later, elsewhere, and whatever the other records are."""

import io
import json
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest

import common_benchmark as benchmark

from .helpers import RANDOM, ROOT, Study, cli, policies
from .test_every_candidate import KINDS

DATA, NEW = policies(), policies(40, seed=5).assign(id=lambda d: d.id + 1000)
BANDED = {"glm": {"model": "glm", "formula": "bin(x, [-1, 0, 1]) + z + region"}}
SAVED = {name: kind for name, kind in KINDS.items() if name != "python"}
PINNED = ROOT / "tests" / "models" / "format-1"


def values(outcome):
    assert outcome.code == 0, outcome.text
    return pd.read_csv(io.StringIO(outcome.out)).filter(like="prediction").to_numpy()


def predicted(own, table=NEW, *options):
    return own.run("predict", *options, own.write(table, "new.csv"))


@pytest.fixture
def signed(study):
    own = study(candidates=BANDED, partitions=RANDOM)
    own.ok("split")
    own.tested = own.ok("final")
    return own


def test_the_signed_model_is_the_one_that_was_scored(signed):
    test = DATA[signed.partitions().partition == "test"]
    errors = values(predicted(signed, test)).ravel() - test.y
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(
        signed.tested["candidates"][1]["scores"]["rmse"], rel=1e-12
    )


def relock_with_other_predictors(own):
    own.write(policies(900, seed=3))
    own.edit(predictors={"noise": "number"}, candidates={"tree": {"model": "tree"}})
    own.ok("split", "--relock", "all new")


@pytest.mark.parametrize(
    "change",
    [
        lambda own: own.edit(candidates={"glm": {"model": "glm", "formula": "bin(x, [0.5]) + z"}}),
        lambda own: own.edit(candidates=BANDED | {"better": {"model": "glm"}}),
        lambda own: own.edit(candidates={"broken": {"model": "nonsense"}}),
        lambda own: shutil.rmtree(own.results),
        relock_with_other_predictors,
    ],
)
def test_nothing_but_final_changes_what_predicts(signed, change):
    before = values(predicted(signed))
    change(signed)
    after = predicted(signed)
    assert values(after).tolist() == before.tolist() and "glm, as signed by look 1" in after.text
    signed.ok("save", signed.folder / "m.model")
    assert (
        values(cli("predict", signed.folder / "new.csv", "--model", signed.folder / "m.model")).tolist()
        == before.tolist()
    )


def test_monitor_uses_the_signed_model_after_a_relock(signed):
    newer = policies(300, seed=8).assign(id=lambda d: d.id + 5000)
    expected = np.sqrt(np.mean((values(predicted(signed, newer)).ravel() - newer.y) ** 2))
    relock_with_other_predictors(signed)
    found = signed.ok("monitor", signed.write(newer, "newer.csv"))
    assert found["selected"] == "glm" and found["candidates"][1]["scores"]["rmse"] == pytest.approx(expected)
    signed.edit(task={"outcome": "size", "kind": "number"}).ok("split", "--relock", "another outcome")
    assert "signed for another outcome" in signed.refused("monitor", signed.folder / "newer.csv", code=3)


def test_a_named_candidate_is_the_present_one_and_each_final_signs(signed):
    first = values(predicted(signed)).tolist()
    signed.edit(candidates={"glm": {"model": "glm"}})
    present = predicted(signed, NEW, "--candidate", "glm")
    assert values(present).tolist() != first and "not signed" in present.text
    signed.ok("final", "--again", "a better one")
    assert values(predicted(signed)).tolist() == values(present).tolist()
    assert signed.edit(candidates=BANDED).ok("final")["look"] == 1
    assert values(predicted(signed)).tolist() == first


def test_a_lost_signed_model_is_not_replaced_in_silence(signed):
    next(signed.lock.glob("model-*.zip")).write_bytes(b"PK")
    assert "signed model was changed" in signed.refused("predict", signed.write(NEW, "new.csv"), code=3)


def test_an_old_score_is_never_shown_as_a_changed_models(study):
    candidates = BANDED | {"theirs": {"model": "external", "column": "quote"}}
    own = study(DATA.assign(quote=10.3 + DATA.x), candidates=candidates)
    own.ok("split")
    own.ok("final", "--also", "theirs", "--also", "glm")
    assert own.ok("report")["findings"] == []
    own.write(DATA.assign(quote=10.3 + DATA.x + (DATA.part == "test")))
    assert [(f["kind"], f["candidate"]) for f in own.ok("report")["findings"]] == [
        ("looks", None),
        ("changed", "theirs"),
    ]
    own.edit(candidates=candidates | {"glm": {"model": "glm"}}).ok("report")
    page = (own.results / "report.html").read_text(encoding="utf-8")
    assert "glm (as it was)" in page and "bin(x, [-1, 0, 1])" in page
    assert [finding["candidate"] for finding in own.ok("compare")["findings"]] == [None, "glm", "theirs"]


def test_diff_scores_the_candidates_as_they_stand(study):
    first, second = study(name="a"), study(name="b")
    first.compare(), second.compare()
    second.edit(candidates={"glm": {"model": "glm", "formula": "z"}})
    joint = {
        c["name"]: c["scores"]["rmse"]
        for c in cli("diff", first.path, second.path, "--json").json["joint"]["candidates"]
    }
    assert joint["b: glm"] == second.compare()["glm"]["scores"]["rmse"] != joint["a: glm"]


@pytest.fixture(scope="module")
def every_kind(tmp_path_factory):
    predictors = {"x": "number", "z": {"type": "number", "available_when": "w > 1", "when_late": "estimate"}}
    own = Study(
        tmp_path_factory.mktemp("kinds"),
        DATA.assign(x=DATA.x.mask(DATA.id % 23 == 0)),
        task={"outcome": "cost", "kind": "number", "exposure": "exposure"},
        predictors=predictors | {"region": "category", "root": {"type": "number", "sql": "sqrt(abs(noise))"}},
        candidates=KINDS,
    )
    own.compare("--allow-code")
    return own


@pytest.mark.parametrize("name", ["baseline", *SAVED])
def test_a_saved_model_alone_gives_the_studys_predictions(every_kind, name, tmp_path, monkeypatch):
    expected = every_kind.predictions()[name]
    held = (
        pd.read_csv(every_kind.folder / "data.csv")
        .query("part == 'validation'")
        .drop(columns=["cost", "claims"])
    )
    every_kind.ok("save", "--candidate", name, tmp_path / "m.model")
    monkeypatch.chdir(tmp_path)
    held.to_csv("new.csv", index=False)
    np.testing.assert_allclose(
        values(cli("predict", "new.csv", "--model", "m.model")).ravel(), expected, rtol=1e-12
    )
    model = benchmark.load_model("m.model")
    for data in (held, "new.csv", held.set_index("id")):
        np.testing.assert_allclose(model.predict(data).table.prediction, expected, rtol=1e-12)
    np.testing.assert_allclose(
        model.predict(held.drop(columns="exposure"), rate=True).table.prediction * held.exposure.to_numpy(),
        expected,
    )
    with zipfile.ZipFile("m.model") as archive:
        sizes = [np.load(archive.open(own)).size for own in archive.namelist() if own.endswith(".npy")]
    assert (DATA.part == "train").sum() not in sizes


@pytest.mark.parametrize("model", ["glm", "lasso", "tree", "forest", "boosting"])
def test_a_saved_model_of_classes(study, model):
    own = study(
        task={"outcome": "grade", "kind": "multiclass"},
        evaluation={"primary": "log_loss"},
        candidates={"m": {"model": model}},
    )
    own.compare()
    own.ok("save", "--candidate", "m", own.folder / "m.model")
    found = benchmark.load_model(own.folder / "m.model").predict(DATA[DATA.part == "validation"]).table
    np.testing.assert_allclose(
        found[[f"prediction[{k}]" for k in "abc"]], own.predictions().filter(like="m["), rtol=1e-12
    )


def test_python_is_not_saved_and_is_signed_by_its_settings(every_kind, study):
    assert "holds no code" in every_kind.refused(
        "save", "--candidate", "python", "--allow-code", every_kind.folder / "m"
    )
    own = study(candidates={"m": {"model": "python", "estimator": "sklearn.linear_model:Ridge"}})
    own.ok("split")
    own.ok("final", "--allow-code")
    assert "refitted" in predicted(own, NEW, "--allow-code").text and predicted(own).code == 2
    own.edit(candidates={"m": {"model": "python", "estimator": "sklearn.linear_model:Lasso"}})
    assert predicted(own, NEW, "--allow-code").code == 3


def test_save_overwrites_only_a_model(signed):
    assert (
        "would be overwritten" in signed.refused("save", signed.path) and "version" in signed.path.read_text()
    )
    for _ in range(2):
        signed.ok("save", signed.folder / "m.model")
    assert (signed.folder / "m.model").read_bytes() == next(signed.lock.glob("model-*.zip")).read_bytes()


def test_warnings_count_and_place_what_the_fit_never_saw(signed):
    table = "id,x,z,region\n1,0,2,north\n\n2,,2,NORTH\n3,0,99,atlantis\n4,,2,\n"
    found = signed.ok("predict", signed.write(table, "new.csv"))
    said = " ".join(found["warnings"])
    assert "x is blank, as it never was in the fit, in 2 records (first on line 4)" in said
    assert "region has a level not seen in the fit in 1 record (first on line 5)" in said
    assert (
        "z lies outside the fit's range" in said and "region is blank" in said and len(found["warnings"]) == 4
    )


def test_a_missing_exposure_names_rate(every_kind):
    assert "--rate" in predicted(every_kind, NEW.drop(columns="exposure"), "--candidate", "glm").text


LINE = pd.DataFrame({"id": range(60), "y": 1000.0 + 50 * np.arange(60), "part": ["train", "validation"] * 30})
REPLAYS = {
    "a code": (
        {"x": {"type": "number", "sql": "case when code::varchar = '01' then 2000 else 1000 end"}},
        LINE.assign(code=["01", "01", "A3"] * 20, y=[2000, 2000, 1000] * 20).to_csv(index=False),
        ["id,code\n1,01\n2,02\n", "id,code\n1,01\n2,A3\n"],
    ),
    "a decimal mark": (
        {"x": "number"},
        LINE.assign(x=LINE.y + 0.5, y=LINE.y + 0.5).to_csv(index=False, sep="\t", decimal=","),
        ["id\tx\n1\t2.000\n", "id\tx\n1\t2.000\n2\t2.100,5\n", "id,x\n1,2000.0\n2,0.5\n"],
    ),
    "an order of day and month": (
        {"x": {"type": "number", "sql": "1000 * month(day)"}},
        LINE.assign(
            day=[f"25/{1 + i % 11:02}/2020" for i in range(60)], y=1000 + 1000 * (LINE.id % 11)
        ).to_csv(index=False),
        ["id,day\n1,01/02/2024\n", "id,day\n1,01/02/2024\n2,25/03/2024\n", "id,day\n1,2024-02-01\n"],
    ),
}


@pytest.mark.parametrize("name", REPLAYS)
def test_a_record_is_read_as_in_the_study_whatever_its_neighbours(study, name):
    predictors, table, files = REPLAYS[name]
    own = study(table, predictors=predictors, partitions={"method": "column", "column": "part"})
    own.ok("split")
    own.ok("save", own.folder / "m.model")
    for text in files:
        assert values(predicted(own, text))[0, 0] == pytest.approx(2000)
        assert values(cli("predict", own.folder / "new.csv", "--model", own.folder / "m.model"))[
            0, 0
        ] == pytest.approx(2000)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a decimal mark", "id\tx\n1\t2.000\n2\t0.5\n"),
        ("an order of day and month", "id,day\n1,01/02/2024\n2,03/25/2024\n"),
    ],
)
def test_a_file_at_odds_with_the_study_is_refused(study, name, text):
    own = study(
        REPLAYS[name][1], predictors=REPLAYS[name][0], partitions={"method": "column", "column": "part"}
    )
    own.ok("split")
    assert "new.csv:" in own.refused("predict", own.write(text, "new.csv"))


def rewritten(source, target, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        contents = json.loads(old.read("contents.json"))
        change(contents)
        for name in old.namelist():
            new.writestr(name, json.dumps(contents) if name == "contents.json" else old.read(name))
    return target


def with_sql(sql):
    return lambda contents: contents["reading"]["predictors"].update(x={"type": "number", "sql": sql})


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda contents: contents.update(format=2), "a later release"),
        (lambda contents: contents.update(model={"Popen": {"args": "true"}}), "damaged"),
        (lambda contents: contents.update(model={"Constant": {"value": "text"}}), "damaged"),
        (lambda contents: contents.pop("ranges"), "damaged"),
        (with_sql("(select 1 from read_csv('other.csv'))"), "not allowed"),
        (with_sql("getenv('HOME')"), "not allowed"),
        (
            lambda contents: contents["reading"]["data"].update(
                columns={"a": {"type": "number", "shell": "x"}}
            ),
            "not a key",
        ),
    ],
)
def test_a_model_file_that_was_edited(signed, change, said):
    edited = rewritten(next(signed.lock.glob("model-*.zip")), signed.folder / "m.model", change)
    outcome = cli("predict", signed.write(NEW, "new.csv"), "--model", edited)
    assert outcome.code == 2 and said in outcome.text and "m.model" in outcome.text


def test_a_cut_or_damaged_file_never_gives_other_predictions(signed):
    whole, draw = next(signed.lock.glob("model-*.zip")).read_bytes(), np.random.default_rng(0)
    expected, refusals = values(predicted(signed)).tolist(), 0
    for at in draw.integers(0, len(whole), 20):
        for content in (whole[:at], whole[:at] + bytes([whole[at] ^ 16]) + whole[at + 1 :]):
            outcome = cli("predict", signed.folder / "new.csv", "--model", signed.write(content, "m.model"))
            assert outcome.code == 2 or values(outcome).tolist() == expected
            refusals += outcome.code == 2
    assert refusals > 30


def test_history_comes_with_the_file_or_the_model_says_what_it_lacks(study):
    table = DATA.assign(holder=DATA.id % 200, start=(2019 + (DATA.id - 1) // 200).astype(str) + "-01-01")
    own = study(
        table,
        task={"outcome": "y", "kind": "number", "prediction_time": "start", "horizon": "12 months"},
        eligibility={"freeze_date": "2022-01-01"},
        predictors={"x": "number", "last": {"type": "number", "previous": "y", "by": "holder"}},
        partitions=RANDOM | {"group": "holder"},
    )
    own.ok("split")
    own.ok("final")
    own.ok("save", own.folder / "m.model")
    renewal, model = (
        pd.DataFrame({"id": [0], "holder": [7], "start": ["2022-01-01"], "x": [0]}),
        benchmark.load_model(own.folder / "m.model"),
    )
    with_history = pd.concat([renewal, table[table.holder == 7]])
    assert model.predict(with_history).table.prediction[0] == pytest.approx(
        values(predicted(own, renewal))[0, 0], rel=1e-12
    )
    with pytest.raises(benchmark.InvalidInput, match="no column 'y'"):
        model.predict(renewal)


@pytest.mark.parametrize("name", ["amounts", "classes"])
def test_model_files_of_format_1_still_predict(name):
    """Each is a blend of every kind, written by release 1.1.0 beside the predictions of its study."""
    found = values(cli("predict", PINNED / "records.csv", "--model", PINNED / f"{name}.model"))
    np.testing.assert_allclose(found, pd.read_csv(PINNED / f"{name}.csv"), rtol=1e-9)


def test_a_look_of_format_1_is_refitted_or_refused(tmp_path):
    """Written by release 1.0.0, with a personal group and a bound of seven digits."""
    shutil.copytree(ROOT / "tests" / "locks" / "format-1-look", tmp_path, dirs_exist_ok=True)
    protocol, recorded = tmp_path / "study.yaml", json.loads((tmp_path / "final.json").read_text())
    for _ in ("as it was written", "migrated"):
        replayed = cli("final", "--json", protocol).json["candidates"]
        assert [now | then for now, then in zip(replayed, recorded["candidates"], strict=True)] == replayed
        assert [own["verdict"] for own in replayed] == ["tied", "selected"]
        outcome = cli("predict", tmp_path / "data.csv", protocol)
        np.testing.assert_allclose(
            values(outcome), pd.read_csv(tmp_path / "predicted.csv")[["prediction"]], rtol=1e-9
        )
        assert "refitted" in outcome.text
        assert cli("split", "--json", protocol).json["fingerprint"] == recorded["fingerprint"]
    assert json.loads((tmp_path / "study.lock" / "lock.json").read_text())["format"] == 2
    assert (tmp_path / "study.lock" / "groups.csv").read_text() == "group,partition,fold\n"
    protocol.write_text(protocol.read_text().replace("x + region", "x"))
    assert cli("predict", tmp_path / "data.csv", protocol).code == 3
    assert cli("final", "--again", "to sign it", protocol).code == 0
    assert cli("predict", tmp_path / "data.csv", protocol).code == 0


def test_many_predictions_are_written_as_few_are(signed):
    ids = ["=1+1", 'a "b", c', "é", *map(str, range(25_000))]
    table = NEW.sample(len(ids), replace=True, random_state=0).assign(id=ids)
    many, few = (
        pd.read_csv(io.StringIO(predicted(signed, own).out), dtype=str) for own in (table, table[:50])
    )
    assert len(many) == len(ids) and many[:50].equals(few) and few.id[0] == "'=1+1"


def test_keys_and_codes_after_a_spreadsheet(study):
    table = DATA.assign(policy=DATA.id.map("{:05}".format), zone=DATA.w.map("0{}".format), start="2020-01-01")
    claims = pd.DataFrame({"policy": table.policy[::2], "day": "2019-06-01"})
    own = study(
        table,
        data={"events": {"claims": {"path": "claims.csv", "key": "policy", "date": "day"}}},
        task={"outcome": "y", "kind": "number", "prediction_time": "start", "horizon": "12 months"},
        eligibility={"freeze_date": "2021-01-01"},
        predictors={
            "zone": "category",
            "recent": {"type": "number", "events": "claims", "window": "12 months"},
        },
    )
    own.write(claims, "claims.csv")
    own.ok("split")
    own.ok("save", own.folder / "m.model")
    model = benchmark.load_model(own.folder / "m.model")
    clean = model.predict(table, events={"claims": claims}).table.prediction
    assert model.predict(table.assign(zone=table.w), events={"claims": claims}).table.prediction.equals(clean)
    none = model.predict(table, events={"claims": own.write("policy,day\n", "none.csv")}).table.prediction
    assert none[1::2].equals(clean[1::2]) and not none.equals(clean)
    assert "leading zeros" in own.refused("predict", own.write(table.assign(policy=table.id), "new.csv"))


def test_monitor_knows_records_that_have_left_and_needs_no_candidates(signed):
    signed.write(DATA[:300])
    signed.edit(candidates=None).ok("split", "--relock", "a rolling window")
    assert signed.ok("monitor", signed.write(pd.concat([DATA, NEW]), "new.csv"))["records"] == len(NEW)
