"""The gam: its time and score beside its peers, the share of boosting's lead that it makes up, its growth."""

import json
import subprocess

import numpy as np
import pandas as pd
import yaml

from tests.helpers import Study

from . import peers
from .french import FRENCH, data_file, exported, protocol_for
from .timing import BENCHMARK, alone, row, table, timed

STUDIES = {"french-motor": FRENCH, "belgian-motor": "beMTPL97"}
GAMS = {"gam": {"model": "gam"}, "mains": {"model": "gam", "pairs": 0}}
PEER_OF = {"gam": "explainable boosting", "mains": "bam"}
# Wuthrich and Merz drew their learning records so.
PUBLISHED_DRAW = "RNGversion('3.5.0'); set.seed(500); cat(sample({0}, round(0.9 * {0})))"


def rewrite(protocol, **sections):
    stated = yaml.safe_load(protocol.read_text())
    protocol.write_text(yaml.safe_dump(stated | sections, sort_keys=False))
    return stated


def scores(protocol):
    found = json.loads(timed(BENCHMARK, "compare", protocol, "--json").out)
    return {own["name"]: own["scores"][found["primary"]] for own in found["candidates"]}


def beside_peers(folder, given):
    table("The gam", "study", "work", "seconds", "peer", "its seconds", "ratio", "deviance against its")
    for study, name in STUDIES.items():
        if not (data := data_file(given.data, name)):
            continue
        protocol = protocol_for(folder, study, data)
        rewrite(protocol, candidates=GAMS)
        timed(BENCHMARK, "split", protocol)
        export = exported(protocol, {})
        for candidate, peer in PEER_OF.items():
            seconds, score = alone(protocol, candidate, repeats=2).candidate(candidate)
            observed = pd.read_csv(protocol.with_suffix(".results") / "predictions.csv").observed
            theirs = ["not done", "", ""]
            if peers.is_available(peer, "poisson") and (
                found := peers.time_peer(export, "poisson", peer, observed, given.limit)
            ):
                theirs = [found[0], found[0] / seconds, f"{score / found[1] - 1:+.2%}"]
            row(study, candidate, seconds, peer, *theirs)


def gap_closed(folder, given):
    title = "French motor: the share of the gap from the plain GLM to boosting that is closed"
    table(title, "seed", "GLM", "boosting", "gam", "GLM with five suggestions")
    for seed in (2025, 1, 2):
        protocol = protocol_for(folder, "french-motor", data_file(given.data, FRENCH), f"seed-{seed}")
        candidates = {"glm": {"model": "glm"}, "boosted": {"model": "boosting"}, "gam": GAMS["gam"]}
        rewrite(protocol, partitions=rewrite(protocol)["partitions"] | {"seed": seed}, candidates=candidates)
        timed(BENCHMARK, "split", protocol)
        against = timed(BENCHMARK, "explain", "glm", protocol, "--against", "boosted", "--json")
        terms = [own["term"] for own in json.loads(against.out)["suggestions"][:5]]
        rewrite(
            protocol, candidates=candidates | {"five": {"model": "glm", "formula": " + ".join([".", *terms])}}
        )
        found = scores(protocol)
        shares = [
            (found["glm"] - found[name]) / (found["glm"] - found["boosted"]) for name in ("gam", "five")
        ]
        row(
            str(seed), f"{found['glm']:.5f}", f"{found['boosted']:.5f}", *(f"{share:.0%}" for share in shares)
        )


def published_split(folder, given):
    """Claims are counted from the file of their amounts, and the few policies with over five are left out."""
    records = pd.read_csv(data_file(given.data, FRENCH)).sort_values("IDpol")
    claims = pd.read_csv(data_file(given.data, "freMTPL2sev")).IDpol.value_counts()
    records = records.assign(
        ClaimNb=records.IDpol.map(claims).fillna(0).astype(int), Exposure=records.Exposure.clip(upper=1)
    ).query("ClaimNb <= 5")
    drawn = subprocess.check_output(
        ["Rscript", "-e", PUBLISHED_DRAW.format(len(records))], stderr=subprocess.DEVNULL
    )
    is_learned = np.isin(np.arange(1, len(records) + 1), np.array(drawn.split(), dtype=float))
    records.assign(part=np.where(is_learned, "train", "validation")).to_csv(folder / "split.csv", index=False)
    protocol = protocol_for(folder, "french-motor", folder / "split.csv", "published")
    rewrite(protocol, partitions={"method": "column", "column": "part"}, candidates=GAMS)
    timed(BENCHMARK, "split", protocol)
    table("Wuthrich and Merz's split. They give 25.445 for the baseline.", "candidate", "100 × deviance")
    for name, score in scores(protocol).items():
        row(name, f"{100 * score:.3f}")


def growth(folder, _):
    table("How the gam grows", "shape", "records", "seconds", "GB of the whole process")
    for shape, numbers, sizes in (
        ("30,000 levels", 3, (200_000, 800_000)),
        ("100 predictors", 100, (70_000, 280_000)),
    ):
        for size in sizes:
            draw = np.random.default_rng(0)
            records = pd.DataFrame({f"x{i}": draw.normal(size=size).round(3) for i in range(numbers)})
            predictors, signal = (
                dict.fromkeys(records, "number"),
                0.3 * np.sin(2 * records.x0) + 0.2 * records.x1,
            )
            if numbers == 3:
                records["zone"], predictors["zone"] = draw.integers(0, 30_000, size), "category"
                signal += draw.normal(0, 0.3, 30_000)[records.zone]
            study = Study(
                folder / f"{numbers}-{size}",
                records.assign(id=range(size), y=draw.poisson(np.exp(signal - 1))),
                task={"outcome": "y", "kind": "count"},
                predictors=predictors,
                partitions={"method": "random", "train": 0.6, "validation": 0.2, "test": 0.2, "seed": 1},
                candidates={"gam": GAMS["gam"]},
            )
            timed(BENCHMARK, "split", study.path)
            own = alone(study.path, "gam")
            row(shape, f"{size:,}", own.candidate("gam")[0], own.gigabytes)
