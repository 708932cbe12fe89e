"""Nothing but `final` depends on the test outcomes, and the lock survives what people do to it."""

import hashlib
import json
import re
import shutil
import subprocess
import zipfile

import numpy as np
import pandas as pd
import pytest

from common_benchmark.sources.formats.base import Format

from .helpers import RANDOM, Study, cli, policies

DATA = policies()
DATED = {"prediction_time": "start", "horizon": "12 months"}
PLANS = {
    "random": RANDOM | {"group": "holder"},
    "time": {"method": "time", "validation_from": "2019-01-01", "test_from": "2020-01-01"},
    "column": {"method": "column", "column": "by_holder"},
}
OUTCOMES = {"number": ("cost", "rmse"), "binary": ("lapsed", "log_loss"), "multiclass": ("grade", "log_loss")}


def mixed_study(method, seed):
    """Panel records, their claims, and a protocol with a seeded mix of the ways in which an outcome can
    travel.
    """
    draw, kind = np.random.default_rng(seed), list(OUTCOMES)[seed % 3]
    table = policies(720, seed).assign(holder=lambda d: d.id % 120, year=lambda d: 2016 + (d.id - 1) // 120)
    table = table.assign(
        start=table.year.astype(str) + "-01-01", by_holder=table.part[table.holder].to_numpy()
    )
    claims = pd.DataFrame(
        {"holder": table.holder, "day": table.year.astype(str) + "-06-01", "amount": table["size"]}
    )
    outcome, primary = OUTCOMES[kind]
    is_bad = {"number": "cost > 150", "binary": "lapsed = 1", "multiclass": "grade = 'a'"}[kind]
    columns = {
        "cost": {"type": "number", "events": "claims", "sum": "amount"},
        "share": {"type": "number", "sql": f"case when {is_bad} then 3 else 1 end"},
    }
    history = {
        "last": {
            "type": "number" if kind == "number" else "category",
            "previous": outcome,
            "by": "holder",
        },
        "recent": {"type": "number", "events": "claims", "sum": "amount", "window": "24 months"},
    }
    sections = {
        "data": {
            "columns": columns,
            "events": {"claims": {"path": "claims.csv", "key": "holder", "date": "day"}},
        },
        "task": {"outcome": outcome, "kind": kind, **DATED} | ({"weight": "share"} if seed % 2 else {}),
        "eligibility": {"freeze_date": "2022-01-01"},
        "predictors": {"x": "number", "region": "category"}
        | {n: h for n, h in history.items() if draw.random() < 0.7},
        "withheld": {"z": "protected"},
        "partitions": PLANS[method],
        "evaluation": {"primary": primary, "segments": ["region", outcome, "share"]},
        "candidates": {"glm": {"model": "glm"}, "boosted": {"model": "boosting", "trees": 10}},
    }
    return table, claims, sections


def everything_shown(own):
    """Every output, message and stored record, without fingerprints, times and the history in test.csv."""
    new = own.write(
        policies(60, 7).assign(id=range(5000, 5060), holder=range(500, 560), start="2021-01-01"), "new.csv"
    )
    events = ["--events", f"claims={own.folder / 'none.csv'}", "--candidate", "glm"]
    own.write("holder,day,amount\n500,2021-02-01,5\n", "none.csv")
    commands = [
        ["validate"],
        ["split"],
        ["explore"],
        ["audit"],
        ["compare", "--json"],
        ["compare", "--by", "z"],
        ["resample", "--repeats", 2],
        ["backtest"],
        ["report"],
        ["diff", own.path],
    ]
    commands += [
        ["explain", "glm"],
        ["explain", "boosted"],
        ["export", own.folder / "out"],
        ["predict", *events, new],
    ]
    commands += [["monitor", *events, "--freeze-date", "2022-01-01", new], ["save", own.folder / "m.zip"]]
    shown = {}
    for command in commands:
        outcome = own.run(*command, *([] if "--json" in command else ["--json"]))
        assert outcome.code in (0, 1), outcome.text
        shown[" ".join(map(str, command[:2]))] = re.sub(r'"seconds": [\d.e-]+', "", outcome.text)
    history = ["last", "recent"]
    test = pd.read_csv(own.folder / "out" / "test.csv")
    assert ("own history" in shown[f"export {own.folder / 'out'}"]) == any(name in test for name in history)
    shown["test.csv"] = test.drop(columns=history, errors="ignore").to_csv()
    for path in (
        own.folder / "out" / "train.csv",
        own.folder / "out" / "validation.csv",
        own.results / "predictions.csv",
    ):
        shown[path.name] = path.read_text()
    shown["report"] = re.sub(
        r"(?<=coefs|trees|>mean|hares)</td>\s*<td[^>]*>[^<]*",
        "",
        (own.results / "report.html").read_text("utf-8"),
    )
    # The two locks may be written in different minutes.
    shown["report"], locks = re.subn(r"[\d-]{10} \d\d:\d\d(?=</td><td[^>]*>locked<)", "", shown["report"])
    assert locks == 1
    shown["stored"] = str(
        sorted(map(archive_contents, [*own.results.glob("cache/*.zip"), own.folder / "m.zip"]))
    )
    return {name: without_digests(text) for name, text in shown.items()}


def without_digests(text):
    return re.sub(r"\b[0-9a-f]{16}(?:[0-9a-f]{16})*\b", "", text)


def archive_contents(path):
    with zipfile.ZipFile(path) as archive:
        text = re.sub(r'"seconds": [\d.e-]+', "", without_digests(archive.read("contents.json").decode()))
        return text, [hashlib.sha1(archive.read(name)).hexdigest() for name in archive.namelist()[1:]]


@pytest.mark.parametrize("method", PLANS)
@pytest.mark.parametrize("seed", range(3))
def test_other_test_outcomes_change_nothing_but_fingerprints(tmp_path, method, seed):
    table, claims, sections = mixed_study(method, seed + 3 * list(PLANS).index(method))
    found = []
    for _ in ("as drawn", "with other test outcomes"):
        shutil.rmtree(tmp_path / "s", ignore_errors=True)
        own = Study(tmp_path / "s", table.drop(columns="cost"), **sections)
        own.write(claims, "claims.csv")
        own.ok("split")
        found.append(everything_shown(own))
        in_test = (own.partitions().partition == "test").to_numpy()
        other_grade = np.where(table.id % 2, "a", "only in test")
        table = table.assign(
            lapsed=table.lapsed.mask(in_test, 1 - table.lapsed), grade=table.grade.mask(in_test, other_grade)
        )
        claims = claims.assign(amount=claims.amount.mask(in_test, 1234.5 + claims.amount * 9))
    assert [name for name in found[0] if found[0][name] != found[1][name]] == []


def test_a_class_seen_only_in_test_has_no_chance_there(study):
    table = DATA.assign(grade=DATA.grade.mask(DATA.id == 5, "a new one"))
    own = study(table, task={"outcome": "grade", "kind": "multiclass"}, evaluation={"primary": "brier"})
    own.ok("split")
    train, test = table[table.part == "train"], table[table.part == "test"]
    errors = pd.get_dummies(test.grade) - train.grade.value_counts(normalize=True).reindex(
        sorted(set(test.grade)), fill_value=0
    )
    assert own.ok("final")["candidates"][0]["scores"]["brier"] == pytest.approx(
        (errors**2).sum(axis=1).mean()
    )


@pytest.mark.parametrize(
    "history", [{"previous": "y", "by": "holder"}, {"previous": "double", "by": "holder"}]
)
@pytest.mark.parametrize(
    ("years", "is_safe"), [("train validation test", True), ("test train validation", False)]
)
def test_a_column_may_not_put_test_in_a_records_past(study, history, years, is_safe):
    year = (DATA.id - 1) // 200
    own = study(
        DATA.assign(
            holder=DATA.id % 200,
            start=(2019 + year).astype(str) + "-01-01",
            part=np.array(years.split())[year],
        ),
        data={"columns": {"double": {"type": "number", "sql": "2 * y"}}},
        task={"outcome": "y", "kind": "number", **DATED},
        eligibility={"freeze_date": "2022-01-01"},
        predictors={"last": {"type": "number", **history}},
    )
    outcome = own.run("split")
    assert outcome.code == (0 if is_safe else 2) and is_safe != ("an earlier test record" in outcome.text)


def test_an_outcome_out_of_range_is_not_quoted(study):
    own = study(
        DATA.assign(y=DATA.y.mask(DATA.id == 5, 777.25)),
        data={"columns": {"y": {"type": "number", "max": 99}}},
    )
    assert "data.csv:6" in own.refused() and "777" not in own.refused()


@pytest.mark.parametrize("ids", ["with zeros lost", "renumbered", "none"])
def test_monitor_never_scores_the_locked_records(study, ids):
    own = study(DATA.assign(id=DATA.id.map("{:06}".format)), data={"id": None if ids == "none" else "id"})
    own.ok("split")
    grown = pd.concat([DATA.sample(frac=1, random_state=0), policies(40, 3).assign(id=range(900, 940))])
    outcome = own.run(
        "monitor", "--json", own.write(grown.assign(id=grown.id + 5000 * (ids == "renumbered")), "new.csv")
    )
    assert (
        outcome.json["records"] == 40
        if ids == "with zeros lost"
        else "repeats one in the lock" in outcome.text
    )


def test_renewals_with_the_same_predictors_are_new(study):
    own = study(task={"outcome": "claims", "kind": "count"})
    own.ok("split")
    renewed = DATA.assign(
        id=DATA.id + 1000,
        claims=np.random.default_rng(1).poisson(
            DATA.exposure * np.exp(DATA.x / 2 + (DATA.z - 3) / 5 + 0.4 * (DATA.region == "south"))
        ),
    )
    assert own.ok("monitor", own.write(renewed, "new.csv"))["records"] == 600


@pytest.mark.parametrize(
    "column",
    [
        {"type": "category", "sql": "holder", "levels": ["a"]},
        {"type": "number", "sql": "substr(holder, 7)::int + 987000", "max": 5},
        {"type": "number", "sql": "holder::int"},
    ],
)
def test_no_message_quotes_what_comes_from_a_personal_column(study, column):
    table = DATA.assign(holder="SECRET" + DATA.id.astype(str))
    own = study(table, data={"columns": {"d": column}}, withheld={"holder": "personal"})
    assert not re.search("SECRET|987", own.refused())


def test_a_first_record_is_not_quoted_as_the_header(study):
    table = DATA.assign(holder="SECRET" + DATA.id.astype(str))
    own = study(table, withheld={"holder": "personal"})
    own.ok("split")
    own.ok("save", own.folder / "m.model")
    bare = own.write(table.to_csv(index=False, header=False), "new.csv")
    assert (
        "SECRET"
        not in own.refused("predict", bare) + cli("predict", bare, "--model", own.folder / "m.model").text
    )
    with zipfile.ZipFile(own.folder / "m.model") as archive:
        assert not any(b"SECRET" in archive.read(name) for name in archive.namelist())


def test_a_personal_group_leaves_no_hash_and_still_stays_together(study):
    own = study(partitions=RANDOM | {"group": "holder"}, withheld={"holder": "personal"})
    own.ok("split")
    before = own.partitions().merge(DATA, on="id").groupby("holder").partition.first()
    stored = "".join(path.read_text() for path in own.lock.iterdir())
    assert not any(
        hashlib.sha256(f"1:{holder}".encode()).hexdigest()[:8] in stored for holder in before.index
    )
    later = policies(900, seed=2).assign(
        id=lambda d: d.id + 1000
    )  # none of the old records, and many old holders
    own.write(later)
    own.ok("split", "--relock", "next year")
    after = own.partitions().merge(later, on="id").groupby("holder").partition.first()
    common = before.index.intersection(after.index)
    assert len(common) > 150 and before[common].equals(after[common])


def test_an_edit_to_a_helper_module_is_not_answered_from_the_cache(study):
    own = study(candidates={"m": {"model": "python", "estimator": "uses_a_helper:Flat"}})
    source = (
        "class Flat:\n  def fit(self, x, y): pass\n  def predict(self, "
        "x):\n    from the_helper import LEVEL\n"
    )
    own.write(source + "    return [LEVEL] * len(x)\n", "uses_a_helper.py")
    for level in (10, 11):
        own.write(f"LEVEL = {level}\n", "the_helper.py")
        own.compare("--allow-code")
        assert set(own.predictions().m) == {level}


def test_what_is_checked_is_what_was_read(study, monkeypatch):
    own = study()
    own.ok("split")
    real_copy = Format.copy

    def copy_an_edited_file(*arguments):
        own.write(DATA.assign(y=DATA.y + 1))
        real_copy(*arguments)
        own.write(DATA)

    monkeypatch.setattr(Format, "copy", copy_an_edited_file)
    assert "values of y" in own.refused("compare", code=3)


def test_every_digit_of_a_bound_counts(study):
    own = study(evaluation={"primary": "rmse", "secondary": {"mae": {"max": 1234566}}})
    own.ok("split")
    assert "1234574" in own.edit(
        evaluation={"primary": "rmse", "secondary": {"mae": {"max": 1234574}}}
    ).refused("compare", code=3)


def test_a_ledger_outlives_its_manifest(study):
    own = study()
    own.ok("split")
    own.ok("final")
    ledger = (own.lock / "ledger.jsonl").read_bytes()
    (own.lock / "lock.json").unlink()
    for command in (["split"], ["split", "--relock", "why not"], ["compare"]):
        assert "restore" in own.refused(*command, code=3)
    assert (own.lock / "ledger.jsonl").read_bytes() == ledger


def test_the_next_split_finishes_a_write_that_was_cut_short(study):
    own = study()
    own.ok("split")
    for name in ("partitions.csv", "ledger.jsonl"):
        (own.lock / name).rename(own.lock / f"{name}.new")
    assert "cut short" in own.run("split", "--check").text
    (own.lock / "ledger.jsonl").mkdir()  # which cannot be replaced, as a file that is open in a spreadsheet
    assert own.run("split").code == 2
    (own.lock / "ledger.jsonl").rmdir()
    assert own.ok("split")["lock"] == "mended" and not list(own.lock.glob("*.new"))


needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs Git")


def git(own, *arguments):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.run(["git", *who, *arguments], cwd=own.folder, capture_output=True, text=True).stdout


@needs_git
@pytest.mark.parametrize("resolved", [None, "--ours", "--theirs", "with markers in the ledger too"])
def test_a_relock_keeps_the_looks_of_two_branches(study, resolved):
    own = study(candidates={"glm": {"model": "glm"}, "small": {"model": "glm", "formula": "x"}})
    own.ok("split")
    git(own, "init", "-b", "first")
    for branch, also in (("first", None), ("second", "glm"), ("third", "small")):
        if also:
            git(own, "checkout", "-b", branch, "first")
            own.ok("final", "--also", also)
        if resolved and "markers" in resolved:
            (own.lock / ".gitattributes").unlink()
        git(own, "add", "-A"), git(own, "commit", "-m", branch)
    assert "CONFLICT" in git(own, "merge", "second")
    if resolved in ("--ours", "--theirs"):
        git(own, "checkout", resolved, "study.lock/lock.json")
    assert '--relock "merged"' in own.refused("compare", code=3)
    assert own.ok("split", "--relock", "merged")["lock"] == "merged"
    lines = map(json.loads, (own.lock / "ledger.jsonl").read_text().splitlines())
    assert sorted(len(line["candidates"]) for line in lines if line["event"] == "look") == [2, 3]
    assert own.ok("compare")["look"] == 2 and own.ok("predict", own.folder / "data.csv")["signed"]
    assert {own.ok("final", "--also", name)["look"] for name in ("glm", "small")} == {1, 2}
    assert "not scored again" in own.ok("final")["warnings"][0] and own.run("report").code == 0


@needs_git
def test_git_takes_the_lock_and_no_cached_record(study):
    own = study()
    own.compare()
    own.ok("final")
    git(own, "init"), git(own, "add", "-A")
    staged = git(own, "ls-files")
    assert "study.lock/model-" in staged and "study.results" not in staged
