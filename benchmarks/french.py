"""The French motor study: freMTPL2freq of the R package CASdatasets, saved as CSV."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from . import peers
from .timing import BENCHMARK, alone, row, table, timed

FRENCH = "freMTPL2freq"
BANDS = {"DrivAge": [21, 26, 31, 41, 51, 71], "VehAge": [1, 11]}
RIVALS = {
    "glm": ("glum", "scikit-learn"),
    "lasso": ("glmnet",),
    "boosted": ("lightgbm on one fold",),
    "search": ("step",),
}


def data_file(folder, name):
    return next(iter(sorted(folder.glob(f"{name}.csv*"))), None)


def protocol_for(folder, study, data, name=None):
    protocol = yaml.safe_load(Path(__file__).with_name(f"{study}.yaml").read_text())
    protocol["data"]["path"] = str(data.resolve())
    path = folder / f"{name or study}.yaml"
    path.write_text(yaml.safe_dump(protocol, sort_keys=False))
    return path


def exported(protocol, bands):
    """The study's partitions as the peers take them, with these numbers in bands."""
    folder, task = protocol.parent / f"{protocol.stem}-{len(bands)}", yaml.safe_load(protocol.read_text())
    timed(BENCHMARK, "export", folder, protocol)
    for name in ("train", "validation"):
        found = pd.read_csv(folder / f"{name}.csv")
        columns = {
            "e": found[task["task"]["exposure"]],
            "y": found.get(task["task"]["outcome"]),
            "fold": found.get("fold"),
        }
        for predictor, type_ in task["predictors"].items():
            if predictor in bands:
                columns[f"c_{predictor}"] = np.char.add(
                    "band ", np.digitize(found[predictor], bands[predictor]).astype(str)
                )
            elif type_ == "category":
                columns[f"c_{predictor}"] = "level " + found[predictor].astype(str)
            else:
                columns[f"x_{predictor}"] = found[predictor]
        pd.DataFrame(columns).to_csv(folder / f"{name}.csv", index=False)
    return folder


def french(folder, given):
    protocol = protocol_for(folder, "french-motor", data_file(given.data, FRENCH))
    results, three = protocol.with_suffix(".results"), ("glm", "lasso", "boosted")
    timed(BENCHMARK, "split", protocol)
    whole = timed(
        BENCHMARK, "compare", protocol, before=lambda: shutil.rmtree(results, ignore_errors=True), repeats=2
    )
    cached, report = (timed(BENCHMARK, command, protocol, repeats=2) for command in ("compare", "report"))
    observed, size = (
        pd.read_csv(results / "predictions.csv").observed,
        (results / "report.html").stat().st_size,
    )
    banded, plain = exported(protocol, BANDS), exported(protocol, {})
    stated = yaml.safe_load(protocol.read_text())
    stated["candidates"]["search"] = stated["candidates"]["glm"] | {"search": "backward"}
    protocol.write_text(yaml.safe_dump(stated, sort_keys=False))

    title = (
        f"The French motor study: seconds of fitting and predicting. A peer is stopped after {given.limit} s."
    )
    table(title, "work", "seconds", "peer", "its seconds", "ratio", "deviance", "its deviance")
    quickest = dict.fromkeys(RIVALS, given.limit)
    for name, rivals in RIVALS.items():
        seconds, score = alone(protocol, name, repeats=2).candidate(name)
        for peer in (peer for peer in rivals if peers.is_available(peer, "poisson")):
            found = peers.time_peer(
                plain if name == "boosted" else banded, "poisson", peer, observed, given.limit
            )
            if found is None:
                row(
                    name,
                    seconds,
                    peer,
                    f">{given.limit}",
                    f">{given.limit / seconds:.3g}",
                    f"{score:.6f}",
                    "",
                )
                continue
            row(name, seconds, peer, found[0], found[0] / seconds, f"{score:.6f}", f"{found[1]:.6f}")
            quickest[name] = min(quickest[name], found[0])
    best = float(sum(quickest[name] for name in three))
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
