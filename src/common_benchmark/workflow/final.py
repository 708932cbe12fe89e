from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from ..analysis.findings.gathering import findings_on_test
from ..core.failure import Failure
from ..core.problems import CandidateError, InvalidInput, LockError, Problem
from ..core.words import listed
from ..partitions import store
from ..partitions.lock import LedgerLine, Lock
from ..partitions.resample import Resample
from ..partitions.split import TEST
from ..report.comparison import Comparison
from ..report.conclusion import concluded
from ..running.run import Run
from ..study.comparing import Compared, run_comparison
from ..study.holdout import Holdout
from ..study.judging import judge, usable
from ..study.loading import read_study
from ..study.looks import changed_since, definition_of, scored_names, signature_of
from ..study.opening import opened
from ..study.options import PROTOCOL, USUAL, Location, Options, as_names
from ..study.sealing import in_class_order
from ..study.signing import store_model
from ..study.study import Study
from ..study.unseen import unseen_levels, unseen_warnings


def final(
    protocol: Location = PROTOCOL,
    *,
    also: Sequence[str] = (),
    again: str | None = None,
    intervals: bool = False,
    options: Options = USUAL,
) -> Comparison:
    """Score the selected candidate on test, record that look, and sign its model.

    `again` is the reason for a further look. Without it, raises LockError if these test records were scored
    before with other candidates or settings. With `intervals`, the tables show each score's own.
    """
    return replace(_final(protocol, as_names(also), again, options), shows_intervals=intervals)


def _final(protocol: Location, also: Sequence[str], again: str | None, options: Options) -> Comparison:
    if again is not None and not again.strip():
        raise InvalidInput(Problem("--again takes a reason", 'write --again "why test must be scored again"'))
    with opened(protocol) as (plan, database):
        sealed, _, unsealed = read_study(plan, database, options)
    if not len(rows := sealed.split.rows(TEST)):
        raise InvalidInput(
            sealed.protocol.problem(("partitions",), "there is no test partition", "add one, and relock")
        )
    store.finish(sealed.lock.folder)
    study, candidates = sealed.with_history_of_test(unsealed), sealed.candidates
    candidates.check_has_some()
    asked = candidates.named(also)
    if again is None and (result := _of_format_1(study, asked)):
        return _as_recorded(study.lock, result)
    compared = run_comparison(study) if study.resamples.compared else None
    selected = compared.selected() if compared else None
    names = (
        candidates.with_required([selected, *asked]) if selected else candidates.named(candidates.learners)
    )
    look = _Look(study, sealed, {name: definition_of(sealed, name) for name in names}, again)
    if recorded := look.taken_before():
        return recorded
    records = in_class_order(unsealed.records, study.cohort.records.classes)
    holdout = Holdout("test", replace(unsealed, records=records), rows)
    return look.take(holdout, compared)


