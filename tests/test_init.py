"""A first protocol from a bare file: what decides a verdict is found from the values."""

import os

import numpy as np
import pandas as pd
import pytest
import yaml

import common_benchmark

from .helpers import ROOT, cli, policies

LARGE = policies(3000)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def started(table, outcome="y", *options):
    with open("data.csv", "w", encoding="utf-8", newline="") as file:
        file.write(table if isinstance(table, str) else table.to_csv(index=False))
    return cli("init", "data.csv", "--outcome", outcome, *options)


def written(table, outcome="y", *options):
    """The protocol, which has to be valid."""
    assert (done := started(table, outcome, *options)).code == 0, done.text
    assert (done := cli("validate")).code == 0, done.text
    with open("protocol.yaml", encoding="utf-8") as file:
        return yaml.safe_load(file)


def compares():
    return [cli(*command).code for command in (["split"], ["compare", "--only", "glm"])] == [0, 0]


def test_init_writes_a_protocol_that_works(tmp_path):
    table = LARGE[["id", "x", "region", "exposure", "claims", "cost"]].assign(
        customer_id=LARGE.holder,
        Email=LARGE.holder + "@example.org",
        Gender=np.where(LARGE.w > 1, "F", "M"),
        start="2024-01-31",
        region=LARGE.region.mask(LARGE.id == 7, "NORTH"),
        **{"size: m² #": LARGE.z.astype(str).mask(LARGE.id == 3, "N/A")},
    )
    table.to_csv("my data.csv", index=False)
    assert cli("init", "my data.csv", "--outcome", "Claims").code == 0
    text = (tmp_path / "protocol.yaml").read_text(encoding="utf-8")
    written = yaml.safe_load(text)
    assert written["task"] == {"outcome": "claims", "kind": "count", "exposure": "exposure"}
    assert (
        list(written["predictors"]) == ["x", "region", "size: m² #"]
        and written["predictors"]["size: m² #"] == "number"
    )
    assert written["withheld"] == {"cost": "late", "Email": "personal", "Gender": "protected"}
    assert (written["data"]["id"], written["partitions"]["group"]) == ("id", "customer_id")
    assert "known at prediction time?" in text and "# prediction_time: start" in text
    assert [cli(command).code for command in ("validate", "split", "compare")] == [0, 0, 0]
    assert (
        cli("init", "my data.csv", "--outcome", "cost").code == 2
        and (tmp_path / "protocol.yaml").read_text(encoding="utf-8") == text
    )


def panel(seed, people=150, waves=6):
    """With names that give nothing away."""
    draw = np.random.default_rng(seed)
    person, size = np.repeat(np.arange(people), waves), people * waves
    return pd.DataFrame(
        {
            "a": draw.choice(90_000, people, replace=False)[person],
            "b": np.tile(np.arange(waves), people),
            "c": draw.integers(8, 18, people)[person],
            "d": draw.normal(size=size).round(2),
            "e": draw.integers(18, 80, size),
            "y": (draw.normal(size=people)[person] + draw.normal(size=size)).round(3),
        }
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "shape",
    [
        lambda table: table,
        lambda table: table.sample(frac=0.8, random_state=1),
        lambda table: table.drop(columns="b"),
        lambda table: table.assign(a="K" + table.a.astype(str)),
    ],
    ids=["balanced", "shuffled, with gaps", "without a time", "text"],
)
def test_the_key_of_a_panel_is_found_from_its_values(seed, shape):
    protocol = written(shape(panel(seed)))
    assert protocol["partitions"]["group"] == "a" and "a" not in protocol["predictors"]


@pytest.mark.parametrize("seed", range(8))
def test_a_measure_with_many_values_is_no_key(seed):
    draw = np.random.default_rng(seed)
    size = draw.integers(200, 3000)
    table = pd.DataFrame(
        {
            "age": draw.integers(18, 90, size),
            "power": draw.integers(40, 300, size),
            "year": draw.integers(2015, 2024, size),
            "make": draw.choice([f"make {letter}" for letter in "abcdefghijklmnopqrstuvwxyz"], size),
        }
    )
    table["y"] = table.age / 20 + table.power / 50 + (table.make < "make k") + draw.normal(size=size)
    protocol = written(table)
    assert "group" not in protocol["partitions"] and len(protocol["predictors"]) == 4


