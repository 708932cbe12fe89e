"""Which records take part, step by step, and which of their faults matter."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.problems import Key, Problem, stop_on
from ..core.records import Array, is_missing
from ..core.stored import Stored
from ..core.words import counted
from ..protocol.types import Sample
from ..sources.database import literal
from ..sources.flaws import Flaw, flaws_where
from .columns import Columns
from .computing import UNCOMPUTABLE, evaluate
from .plan import COMPLETE_KEY, Plan, Use
from .strata import strata_of

ELIGIBLE = -1


@dataclass(frozen=True)
class Step(Stored):
    name: str
    excluded: int
    unknown: int  # of the excluded, those for which the condition gave null
    remaining: int


@dataclass(frozen=True, eq=False)
class _Criterion:
    name: str
    verdict: Array  # 1 keeps a record, 0 excludes it, and NaN is unknown
    reads: set[str] | None = None  # None: failing this criterion excuses no bad value
    failed: Array | None = None  # where its expression cannot be computed


@dataclass(frozen=True, eq=False)
class Flow:
    steps: list[Step]
    reasons: list[str]
    reason: Array  # for each row of the file: a position in `reasons`, or ELIGIBLE
    problems: list[Problem]


def apply_eligibility(
    columns: Columns, flaws: Sequence[Flaw], links: Mapping[Key, Array], sample: Sample | None
) -> Flow:
    criteria = list(_criteria(columns))
    problems = flaw_problems(columns, [*flaws, *_impossible_values(columns)], links, criteria)
    flow = Flow([], [], np.full(columns.frame.size, ELIGIBLE, dtype=np.int16), problems)
    for criterion in criteria:
        flow = _after(flow, criterion, columns)
    if sample:
        drawn = _sampled(columns, sample, np.flatnonzero(flow.reason == ELIGIBLE))
        flow = _after(flow, _Criterion("sample", drawn), columns)
    return flow


def pass_rules(columns: Columns, flaws: Sequence[Flaw], links: Mapping[Key, Array]) -> Array:
    """For each row of the file, whatever its outcome."""
    criteria = list(_rules(columns))
    stop_on(flaw_problems(columns, flaws, links, criteria))
    return np.all([np.ones(columns.frame.size), *(criterion.verdict == 1 for criterion in criteria)], axis=0)


def _after(flow: Flow, criterion: _Criterion, columns: Columns) -> Flow:
    name, kept, problems = criterion.name, flow.reason == ELIGIBLE, flow.problems
    if criterion.failed is not None and (failed := kept & criterion.failed).any():
        cause = f"{name!r} has no finite value for this record ({counted(failed.sum(), 'record')} in all)"
        problems = [*problems, columns.table.origin.problem(int(failed.argmax()), cause, UNCOMPUTABLE)]
    refused, unknown = kept & (criterion.verdict == 0), kept & np.isnan(criterion.verdict)
    reason = flow.reason.copy()
    reason[refused], reason[unknown] = len(flow.reasons), len(flow.reasons) + 1
    step = Step(name, int((refused | unknown).sum()), int(unknown.sum()), int((reason == ELIGIBLE).sum()))
    return Flow([*flow.steps, step], [*flow.reasons, name, f"{name} (unknown)"], reason, problems)


def _criteria(columns: Columns) -> Iterator[_Criterion]:
    protocol = columns.plan.protocol
    if complete := _complete(columns):
        yield complete
    yield _Criterion("outcome present", 1.0 - is_missing(columns.fetch(protocol.task.outcome)))
    yield from _rules(columns)


def _rules(columns: Columns) -> Iterator[_Criterion]:
    for rule in columns.plan.protocol.eligibility.rules:
        yield _condition(columns, rule, ("eligibility", "rules", rule))
    for role, name in _sizes(columns.plan).items():
        yield _Criterion(f"{role} above zero", columns.frame.numbers(f"{columns.value(name).sql} > 0"))


def _complete(columns: Columns) -> _Criterion | None:
    """An outcome is complete if its window ends by the freeze date, or if `complete_when` holds."""
    plan, name = columns.plan, "outcome complete"
    eligibility, ended = plan.protocol.eligibility, None
    if eligibility.freeze_date and plan.protocol.task.has_window:
        verdict = columns.frame.numbers(f"{columns.window_end()}::DATE <= {literal(eligibility.freeze_date)}")
        ended = _Criterion(name, verdict, _names(plan, plan.window_uses()))
    closed = _condition(columns, name, COMPLETE_KEY) if eligibility.complete_when else None
    if not (ended and closed):
        return ended or closed
    # Where neither holds, the sum is 0, or NaN if one is unknown.
    either = np.where((ended.verdict == 1) | (closed.verdict == 1), 1, ended.verdict + closed.verdict)
    return replace(
        closed, verdict=either, reads=_names(plan, plan.window_uses() + plan.read_by(COMPLETE_KEY))
    )


def _condition(columns: Columns, name: str, key: Key) -> _Criterion:
    plan = columns.plan
    value, failed = evaluate(plan, columns.scope(), key, "boolean")
    return _Criterion(name, columns.frame.numbers(value.sql), _names(plan, plan.read_by(key)), failed)


def _names(plan: Plan, uses: list[Use]) -> set[str]:
    return {use.name for use in plan.closure(uses, timing=False)}


def _sizes(plan: Plan) -> dict[str, str]:
    task = plan.protocol.task
    return {role: name for role, name in (("exposure", task.exposure), ("weight", task.weight)) if name}


def _impossible_values(columns: Columns) -> Iterator[Flaw]:
    frame, task = columns.frame, columns.plan.protocol.task
    for role, name in _sizes(columns.plan).items():
        size, fix = columns.value(name).sql, "correct it, or exclude it by a rule on another column"
        yield from flaws_where(frame, f"{size} < 0", name, size, f"the {role} {{}} is negative", fix)
    if task.outcome_end and task.prediction_time:
        end, cause = columns.value(task.outcome_end).sql, f"{{}} is before {task.prediction_time}"
        is_reversed = f"{end} < {columns.window_start()}"
        yield from flaws_where(frame, is_reversed, task.outcome_end, end, cause, "correct the dates")


def flaw_problems(
    columns: Columns,
    flaws: Sequence[Flaw],
    links: Mapping[Key, Array],
    criteria: Sequence[_Criterion] = (),
    wanted: Array | None = None,
) -> list[Problem]:
    """A bad value is an error, unless a rule that does not read it has excluded the record."""
    problems = []
    for flaw in flaws:
        used = np.ones(columns.frame.size, dtype=bool) if wanted is None else wanted.copy()
        for criterion in criteria:
            if criterion.reads is not None and flaw.column not in criterion.reads:
                # A rule that is unknown only because of another bad value excuses nothing.
                misled = np.any([other.rows for other in flaws if other.column in criterion.reads], axis=0)
                used &= (criterion.verdict == 1) | (np.isnan(criterion.verdict) & misled)
        if (rows := flaw.rows & (used | _read_as_history(columns.plan, links, flaw.column, used))).any():
            problems.append(columns.table.problem_of(flaw, rows))
    return problems


def _read_as_history(plan: Plan, links: Mapping[Key, Array], column: str, used: Array) -> Array:
    """The rows from which the `used` records take a previous value of this column."""
    read = np.zeros(len(used), dtype=bool)
    for spec in plan.specs.values():
        if spec.key in links and column in plan.within_record(spec.previous or ""):
            rows = links[spec.key]
            read[rows[used & (rows >= 0)]] = True
    return read


def _sampled(columns: Columns, sample: Sample, rows: Array) -> Array:
    """1 for the rows with the lowest draws in each stratum."""
    strata = (
        strata_of(columns.fetch(sample.stratify)[rows]) if sample.stratify else np.zeros(len(rows), dtype=int)
    )
    draws = columns.draws(columns.plan.protocol.data.id, f"sample {sample.seed}")[rows]
    order = np.lexsort((draws, strata))
    rank_in_stratum = np.arange(len(rows)) - np.searchsorted(strata[order], strata[order])
    verdict = np.zeros(columns.frame.size)
    verdict[rows[order[rank_in_stratum < min(sample.size, len(rows))]]] = 1
    return verdict
