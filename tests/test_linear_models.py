"""Linear models against statsmodels, scikit-learn and arithmetic."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import ElasticNet, LogisticRegression

from common_benchmark.models.linear.quadratic import Penalty, Quadratic

from .helpers import policies
from .oracles import influence, sm, smf

pytestmark = pytest.mark.filterwarnings("ignore")
DATA = policies(1000)
TRAIN, HELD = DATA[DATA.part == "train"], DATA[DATA.part == "validation"]
REGION = "C(region, Treatment('north'))"
F, L = sm.families, sm.families.links


def named(values):
    return {
        n.replace("Intercept", "(Intercept)").replace(f"{REGION}[T.", "region["): v for n, v in values.items()
    }


def glm(study, outcome="y", kind="number", task=None, table=DATA, **settings):
    evaluation = {"primary": "log_loss" if kind in ("binary", "multiclass") else "rmse"}
    task = {"outcome": outcome, "kind": kind, **(task or {})}
    predictors = {"x": "number", "z": "number", "region": "category", "noise": "number"}
    model = {"model": "glm", "formula": "x + z + region", **settings}
    return study(table, task=task, predictors=predictors, evaluation=evaluation, candidates={"glm": model})


@pytest.mark.parametrize(
    ("outcome", "settings", "family"),
    [
        ("y", {}, F.Gaussian()),
        ("y", {"link": "log"}, F.Gaussian(L.Log())),
        ("y", {"link": "inverse"}, F.Gaussian(L.InversePower())),
        ("claims", {"family": "poisson"}, F.Poisson()),
        ("claims", {"family": "poisson", "link": "sqrt"}, F.Poisson(L.Sqrt())),
        ("size", {"family": "gamma"}, F.Gamma(L.Log())),
        ("y", {"family": "gamma", "link": "inverse"}, F.Gamma()),
        ("y", {"family": "gamma", "link": "identity"}, F.Gamma(L.Identity())),
        ("size", {"family": "inverse_gaussian"}, F.InverseGaussian(L.Log())),
        ("cost", {"family": "tweedie", "power": 1.4}, F.Tweedie(var_power=1.4)),
        ("lapsed", {}, F.Binomial()),
        ("lapsed", {"link": "probit"}, F.Binomial(L.Probit())),
        ("lapsed", {"link": "cloglog"}, F.Binomial(L.CLogLog())),
    ],
)
def test_weighted_glm_matches_statsmodels(study, outcome, settings, family):
    found = glm(
        study, outcome, "binary" if outcome == "lapsed" else "number", {"weight": "w"}, **settings
    ).explain()
    oracle = smf.glm(f"Q('{outcome}') ~ x + z + {REGION}", TRAIN, family=family, var_weights=TRAIN.w)
    oracle = oracle.fit(tol=1e-12, tol_criterion="params")
    assert {c["term"]: c["estimate"] for c in found["coefficients"]} == pytest.approx(
        named(oracle.params), rel=1e-6
    )
    assert {c["term"]: c["standard_error"] for c in found["coefficients"]} == pytest.approx(
        named(oracle.bse), rel=1e-6
    )
    assert found["fit"]["deviance"] == pytest.approx(oracle.deviance)


def test_exposure_is_an_offset_also_when_records_collapse(study):
    data = policies(9000).assign(x=lambda d: d.x.round(), z=lambda d: d.z.round())
    found = glm(study, "claims", "count", {"exposure": "exposure"}, data).explain()
    train = data[data.part == "train"]
    fits = [
        smf.glm(f"claims ~ x + z{more}", train, family=F.Poisson(), exposure=train.exposure).fit()
        for more in (f" + {REGION}", "")
    ]
    assert {c["term"]: c["estimate"] for c in found["coefficients"]} == pytest.approx(named(fits[0].params))
    assert found["fit"]["aic"] == pytest.approx(fits[0].aic)
    assert found["terms"][2]["statistic"] == pytest.approx(fits[1].deviance - fits[0].deviance)


def test_negative_binomial(study):
    found = glm(study, "claims", "count", {"exposure": "exposure"}, family="negative_binomial").explain()
    oracle = smf.negativebinomial(f"claims ~ x + z + {REGION}", TRAIN, exposure=TRAIN.exposure).fit(
        gtol=1e-10, maxiter=500, disp=0
    )
    estimates = {c["term"]: c["estimate"] for c in found["coefficients"]} | {
        "alpha": 1 / found["fit"]["theta"]
    }
    assert estimates == pytest.approx(named(oracle.params), rel=1e-5)
    assert found["fit"]["log_likelihood"] == pytest.approx(oracle.llf)


def test_multinomial(study):
    own = glm(study, "grade", "multiclass")
    own.compare()
    oracle = smf.mnlogit(
        "code ~ x + z + region", TRAIN.assign(code=pd.factorize(TRAIN.grade, sort=True)[0])
    ).fit(disp=0)
    np.testing.assert_allclose(
        own.predictions()[["glm[a]", "glm[b]", "glm[c]"]], oracle.predict(HELD), rtol=1e-6
    )


@pytest.mark.parametrize(
    ("formula", "same"),
    [
        ("x * region", "x * region"),
        ("x:region", "x:region"),
        ("(x + z + region)^2", "(x + z + region)**2"),
        ("region + region:bin(z, [3])", "region + region:C(z >= 3)"),
        ("region:bin(z, [3])", "region:C(z >= 3)"),
        ("poly(x, 3) * region", "(x + I(x**2) + I(x**3)) * region"),
        ("log(z) + sqrt(z) + hinge(x, -0.5)", "np.log(z) + np.sqrt(z) + np.maximum(x + 0.5, 0)"),
        ("poly(log(z), 2):poly(x, 2)", None),
        (". - noise - z", "x + region"),
        ("bin(x, 4)", f"C(np.digitize(x, {TRAIN.x.quantile([0.25, 0.5, 0.75]).tolist()}))"),
        ("spline(x, 3)", f"cr(x, knots={TRAIN.x.quantile([1 / 3, 2 / 3]).tolist()})"),
        ("pool(region, 130)", "C(region.replace({'east': 'o', 'west': 'o'}))"),
        ("merge(region, 2) + x", "C(region == 'south') + x"),
        ("1", "1"),
    ],
)
def test_formulas_span_the_same_models(study, formula, same):
    own = glm(study, formula=formula)
    own.compare()
    if same is None:
        assert len(own.estimates()) == 5
    else:
        np.testing.assert_allclose(
            own.predictions().glm, smf.ols(f"y ~ {same}", TRAIN).fit().predict(HELD), rtol=1e-8
        )


def test_spline_and_poly_have_the_coefficients_of_r(study):
    # R 4.2.2: x <- 1:12; y <- c(2, 1, 4, 3, 7, 5, 9, 12, 10, 15, 13, 20); coef(lm(y ~ splines::ns(x, 3))),
    # and poly(x, 2)
    table = pd.DataFrame({"id": range(12), "x": range(1, 13), "y": [2, 1, 4, 3, 7, 5, 9, 12, 10, 15, 13, 20]})
    candidates = {
        "ns": {"model": "glm", "formula": "spline(x, 3)"},
        "poly": {"model": "glm", "formula": "poly(x, 2)"},
    }
    own = study(
        table, predictors={"x": "number"}, partitions={"method": "random", "train": 1}, candidates=candidates
    )
    assert list(own.estimates("ns").values()) == pytest.approx(
        [1.30686639665, 7.85943715963, 16.9774530608, 14.9928401009]
    )
    assert list(own.estimates("poly").values()) == pytest.approx(
        [8.41666666667, 18.2718879187, 2.89235502933]
    )


def test_pca_is_learned_on_train(study):
    own = glm(study, formula="pca(x, z, noise, k=2)")
    own.compare()
    names = ["x", "z", "noise"]
    train, held = ((part[names] - TRAIN[names].mean()) / TRAIN[names].std() for part in (TRAIN, HELD))
    pca = PCA(2).fit(train)
    oracle = sm.OLS(TRAIN.y, sm.add_constant(pca.transform(train))).fit()
    np.testing.assert_allclose(own.predictions().glm, oracle.predict(sm.add_constant(pca.transform(held))))


def test_reference_is_the_most_populous_unless_releveled(study):
    assert "region[north]" not in glm(study).estimates()
    assert set(glm(study, formula="relevel(region, west)").estimates()) == {
        "(Intercept)",
        "region[north]",
        "region[south]",
        "region[east]",
    }


def test_missing_number_gets_the_median_and_an_indicator(study):
    data = DATA.assign(x=DATA.x.mask(DATA.id % 7 == 0))
    own = glm(study, table=data, formula="x")
    own.compare()
    filled = data.assign(gap=data.x.isna(), x=data.x.fillna(data.x[data.part == "train"].median()))
    oracle = smf.ols("y ~ x + gap", filled[filled.part == "train"]).fit()
    np.testing.assert_allclose(own.predictions().glm, oracle.predict(filled[filled.part == "validation"]))


@pytest.mark.parametrize("transform", ["log", "sqrt"])
def test_transformed_outcome_is_scored_on_its_own_scale(study, transform):
    own = glm(study, "cost", transform=transform, shift=5)
    own.compare()
    oracle = smf.ols(f"np.{transform}(cost + 5) ~ x + z + region", TRAIN).fit()
    fitted = oracle.predict(HELD)
    back = (
        np.exp(fitted) * np.exp(oracle.resid).mean()
        if transform == "log"
        else fitted**2 + (oracle.resid**2).mean()
    )
    np.testing.assert_allclose(own.predictions().glm, back - 5)


def test_tests_and_inflation_match_statsmodels(study):
    found = glm(study, formula="x * region + z").explain()
    oracle = smf.ols(f"y ~ x * {REGION} + z", TRAIN).fit()
    anova = sm.stats.anova_lm(oracle, typ=2).rename(lambda name: name.replace(REGION, "region")).dropna()
    assert {test["term"]: test["statistic"] for test in found["terms"]} == pytest.approx(dict(anova.F))
    assert {test["term"]: test["p_value"] for test in found["terms"]} == pytest.approx(dict(anova["PR(>F)"]))
    z = next(c for c in found["coefficients"] if c["term"] == "z")
    assert z["p_value"] == pytest.approx(oracle.pvalues["z"])
    assert z["vif"] == pytest.approx(
        influence.variance_inflation_factor(oracle.model.exog, oracle.model.exog_names.index("z"))
    )
    assert [found["fit"][key] for key in ("aic", "bic", "adjusted_r2")] == pytest.approx(
        [oracle.aic, oracle.bic, oracle.rsquared_adj]
    )


def test_diagnostics_tell_good_residuals_from_bad(study, tmp_path):
    assert all("no clear sign" in check["reading"] for check in glm(study).explain()["diagnostics"])
    skewed = glm(lambda *table, **sections: study(*table, name="other", **sections), "size").explain()[
        "diagnostics"
    ]
    assert "spread grows" in skewed[0]["reading"] and "not normal" in skewed[1]["reading"]


@pytest.mark.parametrize("alpha", [0, 0.3, 1])
def test_penalty_is_on_the_scale_of_glmnet(study, alpha):
    found = glm(
        study,
        task={"weight": "w"},
        model="elastic_net",
        formula="x + z + noise",
        alpha=alpha,
        **{"lambda": 0.1},
    ).estimates()
    design = TRAIN[["x", "z", "noise"]]
    spread, own = (np.sqrt(np.cov(values.T, aweights=TRAIN.w, ddof=0)) for values in (design, TRAIN.y))
    l1, l2 = 0.1 * alpha, 0.1 * (1 - alpha) / own
    oracle = ElasticNet(l1 + l2, l1_ratio=l1 / (l1 + l2), tol=1e-14).fit(
        design / spread.diagonal(), TRAIN.y, TRAIN.w
    )
    assert list(found.values()) == pytest.approx(
        [oracle.intercept_, *(oracle.coef_ / spread.diagonal())], abs=1e-9
    )


def test_multinomial_ridge_penalizes_every_class(study):
    own = glm(study, "grade", "multiclass", model="ridge", formula="x + z", **{"lambda": 0.05})
    own.compare()
    spread = TRAIN[["x", "z"]].std(ddof=0)
    oracle = LogisticRegression(alpha=0.05 * len(TRAIN), tol=1e-12, max_iter=9999).fit(
        TRAIN[["x", "z"]] / spread, TRAIN.grade
    )
    np.testing.assert_allclose(
        own.predictions().iloc[:, -3:], oracle.predict_proba(HELD[["x", "z"]] / spread), rtol=1e-5
    )


@pytest.mark.parametrize("seed", range(20))
def test_inner_solver_meets_the_optimality_conditions(seed):
    draw = np.random.default_rng(seed)
    design = draw.normal(size=(draw.integers(10, 60), 30)) + draw.normal(size=(1, 30))
    hessian, gradient = design.T @ design, -design.T @ draw.normal(size=len(design))
    solver, beta = Quadratic(hessian), np.zeros(30)
    for strength in (5, 1, 0.2):
        beta = solver.minimum(
            beta, gradient + hessian @ beta, Penalty(np.ones(30, bool), np.full(30, strength), np.zeros(30))
        )
        slope = gradient + hessian @ beta
        np.testing.assert_allclose(slope[beta != 0], -strength * np.sign(beta[beta != 0]), atol=1e-6)
        assert (np.abs(slope) <= strength + 1e-6).all()


def plain_search(table, terms, direction, price):
    def value(chosen):
        fit = smf.glm("claims ~ " + " + ".join(["1", *chosen]), table, family=F.Poisson()).fit()
        return price * len(fit.params) - 2 * fit.llf

    def is_whole(chosen):
        return all(part in chosen for term in chosen for part in term.split(":"))

    if direction == "best_subset":
        subsets = (set(own) for size in range(len(terms) + 1) for own in combinations(terms, size))
        return min(filter(is_whole, subsets), key=value)
    model = set() if direction == "forward" else set(terms)
    while True:
        movable = {"forward": set(terms) - model, "backward": model}.get(direction, terms)
        best = min([model, *filter(is_whole, (model ^ {term} for term in movable))], key=value)
        if best == model:
            return model
        model = best


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("direction", "criterion"),
    [("forward", "aic"), ("backward", "bic"), ("both", "aic"), ("best_subset", "aic")],
)
def test_search_ends_where_a_plain_one_does(study, direction, criterion, seed):
    data, terms = policies(300, seed), ["x", "z", "region", "noise", "x:region", "z:noise"]
    found = glm(
        study, "claims", "count", table=data, formula=" + ".join(terms), search=direction, criterion=criterion
    ).explain()
    expected = plain_search(
        data[data.part == "train"], terms, direction, 2 if criterion == "aic" else np.log(180)
    )
    assert {test["term"] for test in found["terms"]} == expected
    assert "p-values do not hold" in found["cautions"][0]


def test_search_by_level_keeps_only_the_level_that_matters(study):
    found = glm(study, formula=".", search="backward", criterion="bic", by="level").estimates()
    assert list(found) == ["(Intercept)", "x", "z", "region[south]"]


def test_search_can_take_either_of_two_aliases(study):
    found = glm(study, table=DATA.assign(noise=2 * DATA.x), formula=".", search="backward").estimates()
    assert len(found.keys() & {"x", "noise"}) == 1


def test_sizes_past_the_limits_fail_only_that_candidate(study):
    data = policies(9000).assign(region=lambda d: "r" + d.id.astype(str), zone=lambda d: d.id % 31)
    subset = {"model": "glm", "formula": "zone", "search": "best_subset", "by": "level"}
    found = study(
        data,
        predictors={"region": "category", "zone": "category"},
        candidates={"glm": {"model": "glm"}, "subset": subset},
    ).compare(code=4)
    assert "5,000" in found["glm"]["reason"] and "pool" in found["glm"]["reason"]
    assert "up to 25 terms" in found["subset"]["reason"]
    assert found["selected"] == "baseline"


def test_residual_tests_match_statsmodels(study):
    from statsmodels.formula.api import ols
    from statsmodels.stats.diagnostic import het_breuschpagan
    from statsmodels.stats.stattools import jarque_bera

    table = policies()
    fit = ols("y ~ x + z + region", table[table.part == "train"]).fit()
    design = np.column_stack([np.ones(len(fit.resid)), fit.fittedvalues])
    found = [diagnostic["p_value"] for diagnostic in study(table).explain()["diagnostics"]]
    assert found == pytest.approx([het_breuschpagan(fit.resid, design)[1], jarque_bera(fit.resid)[1]])
