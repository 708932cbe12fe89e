"""Time every command and every kind of candidate beside its best peer, in one run. Run by `make speed`."""

import argparse
import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.helpers import ROOT

from . import additive, peers
from .commands import commands, growth, loans
from .french import FRENCH, data_file, french
from .scale import large_book
from .shapes import SHAPES, generate, study_of
from .timing import BENCHMARK, alone, row, table, timed

FAR_BEHIND = 4
LARGE, LARGE_SHAPES, LARGE_MODELS = (
    1_000_000,
    ("categories", "continuous"),
    ("glm", "lasso", "forest", "boosting"),
)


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
    table(f"Generated data. A peer is stopped once it has taken {FAR_BEHIND} times as long.", *header)
    for size in given.sizes:
        for label in given.shapes or (SHAPES if size < LARGE else LARGE_SHAPES):
            shape = SHAPES[label]
            study = study_of(folder / f"{label}-{size}", shape, size)
            timed(BENCHMARK, "split", study.path)
            timed(BENCHMARK, "export", study.folder / "export", study.path)
            for name in given.models or (peers.PEERS if size < LARGE else LARGE_MODELS):
                own = alone(study.path, name)
                (seconds, score), observed = own.candidate(name), study.predictions().observed
                limit = max(round(FAR_BEHIND * seconds, 1), 3)
                for peer in peers.quickest_for(name, shape.family):
                    found = peers.time_peer(study.folder / "export", shape.family, peer, observed, limit)
                    theirs = [f">{limit}", "", f">{limit / seconds:.3g}", ""]
                    if found:
                        theirs = [found[0], found[2], found[0] / seconds, f"{score / found[1] - 1:+.2%}"]
                    row(label, f"{size:,}", name, seconds, own.seconds, own.gigabytes, peer, *theirs)
            shutil.rmtree(study.folder)


def saved_model(folder, _):
    table(
        "`predict --model` with a GLM, as whole processes",
        "shape",
        "records",
        "seconds",
        "against",
        "its seconds",
        "times that",
    )
    for name in ("protocols", "sample_data"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("*.lock", "*.results"))
    validate = [BENCHMARK, "validate", folder / "protocols" / "renewals.yaml"]
    copy = [sys.executable, "-c", "import duckdb; duckdb.sql(\"COPY (FROM 'new.csv') TO 'copy.csv'\")"]
    for label in ("binary", "categories", "continuous"):
        study = study_of(folder / label, SHAPES[label], 20_000)
        timed(BENCHMARK, "split", study.path)
        timed(BENCHMARK, "save", "glm.model", "--candidate", "glm", study.path, folder=study.folder)
        for size, peer, command in (
            (10, "validate on the sample", validate),
            (1_000_000, "DuckDB reads and writes", copy),
        ):
            study.write(generate(SHAPES[label], max(size, 20_000))[:size].drop(columns="y"), "new.csv")
            own = timed(
                BENCHMARK, "predict", "new.csv", "--model", "glm.model", repeats=3, folder=study.folder
            ).seconds
            theirs = timed(*command, repeats=3, folder=study.folder).seconds
            row(label, f"{size:,}", own, peer, theirs, own / theirs)


SECTIONS = {
    "saved-model": saved_model,
    "start-up": start_up,
    "french": french,
    "gam": additive.beside_peers,
    "gam-gap": additive.gap_closed,
    "gam-published": additive.published_split,
    "gam-growth": additive.growth,
    "loans": loans,
    "growth": growth,
    "book": large_book,
    "commands": commands,
    "candidates": candidates,
}
NEED_DATA = ("french", "gam", "gam-gap", "gam-published")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--data", type=Path, default=Path(), help="the folder with the public data sets")
    parser.add_argument("--sizes", nargs="+", type=int, default=[1000, 100_000, 1_000_000])
    parser.add_argument("--book", nargs="+", type=int, default=[5_000_000], help="records in the large book")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES)
    parser.add_argument("--models", nargs="+", choices=peers.PEERS)
    parser.add_argument("--limit", type=int, default=30, help="seconds for a peer on French motor")
    arguments = parser.parse_args()
    print(f"{os.cpu_count()} cores")
    for section in arguments.sections:
        if section in NEED_DATA and not data_file(arguments.data, FRENCH):
            print(f"\nSkipping {section}: give --data, a folder with {FRENCH}.csv.")
            continue
        with TemporaryDirectory() as scratch:
            SECTIONS[section](Path(scratch), arguments)