@dataclass(frozen=True, eq=False)
class _Look:
    study: Study
    sealed: Study  # without the test records' history
    definitions: Mapping[str, Any]
    reason: str | None

    @property
    def signature(self) -> str:
        return signature_of(self.definitions)

    def _same(self, lock: Lock, event: str) -> LedgerLine | None:
        lines = reversed(lock.own_lines(event).values())
        return next((line for line in lines if line["signature"] == self.signature), None)

    @contextmanager
    def _writing(self) -> Iterator[Lock]:
        """The lock as it is once no other run can change it."""
        with store.writing(self.study.lock.folder):
            lock = Lock.of(self.study.protocol)
            if len({(own.fingerprint, own.read_partitions) for own in (lock, self.study.lock)}) > 1:
                raise LockError(
                    Problem("the study was relocked while this ran", "run it again", str(lock.folder))
                )
            yield lock

    def _check_allowed(self, lock: Lock) -> None:
        if lock.looks and self.reason is None and not self._same(lock, "look"):
            last = lock.ledger[lock.looks[-1]]
            cause = (
                f"test records were already scored, last at {last['time']} for {listed(last['candidates'])}; "
                "another look weakens the test"
            )
            fix = 'if it is needed, add --again "reason"; the ledger will record it'
            raise LockError(Problem(cause, fix, str(lock.folder)))

    def taken_before(self) -> Comparison | None:
        """Its recorded result. Its model is then the signed one again."""
        if (result := self._same(self.study.lock, "result")) is None:
            self._check_allowed(self.study.lock)
            return None
        if self.study.lock.signed != result:
            with self._writing() as lock:
                lock.signing(result).write()
        return _as_recorded(self.study.lock, result)

    def take(self, holdout: Holdout, compared: Compared | None) -> Comparison:
        selected, warnings = (compared.selected(), compared.failures()) if compared else (None, [])
        study, resample = self.study, self.study.resamples.final(holdout.rows)
        results = self._predictions(holdout, resample, selected)
        unseen = unseen_levels(study.cohort.records.inputs.take(resample.fit), holdout.records.inputs)
        with self._writing() as lock:
            if result := self._same(lock, "result"):
                return _as_recorded(lock, result)
            self._check_allowed(lock)
            if (begun := self._same(lock, "look")) is None:
                details = {"candidates": list(results), "selected": selected, "signature": self.signature}
                lock = lock.noting("look", look=len(lock.looks) + 1, **details, reason=self.reason)
                lock.write()
            number = (begun or lock.ledger[-1])["look"]
            judgement = judge(study, holdout, results, resample, selected)
            judgement = judgement.with_warnings([*unseen_warnings(unseen), *warnings])
            findings = findings_on_test(replace(self.sealed, lock=lock), judgement, compared, number)
            found = concluded(study, judgement, findings, number)
            model = store_model(study, found.selected, resample) if found.selected else {}
            signed = {"signature": self.signature, "model": model, "definitions": self.definitions}
            lock.noting("result", look=number, **signed, result=found.to_json()).write()
        return replace(found, notice=_what_was_signed(model, lock))

    def _predictions(
        self, holdout: Holdout, resample: Resample, selected: str | None
    ) -> dict[str, Run | Failure]:
        """They need no outcome, so if a candidate that the verdict needs fails here, it has cost no look."""
        study, names = self.study, list(self.definitions)
        found = study.runner.runs([study.job(name, resample) for name in names])
        results = {
            name: usable(study, name, holdout, result) for name, result in zip(names, found, strict=True)
        }
        for name in study.candidates.with_required([selected]) if selected else ():
            if isinstance(failure := results[name], Failure):
                cause = f"it failed, so test was not scored: {study.why(failure)}"
                raise CandidateError(study.protocol.problem(("candidates", name), cause))
        return results


def _what_was_signed(model: Mapping[str, Any], lock: Lock) -> str:
    if not model:
        return "No model was signed."
    if not model["digest"]:
        return f"Signed {model['candidate']}. Its own code cannot be stored, so it is refitted for each use."
    return f"Signed {model['candidate']}, and stored it in {lock.folder}. Commit that folder."


def _of_format_1(study: Study, asked: Collection[str]) -> LedgerLine | None:
    """Such a look stands while its own candidates do, as this release might select another among them."""
    results = [line for line in study.lock.own_lines("result").values() if "definitions" not in line]
    if study.lock.signed not in results:
        return None
    covering = (line for line in reversed(results) if set(asked) <= set(scored_names(line)))
    return next((line for line in covering if not changed_since(study, line)), None)


def _as_recorded(lock: Lock, line: LedgerLine) -> Comparison:
    result = Comparison.from_json(line["result"])
    note = (
        f"This is the result of look {line['look']} of {len(lock.looks)}, "
        f"as recorded at {line['time']}. Test was not scored again."
    )
    if line["look"] != result.look:
        note += " It was taken on a branch that did not know of an earlier look."
    return replace(result, look=line["look"], warnings=[note, *result.warnings])
