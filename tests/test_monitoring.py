"""`monitor` before the outcomes are in, on the score, and over time."""

import json

import numpy as np
import pandas as pd
import pytest

from .helpers import ROOT, policies

DATA = policies(2000).assign(start="2020-01-01", theirs=lambda d: 10.3 + d.x)
NEW = policies(1000, seed=8).assign(id=lambda d: d.id + 5000, start="2024-01-01", theirs=lambda d: 10.3 + d.x)
DATED = {
    "task": {"outcome": "y", "kind": "number", "prediction_time": "start", "horizon": "12 months"},
    "eligibility": {"freeze_date": "2022-01-01", "rules": {"sane": "y > 0", "mainland": "z > 1.1"}},
    "evaluation": {"primary": "rmse", "require": {"beats": "baseline"}},
}


@pytest.fixture
def signed(study):
    own = study(DATA, **DATED)
    own.ok("split"), own.ok("final")
    return own


def monitor(own, table, *arguments, drawn="2025-06-01", code=0):
    return own.ok("monitor", "--freeze-date", drawn, *arguments, own.write(table, "new.csv"), code=code)


def kinds(found):
    return [(own["kind"], own["candidate"] or own["column"]) for own in found["findings"]]


@pytest.mark.parametrize(
    ("table", "drawn"),
    [(NEW.drop(columns="y"), "2025-06-01"), (NEW.assign(y=None), "2025-06-01"), (NEW, "2024-06-01")],
)
def test_drift_is_checked_before_any_outcome(signed, table, drawn):
    found = monitor(signed, table, drawn=drawn)
    assert (found["records"], found["arrived"], found["findings"]) == (0, sum(NEW.z > 1.1), [])
    assert [own["column"] for own in found["stability"]] == ["x", "z", "region", "(score)"]
    assert "only drift is checked, and not the requirement" in found["conclusion"][-1]
    assert kinds(monitor(signed, table.assign(x=table.x + 1), drawn=drawn, code=1)) == [
        ("drift", "x"),
        ("drift", "glm"),
    ]


def test_the_index_by_arithmetic(signed):
    new = NEW.assign(region=NEW.region.mask(NEW.id % 4 == 0, "west"))
    train, passing = DATA[(DATA.part == "train") & (DATA.z > 1.1)], new[new.z > 1.1]
    before, after = (own.region.value_counts(normalize=True) for own in (train, passing))
    found = monitor(signed, new, code=1)["stability"][2]
    assert found["index"] == pytest.approx(((after - before) * np.log(after / before)).sum(), rel=0.01)


def test_records_still_running_count_for_drift(signed):
    running = NEW.assign(id=NEW.id + 5000, start="2025-05-01", z=NEW.z + 3)
    found = monitor(signed, pd.concat([NEW, running]), code=1)
    assert found["records"] == sum(NEW.z > 1.1) and ("drift", "z") in kinds(found)


def test_an_outside_score_in_another_unit(study):
    own = study(
        DATA,
        **DATED | {"evaluation": {"primary": "gini"}},
        candidates={"theirs": {"model": "external", "column": "theirs"}},
    )
    own.ok("split"), own.ok("final")
    assert monitor(own, NEW)["findings"] == []
    for table in (NEW, NEW.drop(columns="y")):
        assert ("drift", "theirs") in kinds(monitor(own, table.assign(theirs=NEW.theirs / 5), code=1))


def test_a_missing_predictor_is_still_refused(signed):
    assert "no column 'x'" in signed.refused("monitor", signed.write(NEW.drop(columns=["x", "y"]), "new.csv"))


