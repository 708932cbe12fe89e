"""The numbers that the report's charts draw, against scikit-learn, SciPy, statsmodels and plain arithmetic.

Each figure is caught as matplotlib saves it, and matched to its title and legend in the page.
"""

import html
import re
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import Lasso
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import common_benchmark as benchmark
from common_benchmark.analysis.residuals import normal_residuals
from common_benchmark.core.records import Inputs, Records
from common_benchmark.models.families import Family

from .helpers import Study, policies
from .oracles import sm, smf

# With only 200 training records, no chart takes a sample of them.
TABLE = policies(600).assign(part=np.where(np.arange(600) % 3, "validation", "train"))
TRAIN, HELD = (TABLE[TABLE.part == part].reset_index(drop=True) for part in ("train", "validation"))
TERMS = "x + z + C(region, Treatment('north'))"
OPAQUE_TERMS = "x + region"
LEVELS = ["east", "south", "west"]
LINEAR = {"small": {"model": "glm", "formula": "z + region"}, "glm": {"model": "glm"}}
LAMBDAS = [0.003, 0.01, 0.03, 0.1, 0.3]


def close(expected, rel=1e-7):
    return pytest.approx(np.asarray(expected, dtype=float), rel=rel, abs=1e-10)


def _is_guide(line):
    return line.get_linestyle() == ":" and line.get_marker() == "None"


@dataclass
class Drawn:
    axes: Axes
    legend: list[str]

    @property
    def lines(self):
        """The x and y of each series, by its name in the legend. Dotted lines are guides."""
        series = [line.get_xydata().T for line in self.axes.lines if not _is_guide(line)]
        return dict(zip(self.legend or [""], series, strict=True))

    @property
    def line(self):
        (only,) = self.lines.values()
        return only

    @property
    def guide(self):
        """Where the upright dotted line stands."""
        (line,) = (line for line in self.axes.lines if _is_guide(line))
        return line.get_xdata()[0]

    def names(self, axis="x"):
        return [label.get_text() for label in getattr(self.axes, f"get_{axis}ticklabels")()]

    def bars(self, axis="x"):
        """The length of the bar at each name. The bars are one outline, with four corners to each."""
        (outline,) = self.axes.patches
        lengths = outline.get_xy()[1::4, 1 if axis == "x" else 0]
        return dict(zip(self.names(axis), lengths, strict=True))

    def ranges(self):
        """For each name down the side: the low end, the point and the high end."""
        ends = self.axes.collections[0]
        rows = zip(self.names("y"), ends.get_segments(), self.line[0], strict=True)
        return {name: [segment[0, 0], point, segment[1, 0]] for name, segment, point in rows}


class Report:
    def __init__(self, folder, table=TABLE, **sections):
        study = Study(folder, table, **sections)
        self.scores = study.compare("--allow-code", "--jobs", 1)
        self.predicted = study.predictions().set_index("id").loc[HELD.id].reset_index()
        figures, save = [], Figure.savefig

        def save_with_number(figure, *arguments, **options):
            figure.text(0, 0, f"figure-{len(figures)}")
            figures.append(figure)
            save(figure, *arguments, **options)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Figure, "savefig", save_with_number)
            written = benchmark.write_report(study.path, options=benchmark.Options(jobs=1, allow_code=True))
        self.page, self.charts = Path(written.to_json()["path"]).read_text(encoding="utf-8"), {}
        for section in re.split(r"<h2>|<h3>(?:Checks of |(?=Model: ))", self.page)[1:]:
            for chart in re.findall(r'<figure class="chart">.*?</figure>', section, re.DOTALL):
                title = html.unescape(re.search(r"<figcaption>(.*?)<", chart)[1])
                legend = re.findall(r"</i>(.*?)</span>", chart)
                (axes,) = figures[int(re.search(r"figure-(\d+)", chart)[1])].axes
                self.charts[section.partition("<")[0].removeprefix("Model: "), title] = Drawn(axes, legend)

    def table(self, title):
        """As text, by the first cell of each row and then by the column's header."""
        found = re.search(rf"<figcaption>{re.escape(title)}<.*?</table>", self.page, re.DOTALL)[0]
        header, *rows = (re.findall(r"<t[dh][^>]*>(.*?)</t[dh]>", row) for row in found.split("<tr")[1:])
        cells = [list(map(html.unescape, row)) for row in rows]
        return pd.DataFrame(cells, columns=header).set_index(header[0])

    def __getitem__(self, section_and_title):
        return self.charts[section_and_title]


