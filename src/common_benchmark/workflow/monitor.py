import time
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np

from ..analysis.audit import drift
from ..cohort.cohort import Cohort
from ..cohort.plan import Plan, Use
from ..core.failure import Failure
from ..core.parallel import cores
from ..core.problems import CandidateError, Fault, InvalidInput, LockError, Problem
from ..core.records import Array
from ..core.words import counted, listed
from ..models.base import Description
from ..protocol.times import parse_date
from ..report.comparison import Comparison
from ..report.conclusion import concluded
from ..running.run import Run
from ..sources.database import Database
from ..study.holdout import Holdout
from ..study.judging import judge
from ..study.loading import read_study
from ..study.newer import GivenEvents, NewFiles, check_events_are_current, open_newer
from ..study.opening import opened
from ..study.options import PROTOCOL, USUAL, Location, Options
from ..study.predicting import ModelInUse
from ..study.repeats import rows_not_in_lock
from ..study.sealing import by_class
from ..study.signing import SIGN_AGAIN, model_in_use, outcome_digest
from ..study.study import Study


def monitor(
    data: Any,
    protocol: Location = PROTOCOL,
    *,
    candidate: str | None = None,
    events: GivenEvents = None,
    freeze_date: date | str | None = None,
    options: Options = USUAL,
) -> Comparison:
    """Score a model on the eligible records of `data` that are not in the lock.

    The model is the named candidate, else the signed one, else the selected one. `freeze_date` is the day on
    which `data` was drawn, today if not given. `events` gives, by name, the files of events that go with it.
    """
    try:
        frozen = parse_date(str(freeze_date or date.today()))
    except Fault as fault:
        raise InvalidInput(Problem(fault.cause, fault.fix, key=("--freeze-date",))) from None
    files = NewFiles.of(data, events)
    with opened(protocol) as (plan, database):
        files.check_names(plan.protocol.data.events)
        study, _, locked = read_study(plan, database, options)
        used = model_in_use(protocol, candidate, options, study)
        _check_same_task(used, study)
        holdout = _new_records(study, locked, files, frozen, database)
        file_rows = holdout.cohort.index.file_rows[holdout.records.inputs.ids]
        results, warnings = dict[str, Run | Failure](), list(used.warnings)
        for name in _names(study, used.model.name):
            start = time.perf_counter()
            try:
                own = used if name == used.model.name else model_in_use(protocol, name, options, study)
                with cores(study.jobs):
                    predicted = own.predict(files, database, study.protocol, file_rows=file_rows)
            except CandidateError as error:
                problem = error.problems[0]
                results[name] = Failure(f"{problem.cause} ({problem.place})", problem.fix)
                continue
            values = by_class(predicted.values, own.model.classes, holdout.records.classes)
            results[name] = _run_of(study, own, values, time.perf_counter() - start)
            warnings += predicted.warnings if own is used else []
    result = concluded(study, judge(study, holdout, results, study.resamples.in_use, used.model.name))
    if skipped := len(holdout.cohort.records) - len(holdout.rows):
        warnings.append(f"Left out, as they are in the lock: {counted(skipped, 'record')}.")
    if study.protocol.eligibility.freeze_date and not freeze_date:
        warnings.append(
            f"Outcome windows that end by today, {frozen}, count as complete. "
            "If the data was drawn earlier, give --freeze-date."
        )
    train = study.cohort.records.inputs.take(study.train)
    if gone := sorted(used.model.ranges.keys() - train.columns.keys()):
        warnings.append(
            f"Drift is not checked in {listed(gone)}, which the model reads and the protocol no longer has."
        )
    evidence = min(result.clusters, study.cohort.cluster_count(study.train))
    findings = list(drift(train, holdout.records.inputs, "the new records", evidence)) if len(train) else []
    return replace(result, findings=findings, warnings=[*result.warnings, *warnings], notice=used.notice)


def _check_same_task(used: ModelInUse, study: Study) -> None:
    signed = study.lock.signed
    if used.is_from_file and signed and signed["model"]["outcome"] != outcome_digest(study.lock):
        cause = f"{used.model.name} was signed for another outcome than the protocol now defines"
        raise LockError(study.protocol.problem(("task",), cause, SIGN_AGAIN))


def _names(study: Study, name: str) -> list[str]:
    """A signed model need no longer be in the protocol."""
    rivals = [own for own in study.candidates.with_required([]) if own != name]
    order = [*study.candidates.learners, name]
    return sorted([*rivals, name], key=order.index)


def _new_records(study: Study, locked: Cohort, files: NewFiles, frozen: date, database: Database) -> Holdout:
    def uses_of(plan: Plan) -> list[Use]:
        uses = (use for part, own in plan.uses_by_part().items() for use in own if part != "partitions")
        return [use for use in uses if use.key[1:2] != ("sample",)]

    protocol, eligibility = study.protocol, study.protocol.eligibility
    as_drawn = replace(
        protocol, eligibility=replace(eligibility, freeze_date=eligibility.freeze_date and frozen)
    )
    new = open_newer(as_drawn, study.cohort.layouts, files, uses_of, database, protocol)
    cohort = new.cohort(study.cohort)
    if not len(rows := rows_not_in_lock(study, locked, new, cohort)):
        cause = "every eligible record here is already in the lock"
        raise InvalidInput(Problem(cause, "give newer records", str(files.records.path)))
    check_events_are_current(
        protocol, new, files, np.fmax.reduce(cohort.window[1][rows]) if cohort.window else None
    )
    return Holdout("new", cohort, rows)


def _run_of(study: Study, used: ModelInUse, predictions: Array, seconds: float) -> Run:
    """With what is known of the fit: from the ledger for a stored model, and else from its own run."""
    signed = study.lock.signed
    if used.is_from_file and signed:
        then = Comparison.from_json(signed["result"])[used.model.name]
        return Run(predictions, np.zeros(0), Description(then.size, dict(then.tuned)), seconds)
    (fit,) = study.runner.runs([study.job(used.model.name, study.resamples.in_use)])
    assert isinstance(fit, Run)
    return replace(fit, predictions=predictions, seconds=seconds, stand_ins={})
