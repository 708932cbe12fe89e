"""How often a study with nothing wrong gets a finding on its data or its selected candidate."""

import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

import common_benchmark as benchmark

TASKS = [
    ({"kind": "number"}, "rmse", {}),
    ({"kind": "count", "exposure": "years"}, "poisson_deviance", {}),
    ({"kind": "binary"}, "log_loss", {}),
    ({"kind": "number"}, "gamma_deviance", {"family": "gamma"}),
    ({"kind": "number", "exposure": "years"}, "tweedie_deviance(1.5)", {"family": "tweedie", "power": 1.5}),
    ({"kind": "multiclass"}, "log_loss", {}),
]
AT_RANDOM = {"method": "random", "train": 0.6, "validation": 0.2, "test": 0.2}
SPLITS = [
    AT_RANDOM,
    AT_RANDOM | {"group": "customer"},
    {"method": "time", "validation_from": "2022-07-01", "test_from": "2023-07-01"},
    {"method": "random", "train": 0.8, "test": 0.2},
    AT_RANDOM,
]


def sound_study(seed):
    """A table of 1,500 to 6,000 records, and the sections of its protocol."""
    draw = np.random.default_rng(seed)
    size, (task, primary, family) = int(draw.integers(1500, 6000)), TASKS[seed % len(TASKS)]
    partitions = SPLITS[seed % len(SPLITS)]
    table = pd.DataFrame({
        "id": np.arange(size),
        "customer": draw.integers(0, size // 3, size),
        "start": pd.Timestamp("2020-01-01") + pd.to_timedelta(draw.integers(0, 1500, size), "D"),
        "age": draw.integers(18, 90, size),
        "value": draw.lognormal(9, 0.5, size).round(),
        "x": draw.normal(size=size).round(3),
        "region": draw.choice(list("abcdefgh"), size),
        "sex": draw.choice(["f", "m"], size),
        "years": draw.uniform(0.2, 1, size).round(2),
    })  # fmt: skip
    effects = dict(zip("abcdefgh", draw.normal(0, 0.2, 8), strict=True))
    signal = draw.uniform(0.2, 0.6) * table.x - 0.01 * (table.age - 50) + table.region.map(effects)
    if "group" in partitions:
        signal += draw.normal(0, 0.3, size)[table.customer]
    claims = draw.poisson(table.years * np.exp(signal - 0.7))
    table["y"] = [
        50 + 10 * signal + draw.normal(0, 8, size),
        claims,
        1 * (2 * signal + draw.logistic(size=size) > 1.8),
        draw.gamma(2, 500 * np.exp(signal)),
        draw.gamma(2 * claims, 500),
        np.array(list("abc"))[np.digitize(2 * signal + draw.logistic(size=size), [-1, 1])],
    ][seed % len(TASKS)]
    return table, {
        "version": 1,
        "name": "sound",
        "data": {"path": "data.csv", "id": "id"},
        "task": {"outcome": "y", **task, "prediction_time": "start", "horizon": "1 month"},
        "eligibility": {"freeze_date": "2025-01-01"},
        "predictors": {"age": "number", "value": "number", "x": "number", "region": "category"},
        "withheld": {"sex": "protected"},
        "partitions": partitions | {"seed": seed},
        "evaluation": {"primary": primary},
        "candidates": {
            "glm": {"model": "glm", **family},
            "lasso": {"model": "lasso", **family},
            "boosted": {"model": "boosting", "trees": 40, "leaves": 4, "learning_rate": 0.1, **family},
        },
    }


def print_false_alarms(studies=100):
    alarmed, kinds = 0, Counter()
    for seed in range(studies):
        table, sections = sound_study(seed)
        with tempfile.TemporaryDirectory() as folder:
            protocol = Path(folder) / "sound.yaml"
            protocol.write_text(yaml.safe_dump(sections, sort_keys=False))
            table.to_csv(Path(folder) / "data.csv", index=False)
            benchmark.split(protocol)
            found = benchmark.compare(protocol, options=benchmark.Options(cache=False))
        own = [finding.kind for finding in found.findings if finding.bears_on(found.selected)]
        alarmed, kinds = alarmed + bool(own), kinds + Counter(own)
    print(
        "Sound studies with a finding on the data or the selected candidate: "
        f"{alarmed} of {studies} {dict(kinds)}"
    )