@pytest.fixture(scope="module")
def counts(tmp_path_factory):
    """Claims with an exposure and a weight. `opaque` is a GLM that the report cannot see into."""
    opaque = {
        "model": "python",
        "estimator": "sklearn.linear_model:PoissonRegressor",
        "params": {"alpha": 0, "solver": "newton-cholesky", "tol": 1e-12},
        "predictors": ["x", "region"],
    }
    return Report(
        tmp_path_factory.mktemp("counts"),
        task={"outcome": "claims", "kind": "count", "exposure": "exposure", "weight": "w"},
        evaluation={"primary": "poisson_deviance"},
        candidates=LINEAR | {"opaque": opaque},
    )


@pytest.fixture(scope="module")
def amounts(tmp_path_factory):
    candidates = {
        "glm": {"model": "glm"},
        "gamma": {"model": "glm", "family": "gamma"},
        "lasso": {"model": "lasso", "formula": "x + z + noise", "tune": {"lambda": LAMBDAS}},
        "picked": {"model": "glm", "tune": {"formula": ["x", "z", "x + z"]}},
    }
    return Report(
        tmp_path_factory.mktemp("amounts"),
        predictors={"x": "number", "z": "number", "noise": "number", "region": "category"},
        evaluation={"primary": "rmse"},
        candidates=candidates,
    )


@pytest.fixture(scope="module")
def binary(tmp_path_factory):
    return Report(
        tmp_path_factory.mktemp("binary"),
        task={"outcome": "lapsed", "kind": "binary", "weight": "w"},
        evaluation={"primary": "log_loss", "threshold": 0.4},
        candidates=LINEAR,
    )


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    return Report(
        tmp_path_factory.mktemp("classes"),
        task={"outcome": "grade", "kind": "multiclass", "weight": "w"},
        evaluation={"primary": "log_loss"},
    )


# Accuracy, on the held-out records

EXPOSED = HELD.w * HELD.exposure


def equal_bands(values, weights, count=10):
    cuts = np.quantile(values, np.arange(1, count) / count, weights=weights, method="inverted_cdf")
    return pd.cut(values, [-np.inf, *cuts, np.inf], labels=False)


def rates_by(bands, totals, base=EXPOSED):
    return (HELD.w * totals).groupby(bands).sum() / base.groupby(bands).sum()


@pytest.mark.parametrize("name", LINEAR)
def test_calibration_and_lift(counts, name):
    predicted = counts.predicted[name]
    bands = equal_bands((predicted / HELD.exposure).round(12), EXPOSED)
    actual, shares = rates_by(bands, HELD.claims), EXPOSED.groupby(bands).sum() / EXPOSED.sum()
    assert counts["Calibration", "Calibration"].lines[name] == close([rates_by(bands, predicted), actual])
    assert counts["Calibration", "Lift"].lines[name] == close([100 * (shares.cumsum() - shares / 2), actual])


def test_calibration_of_a_chance(binary):
    bands = equal_bands(binary.predicted.glm, HELD.w)
    expected = [rates_by(bands, values, HELD.w) for values in (binary.predicted.glm, HELD.lapsed)]
    assert binary["Calibration", "Calibration"].lines["glm"] == close(expected)


def test_calibration_of_several_classes_is_of_the_commonest(classes):
    commonest = HELD.grade.mode()[0]
    chance, chart = classes.predicted[f"glm[{commonest}]"], classes["Calibration", "Calibration"]
    bands = equal_bands(chance, HELD.w)
    assert chart.axes.get_ylabel() == f"actual share of {commonest}"
    assert chart.line == close([rates_by(bands, v, HELD.w) for v in (chance, HELD.grade == commonest)])


def test_double_lift_is_of_the_best_two(counts):
    first, second = sorted([*LINEAR, "opaque"], key=lambda n: counts.scores[n]["scores"]["poisson_deviance"])[
        :2
    ]
    lines = counts["Calibration", f"Double lift: {first} against {second}"].lines
    bands = equal_bands(counts.predicted[first] / counts.predicted[second], EXPOSED)
    totals = {"actual": HELD.claims, first: counts.predicted[first], second: counts.predicted[second]}
    assert list(lines) == list(totals)
    for name, own in totals.items():
        assert lines[name][1] == close(rates_by(bands, own)), name


