"""The numbers in `compare`, against scikit-learn, statsmodels and the formulas in docs/intervals.md."""

from functools import cache
from unittest import mock

import numpy as np
import pytest
from scipy import special, stats
from sklearn import metrics

from common_benchmark.study.holdout import Holdout

from .helpers import Study, policies
from .oracles import sm, smf

CANDIDATES = {"small": {"model": "glm", "formula": "z"}, "glm": {"model": "glm"}}
NAMES = ["baseline", *CANDIDATES]
FORMULAS = {"baseline": "1", "small": "z", "glm": "x + z + region"}
COUNTS = {"outcome": "claims", "kind": "count", "exposure": "exposure", "weight": "w"}
LAPSES = {"outcome": "lapsed", "kind": "binary", "weight": "w"}
GRADES = {"outcome": "grade", "kind": "multiclass"}
OF_AMOUNTS = ["mse", "rmse", "mae", "r2", "gini", "actual_to_expected"]
OF_CLASSES = ["brier", "error_rate", "auc"]
BY_RATE = {"primary": "poisson_deviance", "secondary": OF_AMOUNTS, "cluster": "branch"}
BY_CHANCE = {"primary": "log_loss", "secondary": OF_CLASSES, "cluster": "branch"}
# The task, the evaluation, and whether there is a validation partition.
SETUPS = {
    "rates": (COUNTS, BY_RATE, True),
    "totals": (COUNTS, BY_RATE | {"per": "record"}, True),
    "unclustered": (COUNTS, {"primary": "poisson_deviance", "secondary": OF_AMOUNTS}, True),
    "rates out of fold": (COUNTS, BY_RATE, False),
    "rmse out of fold": ({"outcome": "y", "kind": "number", "weight": "w"}, {"primary": "rmse"}, False),
    "binary": (LAPSES, BY_CHANCE | {"secondary": [*OF_CLASSES, "actual_to_expected"]}, True),
    "auc out of fold": (LAPSES, {"primary": "auc"}, False),
    "classes": (GRADES, BY_CHANCE, True),
    "weighted classes": (GRADES | {"weight": "w"}, BY_CHANCE, True),
    "classes out of fold": (GRADES | {"weight": "w"}, BY_CHANCE, False),
}


class Compared:
    """One comparison, and its scored records as plain arrays."""

    def __init__(self, folder, task, evaluation, has_validation):
        table = policies(500)
        # Clusters of unequal size. With under 50, each is a block of the jackknife for AUC and Gini.
        table["branch"] = np.random.default_rng(1).choice(20, len(table), p=np.arange(5, 25) / 290)
        if not has_validation:
            table["part"] = table.part.replace("validation", "train")
        study = Study(folder, table, task=task, evaluation=evaluation, candidates=CANDIDATES)
        # The allowance for unseen extremes comes on top of these formulas. test_intervals.py has it.
        evidence = Holdout.evidence
        with mock.patch.object(Holdout, "evidence", lambda *given: evidence(*given).without_tails()):
            self.found, listed = study.compare("--jobs", 1), study.predictions()
        self.task, self.train = task, table[table.part == "train"]
        self.records = records = table.set_index("id", drop=False).loc[listed.id]
        if task["kind"] == "multiclass":
            self.y = 1.0 * (records.grade.to_numpy()[:, None] == ["a", "b", "c"])
            self.predicted = {name: listed[[f"{name}[{k}]" for k in "abc"]].to_numpy() for name in NAMES}
        else:
            self.y = records[task["outcome"]].to_numpy(float)
            self.predicted = {name: listed[name].to_numpy() for name in NAMES}
        self.weight = records.w.to_numpy(float) if "weight" in task else np.ones(len(records))
        self.exposure = records.exposure.to_numpy() if "exposure" in task else None
        self.per_record = evaluation.get("per") == "record"
        self.clusters = records[evaluation.get("cluster", "id")].to_numpy()
        self.folds = np.zeros(len(records)) if has_validation else records.fold.to_numpy()
        self.widening = 1 if has_validation else np.sqrt(2)

    def scored(self, name, by_rate):
        """Outcomes, predictions and weights."""
        if self.exposure is None or not by_rate:
            return self.y, self.predicted[name], self.weight
        return self.y / self.exposure, self.predicted[name] / self.exposure, self.weight * self.exposure

    def interval(self, value, error, comparisons, freedom=np.inf):
        quantile = stats.t.ppf(1 - 0.025 / comparisons, min(len(set(self.clusters)) - 1, freedom))
        reach = self.widening * quantile * error
        return pytest.approx(
            {"value": value, "low": value - reach, "high": value + reach}, rel=1e-8, abs=1e-12
        )

    def reported(self, name, metric):
        own = self.found[name]
        return own["difference"] if metric == self.found["primary"] else own["intervals"][metric]

    def without_each_cluster(self):
        return [self.clusters != cluster for cluster in np.unique(self.clusters)]


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    return cache(lambda setup: Compared(tmp_path_factory.mktemp("scores"), *SETUPS[setup]))


