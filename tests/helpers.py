import copy
import io
import json
import os
import socket
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from common_benchmark.cli.main import run
from common_benchmark.core.records import Category
from common_benchmark.study.opening import opened, read

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
COMMAND = [sys.executable, "-m", "common_benchmark"]
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the reference data is not beside the checkout")


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def text(self):
        """All that was printed, without its line breaks."""
        return " ".join((self.out + " " + self.err).split())


def cli(*arguments):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        code = run([str(argument) for argument in arguments])
    assert code != 70, out.getvalue() + err.getvalue()
    return Outcome(code, out.getvalue(), err.getvalue())


def process(*arguments, **options):
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, encoding="utf-8", **options)
    return Outcome(done.returncode, done.stdout, done.stderr)


def policies(size=600, seed=0):
    """Columns for every kind of outcome, with real effects of x, z and region."""
    draw = np.random.default_rng(seed)
    x, z = draw.normal(size=size).round(3), draw.uniform(1, 5, size).round(3)
    region = draw.choice(["north", "south", "east", "west"], size, p=[0.4, 0.3, 0.2, 0.1])
    signal = 0.5 * x + 0.2 * (z - 3) + 0.4 * (region == "south")
    exposure = draw.uniform(0.3, 1, size).round(2)
    claims = draw.poisson(exposure * np.exp(signal) * draw.gamma(3, 1 / 3, size))
    return pd.DataFrame(
        {
            "id": np.arange(1, size + 1),
            "holder": [f"H{i}" for i in draw.integers(0, size // 2, size)],
            "x": x,
            "z": z,
            "region": region,
            "noise": draw.normal(size=size).round(3),
            "exposure": exposure,
            "w": draw.integers(1, 4, size),
            "y": (10 + 2 * signal + draw.normal(size=size)).round(4),
            "size": draw.gamma(4, np.exp(signal) * 25).round(2),
            "claims": claims,
            "cost": draw.gamma(2 * claims, 100).round(2),
            "lapsed": (draw.random(size) < 1 / (1 + np.exp(-2 * signal))).astype(int),
            "grade": np.array(["a", "b", "c"])[
                np.digitize(2 * signal + draw.logistic(size=size), [-0.5, 1.5])
            ],
            "part": np.array(["train", "train", "train", "validation", "test"])[np.arange(size) % 5],
            "fold": np.arange(size) // 5 % 4 + 1,
        }
    )


USUAL = {
    "version": 1,
    "name": "study",
    "data": {"path": "data.csv", "id": "id"},
    "task": {"outcome": "y", "kind": "number"},
    "predictors": {"x": "number", "z": "number", "region": "category"},
    "partitions": {"method": "column", "column": "part", "folds": "fold"},
    "evaluation": {"primary": "rmse"},
    "candidates": {"glm": {"model": "glm"}},
}
RANDOM = {"method": "random", "train": 0.6, "validation": 0.2, "test": 0.2, "seed": 1}


class Study:
    """A protocol and its data in a folder. Sections replace the usual ones; `data` is merged in."""

    def __init__(self, folder, table=None, name="study", **sections):
        self.folder, self.path = Path(folder), Path(folder) / f"{name}.yaml"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.lock, self.results = self.path.with_suffix(".lock"), self.path.with_suffix(".results")
        self.sections = copy.deepcopy(USUAL)
        self.edit(**sections)
        self.write(policies() if table is None else table)

    def edit(self, **sections):
        data = {
            key: value for key, value in (self.sections["data"] | sections.pop("data", {})).items() if value
        }
        self.sections = {
            key: value for key, value in (self.sections | sections | {"data": data}).items() if value
        }
        self.path.write_text(
            yaml.safe_dump(self.sections, sort_keys=False, allow_unicode=True), encoding="utf-8"
        )
        return self

    def write(self, table, name="data.csv"):
        text = table.to_csv(index=False) if isinstance(table, pd.DataFrame) else table
        (self.folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return self.folder / name

    def run(self, *arguments):
        return cli(*arguments, self.path)

    def ok(self, *arguments, code=0):
        outcome = self.run(*arguments, "--json")
        assert outcome.code == code, outcome.text
        return outcome.json

    def refused(self, *arguments, code=2):
        outcome = self.run(*(arguments or ["validate"]))
        assert outcome.code == code, outcome.text
        return outcome.text

    def compare(self, *arguments, code=0):
        self.ok("split")
        found = self.ok("compare", *arguments, code=code)
        return found | {candidate["name"]: candidate for candidate in found["candidates"]}

    def explain(self, name="glm"):
        self.ok("split")
        return self.ok("explain", name)

    def estimates(self, name="glm"):
        return {c["term"]: c["estimate"] for c in self.explain(name)["coefficients"]}

    def predictions(self):
        return pd.read_csv(self.results / "predictions.csv")

    def partitions(self):
        return pd.read_csv(self.lock / "partitions.csv")

    def seen(self):
        """The eligible records as candidates get them, with the outcome as `outcome`."""
        with opened(self.path) as (plan, database):
            cohort = read(plan, database)[1]
        records = cohort.records
        columns = {n: c.texts() if isinstance(c, Category) else c for n, c in records.inputs.columns.items()}
        return pd.DataFrame(
            {
                **{name: own.strings() for name, own in cohort.index.ids_at(records.inputs.ids).items()},
                **columns,
                "outcome": records.outcome,
            }
        )


def needs_posix(what):
    return pytest.mark.skipif(os.name != "posix", reason=f"needs POSIX for {what}")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
