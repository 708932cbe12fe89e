"""Time every command and every kind of candidate beside its best peer, in one run. Run by `make speed`."""

import argparse
import gzip
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import numpy as np
import pandas as pd

from ..helpers import ROOT, SHARED
from . import peers
from .shapes import SHAPES, generate, study_of

BENCHMARK = Path(sys.executable).with_name("benchmark")
# Reports a command's time and peak memory. It starts small, as a child inherits its parent's peak.
WATCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
seconds = time.perf_counter() - start
print("\\n", seconds, usage.ru_maxrss / 1e6, os.waitstatus_to_exitcode(status), file=sys.stderr)
"""


@dataclass
class Timing:
    seconds: float
    gigabytes: float
    out: str

    def candidate(self, name):
        found = json.loads(self.out)
        own = next(c for c in found["candidates"] if c["name"] == name)
        return own["seconds"], own["scores"][found["primary"]]


def timed(*command, repeats=1, before=None, folder=None):
    """The fastest of some runs of a whole process."""
    runs = []
    for _ in range(repeats):
        if before:
            before()
        with TemporaryFile("w+") as out:
            done = subprocess.run(
                [sys.executable, "-S", "-c", WATCHER, *map(str, command)],
                stdout=out,
                stderr=subprocess.PIPE,
                text=True,
                cwd=folder,
            )
            seconds, gigabytes, code = map(float, done.stderr.split()[-3:])
            assert code in (0, 1), done.stderr
            out.seek(0)
            runs.append(Timing(seconds, gigabytes, out.read()))
    return min(runs, key=lambda run: run.seconds)


def alone(protocol, name, repeats=1):
    return timed(BENCHMARK, "compare", protocol, "--only", name, "--no-cache", "--json", repeats=repeats)


def row(*cells):
    print(
        "|",
        " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def table(title, *header):
    print(f"\n{title}\n")
    row(*header)
    row(*["---"] * len(header))


def start_up(folder, _):
    for name in ("protocols", "sample_data"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("*.lock", "*.results"))
    protocol = folder / "protocols" / "renewals.yaml"
    imports = timed(sys.executable, "-c", "import typer, yaml, jsonschema, rich, duckdb", repeats=15).seconds
    table(
        "Start-up on the renewals sample. Importing typer, yaml, jsonschema, "
        f"rich and duckdb takes {imports:.3f} s.",
        "command",
        "seconds",
        "times that",
    )
    unlock = {"split": lambda: shutil.rmtree(protocol.with_suffix(".lock"), ignore_errors=True)}
    for command in ("--help", "validate", "split", "compare"):
        own = timed(BENCHMARK, command, protocol, repeats=15, before=unlock.get(command))
        row(command + " from the cache" * (command == "compare"), own.seconds, own.seconds / imports)


def french_study(folder):
    shutil.copytree(
        SHARED / "protocols", folder / "protocols", copy_function=shutil.copyfile, dirs_exist_ok=True
    )
    (folder / "protocols").chmod(0o755)
    (folder / "data").symlink_to(SHARED / "data")
    return folder / "protocols" / "french-motor.yaml"


def french(folder, _):
    protocol = french_study(folder)
    timed(BENCHMARK, "split", protocol)
    listing, theirs = protocol.with_suffix(".lock") / "partitions.csv", {}
    scripts = [[sys.executable, "french_motor.py", listing, "glum", "sklearn", "lightgbm", "glum-lasso"]]
    for script in scripts + [["Rscript", "french_motor.R", listing, "glmnet", "step"]] * bool(
        shutil.which("Rscript")
    ):
        theirs |= {
            part["part"]: part
            for part in map(json.loads, timed(*script, folder=SHARED / "peers").out.splitlines())
        }
    clear = lambda: shutil.rmtree(protocol.with_suffix(".results"), ignore_errors=True)  # noqa: E731
    whole = timed(BENCHMARK, "compare", protocol, before=clear, repeats=2)
    cached, report = (timed(BENCHMARK, command, protocol, repeats=2) for command in ("compare", "report"))
    size = (protocol.with_suffix(".results") / "report.html").stat().st_size
    protocol.write_text(protocol.read_text() + "  search: {model: glm, formula: *banded, search: backward}\n")
    table(
        "The French motor study: seconds of fitting and predicting",
        "work",
        "seconds",
        "peer",
        "its seconds",
        "ratio",
        "deviance",
        "its deviance",
    )
    rivals = {
        "glm": ["glum", "sklearn"],
        "lasso": ["glmnet", "glum-lasso"],
        "boosted": ["lightgbm"],
        "search": ["step"],
    }
    for name, names in rivals.items():
        seconds, score = alone(protocol, name, repeats=2).candidate(name)
        for peer in (theirs[own] for own in names if own in theirs):
            row(
                name,
                seconds,
                peer["part"],
                peer["seconds"],
                peer["seconds"] / seconds,
                f"{score:.6f}",
                f"{peer['deviance']:.6f}",
            )
    best = sum(
        min(theirs[own]["seconds"] for own in rivals[name] if own in theirs)
        for name in ("glm", "lasso", "boosted")
    )
    row(
        f"cold compare, whole process, {whole.gigabytes:.2f} GB",
        whole.seconds,
        "best of each",
        best,
        best / whole.seconds,
        "",
        "",
    )
    print(
        f"\nFrom the cache: {cached.seconds:.2f} s. Report: {report.seconds:.2f} s and {size / 1e6:.2f} MB."
    )


def ten_times(folder, _):
    """Copies of the French records, with other densities so that they do not collapse.

    Their claims are drawn afresh. Boosting would learn copied ones by heart.
    """
    protocol, text = french_study(folder), (SHARED / "protocols" / "french-motor.yaml").read_text()
    records = pd.read_csv(SHARED / "data" / "freMTPL2freq.csv.gz")
    table(
        "The French motor study, and ten times its records",
        "records",
        "split s",
        "GB",
        "compare s",
        "GB",
        "trees",
    )
    risk = 0.02 * (records.BonusMalus - 50) + 0.5 * (records.DrivAge < 25) + 0.04 * np.log(records.Density)
    risk += 1.2 * ((records.VehAge == 0) & (records.VehBrand == "B12"))
    draw, expected = np.random.default_rng(0), records.Exposure * np.exp(risk - 2.9)
    for copies in (1, 10):
        with gzip.open(folder / "grown.csv.gz", "wt", compresslevel=1) as file:
            for copy in range(copies):
                grown = records.assign(
                    IDpol=records.IDpol + copy * 10**7, Density=records.Density + copy / 10
                )
                grown.assign(ClaimNb=draw.poisson(expected)).to_csv(file, index=False, header=not copy)
        protocol = protocol.with_stem(f"times-{copies}")
        protocol.write_text(text.replace("data/freMTPL2freq", "grown"))
        split, compare = timed(BENCHMARK, "split", protocol), timed(BENCHMARK, "compare", protocol, "--json")
        trees = json.loads(compare.out)["candidates"][-1]["tuned"]["trees"]
        row(
            f"{copies * len(records):,}",
            split.seconds,
            split.gigabytes,
            compare.seconds,
            compare.gigabytes,
            trees,
        )


def candidates(folder, given):
    header = (
        "shape",
        "records",
        "model",
        "seconds",
        "whole process",
        "GB",
        "peer",
        "its seconds",
        "its GB",
        "ratio",
        "score against its",
    )
    table(f"Generated data. A peer is stopped after {given.limit} s.", *header)
    for size in given.sizes:
        for label in given.shapes:
            shape = SHAPES[label]
            study = study_of(folder / f"{label}-{size}", shape, size)
            timed(BENCHMARK, "split", study.path)
            timed(BENCHMARK, "export", study.folder / "export", study.path)
            for name in given.models:
                own = alone(study.path, name)
                (seconds, score), observed = own.candidate(name), study.predictions().observed
                for peer in (peer for peer in peers.PEERS[name] if peers.is_available(peer, shape.family)):
                    found = peers.time_peer(
                        study.folder / "export", shape.family, peer, observed, given.limit
                    )
                    theirs = [f">{given.limit}", "", f">{given.limit / seconds:.3g}", ""]
                    if found:
                        theirs = [found[0], found[2], found[0] / seconds, f"{score / found[1] - 1:+.2%}"]
                    row(label, f"{size:,}", name, seconds, own.seconds, own.gigabytes, peer, *theirs)
            shutil.rmtree(study.folder)


def commands(folder, given):
    table(
        "Every command, as seconds (peak GB), on the binary shape with a GLM, a lasso and boosting",
        "command",
        *(f"{size:,}" for size in given.sizes),
    )
    found = {}
    for size in given.sizes:
        study = study_of(folder / str(size), SHAPES["binary"], size)
        study.edit(
            candidates={name: study.sections["candidates"][name] for name in ("glm", "lasso", "boosting")}
        )
        newer = study.write(
            generate(SHAPES["binary"], size // 5).assign(id=range(size, size + size // 5)), "newer.csv"
        )
        runs = {
            "peer: pandas reads the file": [
                sys.executable,
                "-c",
                "import pandas; pandas.read_csv('data.csv')",
            ]
        }
        runs["init"] = [BENCHMARK, "init", "data.csv", "--outcome", "y"]
        for command in (
            ["validate"],
            ["split"],
            ["compare"],
            ["compare", "--json"],
            ["explain", "glm"],
            ["explain", "boosting"],
            ["explore"],
            ["audit"],
            ["report"],
            ["export", "out"],
            ["predict", newer.name],
            ["monitor", newer.name],
            ["diff", "study.yaml"],
            ["final"],
        ):
            runs[" ".join(command).replace("--json", "from the cache")] = [BENCHMARK, *command, "study.yaml"]
        for label, command in runs.items():
            own = timed(*command, folder=study.folder)
            found.setdefault(label, []).append(f"{own.seconds:.2f} ({own.gigabytes:.1f})")
    for label, cells in found.items():
        row(label, *cells)


SECTIONS = {
    "start-up": start_up,
    "french": french,
    "ten-times": ten_times,
    "commands": commands,
    "candidates": candidates,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--sizes", nargs="+", type=int, default=[1000, 100_000, 1_000_000])
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--models", nargs="+", choices=peers.PEERS, default=list(peers.PEERS))
    parser.add_argument("--limit", type=int, default=300, help="seconds after which a peer is stopped")
    arguments = parser.parse_args()
    print(f"{os.cpu_count()} cores")
    for section in arguments.sections:
        if section in ("french", "ten-times") and not SHARED.is_dir():
            print(f"\nSkipping {section}: the French motor data is not beside the checkout.")
            continue
        with TemporaryDirectory() as scratch:
            SECTIONS[section](Path(scratch), arguments)
