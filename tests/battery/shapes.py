"""Seeded data with a planted signal. Each shape is one way in which real data is awkward."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

TREE_FAMILIES = ("gaussian", "poisson", "gamma", "tweedie", "binomial", "multinomial")
FAMILIES = (*TREE_FAMILIES, "negative_binomial", "inverse_gaussian")
CLASS_FAMILIES = ("binomial", "multinomial")


@dataclass
class Problem:
    """`table` has the predictors, and `y`, `exposure`, `weight`, `group` and `is_train`."""

    table: pd.DataFrame
    family: str
    predictors: list[str]
    formula: str = "."
    truth: np.ndarray | None = None  # each record's true mean, or chances

    def is_category(self, name):
        return not pd.api.types.is_numeric_dtype(self.table[name])


@dataclass
class Planted:
    columns: dict
    signal: np.ndarray
    exposure: np.ndarray | float = 1.0
    weight: np.ndarray | float = 1.0
    formula: str = "."
    noise: float = 1.0
    has_outliers: bool = False


def factor(draw, size, levels, spread, skew=0.0):
    """A category, and its effect. With skew, a few levels are common and most are rare."""
    shares = np.arange(1, levels + 1) ** -skew
    codes = draw.choice(levels, size, p=shares / shares.sum())
    effects = draw.normal(size=levels)
    return np.char.add("L", codes.astype(str)), (effects / effects.std() * spread)[codes]


def rating_cells(draw, size):
    (region, a), (fuel, b), (cover, c) = (
        factor(draw, size, n, s) for n, s in ((10, 0.6), (2, 0.2), (5, 0.3))
    )
    return Planted({"region": region, "fuel": fuel, "cover": cover}, a + b + c, draw.uniform(0.1, 1, size))


def many_levels(draw, size):
    x, (postcode, effect) = draw.normal(size=size), factor(draw, size, 200, 0.5, skew=0.5)
    return Planted({"x": x, "postcode": postcode}, 0.6 * x + effect, formula="x + pool(postcode, 3)")


def idle_levels(draw, size):
    x, z = draw.normal(size=(2, size))
    columns = {"x": x, "z": z, "agent": factor(draw, size, 1500, 0)[0]}
    return Planted(columns, 0.6 * x + 0.3 * z, formula="x + z + pool(agent, 20)")


def rare_flags(draw, size):
    x, flags = draw.normal(size=size), 1.0 * (draw.random((6, size)) < 0.02)
    columns = {"x": x} | {f"flag{i}": flag for i, flag in enumerate(flags)}
    return Planted(columns, 0.4 * x + np.array([1.5, 1.5, -1.5, 1, 0, 0]) @ flags)


def heavy_tails(draw, size):
    x, (region, effect) = draw.normal(size=size), factor(draw, size, 6, 0.4)
    columns = {"value": np.exp(2.5 * x), "region": region}
    return Planted(columns, 0.6 * x + effect, formula="log(value) + region", has_outliers=True)


def wild_exposures(draw, size):
    x, (region, effect) = draw.normal(size=size), factor(draw, size, 6, 0.4)
    return Planted({"x": x, "region": region}, 0.6 * x + effect, exposure=draw.lognormal(-1, 2, size))


def wild_weights(draw, size):
    x, (region, effect) = draw.normal(size=size), factor(draw, size, 6, 0.4)
    weight = draw.lognormal(0, 0.5, size)
    weight[0] = 300
    return Planted({"x": x, "region": region}, 0.6 * x + effect, weight=weight)


def blanks(draw, size):
    (x, z), (region, effect) = draw.normal(size=(2, size)), factor(draw, size, 5, 0.3)
    withheld = draw.random(size) < 0.2
    columns = {
        "x": np.where(withheld, np.nan, x + 5),
        "z": np.where(draw.random(size) < 0.002, np.nan, z + 5),
        "region": np.where(draw.random(size) < 0.1, None, region),
    }
    return Planted(columns, np.where(withheld, 0.8, 0.5 * x) + 0.4 * z + effect)


def wide_ranges(draw, size):
    age, power, unknown = draw.uniform(18, 80, size), draw.uniform(-18, 0, size), draw.random(size) < 0.05
    columns = {"age": np.where(unknown, 999_999_999, age.round()), "dose": 10**power}
    signal = np.where(unknown, 0.5, ((age - 50) / 25) ** 2 - 0.5) + (power + 9) / 15
    return Planted(columns, signal, formula="spline(age, 4) + log(dose)")


def few_records(draw, size):
    (x, z, idle), (region, effect) = draw.normal(size=(3, size)), factor(draw, size, 3, 0.3)
    return Planted({"x": x, "z": z, "idle": idle, "region": region}, 0.8 * x + 0.3 * z + effect)


def clean_interactions(draw, size):
    """Friedman's first function, with little noise."""
    x = draw.random((8, size))
    signal = 2 * np.sin(np.pi * x[0] * x[1]) + 4 * (x[2] - 0.5) ** 2 + 2 * x[3] + x[4] - 2.9
    return Planted({f"x{i}": own for i, own in enumerate(x)}, signal, noise=0.2)