def test_the_record_keeps_every_line_and_shows_the_latest(signed):
    monitor(signed, NEW, "--record", "2024", drawn="2024-06-01")
    later = NEW.assign(start="2024-04-01", y=NEW.y + 1)
    monitor(signed, later, "--record", "<b>spring</b>", code=1)
    found = monitor(signed, NEW, "--record", "2024")
    lines = [json.loads(line) for line in (signed.folder / "study.monitoring.jsonl").read_text().splitlines()]
    assert [(line["format"], line["name"], line["records"] > 0) for line in lines] == [
        (1, "2024", False),
        (1, "<b>spring</b>", True),
        (1, "2024", True),
    ]
    assert [(own["name"], own["findings"]) for own in found["trend"]] == [
        ("2024", []),
        ("<b>spring</b>", ["few_records", "balance"]),
    ]
    assert found["trend"][0]["scores"]["glm"] == found["candidates"][1]["scores"]
    assert monitor(signed, NEW)["trend"] == found["trend"]
    signed.ok("report")
    assert (
        "&lt;b&gt;spring" in (page := (signed.results / "report.html").read_text("utf-8"))
        and "<b>spring" not in page
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [("<<<<<<< HEAD", "is damaged"), ('{"format": 2}', "a later release"), ('{"format": 1}', "is damaged")],
)
def test_a_record_that_cannot_be_read_is_left_alone(signed, line, cause):
    monitor(signed, NEW, "--record", "first")
    path = signed.folder / "study.monitoring.jsonl"
    path.write_text(text := f"{path.read_text()}{line}\n")
    said = signed.refused("monitor", "--record", "second", signed.folder / "new.csv")
    assert "study.monitoring.jsonl:2" in said and cause in said and path.read_text() == text


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_a_record_of_format_1_opens(signed, line_end):
    written = (ROOT / "tests" / "records" / "format-1.monitoring.jsonl").read_bytes().splitlines()
    (signed.folder / "study.monitoring.jsonl").write_bytes(b"".join(line + line_end for line in written))
    expected = [{"requirement_on": None} | json.loads(line) for line in written]
    assert [{"format": 1} | own for own in monitor(signed, NEW)["trend"]] == expected


def test_a_wild_prediction_needs_no_outcome(signed):
    found = monitor(signed, NEW.drop(columns="y").assign(x=NEW.x.mask(NEW.z == NEW.z.max(), 999)), code=1)
    assert kinds(found) == [("wild", "glm")] and f"line {NEW.z.idxmax() + 2}," in found["conclusion"][0]


def test_the_report_concludes_with_the_signed_models_latest_period(signed):
    monitor(signed, NEW.assign(y=10 + NEW.noise), "--record", "spring", code=1)
    trend = monitor(signed, NEW, "--record", "spring", "--candidate", "baseline", code=1)["trend"]
    assert [own["candidate"] for own in trend] == ["glm", "baseline"]
    signed.ok("report")
    conclusion = (signed.results / "report.html").read_text("utf-8").split("<nav>")[0]
    assert (
        "In the latest period, spring, glm has rmse" in conclusion and "requirement is NOT MET" in conclusion
    )


def test_a_requirement_on_another_model_is_never_taken_for_the_signed_ones(study):
    evaluation = {"primary": "rmse", "require": {"candidate": "small", "beats": "baseline"}}
    candidates = {"small": {"model": "glm", "formula": "x"}, "full": {"model": "glm"}}
    own = study(DATA, **DATED | {"evaluation": evaluation}, candidates=candidates)
    own.ok("split")
    said = "The requirement is on small, and says nothing of full."
    assert said in own.compare()["limits"] and said in own.ok("final")["limits"]
    assert not any("has changed" in text for text in monitor(own, NEW)["warnings"])
    own.edit(candidates=candidates | {"small": {"model": "lasso", "lambda": 100}})
    found = monitor(own, NEW, "--record", "Q1", code=1)
    assert said in found["limits"] and any("small has changed" in text for text in found["warnings"])
    own.ok("report")
    page = (own.results / "report.html").read_text(encoding="utf-8")
    for words in (
        "<dd>NOT MET by small<",
        "requirement is NOT MET by small.",
        "requirement not met by small",
    ):
        assert words in page


def test_ids_that_are_used_again_are_named_in_the_conclusion(signed):
    assert "add the date to data.id" in monitor(signed, NEW.assign(id=NEW.id - 3500))["limits"][0]
