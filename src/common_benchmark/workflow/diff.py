import json
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..cohort.plan import PARTS
from ..core.csv_text import csv_rows
from ..models.base import Description
from ..partitions.assign import Assigner
from ..partitions.lock import Lock
from ..partitions.split import NAMES
from ..protocol.types import BASELINE
from ..report.comparison import Comparison
from ..report.conclusion import concluded
from ..report.difference import Difference
from ..report.results_folder import PREDICTIONS_FILE, SCORES_FILE
from ..running.run import Run
from ..study.comparing import holdout_of
from ..study.holdout import Holdout
from ..study.judging import judge
from ..study.opening import opened, read, snapshot_of
from ..study.options import USUAL, Location
from ..study.sealing import sealed
from ..study.study import Study


def diff(first: Location, second: Location) -> Difference:
    """Say whether two protocols' scores can be compared.

    If so, and both have results, score them together.
    """
    a, b = _as_it_stands(first), _as_it_stands(second)
    changes = {
        part: [str(change) for change in found]
        for part, found in b.lock.snapshot.changes_from(a.lock.snapshot).items()
    }
    same_records = np.array_equal(a.cohort.reason, b.cohort.reason)
    if not changes and not (
        same_records
        and np.array_equal(a.split.partition, b.split.partition)
        and np.array_equal(a.split.fold, b.split.fold)
    ):
        changes["partitions"] = [
            "the plans are the same, but a relock has left the records assigned differently"
        ]
    names = [str(study.protocol.source.path) for study in (a, b)]
    return Difference(
        protocols=names,
        comparable=not changes,
        differs=[part for part in PARTS if part in changes],
        changes=changes,
        records=_in_common(a, b),
        joint=None if changes else _joint(a, b),
    )


def _as_it_stands(path: Location) -> Study:
    """With the partitions of its lock, or if it has none that matches, those that `split` would give."""
    with opened(path) as (plan, database):
        reading, cohort = read(plan, database)
        snapshot, lock = snapshot_of(reading), Lock.read(plan.protocol.lock_folder)
        if lock and lock.fingerprint == snapshot.fingerprint:
            split = lock.split(database, cohort)
        else:
            split, lock = (
                Assigner(reading, cohort).split(),
                Lock(plan.protocol.lock_folder, snapshot, None, {}).noting("lock"),
            )
    return Study(plan.protocol, sealed(cohort, split), split, lock, USUAL)


def _in_common(a: Study, b: Study) -> dict[str, dict[str, int | None]]:
    first, second = (
        dict(
            zip(
                study.cohort.index.keys_at(study.cohort.records.inputs.ids),
                study.split.partition.tolist(),
                strict=True,
            )
        )
        for study in (a, b)
    )
    matchable = a.lock.snapshot.parts["data"] == b.lock.snapshot.parts["data"]
    same = np.bincount(
        [code for key, code in first.items() if second.get(key) == code], minlength=len(NAMES)
    ).tolist()
    counts = {"eligible": (len(first), len(second), len(first.keys() & second.keys()))}
    counts |= {
        name: (a.split.counts()[name], b.split.counts()[name], same[code]) for code, name in enumerate(NAMES)
    }
    return {
        name: {"a": x, "b": y, "common": both if matchable else None}
        for name, (x, y, both) in counts.items()
        if x or y
    }


def _joint(a: Study, b: Study) -> Comparison | None:
    if not a.resamples.compared or not a.protocol.candidates:
        return None
    holdout, runs = holdout_of(a)[0], dict[str, Run]()
    labels = [study.protocol.source.path.stem for study in (a, b)]
    for label, study in zip(labels if labels[0] != labels[1] else "AB", (a, b), strict=True):
        if not (own := _saved_runs(study, holdout)):
            return None
        runs |= {name if name == BASELINE else f"{label}: {name}": run for name, run in own.items()}
    return replace(concluded(a, judge(a, holdout, runs, None)), warnings=[])


def _saved_runs(study: Study, holdout: Holdout) -> dict[str, Run]:
    folder, ids = study.protocol.results_folder, len(study.cohort.index.ids)
    with suppress(OSError, ValueError, KeyError, TypeError):
        saved = Comparison.from_json(json.loads((folder / SCORES_FILE).read_text(encoding="utf-8")))
        rows = csv_rows((folder / PREDICTIONS_FILE).read_bytes())
        keys = study.cohort.index.keys_at(holdout.records.inputs.ids)
        if saved.fingerprint == study.lock.fingerprint and [tuple(row[:ids]) for row in rows] == keys:
            scored = [candidate for candidate in saved.candidates if candidate.status == "ok"]
            columns = np.split(
                np.array([row[ids + 1 :] for row in rows], dtype=float), max(len(scored), 1), axis=1
            )
            return {
                c.name: Run(
                    values.reshape(holdout.records.outcome.shape),
                    np.zeros(0),
                    Description(c.size, dict(c.tuned)),
                    c.seconds or 0,
                )
                for c, values in zip(scored, columns, strict=True)
            }
    return {}