def slopes_by_level(draw, size):
    x, (branch, slope) = draw.normal(size=size), factor(draw, size, 30, 0.5)
    return Planted({"x": x, "branch": branch}, x * (0.4 + slope), formula="x + x:branch")


def panel(draw, size):
    """Each of many branches has a level and a trend of its own, with little noise."""
    year, branch = draw.integers(0, 20, size), draw.integers(0, 100, size)
    level, trend = draw.normal(0, 0.7, 100), draw.normal(0, 0.03, 100)
    columns = {"year": year, "branch": np.char.add("B", branch.astype(str))}
    return Planted(columns, level[branch] + trend[branch] * (year - 10), formula="year + branch", noise=0.2)


SHAPES = {
    shape.__name__: shape
    for shape in (
        rating_cells, many_levels, idle_levels, rare_flags, heavy_tails, wild_exposures, wild_weights, blanks,
        wide_ranges, few_records, clean_interactions, slopes_by_level, panel,
    )
}  # fmt: skip


def generate(shape, family, train=3000, validation=6000, seed=0):
    draw = np.random.default_rng([seed, list(SHAPES).index(shape), FAMILIES.index(family)])
    train = 150 if shape == "few_records" else train
    size = train + validation
    planted = SHAPES[shape](draw, size)
    exposure, weight = (np.broadcast_to(values, size) for values in (planted.exposure, planted.weight))
    if family in CLASS_FAMILIES:
        exposure, weight = np.ones(size), weight * exposure
    outcome, truth = _outcomes(draw, family, planted, exposure)
    table = pd.DataFrame(planted.columns).assign(
        **outcome, exposure=exposure, weight=weight, group=range(size), is_train=np.arange(size) < train
    )
    return Problem(table, family, list(planted.columns), planted.formula, truth)


def _outcomes(draw, family, planted, exposure):
    """The outcome's columns, and its true mean. The noise falls as the exposure grows."""
    signal, noise, size = planted.signal, planted.noise, len(exposure)
    rate, tail = np.exp(signal), draw.lognormal(-0.72, 1.2, size) if planted.has_outliers else 1
    if family == "gaussian":
        errors = draw.standard_t(3, size) if planted.has_outliers else draw.normal(size=size)
        return {"y": exposure * (10 + signal) + noise * errors * exposure**0.5}, exposure * (10 + signal)
    if family in ("poisson", "negative_binomial"):
        frailty = draw.gamma(2, 0.5, size) if family == "negative_binomial" else 1
        return {"y": draw.poisson(exposure * rate * tail * frailty / noise / 2)}, exposure * rate / noise / 2
    if family == "gamma":
        shape = np.maximum(2 * exposure / noise**2, 0.3)
        return {"y": 1000 * exposure * rate * tail * draw.gamma(shape, 1 / shape)}, 1000 * exposure * rate
    if family == "inverse_gaussian":
        return {"y": 1000 * exposure * draw.wald(rate, 4 * exposure / noise)}, 1000 * exposure * rate
    if family == "tweedie":
        claims = draw.poisson(exposure * rate**0.5 / noise / 2)
        cost = draw.gamma(claims, 1000 * rate**0.5) * tail
        return {"y": cost, "claims": claims}, 500 * exposure * rate / noise
    eta = 1.3 * signal / noise**0.5
    odds = np.exp(
        np.stack([0 * eta, eta - 1.5] if family == "binomial" else [0 * eta, eta, -eta - 1], axis=1)
    )
    chances = odds / odds.sum(axis=1, keepdims=True)
    drawn = (draw.random((size, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    return {"y": drawn}, chances
