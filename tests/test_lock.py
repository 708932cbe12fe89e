"""The lock, relocking, and the seal on test."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from .helpers import RANDOM, ROOT, cli, policies

GROUPED = RANDOM | {"group": "holder"}
TWO = {"glm": {"model": "glm"}, "small": {"model": "glm", "formula": "x"}}


def contents(folder):
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}


def ledger(own):
    return [json.loads(line) for line in (own.lock / "ledger.jsonl").read_text().splitlines()]


def test_no_lock(study):
    own = study()
    assert "benchmark split" in own.refused("compare", code=3)
    own.refused("split", "--check", code=3)
    assert not own.lock.exists() and not own.results.exists()


def test_only_split_and_final_write_and_only_on_change(study):
    own = study(partitions=GROUPED)
    own.ok("split")
    before = contents(own.lock)
    own.write(policies().sample(frac=1).assign(noise=0))
    own.edit(name="other", candidates=TWO).compare()
    own.ok("split", "--relock", "nothing changed")
    assert contents(own.lock) == before


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (
            lambda own: own.write(policies().assign(x=lambda d: d.x.mask(d.id == 5, 9))),
            "the values of x (number) changed",
        ),
        (lambda own: own.write(policies()[:-1]), "records changed from 600 to 599"),
        (lambda own: own.edit(partitions=RANDOM | {"seed": 2}), "seed changed from 1 to 2"),
        (lambda own: own.edit(evaluation={"primary": "mae"}), "primary changed from rmse to mae"),
        (
            lambda own: own.edit(predictors={"x": "number", "z": "number"}),
            "region.type (category) was removed",
        ),
        (lambda own: own.edit(eligibility={"rules": {"r": "x>0"}}), "was added"),
        (lambda own: own.write("id,partition,fold\n", "study.lock/partitions.csv"), "changed or removed"),
        (lambda own: own.write("", "study.lock/ledger.jsonl"), "changed or removed"),
        (lambda own: own.write("{", "study.lock/lock.json"), "damaged"),
        (lambda own: own.write('{"format": 99}', "study.lock/lock.json"), "later release"),
    ],
)
def test_stale_lock_says_what_changed(study, change, said):
    own = study(partitions=RANDOM)
    own.compare()
    change(own)
    for command in (["split"], ["compare"], ["final"], ["audit"], ["explain", "glm"]):
        assert said in own.refused(*command, code=3)


def test_expression_is_fingerprinted_as_parsed(study):
    own = study(eligibility={"rules": {"r": "x > -2.50 and region != 'a'"}})
    own.ok("split")
    assert (
        own.edit(eligibility={"rules": {"r": "(X>-2.5) AND \"region\" <> 'a' -- why"}}).ok("split")["lock"]
        == "unchanged"
    )


def test_lock_survives_a_checkout_with_other_line_ends(study):
    own = study()
    own.ok("split")
    for path in own.lock.iterdir():
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert own.compare()["selected"] == "glm"


@pytest.mark.parametrize("plan", [RANDOM, GROUPED, GROUPED | {"stratify": "y"}])
def test_whoever_had_a_partition_keeps_it(study, plan):
    """Through quarters in which records come, go, and come back."""
    every, draw = policies(), np.random.default_rng(0)
    own, unit, known = study(every[:200], partitions=plan), plan.get("group", "id"), {}
    own.ok("split")
    for size in (300, 400, 500, 600, None):
        placed = own.partitions().merge(every[["id", "holder"]]).drop_duplicates(unit)
        for key, partition in zip(placed[unit], placed.partition, strict=True):
            assert known.setdefault(key, partition) == partition
        assert (placed.partition == "test").mean() == pytest.approx(0.2, abs=0.03)
        if size:
            own.write(every[:size][draw.random(size) < 0.8])
            assert own.ok("split", "--relock", "next quarter")["moved_into_test"] == 0
    assert [entry.get("reason") for entry in ledger(own)] == [None, *["next quarter"] * 4]


def test_relock_counts_records_that_move_into_test(study):
    own = study(partitions=RANDOM)
    own.ok("split")
    before = own.partitions().partition
    moved = own.edit(partitions=RANDOM | {"seed": 5}).ok("split", "--relock", "new seed")["moved_into_test"]
    assert moved == ((own.partitions().partition == "test") & (before != "test")).sum() > 0
    assert "had been outside test" in " ".join(own.ok("final")["limits"])


def test_without_an_id_only_appending_is_accepted(study):
    own = study(policies()[:500], data={"id": None}, partitions=RANDOM)
    own.ok("split")
    before = own.partitions()
    own.write(policies()[::-1])
    assert "only append" in own.refused("split", "--relock", "shuffled", code=3)
    own.write(policies())
    own.ok("split", "--relock", "appended")
    assert own.partitions()[:500].equals(before)


def test_final_scores_test_once(study):
    own = study(candidates=TWO)
    own.ok("split")
    first = own.ok("final")
    data = policies()
    baseline = np.sqrt(((data.y[data.part == "test"] - data.y[data.part == "train"].mean()) ** 2).mean())
    assert [c["name"] for c in first["candidates"]] == ["baseline", "glm"] and first["scored_on"] == "test"
    assert first["candidates"][0]["scores"]["rmse"] == pytest.approx(baseline)
    shutil.rmtree(own.results)
    assert own.ok("final")["candidates"] == first["candidates"]
    assert "--again" in own.refused("final", "--also", "small", code=3)
    assert own.ok("final", "--also", "small", "--again", "the committee asked")["look"] == 2
    assert [(e["event"], e.get("reason")) for e in ledger(own)[1::2]] == [
        ("look", None),
        ("look", "the committee asked"),
    ]
    assert "2 earlier looks" in own.compare()["conclusion"][0]
    own.edit(candidates={"glm": {"model": "glm", "formula": "x + z"}}).refused("final", code=3)


def test_final_fit_can_add_validation(study):
    own = study(
        evaluation={"primary": "mae", "final_fit": "train+validation"},
        candidates={"lasso": {"model": "lasso"}},
    )
    tuned, data = own.compare()["lasso"]["tuned"], policies()
    baseline, lasso = own.ok("final")["candidates"]
    assert baseline["scores"]["mae"] == pytest.approx(
        (data.y[data.part == "test"] - data.y[data.part != "test"].mean()).abs().mean()
    )
    assert lasso["tuned"] == tuned


def quarterly(study, years):
    table = policies().assign(start=lambda d: (2015 + d.id % 10).astype(str) + "-01-01")
    task = {"outcome": "y", "kind": "number", "prediction_time": "start", "horizon": "12 months"}
    plan = {"method": "time", "validation_from": "3 years", "test_from": "2 years"}
    return study(table, task=task, partitions=plan, eligibility={"freeze_date": f"{years}-01-01"})


def test_looks_are_remembered_across_relocks(study):
    quarterly(study, 2021).ok("split")
    quarterly(study, 2021).ok("final")
    overlapping = quarterly(study, 2022)
    overlapping.ok("split", "--relock", "a year on")
    overlapping.refused("final", code=3)
    fresh = quarterly(study, 2023)
    assert fresh.ok("split", "--relock", "two years on")["moved_into_test"] == 0
    assert fresh.ok("final")["look"] == 1
    back = quarterly(study, 2021)
    assert back.ok("split", "--relock", "back again")["moved_into_test"] == 120
    back.refused("final", code=3)


def test_changing_the_id_does_not_clear_the_looks(study):
    own = study()
    own.ok("split")
    own.ok("final")
    assert (
        own.edit(data={"id": ["id", "holder"]}).ok("split", "--relock", "new id")["moved_into_test"] is None
    )
    own.refused("final", code=3)


def test_no_other_command_depends_on_test_outcomes(study):
    found = []
    for name, scale in (("a", 1), ("b", 1e6)):
        own = study(
            policies().assign(y=lambda d, scale=scale: d.y.mask(d.part == "test", d.x * scale)), name=name
        )
        fingerprint = own.ok("split")["fingerprint"]
        texts = [
            own.run(*command).text for command in (["explore"], ["audit"], ["explain", "glm"], ["validate"])
        ]
        own.run("export", own.folder / name)
        files = [(own.folder / name / f"{part}.csv").read_text() for part in ("train", "test")]
        own.compare()
        found.append([text.replace(fingerprint, "") for text in (*texts, *files, own.predictions().to_csv())])
    assert found[0] == found[1]


def test_lock_of_format_1_still_opens(tmp_path):
    """Written by release 1.0.0, after a look and a relock. It pins the fingerprint and the assignment too."""
    shutil.copytree(ROOT / "tests" / "locks" / "format-1", tmp_path, dirs_exist_ok=True)
    protocol, before = tmp_path / "study.yaml", pd.read_csv(tmp_path / "study.lock" / "partitions.csv")
    (tmp_path / "data.csv").write_bytes(
        (tmp_path / "data.csv").read_bytes() + b"\n"
    )  # so that the values are compared
    assert cli("split", "--check", protocol).code == 0
    recorded = cli("final", "--json", protocol).json
    assert recorded["look"] == 2 and "was not scored again" in recorded["warnings"][0]
    assert cli("report", protocol).code == 0
    protocol.write_text(protocol.read_text().replace("primary: rmse", "primary: mae"))
    assert cli("split", "--relock", "another metric", protocol).code == 0
    assert pd.read_csv(tmp_path / "study.lock" / "partitions.csv").equals(before)
    assert cli("final", protocol).code == 3
