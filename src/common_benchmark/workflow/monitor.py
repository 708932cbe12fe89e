import time
from dataclasses import replace
from datetime import date

import numpy as np

from ..analysis.audit import drift
from ..cohort.cohort import Cohort
from ..cohort.fingerprint import starts_with
from ..cohort.reading import Reading
from ..cohort.records import Array
from ..features.failure import Failure
from ..models.parallel import cores
from ..models.run import Run
from ..models.runner import Job
from ..partitions.resample import Resample
from ..protocol.problems import Fault, InvalidInput, Problem
from ..protocol.times import parse_date
from ..protocol.words import counted
from ..report.comparison import Comparison
from .compare import run_comparison
from .judging import Scene, judge, unseen_levels, unseen_warnings, usable
from .newer import Events, check_events_are_current, open_newer, rows_in_use
from .opening import opened
from .options import PROTOCOL, USUAL, Location, Options
from .study import Study, read_study


def monitor(
    data: Location,
    protocol: Location = PROTOCOL,
    *,
    candidate: str | None = None,
    events: Events = None,
    freeze_date: date | str | None = None,
    options: Options = USUAL,
) -> Comparison:
    """Score the selected candidate on the eligible records of `data` that are not in the lock.

    `freeze_date` is the day on which `data` was drawn, today if not given. `events` gives, by name, the
    files of events that go with it.
    """
    try:
        frozen = parse_date(str(freeze_date or date.today()))
    except Fault as fault:
        raise InvalidInput(Problem(fault.cause, fault.fix, key=("--freeze-date",))) from None
    with opened(protocol) as (plan, database):
        study, reading, _ = read_study(plan, database, options)
        selected = candidate or run_comparison(study).selected()
        names = study.with_required([selected])
        uses = [
            use
            for part, own in plan.uses_by_part().items()
            for use in own
            if part != "partitions" and use.key[1:2] != ("sample",)
        ]
        is_dated = bool(plan.protocol.eligibility.freeze_date)
        new = open_newer(study, reading, data, uses, names, events, frozen if is_dated else None)
        cohort = new.cohort(study.cohort)
        scene = Scene("new", cohort, _not_in_lock(study, new, cohort))
    if not len(scene.rows):
        raise InvalidInput(
            Problem("every eligible record here is already in the lock", "give newer records", str(data))
        )
    check_events_are_current(
        study, new, events, np.fmax.reduce(cohort.window[1][scene.rows]) if cohort.window else None
    )
    rows = rows_in_use(study)
    result = judge(
        study,
        scene,
        {name: usable(study, name, scene, _run(study, name, rows, scene)) for name in names},
        rows,
        selected,
    )
    train, inputs = study.cohort.records.inputs.take(study.train), scene.records.inputs
    evidence = min(result.clusters, study.cohort.cluster_count(study.train))
    warnings = [*result.warnings, *unseen_warnings(unseen_levels(train, inputs))]
    if skipped := len(cohort.records) - len(scene.rows):
        warnings.append(f"Left out, as they are in the lock: {counted(skipped, 'record')}.")
    if is_dated and not freeze_date:
        warnings.append(
            f"Outcome windows that end by today, {frozen}, count as complete. "
            "If the data was drawn earlier, give --freeze-date."
        )
    return replace(
        result,
        findings=list(drift(train, inputs, "the new records", evidence)) if len(train) else [],
        warnings=warnings,
    )


def _not_in_lock(study: Study, new: Reading, cohort: Cohort) -> Array:
    locked, positions = study.cohort, cohort.records.inputs.ids
    if study.protocol.data.id:
        known = set(locked.index.keys_at(locked.records.inputs.ids))
        return np.flatnonzero([key not in known for key in cohort.index.keys_at(positions)])
    # With no id, the locked records can only be known as the first rows of a file that has grown.
    has_grown = starts_with(new, study.lock.snapshot)
    return np.flatnonzero(~(np.isin(positions, locked.records.inputs.ids) & has_grown))


def _run(study: Study, name: str, rows: Resample, scene: Scene) -> Run | Failure:
    job, start = Job(study.learners[name], rows), time.perf_counter()
    if isinstance(fit := study.runner.runs([job])[0], Failure):
        return fit
    try:
        with cores(study.jobs):
            model = study.runner.fitted(job)
            predictions = model.predict(scene.records.inputs)
    except Failure as failure:
        return Failure(study.why(failure, scene.cohort))
    if predictions.ndim > 1:  # a class that the study has never seen has no chance
        predictions = np.pad(predictions, ((0, 0), (0, len(scene.records.classes) - predictions.shape[1])))
    seconds, empty_bands = time.perf_counter() - start, model.empty_bands(scene.records.inputs)
    return replace(fit, predictions=predictions, seconds=seconds, empty_bands=empty_bands)
