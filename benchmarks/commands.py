"""Every command as a whole process and through the Python API, and studies of awkward shapes."""

import shutil
import sys

import numpy as np
import pandas as pd

from tests.helpers import RANDOM, Study

from .french import data_file
from .shapes import SHAPES, Shape, generate, study_of
from .timing import BENCHMARK, alone, row, table, timed

COMMANDS = [
    "validate", "split", "compare", "compare --json", "compare --by c2", "explain glm", "explain boosting",
    "explain glm --against boosting", "tariff glm", "resample --repeats 3", "backtest --windows 3",
    "explore", "audit", "report", "export out", "predict newer.csv", "monitor newer.csv", "diff study.yaml",
    "final", "save m.model",
]  # fmt: skip
IN_PYTHON = """
import sys, time, pandas, common_benchmark as benchmark
frame = pandas.read_csv("newer.csv")
for _ in range(2):  # the first turn pays for the imports
    start = time.perf_counter()
    {}
print(time.perf_counter() - start)
"""
CALLS = {
    "compare, from the cache": "benchmark.compare('study.yaml').table",
    "predict a data frame": "benchmark.load_model('m.model').predict(frame).table",
    "predict ten of its rows": "benchmark.load_model('m.model').predict(frame[:10]).table",
}


def dated(size, first_id=0):
    days = np.datetime64("2020-01-01") + (np.arange(size) % 1400).astype("m8[D]")
    return generate(SHAPES["binary"], size).assign(id=range(first_id, first_id + size), day=days)


def commands(folder, given):
    title = "Every command, as seconds (peak GB), on the binary shape with a GLM, a lasso and boosting"
    table(title, "command", *(f"{size:,}" for size in given.sizes))
    found = {}
    for size in given.sizes:
        study = study_of(folder / str(size), SHAPES["binary"], 1000)
        study.edit(
            task=study.sections["task"] | {"prediction_time": "day", "horizon": "6 months"},
            eligibility={"freeze_date": "2025-01-01"},
            candidates={name: study.sections["candidates"][name] for name in ("glm", "lasso", "boosting")},
        ).write(dated(size))
        study.write(dated(max(size // 5, 1000), size).assign(x0=lambda own: own.x0 + 0.001), "newer.csv")
        runs = {
            "peer: pandas reads the file": [
                sys.executable,
                "-c",
                "import pandas; pandas.read_csv('data.csv')",
            ],
            "init": [BENCHMARK, "init", "data.csv", "--outcome", "y"],
            **{
                own.replace("--json", "from the cache"): [BENCHMARK, *own.split(), "study.yaml"]
                for own in COMMANDS
            },
        }
        for label, command in runs.items():
            own = timed(*command, folder=study.folder)
            found.setdefault(label, []).append(f"{own.seconds:.2f} ({own.gigabytes:.1f})")
        for label, call in CALLS.items():
            own = timed(sys.executable, "-c", IN_PYTHON.format(call), folder=study.folder)
            found.setdefault(f"Python: {label}", []).append(f"{float(own.out):.2f}")
    for label, cells in found.items():
        row(label, *cells)


def loans(folder, given):
    """The protocol is the one that `init` writes."""
    if not (source := data_file(given.data, "loans_full_schema")):
        print("\nSkipping loans: give --data, a folder with loans_full_schema.csv.")
        return
    shutil.copy(source, folder)
    timed(BENCHMARK, "init", source.name, "--outcome", "loan_status", folder=folder)
    timed(BENCHMARK, "split", folder=folder)
    table("10,000 loans in six classes, with a GLM, a lasso and boosting", "command", "seconds")
    for command in ("compare", "report"):
        row(command, timed(BENCHMARK, command, folder=folder).seconds)


def growth(folder, _):
    table("Ten times the width", "work", "200", "2,000")
    lassos, inits = [], []
    for width in (200, 2000):
        records = generate(Shape("poisson", 3, (width,)), 100_000)
        study = Study(
            folder / f"levels-{width}",
            records,
            task={"outcome": "y", "kind": "count"},
            predictors={"x0": "number", "x1": "number", "x2": "number", "c0": "category"},
            partitions=RANDOM,
            candidates={"lasso": {"model": "lasso"}},
        )
        timed(BENCHMARK, "split", study.path)
        lassos.append(alone(study.path, "lasso").candidate("lasso")[0])
        wide = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, width)).round(3)).add_prefix("x")
        study.write(wide, "wide.csv")
        inits.append(timed(BENCHMARK, "init", "wide.csv", "--outcome", "x0", folder=study.folder).seconds)
    row("a lasso on 100,000 records, by its levels", *lassos)
    row("init on 1,000 records, by their columns", *inits)
