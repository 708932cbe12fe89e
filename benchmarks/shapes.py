"""Generated studies of several shapes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tests.helpers import RANDOM, Study

PRIMARY = {
    "gaussian": "mse",
    "poisson": "poisson_deviance",
    "binomial": "log_loss",
    "tweedie": "tweedie_deviance(1.5)",
}
KIND = {"poisson": "count", "binomial": "binary"}


@dataclass(frozen=True)
class Shape:
    family: str
    numbers: int
    levels: tuple[int, ...] = ()


SHAPES = {
    "categories": Shape("poisson", 1, (2, 3, 4, 5, 6, 8, 12, 20)),
    "continuous": Shape("poisson", 20),
    "wide": Shape("gaussian", 100, (5, 5)),
    "many levels": Shape("poisson", 3, (300, 40, 5)),
    "binary": Shape("binomial", 8, (3, 6, 12)),
    "tweedie": Shape("tweedie", 5, (2, 6, 10, 20)),
}


def generate(shape, size, seed=7):
    """Correlated predictors, half of them useless, with one bend and one interaction."""
    draw = np.random.default_rng(seed)
    common = draw.normal(size=size)
    table = {f"x{i}": (draw.normal(size=size) + 0.5 * common).round(4) for i in range(shape.numbers)}
    signal = sum(
        table[f"x{i}"] * draw.normal(0, 0.6 / shape.numbers**0.5) for i in range(0, shape.numbers, 2)
    )
    signal = (
        signal
        + 0.3 * np.maximum(table["x0"], 0)
        + 0.2 * (table["x0"] > 0) * (table[f"x{shape.numbers - 1}"] > 1)
    )
    for i, count in enumerate(shape.levels):
        count = min(count, size // 50)
        shares = 1 / np.arange(1, count + 1) ** 0.7
        codes = draw.choice(count, size, p=shares / shares.sum())
        table[f"c{i}"] = np.array([f"L{level}" for level in range(count)])[codes]
        signal = signal + draw.normal(0, 0.25, count)[codes] * (i % 2 == 0)
    claims = draw.poisson(np.exp(signal - 1))
    outcomes = {
        "gaussian": (signal + draw.normal(size=size)).round(4),
        "poisson": claims,
        "binomial": (draw.random(size) < 1 / (1 + np.exp(1 - 2 * signal))).astype(int),
        "tweedie": draw.gamma(2 * claims, 50).round(2),
    }
    return pd.DataFrame({"id": np.arange(size), **table, "y": outcomes[shape.family]})


def study_of(folder, shape, size):
    table = generate(shape, size)
    family = {"family": shape.family} | ({"power": 1.5} if shape.family == "tweedie" else {})
    candidates = {
        "glm": {"model": "glm"},
        "search": {"model": "glm", "search": "backward"},
        "lasso": {"model": "lasso"},
        "tree": {"model": "tree"},
        "forest": {"model": "forest", "trees": 100, "min_leaf": 20},
        "boosting": {"model": "boosting"},
    }
    return Study(
        folder,
        table,
        task={"outcome": "y", "kind": KIND.get(shape.family, "number")},
        predictors={name: "number" if name[0] == "x" else "category" for name in table if name[0] in "xc"},
        partitions=RANDOM,
        evaluation={"primary": PRIMARY[shape.family]},
        candidates={name: settings | family for name, settings in candidates.items()},
    )
