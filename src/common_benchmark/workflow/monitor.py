import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from typing import Any

import numpy as np

from ..analysis.findings.audit import audit_study
from ..analysis.findings.gathering import leading_first, on_predictions
from ..analysis.findings.looks import latest_result
from ..analysis.findings.monitored import shifts_of, unknown_inputs
from ..analysis.findings.predictions import wild
from ..cohort.strata import date_text
from ..core.failure import Failure
from ..core.parallel import cores
from ..core.problems import CandidateError, Fault, InvalidInput, LockError, Problem
from ..core.records import Array
from ..core.words import counted, listed
from ..models.base import Description
from ..protocol.times import parse_date
from ..report.comparison import Comparison
from ..report.conclusion import concluded, unscored
from ..report.monitoring import Monitoring
from ..running.run import Run
from ..scoring.amounts import ActualToExpected
from ..scoring.intervals import pairing_of
from ..sources.database import Database
from ..study.arrivals import LATER_PERIODS, Arrivals, arrivals_in, scorable_in
from ..study.holdout import Holdout
from ..study.judging import Judgement, judge
from ..study.loading import read_study
from ..study.looks import changed_since
from ..study.monitoring_record import Entry, add_to_record, path_of_record, read_record
from ..study.newer import GivenEvents, NewFiles
from ..study.opening import opened
from ..study.options import PROTOCOL, USUAL, Location, Options
from ..study.predicting import ModelInUse, Predicted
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
    record: str | None = None,
    intervals: bool = False,
    options: Options = USUAL,
) -> Monitoring:
    """Check the records of `data` that are not in the lock for drift, and score a model on those with an
    outcome.

    The model is the named candidate, else the signed one, else the selected one. `freeze_date` is the day on
    which `data` was drawn, today if not given. `events` gives, by name, the files of events that go with it.
    `record` is a name under which to keep the result. With `intervals`, the tables show each score's own.
    """
    try:
        frozen = parse_date(str(freeze_date or date.today()))
    except Fault as fault:
        raise InvalidInput(Problem(fault.cause, fault.fix, key=("--freeze-date",))) from None
    if record is not None and not record.strip():
        raise InvalidInput(Problem("--record takes a name", "write --record 2026-Q1"))
    files = NewFiles.of(data, events)
    with opened(protocol) as (plan, database):
        files.check_names(plan.protocol.data.events)
        read_record(plan.protocol)  # so that damage shows before the work is done
        study, _, locked = read_study(plan, database, options)
        used = model_in_use(protocol, candidate, options, study)
        _check_same_task(used, study)
        arrivals = arrivals_in(files, study, plan, database, need_exposure=bool(used.model.outside))
        watch = _Watch(study, used, files, database)
        scorable = scorable_in(files, study, locked, arrivals, frozen, database)
        judgement = watch.judged(scorable) if isinstance(scorable, Holdout) else None
        rates, warnings = watch.rates(arrivals, must_predict=judgement is None)
    name, shifts = used.model.name, list(shifts_of(study, used.model, arrivals.inputs, rates))
    on_scores = on_predictions(study, judgement) if judgement else []
    if rates is not None and not any(own.kind == "wild" and own.candidate == name for own in on_scores):
        on_scores += wild(study, name, rates, replace(arrivals.inputs, exposure=None), arrivals.index)
    findings = leading_first(
        name,
        (shift.finding("the new records", name) for shift in shifts if shift.is_drift),
        (own for own in audit_study(study).findings if own.kind in ("leak", "proxy")),
        on_scores,
    )
    found = (
        concluded(study, judgement, findings) if judgement else unscored(study, name, findings, str(scorable))
    )
    warnings = [*found.warnings, *used.warnings, *warnings, *_what_was_left_out(arrivals, found.records)]
    warnings += _changed_rivals(study, found)
    if study.protocol.eligibility.freeze_date and not (freeze_date or arrivals.absent):
        warnings.append(
            f"Outcome windows that end by today, {frozen}, count as complete. "
            "If the data was drawn earlier, give --freeze-date."
        )
    if frozen > date.today():
        warnings.append(
            f"The freeze date, {frozen}, has not come yet, "
            "so outcomes that are still running count as complete."
        )
    if arrivals.altered:
        left_out = (
            f"{counted(arrivals.altered, 'record')} with an id that is in the lock, "
            "and other predictors than there"
        )
        found = replace(found, limits=[f"Left out: {left_out}; {LATER_PERIODS}.", *found.limits])
    result = Monitoring(**vars(found), arrived=len(arrivals.inputs), stability=shifts)
    notice = used.notice
    if record is not None:
        add_to_record(study.protocol, _entry(record.strip(), result, watch, arrivals, judgement))
        notice += f" The result is recorded in {path_of_record(study.protocol)}. Commit that file."
    return replace(
        result, trend=read_record(study.protocol), warnings=warnings, notice=notice, shows_intervals=intervals
    )


