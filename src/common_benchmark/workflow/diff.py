import json
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..analysis.findings.audit import audit_study
from ..cohort.plan import PARTS
from ..partitions.assign import Assigner
from ..partitions.lock import Lock
from ..partitions.split import NAMES
from ..protocol.types import BASELINE
from ..report.comparison import Comparison
from ..report.conclusion import concluded
from ..report.difference import Difference
from ..report.results_folder import SCORES_FILE
from ..running.run import Run
from ..study.comparing import compared_runs, holdout_of
from ..study.judging import judge
from ..study.loading import cache_key
from ..study.opening import opened, read, snapshot_of
from ..study.options import USUAL, Location, Options
from ..study.study import Study


def diff(first: Location, second: Location, *, options: Options = USUAL) -> Difference:
    """Say whether two protocols' scores can be compared.

    If so, and both have been compared, score their candidates together as they now stand.
    """
    a, b = _as_it_stands(first, options), _as_it_stands(second, options)
    changes = {
        part: [str(change) for change in found]
        for part, found in b.lock.snapshot.changes_from(a.lock.snapshot).items()
    }
    joint, warnings = None, list[str]()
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
    if not changes:
        joint, warnings = _joint(a, b)
    return Difference(
        protocols=names,
        comparable=not changes,
        differs=[part for part in PARTS if part in changes],
        changes=changes,
        records=_in_common(a, b),
        joint=joint,
        warnings=warnings,
    )


def _as_it_stands(path: Location, options: Options) -> Study:
    """With the partitions of its lock, or if it has none that matches, those that `split` would give."""
    with opened(path) as (plan, database):
        reading, cohort = read(plan, database)
        lock = Lock.read(plan.protocol.lock_folder)
        snapshot = snapshot_of(reading, lock)
        if lock and lock.fingerprint == snapshot.fingerprint:
            split = lock.split(database, cohort)
        else:
            split = Assigner(reading, cohort).split()
            lock = Lock(plan.protocol.lock_folder, snapshot, None, {}).noting("lock")
        key = cache_key(plan, lock, reading)
    return Study.sealed(plan.protocol, cohort, split, lock, options, key)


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


def _joint(a: Study, b: Study) -> tuple[Comparison | None, list[str]]:
    if not all(
        study.resamples.compared and study.protocol.candidates and _was_compared(study) for study in (a, b)
    ):
        return None, []
    stems = [study.protocol.source.path.stem for study in (a, b)]
    runs, warnings = dict[str, Run](), list[str]()
    for label, study in zip(stems if stems[0] != stems[1] else "AB", (a, b), strict=True):
        barred = [name for name in study.candidates.learners if _would_run_code(study, name)]
        warnings += [
            f"{label}: {name} is left out, as it would have to run code. Add --allow-code." for name in barred
        ]
        names = [name for name in study.candidates.learners if name not in barred]
        own = compared_runs(study, names)[1]
        runs |= {
            name if name == BASELINE else f"{label}: {name}": run
            for name, run in own.items()
            if isinstance(run, Run)
        }
    return replace(
        concluded(a, judge(a, holdout_of(a)[0], runs, None), audit_study(a).findings), warnings=[]
    ), warnings


def _was_compared(study: Study) -> bool:
    """Else it would be a surprise to wait for every fit."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        scores = (study.protocol.results_folder / SCORES_FILE).read_text(encoding="utf-8")
        return json.loads(scores)["fingerprint"] == study.lock.fingerprint
    return False


def _would_run_code(study: Study, name: str) -> bool:
    jobs = [study.job(name, resample) for resample in study.resamples.for_comparing]
    runs_code = any(own.runs_code for own in study.candidates.learners[name].walk())
    return runs_code and not study.options.allow_code and bool(study.runner.missing(jobs))
