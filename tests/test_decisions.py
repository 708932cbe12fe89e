"""The metrics of order, decisions and calibration; results by level; and rebasing."""

import numpy as np
import pytest
from scipy import special, stats
from sklearn import metrics

from common_benchmark.scoring.ranks import Ks, PrAuc

from .helpers import cli, policies
from .oracles import sm

DATA = policies(3000).assign(
    chance=lambda d: special.expit(1.5 * d.x + 0.3 * d.noise).round(2).clip(0.01, 0.99)
)
SCORED = DATA[DATA.part == "validation"]
LAPSES = {"outcome": "lapsed", "kind": "binary"}
THEIRS = {"theirs": {"model": "external", "column": "chance"}}
COSTS = {"false_positive": 2, "false_negative": 6}
NEW = ["ks", "pr_auc", "sensitivity", "specificity", "precision", "cost", "calibration_slope"]


def slope(y, x, family, **given):
    return sm.GLM(y, sm.add_constant(np.asarray(x)), family, **given).fit(tol=1e-13).params.iloc[1]


@pytest.mark.parametrize("weight", [None, "w"])
def test_the_metrics_of_a_binary_outcome(study, weight):
    task = LAPSES | ({"weight": weight} if weight else {})
    evaluation = {"primary": "log_loss", "secondary": NEW, "costs": COSTS}
    found = study(DATA, task=task, evaluation=evaluation, candidates=THEIRS).compare()["theirs"]
    y, chance, w = SCORED.lapsed, SCORED.chance, SCORED[weight] if weight else np.ones(len(SCORED), dtype=int)
    flagged, repeated = chance > 2 / (2 + 6), SCORED.loc[SCORED.index.repeat(w)]
    _, false_positives, false_negatives, _ = metrics.confusion_matrix(y, flagged, sample_weight=w).ravel()
    expected = {
        "ks": stats.ks_2samp(*(own.chance for _, own in repeated.groupby("lapsed"))).statistic,
        "pr_auc": metrics.average_precision_score(y, chance, sample_weight=w),
        "sensitivity": metrics.recall_score(y, flagged, sample_weight=w),
        "specificity": metrics.recall_score(y, flagged, pos_label=0, sample_weight=w),
        "precision": metrics.precision_score(y, flagged, sample_weight=w),
        "cost": (2 * false_positives + 6 * false_negatives) / w.sum(),
        "calibration_slope": slope(y, special.logit(chance), sm.families.Binomial(), freq_weights=w),
    }
    assert {name: found["scores"][name] for name in NEW} == pytest.approx(expected, rel=1e-8)
    assert all(own["low"] < own["value"] < own["high"] for own in found["score_intervals"].values())


def test_the_slope_of_counts_and_of_amounts(study):
    data = DATA.assign(chance=DATA.exposure * np.exp(DATA.x))
    scored, evaluation = (
        data[data.part == "validation"],
        {"primary": "rmse", "secondary": ["calibration_slope"]},
    )
    counts = {"outcome": "claims", "kind": "count", "exposure": "exposure", "weight": "w"}
    found = study(data, task=counts, evaluation=evaluation, candidates=THEIRS).compare()
    expected = slope(
        scored.claims, scored.x, sm.families.Poisson(), exposure=scored.exposure, freq_weights=scored.w
    )
    assert found["theirs"]["scores"]["calibration_slope"] == pytest.approx(expected)
    assert found["baseline"]["scores"]["calibration_slope"] is None and "slope" not in " ".join(
        found["warnings"]
    )
    found = study(data, name="amounts", evaluation=evaluation, candidates=THEIRS).compare()
    assert found["theirs"]["scores"]["calibration_slope"] == pytest.approx(
        stats.linregress(scored.chance, scored.y).slope
    )


def test_average_precision_of_several_classes(study):
    own = study(task={"outcome": "grade", "kind": "multiclass"}, evaluation={"primary": "pr_auc"})
    found, listed = own.compare(), own.predictions()
    expected = metrics.average_precision_score(listed.observed, listed[[f"glm[{k}]" for k in "abc"]])
    assert found["glm"]["scores"]["pr_auc"] == pytest.approx(expected)


def test_leaving_out_blocks_equals_scoring_again():
    y, chance, w = (SCORED[name].to_numpy(float) for name in ("lapsed", "chance", "w"))
    blocks = np.arange(len(y)) % 7
    for metric in (Ks(), PrAuc()):
        again = [
            metric.jackknifed(y[rest], chance[rest], w[rest])[0] for rest in (blocks != b for b in range(7))
        ]
        np.testing.assert_allclose(metric.jackknifed(y, chance, w, blocks)[1:], again)


@pytest.mark.parametrize("primary", NEW[:-1])
def test_each_can_tune_and_select(study, primary):
    candidates = {name: {"model": name} for name in ("lasso", "tree", "forest", "boosting")}
    candidates["stack"] = {"model": "blend", "of": ["lasso", "tree"], "combine": "stack"}
    found = study(
        task=LAPSES, evaluation={"primary": primary, "costs": COSTS}, candidates=candidates
    ).compare()
    scores = [own["scores"][primary] for own in found["candidates"]]
    assert found[found["selected"]]["scores"][primary] == (min if primary == "cost" else max)(scores)