def pairs(setups, names):
    return [(setup, name) for setup in setups for name in names]


def squared_error(y, p):
    return ((y - p) ** 2).reshape(len(y), -1).sum(axis=1)


LOSSES = {
    **dict.fromkeys(["mse", "rmse", "r2", "brier"], squared_error),
    "mae": lambda y, p: np.abs(y - p),
    "poisson_deviance": lambda y, p: 2 * special.kl_div(y, p),
    "log_loss": lambda y, p: -np.log((y * p).sum(axis=1) if y.ndim > 1 else np.where(y == 1, p, 1 - p)),
    "error_rate": lambda y, p: 1.0 * (y.argmax(axis=1) != p.argmax(axis=1) if y.ndim > 1 else y != (p > 0.5)),
}


@pytest.mark.parametrize(
    ("setup", "metric"),
    pairs(["rates", "totals", "unclustered", "rates out of fold"], ["poisson_deviance", *OF_AMOUNTS[:4]])
    + pairs(["binary", "weighted classes"], ["log_loss", "brier", "error_rate"]),
)
def test_interval_of_a_loss(compared, setup, metric):
    own = compared(setup)
    y, best, w = own.scored(own.found["best"], not own.per_record)
    for name in NAMES:
        losses = [LOSSES[metric](y, p) for p in (own.scored(name, not own.per_record)[1], best)]
        d = losses[0] - losses[1]
        mean = np.average(d, weights=w)
        usual = mean
        if metric == "r2":  # its divisor is estimated too
            squares = (y - np.average(y, weights=w)) ** 2
            usual = mean * squares / np.average(squares, weights=w)
        shifts = [(w * (d - usual))[~rest].sum() / w[rest].sum() for rest in own.without_each_cluster()]
        error = np.sqrt((len(shifts) - 1) / len(shifts) * np.sum(np.square(shifts)))
        scale = {
            "rmse": sum(np.sqrt(np.average(loss, weights=w)) for loss in losses),
            "r2": np.average((y - np.average(y, axis=0, weights=w)) ** 2, axis=0, weights=w),
        }.get(metric, 1)
        assert own.reported(name, metric) == own.interval(mean / scale, error / scale, len(NAMES) - 1), name


@pytest.mark.parametrize("setup", ["rates", "totals", "unclustered", "rates out of fold", "binary"])
def test_interval_of_actual_to_expected(compared, setup):
    """It is on totals, and about the ratio itself, so there is no widening for the other candidates."""
    own = compared(setup)
    for name in NAMES:
        y, p, w = own.scored(name, by_rate=False)
        ratio = (w @ y) / (w @ p)
        others = np.array([(w[rest] @ y[rest]) / (w[rest] @ p[rest]) for rest in own.without_each_cluster()])
        error = np.sqrt((len(others) - 1) * np.mean((others - ratio) ** 2))
        assert own.found[name]["scores"]["actual_to_expected"] == pytest.approx(ratio)
        assert own.reported(name, "actual_to_expected") == own.interval(ratio, error, 1), name


def gini(y, p, w):
    """Over all pairs, the gap in outcomes signed by the order of the predictions; 1 if all are in order."""
    p = p.round(12)  # a constant rate, times the exposure and divided by it again
    gaps = np.outer(w, w) * np.subtract.outer(y, y)
    return (gaps * np.sign(np.subtract.outer(p, p))).sum() / np.abs(gaps).sum()


def auc(y, p, w):
    """With a column for each class, scikit-learn takes the plain mean of each against the rest."""
    return metrics.roc_auc_score(y, p, sample_weight=w)


def within_folds(own, name, score, rows=True):
    y, p, w = own.scored(name, by_rate=True)
    parts = [(own.folds == fold) & rows for fold in np.unique(own.folds)]
    return np.mean([score(y[part], p[part], w[part]) for part in parts])