def assert_traces(drawn, x, y):
    """Every drawn point is a corner of the full curve, and they are enough to keep its ends and its area."""
    gaps = np.hypot(np.subtract.outer(drawn[0], x), np.subtract.outer(drawn[1], y))
    assert gaps.min(axis=1).max() < 1e-9
    assert drawn[:, [0, -1]] == close([[0, 1], [0, 1]])
    assert metrics.auc(*drawn) == pytest.approx(metrics.auc(x, y), abs=0.003)


@pytest.mark.parametrize("name", LINEAR)
def test_lorenz_curve(counts, name):
    order = np.argsort(counts.predicted[name] / HELD.exposure)
    shares = [np.append(0, own[order].cumsum() / own.sum()) for own in (EXPOSED, HELD.w * HELD.claims)]
    assert_traces(counts["Calibration", "Lorenz curve"].lines[name], *shares)


def roc(is_positive, chance):
    return metrics.roc_curve(is_positive, chance, sample_weight=HELD.w, drop_intermediate=False)[:2]


@pytest.mark.parametrize("name", LINEAR)
def test_roc_curve(binary, name):
    assert_traces(binary["Calibration", "ROC curve"].lines[name], *roc(HELD.lapsed, binary.predicted[name]))


@pytest.mark.parametrize("grade", "abc")
def test_roc_curve_of_each_class(classes, grade):
    drawn = classes["Calibration", "ROC curves of glm, each class against the rest"].lines[grade]
    assert_traces(drawn, *roc(HELD.grade == grade, classes.predicted[f"glm[{grade}]"]))


def confusion_table(report):
    table = re.search(r"Confusion table of glm.*?<tbody>(.*?)</tbody>", report.page, re.DOTALL)[1]
    rows = [re.findall(r"<td[^>]*>(.*?)</td>", row) for row in table.split("<tr")[1:]]
    return [[int(cell) for cell in row[1:]] for row in rows]


def test_confusion_tables(binary, classes):
    called = binary.predicted.glm > 0.4
    assert confusion_table(binary) == metrics.confusion_matrix(HELD.lapsed, called).tolist()
    likeliest = np.array(list("abc"))[
        classes.predicted[[f"glm[{k}]" for k in "abc"]].to_numpy().argmax(axis=1)
    ]
    assert confusion_table(classes) == metrics.confusion_matrix(HELD.grade, likeliest).tolist()


@pytest.mark.parametrize("column", ["region", "z"])
def test_actual_against_expected(counts, column):
    """The records are put in bands by what the axis says, such as `2.1 to <2.5`."""
    chart, axis = (
        counts["By level", f"Actual against expected, by {column}"],
        "y" if column == "region" else "x",
    )
    names = chart.names(axis)
    if column == "region":
        bands = HELD.region.map(names.index)
    else:
        cuts = [float(name.partition("<")[2]) for name in names[:-1]]
        bands = pd.cut(HELD.z, [-np.inf, *cuts, np.inf], right=False, labels=False)
        assert list(bands.value_counts()) == pytest.approx([len(HELD) / 10] * 10, abs=2)
    assert set(chart.lines) == {"actual", "opaque", *LINEAR}
    for name, line in chart.lines.items():
        totals = HELD.claims if name == "actual" else counts.predicted[name]
        places, rates = line if axis == "x" else line[::-1]
        assert np.array([places.round(), rates]) == close([range(len(names)), rates_by(bands, totals)]), name
    heights, exposed = np.array(list(chart.bars(axis).values())), EXPOSED.groupby(bands).sum()
    assert heights / heights.sum() == close(exposed / exposed.sum())
    is_joined = [line.get_linestyle() != "None" for line in chart.axes.lines]
    assert is_joined == [column == "z"] * 4


