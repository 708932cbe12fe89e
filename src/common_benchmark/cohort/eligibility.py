"""Which records take part, step by step, and which of their faults matter."""

from dataclasses import dataclass

import numpy as np

from ..protocol.problems import Key, Problem
from ..protocol.words import counted
from .columns import Columns
from .database import literal
from .plan import COMPLETE_KEY, Use, as_value
from .records import Array, is_missing
from .strata import strata_of
from .typed import UNCOMPUTABLE
from .values import evaluate


@dataclass(frozen=True)
class Step:
    name: str
    excluded: int
    unknown: int  # of the excluded, those for which the condition gave null
    remaining: int


@dataclass(frozen=True, eq=False)
class _Test:
    name: str
    verdict: Array  # 1 keeps a record, 0 excludes it, and NaN is unknown
    reads: set[str] | None = None  # None: failing this test excuses no bad value
    failed: Array | None = None


@dataclass(frozen=True, eq=False)
class Flow:
    steps: list[Step]
    reasons: list[str]
    reason: Array  # for each row of the file: a position in `reasons`, or -1 if it is eligible
    problems: list[Problem]


def apply_eligibility(columns: Columns, with_sample: bool = True) -> Flow:
    tests = _tests(columns)
    problems = flaw_problems(columns, tests)
    steps: list[Step] = []
    reasons: list[str] = []
    reason = np.full(columns.frame.size, -1, dtype=np.int32)

    def apply(test: _Test) -> None:
        kept = reason < 0
        if test.failed is not None and (failed := kept & test.failed).any():
            cause = (
                f"{test.name!r} has no finite value for this record ({counted(failed.sum(), 'record')} "
                "in all)"
            )
            problems.append(columns.table.origin.problem(int(failed.argmax()), cause, UNCOMPUTABLE))
        refused, unknown = kept & (test.verdict == 0), kept & np.isnan(test.verdict)
        reason[refused], reason[unknown] = len(reasons), len(reasons) + 1
        reasons.extend([test.name, f"{test.name} (unknown)"])
        steps.append(
            Step(test.name, int((refused | unknown).sum()), int(unknown.sum()), int((reason < 0).sum()))
        )

    for test in tests:
        apply(test)
    if with_sample and columns.plan.protocol.eligibility.sample:
        apply(_Test("sample", _sampled(columns, np.flatnonzero(reason < 0))))
    return Flow(steps, reasons, reason, problems)


def _tests(columns: Columns) -> list[_Test]:
    plan, frame = columns.plan, columns.frame
    task, eligibility = plan.protocol.task, plan.protocol.eligibility

    def names(uses: list[Use]) -> set[str]:
        return {use.name for use in plan.closure(uses, timing=False)}

    def condition(name: str, key: Key) -> _Test:
        value, failed = evaluate(plan, columns.table, key, columns.names(key), "boolean")
        return _Test(name, frame.numbers(value.sql), names(plan.read_by(key)), failed)

    tests = []
    if eligibility.freeze_date and task.has_window:
        ended = frame.numbers(f"{columns.window_end()}::DATE <= {literal(eligibility.freeze_date)}")
        tests.append(_Test("outcome complete", ended, names(plan.window_uses())))
    if eligibility.complete_when:
        closed = condition("outcome complete", COMPLETE_KEY)
        if tests:
            first = tests.pop()
            either = np.where((first.verdict == 1) | (closed.verdict == 1), 1, first.verdict + closed.verdict)
            closed = _Test(
                closed.name, either, (first.reads or set()) | (closed.reads or set()), closed.failed
            )
        tests.append(closed)
    tests.append(_Test("outcome present", 1.0 - is_missing(columns.fetch(task.outcome))))
    tests += [condition(rule, ("eligibility", "rules", rule)) for rule in eligibility.rules]
    for role in ("exposure", "weight"):
        for use in as_value([getattr(task, role)]):
            size = columns.value(use.name).sql
            columns.table.flag(
                use.name,
                f"{size} < 0",
                size,
                f"the {role} {{}} is negative",
                "correct it, or exclude it by a rule on another column",
            )
            tests.append(_Test(f"{role} above zero", frame.numbers(f"{size} > 0")))
    if task.outcome_end and task.prediction_time:
        end = columns.value(task.outcome_end).sql
        cause = f"{{}} is before {task.prediction_time}"
        columns.table.flag(
            task.outcome_end, f"{end} < {columns.window_start()}", end, cause, "correct the dates"
        )
    return tests


def flaw_problems(columns: Columns, tests: list[_Test]) -> list[Problem]:
    """A bad value is an error, unless a rule that does not read it has excluded the record."""
    flaws, problems = columns.table.flaws, []
    for flaw in flaws:
        used = np.ones(columns.frame.size, dtype=bool)
        for test in tests:
            if test.reads is not None and flaw.column not in test.reads:
                misled = np.any([other.rows for other in flaws if other.column in test.reads], axis=0)
                used &= (test.verdict == 1) | (np.isnan(test.verdict) & misled)
        if (rows := flaw.rows & (used | columns.history.rows_read_for(flaw.column, used))).any():
            problems.append(columns.table.problem_of(flaw, rows))
    return problems


def _sampled(columns: Columns, rows: Array) -> Array:
    protocol = columns.plan.protocol
    sample = protocol.eligibility.sample
    assert sample
    strata = (
        strata_of(columns.fetch(sample.stratify)[rows]) if sample.stratify else np.zeros(len(rows), dtype=int)
    )
    order = np.lexsort((columns.draws(protocol.data.id, f"sample {sample.seed}")[rows], strata))
    rank = np.arange(len(rows)) - np.searchsorted(strata[order], strata[order])
    verdict = np.zeros(columns.frame.size)
    verdict[rows[order[rank < min(sample.size, len(rows))]]] = 1
    return verdict