@pytest.mark.parametrize(
    ("task", "evaluation", "cause"),
    [
        (LAPSES, {"primary": "cost"}, "nothing says what a wrong decision costs"),
        (LAPSES, {"primary": "calibration_slope"}, "cannot rank models"),
        (LAPSES, {"primary": "auc", "costs": {"false_positive": 0, "false_negative": 1}}, "out of range"),
        ({"outcome": "y", "kind": "number"}, {"primary": "rmse", "costs": COSTS}, "costs apply to a binary"),
        ({"outcome": "grade", "kind": "multiclass"}, {"primary": "ks"}, "does not score an outcome of kind"),
    ],
)
def test_what_is_refused(study, task, evaluation, cause):
    assert cause in study(task=task, evaluation=evaluation).refused()


def test_costs_are_locked_and_a_threshold_outranks_them(study):
    evaluation = {"primary": "sensitivity", "costs": COSTS, "threshold": 0.5}
    own = study(DATA, task=LAPSES, evaluation=evaluation, candidates=THEIRS)
    assert own.compare()["theirs"]["scores"]["sensitivity"] == pytest.approx(
        metrics.recall_score(SCORED.lapsed, SCORED.chance > 0.5)
    )
    own.edit(evaluation=evaluation | {"costs": COSTS | {"false_negative": 7}})
    assert "costs.false_negative changed" in own.refused("compare", code=3)


def test_results_by_a_protected_column_need_no_relock(study):
    data = DATA.assign(sex=np.where(DATA.noise + DATA.x / 3 > 0, "f", "m"))
    own = study(
        data,
        task=LAPSES | {"weight": "w"},
        withheld={"sex": "protected"},
        evaluation={"primary": "auc"},
        candidates=THEIRS,
    )
    segments = own.compare("--by", "SEX")["segments"]
    levels = dict(list(data[data.part == "validation"].groupby("sex")))
    shares = {level: np.average(rows.chance > 0.5, weights=rows.w) for level, rows in levels.items()}
    assert [segment["level"] for segment in segments] == ["f", "m"]
    for segment in segments:
        rows, found = levels[segment["level"]], segment["candidates"]["theirs"]
        rates = metrics.confusion_matrix(
            rows.lapsed, rows.chance > 0.5, sample_weight=rows.w, normalize="true"
        )
        ratio = found.pop("ratio")
        assert (segment["records"], segment["exposure"], segment["actual"]) == (
            len(rows),
            rows.w.sum(),
            rows.w @ rows.lapsed,
        )
        assert ratio["low"] < ratio["value"] == pytest.approx(rows.w @ rows.lapsed / (rows.w @ rows.chance))
        assert found == pytest.approx({
            "predicted": rows.w @ rows.chance,
            "flagged": shares[segment["level"]],
            "flagged_ratio": shares[segment["level"]] / max(shares.values()),
            "false_positive_rate": rates[0, 1],
            "false_negative_rate": rates[1, 0],
        })  # fmt: skip
    assert "Decisions of theirs, by sex" in own.run("compare", "--by", "sex").text
    assert own.run("compare", "--by", "sex", "--format", "csv").out.count("\nsex,") == 4
    assert "did you mean 'region'" in own.refused("compare", "--by", "regoin")


def test_a_level_with_no_event_still_has_room_above(study):
    data = DATA.assign(claims=DATA.claims.mask(DATA.region == "west", 0), chance=0.05)
    own = study(data, task={"outcome": "claims", "kind": "count"}, candidates=THEIRS)
    west = own.compare("--by", "region")["segments"][-1]
    found = west["candidates"]["theirs"]
    assert (west["level"], found["ratio"]["low"]) == ("west", 0)
    assert found["ratio"]["high"] > stats.chi2.ppf(0.975, 2) / 2 / found["predicted"]


PREMIUMS = DATA.assign(
    premium=lambda d: 100 * np.exp(0.5 * d.x + 0.2 * (d.z - 3) + 0.4 * (d.region == "south")) / 0.7
)
SIZES = {"outcome": "size", "kind": "number", "weight": "w"}


def test_rebase_scales_to_the_total_of_train(study):
    own = study(
        PREMIUMS,
        task=SIZES,
        candidates={"theirs": {"model": "external", "column": "premium", "rebase": True}},
    )
    train = PREMIUMS[PREMIUMS.part == "train"]
    factor = train.w @ train["size"] / (train.w @ train.premium)
    assert own.compare()["theirs"]["tuned"] == pytest.approx({"times": factor})
    np.testing.assert_allclose(
        own.predictions().theirs, factor * PREMIUMS.premium[PREMIUMS.part == "validation"]
    )
    own.ok("save", own.folder / "m.zip")
    found = cli("predict", own.folder / "data.csv", "--model", own.folder / "m.zip", "--json").json[
        "predictions"
    ]
    np.testing.assert_allclose([row["prediction"] for row in found], factor * PREMIUMS.premium)


def test_a_rebased_chance_stays_one(study):
    data = DATA.assign(chance=DATA.chance**4)
    own = study(
        data,
        task=LAPSES,
        evaluation={"primary": "auc"},
        candidates={"theirs": THEIRS["theirs"] | {"rebase": True}},
    )
    own.ok("split")
    found = np.array(
        [
            row["prediction"]
            for row in own.ok("predict", own.folder / "data.csv", "--candidate", "theirs")["predictions"]
        ]
    )
    assert found.max() < 1 and found[data.part == "train"].sum() == pytest.approx(
        data.lapsed[data.part == "train"].sum()
    )


def test_rebase_needs_the_predictions_of_train(study):
    data = PREMIUMS.assign(premium=PREMIUMS.premium.mask(PREMIUMS.part == "train"))
    own = study(
        data, task=SIZES, candidates={"theirs": {"model": "external", "column": "premium", "rebase": True}}
    )
    assert "give one for every training record" in own.compare(code=4)["theirs"]["reason"]
