from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..core.digests import digest_of
from ..core.failure import Failure
from ..core.problems import CandidateError, InvalidInput, LockError, Problem
from ..core.words import listed
from ..models.base import Learner
from ..models.combining import Combiner
from ..partitions import store
from ..partitions.lock import PARTITIONS_FILE, Lock
from ..partitions.resample import Resample
from ..partitions.split import TEST
from ..protocol.types import BASELINE, Candidate
from ..report.comparison import Comparison
from ..report.conclusion import concluded
from ..running.runner import private_values
from ..study.comparing import run_comparison
from ..study.holdout import Holdout
from ..study.judging import judge, usable
from ..study.loading import read_study
from ..study.opening import opened
from ..study.options import PROTOCOL, USUAL, Location, Options
from ..study.study import Study
from ..study.unseen import unseen_levels, unseen_warnings


def final(
    protocol: Location = PROTOCOL,
    *,
    also: Sequence[str] = (),
    again: str | None = None,
    options: Options = USUAL,
) -> Comparison:
    """Score the selected candidate on test, and record that look. `again` is the reason for a further one.

    Raises LockError if these test records were scored before with other candidates or settings.
    """
    if again is not None and not again.strip():
        raise InvalidInput(Problem("--again takes a reason", 'write --again "why test must be scored again"'))
    with opened(protocol) as (plan, database):
        study, _, unsealed = read_study(plan, database, options)
    holdout = Holdout("test", unsealed, study.split.rows(TEST))
    if not len(holdout.rows):
        raise InvalidInput(
            study.protocol.problem(("partitions",), "there is no test partition", "add one, and relock")
        )
    asked = study.candidates.named([also] if isinstance(also, str) else also)
    compared = run_comparison(study) if study.resamples.compared else None
    selected = compared.selected() if compared else None
    names = (
        study.candidates.with_required([selected, *asked])
        if selected
        else study.candidates.named(study.candidates.learners)
    )
    rows = study.resamples.final(holdout.rows)
    signature = _signature(study, names, rows)
    if recorded := _earlier(study.lock, signature, again)[1]:
        return recorded
    # Predicting needs no outcome, so if a candidate that the verdict needs fails here, it has cost no look.
    found = study.runner.runs([study.job(name, rows) for name in names])
    results = {name: usable(study, name, holdout, result) for name, result in zip(names, found, strict=True)}
    for name in study.candidates.with_required([selected]) if selected else ():
        if isinstance(failure := results[name], Failure):
            cause = f"it failed, so test was not scored: {study.why(failure)}"
            raise CandidateError(study.protocol.problem(("candidates", name), cause))
    with store.writing(study.lock.folder):
        lock = Lock.of(study.protocol)
        if len({(own.fingerprint, own.files[PARTITIONS_FILE]) for own in (lock, study.lock)}) > 1:
            raise LockError(
                Problem("the study was relocked while this ran", "run it again", str(lock.folder))
            )
        look, recorded = _earlier(lock, signature, again)
        if recorded:
            return recorded
        if look is None:
            look = len(lock.looks) + 1
            lock = lock.noting(
                "look", look=look, candidates=names, selected=selected, signature=signature, reason=again
            )
            lock.write()
        unseen = unseen_levels(study.cohort.records.inputs.take(rows.fit), holdout.records.inputs)
        warnings = [*unseen_warnings(unseen), *(compared.failures() if compared else ())]
        result = concluded(
            study, judge(study, holdout, results, rows, selected).with_warnings(warnings), look
        )
        lock.noting("result", look=look, signature=signature, result=result.to_json()).write()
    return result


def recorded_result(lock: Lock) -> Comparison | None:
    """Of the latest look under this lock."""
    since = min(lock.own_looks, default=len(lock.ledger))
    results = [entry["result"] for entry in lock.ledger[since:] if entry["event"] == "result"]
    return Comparison.from_json(results[-1]) if results else None


def _earlier(lock: Lock, signature: str, again: str | None) -> tuple[int | None, Comparison | None]:
    """The number of this same look if it was taken before, and its result if it got that far."""
    same = [
        entry
        for entry in lock.ledger[min(lock.own_looks, default=len(lock.ledger)) :]
        if entry.get("signature") == signature
    ]
    if same and same[-1]["event"] == "result":
        result = Comparison.from_json(same[-1]["result"])
        note = (
            f"This is the result of look {result.look} of {len(lock.looks)}, "
            f"as recorded at {same[-1]['time']}. Test was not scored again."
        )
        return result.look, replace(result, warnings=[note, *result.warnings])
    if not same and lock.looks and again is None:
        last = lock.ledger[lock.looks[-1]]
        cause = (
            f"test records were already scored, last at {last['time']} for {listed(last['candidates'])}; "
            "another look weakens the test"
        )
        raise LockError(
            Problem(
                cause, 'if it is needed, add --again "reason"; the ledger will record it', str(lock.folder)
            )
        )
    return (same[-1]["look"] if same else None), None


def _signature(study: Study, names: list[str], rows: Resample) -> str:
    """From the settings as written, so that it stays the same in later releases."""
    candidates = study.protocol.candidates

    def settings(candidate: Candidate) -> Any:
        own = {
            key: settings(value) if isinstance(value, Candidate) else value
            for key, value in candidate.settings.items()
            if key != "path"
        }
        return (
            candidate.model,
            own,
            candidate.tune,
            [settings(candidates[name]) for name in own.get("of", ()) if name != BASELINE],
        )

    records = study.runner.records
    values = [
        value
        for name in names
        for part in _members_and_parts(study.candidates.learners[name])
        for own in (rows.fit, rows.score)
        for value in private_values(part, records, own)
    ]
    return digest_of({name: name == BASELINE or settings(candidates[name]) for name in names}, *values)[:16]


def _members_and_parts(learner: Learner) -> list[Learner]:
    return [part for part in learner.walk() if not isinstance(part, Combiner)]