def test_differences_are_paired_t_intervals(amounts):
    names = ["baseline", "glm", "gamma", "lasso", "picked"]
    errors = amounts.predicted[names].sub(HELD.y, axis=0) ** 2
    best, rmse = errors.mean().idxmin(), np.sqrt(errors.mean())
    drawn = amounts["Scores", f"Difference from {best}, with 95% intervals"].ranges()
    assert list(drawn) == names
    assert drawn.pop(best) == [0, 0, 0]
    for name, found in drawn.items():
        ends = stats.ttest_rel(errors[name], errors[best]).confidence_interval(1 - 0.05 / 4)
        low, high = np.array(ends) / (rmse[name] + rmse[best])
        assert found == close([low, rmse[name] - rmse[best], high]), name


# One model, on the training records


def poisson_fit(terms=TERMS):
    family = sm.families.Poisson()
    return smf.glm(
        f"claims ~ {terms}", TRAIN, family=family, exposure=TRAIN.exposure, freq_weights=TRAIN.w
    ).fit(tol=1e-13)


def logistic_fit():
    return smf.glm(f"lapsed ~ {TERMS}", TRAIN, family=sm.families.Binomial(), freq_weights=TRAIN.w).fit(
        tol=1e-13
    )


def amount_fit(name):
    family = sm.families.Gamma(sm.families.links.Log()) if name == "gamma" else sm.families.Gaussian()
    return smf.glm(f"y ~ noise + {TERMS}", TRAIN, family=family).fit(tol=1e-13)


def assert_levels(chart, fit, scale):
    drawn = chart.ranges()
    assert sorted(drawn) == [f"region[{level}]" for level in LEVELS]
    for level in LEVELS:
        term = f"C(region, Treatment('north'))[T.{level}]"
        expected = scale(fit.params[term] + np.array([-1, 0, 1]) * stats.norm.ppf(0.975) * fit.bse[term])
        assert drawn[f"region[{level}]"] == close(expected, rel=1e-6), level
    assert chart.guide == scale(0)


def test_relativities(counts, binary, amounts):
    assert_levels(counts["glm", "Relativities"], poisson_fit(), np.exp)
    assert_levels(binary["glm", "Odds ratios"], logistic_fit(), np.exp)
    assert_levels(amounts["gamma", "Relativities"], amount_fit("gamma"), np.exp)


def test_effects_of_levels_under_the_identity_link(amounts):
    assert_levels(amounts["glm", "Effects of levels"], amount_fit("glm"), np.asarray)


def dots_of(report, name):
    return report[name, "Residuals against fitted"].lines["200 of the training records"]


def test_deviance_residuals(amounts):
    fit = amount_fit("glm")
    scaled = fit.resid_deviance / np.sqrt(fit.deviance / len(TRAIN))
    assert dots_of(amounts, "glm") == close([fit.fittedvalues, scaled], rel=1e-6)


def test_a_tweedie_mean_of_zero_has_a_residual_too():
    outcome, rates = np.array([0, 0, 0, 4.0, 9, 2]), np.array([0, 0, 0, 5.0, 5, 5])
    records = Records(Inputs(np.arange(6), {}), outcome, np.ones(6))
    _, residuals = normal_residuals(Family.named("tweedie", "identity", 1.5), records, rates)
    assert np.isfinite(residuals).all() and residuals[5] < residuals[3] < residuals[4]


def test_gamma_residuals_are_normal_quantiles_under_the_likeliest_shape(amounts):
    ratios = TRAIN.y / amount_fit("gamma").fittedvalues
    law = stats.gamma(*stats.gamma.fit(ratios, floc=0))
    assert dots_of(amounts, "gamma")[1] == pytest.approx(stats.norm.ppf(law.cdf(ratios)), abs=1e-3)


@pytest.mark.parametrize("kind", ["counts", "binary"])
def test_quantile_residuals_fall_evenly_within_their_steps(request, kind):
    """Dunn and Smyth's residual is the normal quantile of a uniform draw between F(y - 1) and F(y)."""
    fitted, residuals = dots_of(request.getfixturevalue(kind), "glm")
    if kind == "counts":
        y, means = TRAIN.claims, poisson_fit().fittedvalues
        law, rates = stats.poisson(means), means / TRAIN.exposure
    else:
        y, rates = TRAIN.lapsed, logistic_fit().fittedvalues
        law = stats.bernoulli(rates)
    assert fitted == close(rates)
    draws = (stats.norm.cdf(residuals) - law.cdf(y - 1)) / law.pmf(y)
    assert 0 < draws.min() < draws.max() < 1
    assert stats.kstest(draws, "uniform").pvalue > 0.01


