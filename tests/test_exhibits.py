"""The numbers in the report's exhibits, and that nothing is left out of them in silence."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from .helpers import RANDOM, Study, policies
from .oracles import sm, smf
from .test_charts import HELD, TABLE, TRAIN, Report, close

COUNTS = {
    "task": {"outcome": "claims", "kind": "count", "exposure": "exposure"},
    "evaluation": {"primary": "poisson_deviance"},
}
Z = stats.norm.ppf(0.975)


def numbers(column):
    return pd.to_numeric(column.str.replace(",", ""))


def as_printed(expected, decimals):
    return pytest.approx(np.asarray(expected, dtype=float), abs=0.51 * 10.0**-decimals, nan_ok=True)


@pytest.fixture(scope="module")
def rated(tmp_path_factory):
    candidates = {
        "glm": {"model": "glm", "formula": "x + bin(z, [2, 4]) + region"},
        "flat": {"model": "glm", "formula": "z"},
    }
    return Report(tmp_path_factory.mktemp("rated"), **COUNTS, candidates=candidates)


@pytest.fixture(scope="module")
def oracle():
    terms = "x + C(band, Treatment(1)) + C(region, Treatment('north'))"
    return smf.glm(
        f"claims ~ {terms}",
        TRAIN.assign(band=np.digitize(TRAIN.z, [2, 4])),
        family=sm.families.Poisson(),
        exposure=TRAIN.exposure,
    ).fit(tol=1e-13)


def test_totals_and_ratios(rated):
    table, sums = (
        rated.table("region, level by level"),
        HELD.join(rated.predicted[["glm", "flat"]]).groupby("region"),
    )
    sums = sums[["exposure", "claims", "glm", "flat"]].sum()
    assert list(table.index) == list(sums.index)
    for column, expected in (
        ("exposure", sums.exposure),
        ("actual", sums.claims),
        ("expected by glm", sums.glm),
    ):
        assert numbers(table[column]).to_numpy() == as_printed(expected, 1)
    for name in ("glm", "flat"):
        assert numbers(table[f"A/E {name}"]).to_numpy() == as_printed(sums.claims / sums[name], 2)


def with_ends(table, column):
    ends = table["its 95% interval"].replace("base", "").str.partition(" to ")
    return pd.concat([ends[0], table[column], ends[2]], axis=1).apply(numbers)


@pytest.mark.parametrize(
    ("column", "terms"),
    [
        (
            "region",
            {level: f"C(region, Treatment('north'))[T.{level}]" for level in ("east", "south", "west")},
        ),
        (
            "z",
            {band: f"C(band, Treatment(1))[T.{i}]" for i, band in ((0, "<2"), (2, ">=4"))},
        ),
    ],
)
def test_relativities_of_levels_and_of_the_models_own_bands(rated, oracle, column, terms):
    table = with_ends(rated.table(f"{column}, level by level"), "relativity in glm")
    for level, term in terms.items():
        expected = np.exp(oracle.params[term] + np.array([-Z, 0, Z]) * oracle.bse[term])
        assert table.loc[level].to_numpy() == as_printed(expected, 3)
    assert table.drop(list(terms)).to_numpy() == as_printed([[np.nan, 1, np.nan]], 3)


def test_a_slope_is_shown_at_the_median_of_each_band(rated, oracle):
    chart = rated["By level", "Relativity of x in glm"]
    cuts = [float(name.partition("<")[2]) for name in chart.names()[:-1]]
    medians = HELD.x.groupby(np.digitize(HELD.x, cuts)).median().to_numpy()
    relativities = chart.line[1]
    apart = medians - medians[relativities == 1]
    assert relativities == close(np.exp(oracle.params["x"] * apart), rel=0.02)


def test_the_table_of_coefficients_has_intervals_of_the_relativities(rated, oracle):
    row, term = rated.table("Coefficients").loc["region[south]"], "C(region, Treatment('north'))[T.south]"
    assert numbers(row[["low", "high"]]).to_numpy() == as_printed(np.exp(oracle.conf_int().loc[term]), 3)


def test_a_vague_relativity_keeps_its_bar(tmp_path):
    table = TABLE.assign(
        region=TABLE.region.mask(TABLE.id.isin([1, 2]), "rare"), claims=TABLE.claims.mask(TABLE.id == 1, 0)
    )
    chart = Report(tmp_path, table, **COUNTS)["glm", "Relativities"]
    widths = {name: high - low for name, (low, _, high) in chart.ranges().items()}
    assert max(widths, key=widths.get) == "region[rare]" and len(chart.axes.collections) > 1  # the arrows


def test_a_handful_of_records_is_never_a_miss(tmp_path):
    table = TABLE.assign(
        region=TABLE.region.mask(TABLE.id < 9, "rare"), claims=TABLE.claims.mask(TABLE.id < 9, 3)
    )
    row = (
        Report(tmp_path, table, **COUNTS, candidates={"m": {"model": "glm", "formula": "z"}})
        .table("region, level by level")
        .loc["rare"]
    )
    assert row["95% interval"] == "none" and row.get("m is", "") == ""


def test_an_outcome_that_can_be_negative_has_differences(tmp_path):
    report = Report(
        tmp_path, TABLE.assign(y=TABLE.y - 10), candidates={"m": {"model": "glm", "formula": "x"}}
    )
    table, misses = (
        report.table("region, level by level"),
        (HELD.y - 10 - report.predicted.m).groupby(HELD.region),
    )
    assert numbers(table["A − E m"]).to_numpy() == as_printed(misses.sum(), 1)
    for level, own in misses:
        ends = np.array(stats.ttest_1samp(own, 0).confidence_interval()) * len(own)
        assert list(map(float, table["95% interval"][level].split(" to "))) == pytest.approx(ends, rel=0.01)
        assert table["m is"][level] == ("too low" if ends[0] > 0 else "too high" if ends[1] < 0 else "")


def test_a_level_that_is_not_in_train_has_no_relativity_and_dates_are_dates(tmp_path):
    table = TABLE.assign(
        region=TABLE.region.mask(TABLE.id % 30 == 2, "new"),
        day=np.datetime64("2020-01-01") + TABLE.id.to_numpy().astype("m8[D]"),
    )
    report = Report(tmp_path, table, predictors={"region": "category", "day": "date"})
    assert (
        report.table("region, level by level").loc["new", ["effect in glm", "its 95% interval"]].tolist()
        == [""] * 2
    )
    assert re.fullmatch(r"2020-\d\d-\d\d to <2020-\d\d-\d\d", report.table("day, level by level").index[1])


def test_every_level_and_every_candidate_is_shown(tmp_path):
    table = TABLE.assign(region=[f"R{i % 22 + 1}" for i in range(len(TABLE))])
    candidates = {f"m{i}": {"model": "ridge", "lambda": 0.1 * i} for i in range(1, 12)}
    report = Report(tmp_path, table, **COUNTS, candidates=candidates)
    chart, levels = report["By level", "Actual against expected, by region"], [f"R{i}" for i in range(1, 23)]
    assert chart.names("y") == list(report.table("region, level by level").index) == levels
    assert set(chart.lines) == {"actual", *candidates}
    lines = report["Calibration", "Lift"].axes.lines
    assert (
        len(
            {
                (line.get_marker(), line._unscaled_dash_pattern[1] and tuple(line._unscaled_dash_pattern[1]))
                for line in lines
            }
        )
        == 11
    )


def test_among_too_many_levels_a_small_one_that_is_far_off_stays(study):
    table = policies(20_000).assign(region=lambda own: (own.id // 5 % 300).astype(str).radd("Z"))
    is_odd = table.id.between(1, 15)
    table = table.assign(
        region=table.region.mask(is_odd, "odd"),
        claims=table.claims.mask(is_odd & (table.part == "validation"), 40),
    )
    own = study(table, **COUNTS, candidates={"m": {"model": "glm", "formula": "x"}})
    own.ok("split")
    own.ok("report")
    page = (own.results / "report.html").read_text(encoding="utf-8")
    rows = re.search(r"region, level by level.*?</table>", page, re.DOTALL)[0]
    assert ">odd<" in rows and "(181 others)" in rows and "30 of 301 levels" in page
    actual = [
        int(cell.replace(",", ""))
        for cell in re.findall(r"<tr>(?:<td[^>]*>[^<]*</td>){2}<td[^>]*>([\d,]+)</td>", rows)
    ]
    assert sum(actual) == table.claims[table.part == "validation"].sum()


@pytest.mark.parametrize(
    ("levels", "declared"),
    [
        (["0", "25", "100"], False),
        (["P1", "P2", "P10"], False),
        (["-10", "-2", "3"], False),
        (["age <5", "age 5-9", "age >=10"], False),
        (["low", "mid", "high"], True),
    ],
)
def test_levels_come_in_natural_order_or_as_declared(tmp_path, levels, declared):
    table = TABLE.assign(region=np.array(levels)[TABLE.id // 3 % 3])
    predictors = {"x": "number", "region": {"type": "category", **({"levels": levels} if declared else {})}}
    candidates = {"glm": {"model": "glm"}, "tree": {"model": "tree"}}
    report = Report(
        tmp_path,
        table,
        predictors=predictors,
        evaluation={"primary": "rmse", "segments": ["region"]},
        candidates=candidates,
    )
    for title in ("region, level by level", "rmse by region", "y by region"):
        assert list(report.table(title).index) == levels, title
    terms = [
        own[len("region[") : -1] for own in report.table("Coefficients").index if own.startswith("region")
    ]
    assert terms == [level for level in levels if level in terms] and len(terms) == 2


def test_the_double_lift_is_of_the_required_pair(tmp_path):
    candidates = {name: {"model": "glm", "formula": name} for name in ("x", "z", "region")} | {
        "all": {"model": "glm"}
    }
    evaluation = {"primary": "rmse", "require": {"candidate": "x", "beats": "baseline"}}
    for beaten, count in (("baseline", 2), ("z", 1)):
        evaluation["require"]["beats"] = beaten
        report = Report(tmp_path / beaten, evaluation=evaluation, candidates=candidates)
        lifts = [title for _, title in report.charts if title.startswith("Double lift")]
        assert lifts[0] == f"Double lift: x against {beaten}" and len(lifts) == count


def test_importance_repeats_under_heavy_tails(study):
    """A single shuffle of a sample would put the weaker predictor anywhere."""
    draw, table = np.random.default_rng(1), policies(150_000)
    mean = np.exp(0.7 * table.x + 0.25 * table.z)
    table["y"] = (draw.poisson(0.02 * mean) * draw.lognormal(0, 1.3, len(table))).round(3)
    predictors = dict.fromkeys(("noise", "w", "z", "x"), "number")
    model = {
        "model": "boosting",
        "family": "tweedie",
        "power": 1.5,
        "trees": 30,
        "leaves": 6,
        "learning_rate": 0.2,
    }
    for seed in range(3):
        own = study(
            table,
            name=f"s{seed}",
            predictors=predictors,
            partitions=RANDOM | {"seed": seed},
            evaluation={"primary": "tweedie_deviance(1.5)"},
            candidates={"m": model},
        )
        first, second, *others = own.explain("m")["importances"]
        assert (first["predictor"], second["predictor"]) == ("x", "z") and second["low"] > 0
        assert all(useless["low"] <= 0 for useless in others)


def test_tuning_on_folds_in_time_draws_no_fitting_curve(study):
    table = policies(1500).assign(
        day=lambda own: np.datetime64("2020-01-01") + own.id.to_numpy().astype("m8[D]")
    )
    task = {"outcome": "y", "kind": "number", "prediction_time": "day", "horizon": "1 month"}
    partitions = {"method": "time", "validation_from": "2023-01-01"}
    own = study(
        table,
        task=task,
        eligibility={"freeze_date": "2025-01-01"},
        partitions=partitions,
        candidates={"m": {"model": "lasso"}},
    )
    own.ok("split")
    own.ok("report")
    chart = re.search(
        r"Tuning: lambda.*?</figure>", (own.results / "report.html").read_text(encoding="utf-8"), re.DOTALL
    )[0]
    assert (
        "</i>held out" in chart
        and "</i>fitting" not in chart
        and "of the training records were held out" in chart
    )


def test_the_state_of_test_is_true_after_a_relock(study):
    def state():
        own.ok("report")
        return re.search(
            r"<dt>Test</dt><dd>(.*?)<", (own.results / "report.html").read_text(encoding="utf-8")
        )[1]

    own = study()
    own.ok("split")
    assert state() == "sealed"
    own.ok("final")
    assert state() == "scored once"
    own.edit(evaluation={"primary": "mae"}).ok("split", "--relock", "another metric")
    assert state() == "scored once, under an earlier lock"
    own.write(
        policies().assign(part=lambda table: table.part.replace({"test": "validation", "validation": "test"}))
    )
    own.ok("split", "--relock", "other records")
    assert state() == "sealed; other records were scored once, under an earlier lock"


def test_each_candidate_is_described_even_one_that_failed(study):
    candidates = {
        "glm": {"model": "glm", "family": "gamma", "about": "As filed in 2024."},
        "old": {"model": "external", "column": "premium", "rebase": True},
        "broken": {"model": "glm", "formula": "log(x)"},
    }
    own = study(policies().assign(premium=11), candidates=candidates)
    own.ok("split")
    own.ok("report", code=4)
    page = (own.results / "report.html").read_text(encoding="utf-8")
    for said in (
        "(family gamma). As filed in 2024.",
        "from the column premium, scaled",
        "(formula log(x))",
        "broken failed",
    ):
        assert said in page


def test_events_that_all_came_as_likely_as_predicted_are_no_miss(tmp_path):
    """All of 40 records with chances near 0.99 have their event two times in three."""
    is_sure = TABLE.id <= 60
    chance = np.where(is_sure, 0.99 - TABLE.id / 1e5, 0.5)
    table = TABLE.assign(
        region=TABLE.region.mask(is_sure, "sure"), lapsed=TABLE.lapsed.mask(is_sure, 1), p=chance
    )
    table.loc[1, ["lapsed", "p"]] = 0, 0.001
    sections = {"task": {"outcome": "lapsed", "kind": "binary"}, "evaluation": {"primary": "log_loss"}}
    report = Report(tmp_path, table, **sections, candidates={"m": {"model": "external", "column": "p"}})
    low, high = map(float, report.table("region, level by level")["95% interval"]["sure"].split(" to "))
    assert low < 1 < high


def test_few_records_get_few_bands_so_that_each_has_an_interval(tmp_path):
    table = TABLE.assign(part=TABLE.part.mask((TABLE.part == "validation") & (TABLE.id > 255), "train"))
    study = Study(tmp_path, table)
    study.ok("split")
    study.ok("report")
    page = (study.results / "report.html").read_text(encoding="utf-8")
    rows = re.search(r"x, level by level.*?<tbody>(.*?)</table>", page, re.DOTALL)[1]
    assert rows.count("<tr") == (table.part == "validation").sum() // 40 == 4 and "none" not in rows


def test_a_level_that_is_off_is_named_marked_and_ringed(tmp_path):
    is_east = TABLE.region == "east"
    table = TABLE.assign(p=np.where(is_east, 0.5, 1) * TABLE.y.groupby(TABLE.region).transform("mean"))
    report = Report(tmp_path, table, candidates={"m": {"model": "external", "column": "p"}})
    marks = report.table("region, level by level")["m is"]
    assert marks[marks != ""].to_dict() == {"east": "too low"}
    assert "over 4 levels. Off by more than chance: “east”." in report.page
    rings = report["By level", "Actual against expected, by region"].axes.collections[0].get_offsets()
    assert rings[:, 0].tolist() == close([HELD.y[HELD.region == "east"].mean()])


def test_with_several_classes_each_has_its_actual_and_expected_count(tmp_path):
    sections = {"task": {"outcome": "grade", "kind": "multiclass"}, "evaluation": {"primary": "log_loss"}}
    report = Report(tmp_path, **sections)
    table = report.table("Each class, by region")
    assert list(table.columns) == list("abc")
    for grade in table:
        cells = table[grade].str.partition(" / ")
        assert numbers(cells[0]).tolist() == (HELD.grade == grade).groupby(HELD.region).sum().tolist()
        expected = report.predicted[f"glm[{grade}]"].groupby(HELD.region).sum()
        assert numbers(cells[2]).to_numpy() == as_printed(expected, 1)


def test_the_base_is_the_level_with_most_exposure_in_train_or_the_middle_tenth(tmp_path):
    is_train = TABLE.part == "train"
    table = TABLE.assign(region=TABLE.region.mask(TABLE.id % 2 == 0, np.where(is_train, "south", "west")))
    report = Report(tmp_path, table, **COUNTS, candidates={"m": {"model": "gam", "pairs": 0}})
    assert report.table("region, level by level")["its 95% interval"]["south"] == "base"
    report = Report(tmp_path / "line", **COUNTS)
    assert list(report.table("x, level by level")["its 95% interval"]).index("base") in (4, 5)


def test_the_base_of_a_number_with_few_values_is_the_commonest_in_train(tmp_path):
    is_train = TABLE.part == "train"
    table = TABLE.assign(z=1 + np.where(is_train, 2 * (TABLE.id % 5 > 0), TABLE.id % 5 // 2))
    assert Report(tmp_path, table, **COUNTS).table("z, level by level")["its 95% interval"]["3"] == "base"


def test_what_weakens_the_relativities_stands_beside_them(tmp_path):
    def introduction(report):
        return re.search(r"<h2>By level</h2>.*?</ul>", report.page, re.DOTALL)[0]

    table, late = TABLE.assign(claims=3 * TABLE.claims), {"available_when": "false", "when_late": "estimate"}
    predictors = {"x": {"type": "number", **late}, "z": "number", "region": "category"}
    plain = Report(tmp_path / "plain", table, **COUNTS, candidates={"m": {"model": "glm", "formula": "x"}})
    fit = smf.glm("I(3 * claims) ~ x", TRAIN, family=sm.families.Poisson(), exposure=TRAIN.exposure).fit()
    assert f"vary {fit.pearson_chi2 / fit.df_resid:.2f} times as much as m allows" in introduction(plain)
    ridge = Report(tmp_path / "ridge", predictors=predictors, candidates={"m": {"model": "ridge"}})
    assert "Where x is late" in introduction(ridge) and "no interval, as m is fitted" in introduction(ridge)
    searched = {"m": {"model": "glm", "search": "backward"}}
    said = introduction(Report(tmp_path / "searched", predictors=predictors, candidates=searched))
    assert "chosen by a search" in said and "penalty" not in said
    assert "too narrow" not in introduction(ridge) and "late" not in introduction(plain)


def test_among_many_levels_those_priced_too_low_are_drawn_before_small_ones_without_claims(tmp_path):
    """Three claims are expected in each small level, so that one in twenty has none."""
    draw, ids = np.random.default_rng(2), np.arange(9000)
    region = np.select([ids < 60, ids < 3000], [77, ids % 25], 100 + ids % 200)
    claims = draw.poisson(0.15, 9000) + 1 * (ids < 16)
    table = policies(9000).assign(region=region.astype(str), claims=claims, exposure=1.0, p=0.15)
    table["part"] = np.where(ids % 3, "validation", "train")
    report = Report(tmp_path, table, **COUNTS, candidates={"m": {"model": "external", "column": "p"}})
    assert report.table("region, level by level")["m is"]["77"] == "too low"
    assert "77" in report["By level", "Actual against expected, by region"].names("y")


def test_without_validation_importance_is_of_all_folds(study):
    """The last fold alone has a tenth of the records, and so an interval three times as wide."""
    widths = []
    for name, shares in (("folds", {"train": 0.5, "test": 0.5}), ("held", {"train": 0.5, "validation": 0.5})):
        partitions = {"method": "random", "folds": 10, **shares}
        own = study(policies(4000), name=name, partitions=partitions, candidates={"m": {"model": "tree"}})
        first = own.explain("m")["importances"][0]
        widths.append(first["high"] - first["low"])
    assert widths[0] == pytest.approx(widths[1], rel=0.5)


def test_a_category_of_many_levels_is_seen_to_fix_a_number(study):
    table = policies(6000).assign(region=lambda own: (own.id % 150).astype(str), z=lambda own: own.id % 150)
    own = study(table)
    own.ok("split")
    assert re.search(r"region +z +correlation ratio +1.00", own.run("explore").out)


def test_a_band_of_one_whole_number_has_its_name(tmp_path):
    table = TABLE.assign(z=np.where(TABLE.id % 4, TABLE.id % 4 - 1, TABLE.id))
    rows = Report(tmp_path, table).table("z, level by level")
    held = table[table.part == "validation"]
    assert rows.records[["0", "1"]].tolist() == [str((held.z == value).sum()) for value in (0, 1)]


def test_a_smooth_of_a_few_whole_numbers_is_shown_by_value(tmp_path):
    table = TABLE.assign(z=TABLE.z.round())
    report = Report(tmp_path, table, candidates={"m": {"model": "glm", "formula": "x + smooth(z)"}})
    assert list(report.table("z, level by level").index) == list("12345")


def test_a_wild_candidate_does_not_flatten_the_charts(tmp_path):
    candidates = {"glm": {"model": "glm"}, "wild": {"model": "external", "column": "p"}}
    report = Report(tmp_path, TABLE.assign(p=1e6 * TABLE.z), candidates=candidates)
    assert set(report["By level", "Actual against expected, by region"].lines) == {"actual", "glm"}
    assert set(report["Calibration", "Calibration"].lines) == {"glm"}
    assert "off the chart: wild." in report.page and "A/E wild" in report.table("region, level by level")


def test_intervals_that_count_weights_as_records_say_so(tmp_path):
    said = f"each weight as a number of records, {TRAIN.w.sum()} in all"
    for kind, outcome, metric, times in (("binary", "lapsed", "log_loss", 2), ("number", "y", "rmse", 0)):
        task = {"outcome": outcome, "kind": kind, "weight": "w"}
        assert Report(tmp_path / kind, task=task, evaluation={"primary": metric}).page.count(said) == times


def test_an_exhibit_says_why_it_has_no_relativity_and_a_constant_is_named(tmp_path):
    table = TABLE.assign(flat=1.0)
    predictors = {"x": "number", "z": "number", "w": "number", "noise": "number", "flat": "number"}
    page = Report(
        tmp_path, table, predictors=predictors, candidates={"m": {"model": "glm", "formula": "x:w + z"}}
    ).page
    assert "m does not use noise" in page and "m uses w only in interactions" in page
    assert "one value in all these records: flat." in page