MONTHS = pd.period_range("1990-01", periods=400, freq="M")


@pytest.mark.parametrize(
    "times",
    [
        {"when": pd.date_range("2020-01-01", periods=400)},
        {"day": np.arange(400)},
        {"when": MONTHS.astype(str)},
        {"when": pd.period_range("1920Q1", periods=400, freq="Q").astype(str)},
        {"year": MONTHS.year, "month": MONTHS.month},
    ],
    ids=["dates", "numbers", "months", "quarters", "year and month"],
)
def test_a_series_is_split_by_time(times):
    draw = np.random.default_rng(1)
    written(pd.DataFrame({**times, "x": draw.normal(size=400), "y": draw.normal(size=400).cumsum()}))
    assert compares()
    parts = pd.read_csv("protocol.lock/partitions.csv").partition
    assert parts.drop_duplicates().tolist() == ["train", "validation", "test"]
    assert (parts != parts.shift()).sum() == 3


def test_a_date_that_the_outcome_ignores_makes_no_series():
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.random.default_rng(1).integers(0, 700, 3000), "D")
    assert written(LARGE[["x", "y"]].assign(born=days))["partitions"]["method"] == "random"


@pytest.mark.parametrize(
    "size", [lambda draw: draw.uniform(0.02, 1, 4000), lambda draw: draw.lognormal(1, 1, 4000)]
)
def test_a_count_gets_its_exposure_whatever_it_is_called(size):
    draw = np.random.default_rng(1)
    table = pd.DataFrame({"v": size(draw), "age": draw.integers(18, 90, 4000)})
    protocol = written(table.assign(y=draw.poisson(table.v * np.exp(-table.age / 100))))
    assert protocol["task"] == {"outcome": "y", "kind": "count", "exposure": "v"} and compares()


def test_a_predictor_of_a_count_is_no_exposure():
    table = LARGE[["x", "z", "claims"]].assign(sun_exposure=LARGE.id % 5)
    assert "exposure" not in written(table, "claims")["task"]


def test_flags_and_levels_of_protected_traits_are_withheld_as_a_guess():
    flag = LARGE.w // 2
    table = LARGE[["x", "y"]].assign(
        female=flag,
        is_black=1 - flag,
        g=np.where(flag, "Male", "Female"),
        white_cell_count=LARGE.z,
        black_box=LARGE.lapsed,
    )
    protocol = written(table)
    assert protocol["withheld"] == dict.fromkeys(["female", "is_black", "g"], "protected")
    os.remove("protocol.yaml")
    assert "a guess" in started(table).text


def test_a_rare_outcome_gets_metrics_that_can_tell_models_apart():
    evaluation = written(LARGE[["z", "noise"]].assign(y=(LARGE.x > 2).astype(int)))["evaluation"]
    assert "pr_auc" in evaluation["secondary"] and "error_rate" not in evaluation["secondary"]


def test_markers_of_missing_values_are_proposed():
    table = LARGE[["y"]].assign(
        x=LARGE.x.astype(str).mask(LARGE.id % 9 == 0, ".R").mask(LARGE.id == 5, ".D"),
        z=LARGE.z,
    )
    protocol = written(table)
    assert protocol["predictors"] == {"x": "number", "z": "number"}
    assert protocol["data"]["missing"] == [".D", ".R"]


def test_a_number_far_from_the_rest_of_its_column_is_missing_there_alone():
    odd = LARGE.id % 10 == 0
    table = pd.DataFrame(
        {
            "y": LARGE.y.mask(odd, -999),
            "age": (LARGE.id % 70).mask(odd, 998).mask(LARGE.id == 1, 999),
            "balance": (LARGE.id * 7) % 3000 - 1500,
        }
    )
    protocol = written(table)
    assert protocol["predictors"]["balance"] == "number"
    assert protocol["predictors"]["age"]["sql"] == 'nullif(nullif("age", 998), 999)'
    assert cli("split", "--json").json["counts"]["eligible"] == 2700


def test_numbers_with_a_word_among_them_are_not_called_levels(tmp_path):
    written(LARGE[["z", "y"]].assign(x=LARGE.x.astype(str).mask(LARGE.id % 20 == 0, "refused")))
    assert "holds 'refused'; list that under missing" in (tmp_path / "protocol.yaml").read_text()