@pytest.mark.parametrize(("power", "claims"), [(1.5, 0.3), (1.2, 2), (1.8, 0.05), (1.4, 60)])
def test_residuals_of_a_right_tweedie_model_are_normal(power, claims):
    """The amounts are drawn as that family has them, as a Poisson number of gamma claims."""
    draw, size = np.random.default_rng(3), 20_000
    rates, exposure = draw.lognormal(5, 0.6, size), draw.uniform(0.01, 1, size)
    expected, shape = claims * exposure * (rates / 150) ** (2 - power), (2 - power) / (power - 1)
    outcome = draw.gamma(shape * draw.poisson(expected), rates * exposure / expected / shape)
    records = Records(Inputs(np.arange(size), {}, exposure), outcome, np.ones(size))
    kind, residuals = normal_residuals(Family.named("tweedie", "log", power), records, rates)
    assert kind == "quantile" and stats.kstest(residuals, "norm").statistic < 0.015
    assert abs(np.corrcoef(residuals, rates)[0, 1]) < 0.03


def test_smooth_is_a_running_mean_of_the_residuals(amounts):
    """Over bands of about 15 records, with the neighbouring bands at half weight."""
    dots, count = dots_of(amounts, "glm"), len(TRAIN) // 15
    bands = equal_bands(dots[0], np.ones(len(TRAIN)), count)
    means = [np.average(dots, axis=1, weights=np.maximum(1 - abs(bands - k) / 2, 0)) for k in range(count)]
    assert amounts["glm", "Residuals against fitted"].lines["smooth"] == close(np.transpose(means))


@pytest.mark.parametrize("kind", ["amounts", "counts"])
def test_q_q_plot(request, kind):
    """The i-th smallest of n residuals stands at the normal quantile of (i - 1/2) / n, as in R's qqnorm."""
    report = request.getfixturevalue(kind)
    ordered = np.sort(dots_of(report, "glm")[1])
    x, y = report["glm", "Normal Q-Q plot"].line
    places = stats.norm.cdf(x) * len(ordered) - 0.5
    ranks = places.round().astype(int)
    assert places == close(ranks)
    assert y == close(ordered[ranks])
    assert (ranks[0], ranks[-1]) == (0, len(ordered) - 1)
    assert len(ranks) > 50


def cross_validated(fit_and_predict, shift=0):
    """The pooled RMSE when the model without fold k predicts fold k - shift."""
    errors, sizes = [], []
    for k, held in TRAIN.groupby("fold"):
        scored = TRAIN[TRAIN.fold == (k - 1 - shift) % 4 + 1]
        errors.append(metrics.mean_squared_error(scored.y, fit_and_predict(TRAIN[TRAIN.fold != k], scored)))
        sizes.append(len(held))
    return np.sqrt(np.average(errors, weights=sizes))


def test_tuning_curve(amounts):
    """The fitting error is taken on the fold before the held-out one."""

    def lasso(strength):
        model, columns = make_pipeline(StandardScaler(), Lasso(strength, tol=1e-12)), ["x", "z", "noise"]
        return lambda fitting, scored: model.fit(fitting[columns], fitting.y).predict(scored[columns])

    chart = amounts["lasso", "Tuning: lambda"]
    held_out, fitting = ([cross_validated(lasso(value), shift) for value in LAMBDAS] for shift in (0, 1))
    assert chart.lines["held out"] == close([LAMBDAS, held_out])
    assert chart.lines["fitting"] == close([LAMBDAS, fitting])
    assert chart.guide == LAMBDAS[np.argmin(held_out)]


def test_tuning_of_a_setting_that_is_no_number(amounts):
    def least_squares(terms):
        return lambda fitting, scored: smf.ols(f"y ~ {terms}", fitting).fit().predict(scored)

    chart = amounts["picked", "Tuning: formula"]
    expected = {f"formula {terms}": cross_validated(least_squares(terms)) for terms in ("x", "z", "x + z")}
    assert dict(zip(chart.names("y"), chart.line[0], strict=True)) == pytest.approx(expected)
    assert chart.guide == pytest.approx(min(expected.values()))


