"""`backtest` and `resample`."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import common_benchmark as benchmark
from benchmarks.redrawing import resample_coverage
from common_benchmark.study import refitting

from .helpers import RANDOM, policies
from .oracles import smf

DAYS = np.random.default_rng(3).integers(0, 1461, 4000)
DATA = policies(4000).assign(start=pd.Timestamp("2019-01-01") + pd.to_timedelta(DAYS, "D"))
DATED = {
    "task": {"outcome": "y", "kind": "number", "prediction_time": "start", "horizon": "3 months"},
    "eligibility": {"freeze_date": "2024-01-01"},
    "partitions": {"method": "time", "validation_from": "2021-07-01", "test_from": "2022-07-01"},
}
TWO = {"small": {"model": "glm", "formula": "x"}, "glm": {"model": "glm"}}


def locked(study, table=DATA, **sections):
    own = study(table, **{"candidates": TWO} | sections)
    own.ok("split")
    return own


@pytest.fixture
def resamples(monkeypatch):
    """Those of the last command, by their names."""
    seen, refit = {}, refitting.refit

    def watched(study, given, only):
        seen.clear()
        seen.update(given)
        return refit(study, given, only)

    monkeypatch.setattr(f"{benchmark.resample.__module__}.refit", watched)
    return seen


def test_each_window_equals_a_refit_by_hand(study):
    own = locked(study, **DATED)
    before = {path.name: path.read_bytes() for path in own.lock.iterdir()}
    found = own.ok("backtest", "--windows", 5)
    # The last quarter's outcomes run into test.
    firsts = pd.date_range("2021-01-01", periods=6, freq="QS")
    assert [window["first_day"] for window in found["resamples"]] == [str(day.date()) for day in firsts[:-1]]
    ends, gaps = DATA.start + pd.DateOffset(months=3), []
    for window, first, following in zip(found["resamples"], firsts, firsts[1:], strict=False):
        fit, scored = DATA[ends <= first], DATA[DATA.start.between(first, following, inclusive="left")]
        expected = {
            name: np.sqrt(np.mean((scored.y - smf.ols(f"y ~ {terms}", fit).fit().predict(scored)) ** 2))
            for name, terms in (("baseline", "1"), ("small", "x"), ("glm", "x + z + region"))
        }
        assert (window["fitted_on"], window["records"]) == (len(fit), len(scored))
        assert window["scores"] == pytest.approx(expected) and window["best"] == min(
            expected, key=expected.get
        )
        gaps.append(expected["small"] - expected["glm"])
    reach = stats.t.ppf(1 - 0.025 / 2, 4) * stats.sem(gaps)
    small = found["candidates"][1]
    assert small["difference"] == pytest.approx(
        {"value": np.mean(gaps), "low": np.mean(gaps) - reach, "high": np.mean(gaps) + reach}
    )
    assert before == {path.name: path.read_bytes() for path in own.lock.iterdir()}


def test_a_window_is_tuned_as_a_study_of_its_own_would_be(study):
    candidates = {"lasso": {"model": "lasso"}, "boosted": {"model": "boosting"}}
    table = DATA.assign(start=DATA.start.dt.to_period("Q").dt.start_time)
    window = locked(study, table, **DATED, candidates=candidates).ok("backtest", "--windows", 2)["resamples"][
        0
    ]
    partitions = {"method": "time", "validation_from": "2022-01-01", "test_from": "2022-04-01"}
    found = study(table, name="alone", **DATED | {"partitions": partitions}, candidates=candidates).compare()
    assert window["name"] == "2022-01-01 to 2022-03-31"
    assert window["scores"] == pytest.approx(
        {own["name"]: own["scores"]["rmse"] for own in found["candidates"]}
    )


def test_a_random_split_is_backtested_without_its_test_records(study):
    own = locked(study, **DATED | {"partitions": RANDOM}, candidates={"lasso": {"model": "lasso"}})
    usable = DATA[(own.partitions().partition != "test").to_numpy()]
    found = own.ok("backtest", "--every", "1 year", "--windows", 9)
    assert [window["records"] for window in found["resamples"]] == [
        sum(usable.start.dt.year == year) for year in (2020, 2021, 2022)
    ]
    assert "only 3 windows" in found["warnings"][0]


@pytest.mark.parametrize(
    ("arguments", "sections", "cause"),
    [
        (["backtest"], {}, "needs a dated task"),
        (["backtest", "--every", "often"], DATED, "is not a duration"),
        (["backtest", "--every", "9 years"], DATED, "no period of 108 months"),
        (["backtest", "--windows", 0], DATED, "out of range"),
        (["resample", "--repeats", 1], {}, "out of range"),
        (["resample", "--only", "gml"], {}, "there is no candidate"),
    ],
)
def test_what_is_refused(study, arguments, sections, cause):
    assert cause in locked(study, **sections).refused(*arguments)


def test_draws_keep_sizes_groups_and_strata(study, resamples):
    own = locked(study, partitions=RANDOM | {"group": "holder"})
    found, part = own.ok("resample", "--repeats", 3), own.partitions().partition
    assert len({own.score.tobytes() for own in resamples.values()}) == 3
    for resample, shown in zip(resamples.values(), found["resamples"], strict=True):
        fit, scored = DATA.iloc[resample.fit], DATA.iloc[resample.score]
        assert sorted([*resample.fit, *resample.score]) == list(np.flatnonzero(part != "test"))
        assert set(fit.holder).isdisjoint(scored.holder)
        assert scored.holder.nunique() == DATA.holder[part == "validation"].nunique()
        assert all(
            set(fit.holder.iloc[own.fit]).isdisjoint(fit.holder.iloc[own.held]) for own in resample.folds
        )
        by_hand = np.sqrt(np.mean((scored.y - smf.ols("y ~ x", fit).fit().predict(scored)) ** 2))
        assert shown["scores"]["small"] == pytest.approx(by_hand)
    locked(study, name="strata", partitions=RANDOM | {"stratify": "region"}).ok("resample")
    assert np.ptp([sum(DATA.region.iloc[own.score] == "west") for own in resamples.values()]) <= 1


def test_under_a_time_split_no_draw_fits_on_later_records(study, resamples):
    locked(study, **DATED).ok("resample", "--repeats", 3)
    assert all(
        DATA.start.iloc[own.fit].max() < DATA.start.iloc[own.score].min() for own in resamples.values()
    )


def test_test_outcomes_do_not_reach_the_strata(study):
    own = locked(study, partitions=RANDOM | {"stratify": "y"})
    before = own.ok("resample", "--repeats", 3)["resamples"]
    own.write(DATA.assign(y=DATA.y.mask((own.partitions().partition == "test").to_numpy(), 99)))
    own.ok("split", "--relock", "other test outcomes")
    assert own.ok("resample", "--repeats", 3)["resamples"] == before


@pytest.mark.parametrize("keeps_sides", [False, True])
def test_the_interval_of_resample_covers(keeps_sides):
    assert resample_coverage(keeps_sides, runs=300) >= 0.92


def test_a_second_run_fits_nothing_and_progress_counts_the_fits(study):
    own, calls = locked(study), []
    options = benchmark.Options(progress=lambda done, total: calls.append((done, total)))
    first = benchmark.resample(own.path, repeats=4, options=options)
    assert max(calls) == (12, 12) and first["glm"].wins == 4
    calls.clear()
    assert benchmark.resample(own.path, repeats=4, options=options).to_json() == first.to_json() and not calls


def test_a_winner_of_one_period_is_unstable(study):
    is_late = DATA.start >= "2021-07-01"
    data = DATA.assign(usual=DATA.y + DATA.noise * np.where(is_late, 0.7, 0.3), lucky=DATA.y + DATA.noise / 2)
    candidates = {name: {"model": "external", "column": name} for name in ("usual", "lucky")}
    own = locked(study, data, **DATED, candidates=candidates)
    assert (own.ok("compare")["selected"], own.ok("compare")["findings"]) == ("lucky", [])
    assert own.ok("backtest", "--windows", 8)["best"] == "usual"
    assert [(f["kind"], f["candidate"]) for f in own.ok("compare")["findings"]] == [("unstable", "lucky")]
    own.ok("report")
    page = (own.results / "report.html").read_text("utf-8")
    assert "The last backtest favours usual" in page and "2020-04-01 to 2020-06-30" in page
    own.write(data.assign(usual=data.usual + 0.01))
    assert own.ok("compare")["findings"] == []


def test_predictions_for_validation_alone_are_left_out_and_a_failure_is_shown(study):
    data = DATA.assign(theirs=(10 + DATA.x).mask(DATA.part == "train"))
    candidates = {
        "theirs": {"model": "external", "column": "theirs"},
        "broken": {"model": "glm", "formula": "log(x)"},
    }
    found = locked(study, data, candidates=TWO | candidates).ok("resample", "--repeats", 2, code=4)
    assert [own["verdict"] for own in found["candidates"]][-2:] == ["best", "failed"]
    assert "theirs" in found["warnings"][0] and "in draw 1" in found["failures"]["broken"]


def test_under_a_time_split_resample_is_no_surer_than_compare(study):
    shocks = np.random.default_rng(0).normal(size=60)[DATA.start.dt.year * 12 % 60 + DATA.start.dt.month - 1]
    candidates = {name: {"model": "external", "column": name} for name in ("low", "high")}
    own = locked(
        study, DATA.assign(y=DATA.noise + shocks, low=-0.5, high=0.5), **DATED, candidates=candidates
    )
    compared, drawn = (
        [found["difference"]["high"] - found["difference"]["low"] for found in own.ok(name)["candidates"]]
        for name in ("compare", "resample")
    )
    assert drawn == pytest.approx(compared)


def test_a_period_whose_long_windows_run_into_test_is_passed_over(study):
    table = DATA.assign(end=DATA.start + pd.to_timedelta(np.where(DATA.id % 3, 10, 360), "D"))
    task = {"outcome": "y", "kind": "number", "prediction_time": "start", "outcome_end": "end"}
    found = locked(study, table, **DATED | {"task": task}).ok(
        "backtest", "--every", "6 months", "--windows", 1
    )
    assert found["resamples"][0]["name"] == "2021-01-01 to 2021-06-30"
