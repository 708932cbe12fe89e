import time
from dataclasses import replace
from datetime import date

import numpy as np

from ..analysis.audit import drift
from ..cohort.cohort import Cohort
from ..cohort.fingerprint import starts_with
from ..cohort.reading import Reading
from ..core.failure import Failure
from ..core.parallel import cores
from ..core.problems import Fault, InvalidInput, Problem
from ..core.records import Array
from ..core.words import counted
from ..partitions.resample import Resample
from ..protocol.times import parse_date
from ..report.comparison import Comparison
from ..report.conclusion import concluded
from ..running.run import Run
from ..study.comparing import run_comparison
from ..study.holdout import Holdout
from ..study.judging import judge, usable
from ..study.loading import read_study
from ..study.newer import Events, check_events_are_current, open_newer
from ..study.opening import opened
from ..study.options import PROTOCOL, USUAL, Location, Options
from ..study.study import Study
from ..study.unseen import unseen_levels, unseen_warnings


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
        names = study.candidates.with_required([selected])
        uses = [
            use
            for part, own in plan.uses_by_part().items()
            for use in own
            if part != "partitions" and use.key[1:2] != ("sample",)
        ]
        is_dated = bool(plan.protocol.eligibility.freeze_date)
        new = open_newer(study, reading, data, uses, names, events, frozen if is_dated else None)
        cohort = new.cohort(study.cohort)
        holdout = Holdout("new", cohort, _not_in_lock(study, new, cohort))
    if not len(holdout.rows):
        raise InvalidInput(
            Problem("every eligible record here is already in the lock", "give newer records", str(data))
        )
    check_events_are_current(
        study, new, events, np.fmax.reduce(cohort.window[1][holdout.rows]) if cohort.window else None
    )
    rows = study.resamples.in_use
    results = {name: usable(study, name, holdout, _run(study, name, rows, holdout)) for name in names}
    result = concluded(study, judge(study, holdout, results, rows, selected))
    train, inputs = study.cohort.records.inputs.take(study.train), holdout.records.inputs
    evidence = min(result.clusters, study.cohort.cluster_count(study.train))
    warnings = [*result.warnings, *unseen_warnings(unseen_levels(train, inputs))]
    if skipped := len(cohort.records) - len(holdout.rows):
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


def _run(study: Study, name: str, rows: Resample, holdout: Holdout) -> Run | Failure:
    job, start = study.job(name, rows), time.perf_counter()
    if isinstance(fit := study.runner.runs([job])[0], Failure):
        return fit
    try:
        with cores(study.jobs):
            model = study.runner.fitted(job)
            predictions = model.predict(holdout.records.inputs)
    except Failure as failure:
        return Failure(holdout.cohort.index.with_example(failure, str(holdout.cohort.index.origin.file.path)))
    if predictions.ndim > 1:  # a class that the study has never seen has no chance
        predictions = np.pad(predictions, ((0, 0), (0, len(holdout.records.classes) - predictions.shape[1])))
    seconds, empty_bands = time.perf_counter() - start, model.empty_bands(holdout.records.inputs)
    return replace(fit, predictions=predictions, seconds=seconds, empty_bands=empty_bands)