def test_importance(counts):
    """The report averages shuffles of its own, so it agrees with other shuffles to within their noise."""
    fit, draw = poisson_fit(OPAQUE_TERMS), np.random.default_rng(0)
    ranges = counts["opaque", "Importance"].ranges()
    drawn = {name: own[1] for name, own in ranges.items()}

    def deviance(records):
        return metrics.mean_poisson_deviance(
            HELD.claims / HELD.exposure, fit.predict(records), sample_weight=EXPOSED
        )

    for column in ("x", "region"):
        shuffled = [deviance(HELD.assign(**{column: draw.permutation(HELD[column])})) for _ in range(40)]
        noise = np.std(shuffled) * np.sqrt(1 / 10 + 1 / 40)
        assert drawn[column] == pytest.approx(np.mean(shuffled) - deviance(HELD), abs=3 * noise), column
    assert 0 < ranges["x"][0] < drawn["x"] < ranges["x"][2]
    assert drawn["z"] == pytest.approx(0, abs=1e-12)  # the model does not read it
    assert list(drawn.values()) == sorted(drawn.values(), reverse=True)


@pytest.mark.parametrize("column", ["x", "region"])
def test_partial_dependence(counts, column):
    fit, chart = poisson_fit(OPAQUE_TERMS), counts["opaque", f"Partial dependence on {column}"]
    grid, drawn = (chart.names("y"), chart.line[0]) if column == "region" else chart.line
    rates = [fit.predict(TRAIN.assign(**{column: value})) for value in grid]
    assert drawn == close(np.average(rates, axis=1, weights=TRAIN.w * TRAIN.exposure), rel=1e-6)
    if column == "region":
        assert sorted(grid) == sorted(set(TRAIN.region))
    else:
        assert grid[[0, -1]] == close(TRAIN.x.quantile([0.01, 0.99], interpolation="nearest"))


@pytest.mark.parametrize("seed", range(3))
def test_partial_dependence_is_of_all_records_when_a_few_carry_the_risk(tmp_path, seed):
    draw, table = np.random.default_rng(seed), policies(6000)
    table["x"] = draw.normal(size=len(table))
    table["lapsed"] = 1 * (draw.logistic(size=len(table)) < 3 * table.x + 0.6 * table.z - 8)
    opaque = {
        "model": "python",
        "estimator": "sklearn.linear_model:LogisticRegression",
        "params": {"alpha": 0, "tol": 1e-8},
        "predictors": ["x", "z"],
    }
    sections = {"task": {"outcome": "lapsed", "kind": "binary"}, "evaluation": {"primary": "log_loss"}}
    table["part"], train = np.where(table.index % 3, "validation", "train"), table[::3]
    grid, drawn = Report(tmp_path, table, **sections, candidates={"m": opaque})[
        "m", "Partial dependence on z"
    ].line
    fit = smf.glm("lapsed ~ x + z", train, family=sm.families.Binomial()).fit()
    assert drawn == close([fit.predict(train.assign(z=value)).mean() for value in grid], rel=0.12)


# The training outcomes


@pytest.mark.parametrize(
    ("kind", "outcome"), [("counts", "claims"), ("binary", "lapsed"), ("classes", "grade")]
)
def test_histogram_of_few_values(request, kind, outcome):
    drawn = request.getfixturevalue(kind)["Training data", f"Distribution of {outcome}"].bars()
    assert drawn == TRAIN[outcome].astype(str).value_counts().to_dict()


def assert_histogram(report, outcomes):
    """A bar holds the outcomes from the value under it up to the next."""
    drawn = report["Training data", "Distribution of y"].bars()
    edges = [*map(float, drawn), np.inf]
    assert list(drawn.values()) == [
        outcomes.between(*ends, inclusive="left").sum() for ends in pairwise(edges)
    ]
    assert sum(drawn.values()) == len(outcomes)


def test_histogram_of_an_amount(amounts):
    assert_histogram(amounts, TRAIN.y)


def test_histogram_of_outcomes_that_lie_on_its_edges(tmp_path):
    table = TABLE.assign(y=TABLE.id % 17 / 10)
    report = Report(tmp_path, table, predictors={"x": "number"})
    assert_histogram(report, table.y[table.part == "train"])