def test_a_second_header_is_named():
    head, *rows = LARGE[["x", "z", "lapsed"]].to_csv(index=False).splitlines()
    done = started("\n".join(["X1,X2,Y", head, *rows]), "Y")
    assert done.code == 2 and "data.csv:2:" in done.text and not os.path.exists("protocol.yaml")


AMOUNTS = "x,y\n" + "".join(f'{i % 7},"{i % 9 + 1},{100 + i}"\n' for i in range(60))


@pytest.mark.parametrize(
    ("text", "option", "value"),
    [
        (AMOUNTS, "--decimal", "."),
        (
            "x,y\n" + "".join(f"{i % 7},{'refused' if i == 3 else i * 1.5}\n" for i in range(60)),
            "--missing",
            "refused",
        ),
    ],
)
def test_what_init_refuses_it_can_take_the_cure_for(text, option, value):
    refused = started(text)
    assert refused.code == 2 and option in refused.text
    assert written(text, "y", option, value)["task"]["kind"] == "number"


def test_an_ambiguous_date_is_left_out_aloud_and_its_option_brings_the_series():
    days = pd.date_range("2020-01-01", periods=300).strftime("%d/%m/%y")
    table = LARGE[["x", "y"]][:300].assign(day=days)
    done = started(table)
    assert done.code == 0 and "left out" in done.text and "--date-format" in done.err
    os.remove("protocol.yaml")
    assert written(table, "y", "--date-format", "%d/%m/%y")["partitions"]["method"] == "time"


def test_options_replace_guesses():
    table = LARGE[["x", "z", "region", "claims"]].assign(day="01/02/2024")
    options = ["--kind", "number", "--group", "REGION", "--exposure", "z", "--date-format", "%d/%m/%Y"]
    protocol = written(table.assign(region=LARGE.id % 50), "claims", *options)
    assert protocol["task"] == {"outcome": "claims", "kind": "number", "exposure": "z"}
    assert (protocol["partitions"]["group"], protocol["data"]["date_format"]) == ("region", "%d/%m/%Y")


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--kind", "binary"], "has two"),
        (["--exposure", "region"], "an exposure is a number"),
        (["--group", "y"], "is the outcome"),
        (["--group", "regoin"], "did you mean 'region'"),
        (["--example"], "--example alone"),
    ],
)
def test_options_that_cannot_hold(options, said):
    done = started(LARGE[["x", "region", "y"]], "y", *options)
    assert done.code == 2 and said in done.text


def test_data_on_another_drive_gets_its_full_path(tmp_path, monkeypatch):
    def across_drives(*_):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    with monkeypatch.context() as patch:
        patch.setattr(os.path, "relpath", across_drives)
        assert started(LARGE[["x", "y"]]).code == 0
    assert (tmp_path / "data.csv").as_posix() in (tmp_path / "protocol.yaml").read_text() and compares()


def test_the_example_is_the_sample_study_and_never_overwrites(tmp_path):
    common_benchmark.init(example=True)
    assert (tmp_path / "renewals.csv").read_bytes() == (ROOT / "sample_data/renewals.csv").read_bytes()
    theirs = yaml.safe_load((ROOT / "protocols/renewals.yaml").read_text(encoding="utf-8"))
    ours = yaml.safe_load((tmp_path / "protocol.yaml").read_text(encoding="utf-8"))
    theirs["data"] |= {"path": "renewals.csv", "about": ours["data"]["about"]}
    assert ours == theirs
    assert cli("validate").code == 0
    (tmp_path / "protocol.yaml").unlink()
    assert "never overwrites" in cli("init", "--example").text and not (tmp_path / "protocol.yaml").exists()


@pytest.mark.parametrize(("outcome", "has_gam"), [("y", True), ("grade", False)])
def test_a_gam_is_proposed_unless_there_are_several_classes(tmp_path, outcome, has_gam):
    policies()[["x", "z", outcome]].to_csv(tmp_path / "data.csv", index=False)
    assert cli("init", tmp_path / "data.csv", "--outcome", outcome, "--output", tmp_path / "p.yaml").code == 0
    candidates = yaml.safe_load((tmp_path / "p.yaml").read_text(encoding="utf-8"))["candidates"]
    assert ("gam" in candidates) == has_gam and {"glm", "lasso", "boosted"} <= set(candidates)