@dataclass(frozen=True, eq=False)
class _Watch:
    study: Study
    used: ModelInUse
    files: NewFiles
    database: Database

    def _predicted(self, model: ModelInUse, file_rows: Array, as_rate: bool = False) -> Predicted:
        with cores(self.study.jobs):
            return model.predict(self.files, self.database, self.study.protocol, as_rate, file_rows)

    def judged(self, holdout: Holdout) -> Judgement:
        study, used, results = self.study, self.used, dict[str, Run | Failure]()
        file_rows = holdout.cohort.index.file_rows[holdout.records.inputs.ids]
        for name in _names(study, used.model.name):
            start = time.perf_counter()
            try:
                own = (
                    used
                    if name == used.model.name
                    else model_in_use(study.protocol.source.path, name, study.options, study)
                )
                values = by_class(
                    self._predicted(own, file_rows).values, own.model.classes, holdout.records.classes
                )
                results[name] = _run_of(study, own, values, time.perf_counter() - start)
            except CandidateError as error:
                problem = error.problems[0]
                results[name] = Failure(f"{problem.cause} ({problem.place})", problem.fix)
        return judge(study, holdout, results, study.resamples.in_use, used.model.name)

    def rates(self, arrivals: Arrivals, must_predict: bool) -> tuple[Array | None, list[str]]:
        """With the warnings on the records. A model that fails has no score to drift."""
        study, model, rates = self.study, self.used.model, None
        try:
            predicted = self._predicted(
                self.used, arrivals.file_rows, as_rate=bool(self.used.protocol.task.exposure)
            )
            rates, warnings = predicted.values, list(predicted.warnings)
        except CandidateError as error:
            if must_predict:
                raise
            warnings = [f"Drift is not checked in the score: {error.problems[0].cause}."]
        if gone := unknown_inputs(study, model):
            warnings.append(
                f"Drift is not checked in the score or in {listed(gone)}, "
                "which the model reads and the protocol no longer has."
            )
        return rates, warnings


def _changed_rivals(study: Study, found: Comparison) -> Iterator[str]:
    """Only the signed model is stored, so an edit to another moves the comparison."""
    if result := latest_result(study.lock):
        rivals = {own.name for own in found.candidates} - {found.selected}
        for name in filter(rivals.__contains__, changed_since(study, result)):
            yield f"{name} has changed since look {result['look']} at test, and is scored as it is now."


def _what_was_left_out(arrivals: Arrivals, scored: int) -> Iterator[str]:
    if arrivals.in_lock:
        yield f"Left out, as they are in the lock: {counted(arrivals.in_lock, 'record')}."
    if scored and (waiting := len(arrivals.inputs) - scored) > 0:
        yield f"Checked for drift alone, as they cannot be scored yet: {counted(waiting, 'record')}."


def _entry(
    name: str, result: Monitoring, watch: _Watch, arrivals: Arrivals, judgement: Judgement | None
) -> Entry:
    candidate, signed, ratio = watch.used.model.name, watch.study.lock.signed, None
    if (
        judgement
        and (predicted := judgement.verdict.predictions.get(candidate)) is not None
        and predicted.ndim == 1
    ):
        evidence = judgement.verdict.evidence.without_periods()
        ratio = pairing_of(ActualToExpected().on(evidence.observed), evidence).own(predicted)
    days = None if arrivals.days is None else arrivals.days[np.isfinite(arrivals.days)]
    first_day, last_day = (
        (date_text(days.min()), date_text(days.max())) if days is not None and len(days) else (None, None)
    )
    return Entry(
        name=name,
        time=datetime.now(UTC).isoformat(timespec="seconds"),
        fingerprint=result.fingerprint,
        candidate=candidate,
        look=signed["look"] if signed and watch.used.is_signed else None,
        first_day=first_day,
        last_day=last_day,
        arrived=result.arrived,
        records=result.records,
        primary=result.primary,
        scores={own.name: dict(own.scores) for own in result.candidates},
        actual_to_expected=ratio,
        stability={own.column: own.index for own in result.stability},
        findings=[own.kind for own in result.findings if own.bears_on(candidate)],
        requirement_met=all(check.met for check in result.requirement) if result.requirement else None,
        requirement_on=watch.study.protocol.evaluation.required_besides(candidate),
    )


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


def _run_of(study: Study, used: ModelInUse, predictions: Array, seconds: float) -> Run:
    """With what is known of the fit: from the ledger for a stored model, and else from its own run."""
    signed = study.lock.signed
    if used.is_from_file and signed:
        then = Comparison.from_json(signed["result"])[used.model.name]
        return Run(predictions, np.zeros(0), Description(then.size, dict(then.tuned)), seconds)
    (fit,) = study.runner.runs([study.job(used.model.name, study.resamples.in_use)])
    assert isinstance(fit, Run)
    return replace(fit, predictions=predictions, seconds=seconds, stand_ins={})