@pytest.mark.parametrize(
    ("setup", "score"),
    pairs(["rates", "totals", "rates out of fold"], [gini]) + pairs(["binary", "weighted classes"], [auc]),
)
def test_interval_of_a_rank_metric(compared, setup, score):
    own = compared(setup)
    subsets = [True, *own.without_each_cluster()]
    scores = {name: np.array([within_folds(own, name, score, rows) for rows in subsets]) for name in NAMES}
    for name in NAMES:
        value, *others = scores[own.found["best"]] - scores[name]
        error = np.sqrt((len(others) - 1) * np.var(others))
        assert own.found[name]["scores"][score.__name__] == pytest.approx(scores[name][0], abs=1e-12)
        freedom = 2 * len(others) / (stats.kurtosis(others, fisher=False) - 1) if error else np.inf
        assert own.reported(name, score.__name__) == own.interval(value, error, len(NAMES) - 1, freedom), name


def test_fifty_blocks_stand_in_for_more_clusters(compared):
    """Which clusters share a block is arbitrary, so the width is only near that of the full jackknife."""
    own = compared("unclustered")
    others = [
        within_folds(own, own.found["best"], gini, rows) - within_folds(own, "baseline", gini, rows)
        for rows in own.without_each_cluster()
    ]
    reach = stats.t.ppf(1 - 0.025 / 2, 49) * np.sqrt((len(others) - 1) * np.var(others))
    found = own.reported("baseline", "gini")
    assert found["high"] - found["value"] == pytest.approx(reach, rel=0.25)


@pytest.mark.parametrize("setup", ["classes", "weighted classes", "classes out of fold"])
def test_multiclass_auc(compared, setup):
    def one_against_rest(y, p, w):
        return metrics.roc_auc_score(y.argmax(axis=1), p, sample_weight=w, multi_class="ovr", average="macro")

    own = compared(setup)
    for name in NAMES:
        expected = within_folds(own, name, one_against_rest)
        assert own.found[name]["scores"]["auc"] == pytest.approx(expected, rel=1e-12), name


def test_multiclass_auc_leaves_out_a_class_that_is_not_scored(study):
    table = policies()
    table = table[(table.part == "train") | (table.grade != "b")]
    own = study(table, task=GRADES, evaluation={"primary": "auc"})
    found, listed = own.compare(), own.predictions()
    each = [metrics.roc_auc_score(listed.observed == k, listed[f"glm[{k}]"]) for k in "ac"]
    assert found["glm"]["scores"]["auc"] == pytest.approx(np.mean(each), rel=1e-12)


def refitted_score(own, name, fitting, scored):
    """The primary score on `scored`, of statsmodels' fit to `fitting`."""
    outcome, primary = own.task["outcome"], own.found["primary"]
    families = {"count": sm.families.Poisson, "binary": sm.families.Binomial, "number": sm.families.Gaussian}
    offset = {"exposure": fitting.exposure} if "exposure" in own.task else {}
    family = families[own.task["kind"]]()
    model = smf.glm(f"{outcome} ~ {FORMULAS[name]}", fitting, family=family, freq_weights=fitting.w, **offset)
    y, p, w = scored[outcome], model.fit(tol=1e-12).predict(scored), scored.w  # p is per unit of exposure
    if offset:
        e = scored.exposure
        y, p, w = (y, p * e, w) if own.per_record else (y / e, p, w * e)
    score = {
        "poisson_deviance": metrics.mean_poisson_deviance,
        "rmse": metrics.root_mean_squared_error,
        "log_loss": metrics.log_loss,
        "auc": metrics.roc_auc_score,
    }[primary]
    return score(y, p, sample_weight=w)


OUT_OF_FOLD = ["rates out of fold", "rmse out of fold", "auc out of fold"]


@pytest.mark.parametrize("setup", ["rates", "totals", "binary", *OUT_OF_FOLD])
def test_train_score_is_of_the_fit_to_all_of_train(compared, setup):
    own = compared(setup)
    for name in NAMES:
        expected = refitted_score(own, name, own.train, own.train)
        assert own.found[name]["train_score"] == pytest.approx(expected, rel=1e-8), name


@pytest.mark.parametrize("setup", OUT_OF_FOLD)
def test_fold_mean_is_the_plain_mean_of_the_folds_scores(compared, setup):
    own = compared(setup)
    train = own.train
    for name in NAMES:
        each = [refitted_score(own, name, train[train.fold != k], held) for k, held in train.groupby("fold")]
        assert own.found[name]["fold_mean"] == pytest.approx(np.mean(each), rel=1e-8), name


def test_there_is_no_fold_mean_on_validation(compared):
    assert [compared("rates").found[name]["fold_mean"] for name in NAMES] == [None] * 3
