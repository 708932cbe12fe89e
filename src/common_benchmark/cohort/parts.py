"""What a protocol states, in the form that is hashed and kept in the lock.

A key at its default is left out, so that a key added in a later release changes no fingerprint.
"""

import json
from collections.abc import Callable, Iterable
from typing import Any

from ..core.numerals import in_full
from ..core.problems import Key
from ..core.words import folded
from ..protocol.types import Protocol, Task
from .outcome import level_key
from .plan import COMPLETE_KEY, Plan

type PartKeys = dict[str, Any]


def stated_parts(plan: Plan, rounded: bool = False) -> dict[str, PartKeys]:
    """A lock that was made in format 1 has its bounds `rounded` to six digits."""
    protocol = plan.protocol
    parts: dict[str, PartKeys] = {
        "data": {"id": _names(protocol.data.id)},
        "task": _task(protocol.task),
        "eligibility": _eligibility(plan),
        "predictors": _predictors(protocol),
        "partitions": _partitions(protocol),
        "evaluation": _evaluation(protocol, "{:g}".format if rounded else in_full),
    }
    for part, uses in plan.uses_by_part().items():
        # A column's definition belongs to the part that uses it, and a predictor's to the predictors alone.
        for use in plan.closure(uses, timing=part == "predictors"):
            if use.name in plan.specs and (part == "predictors" or use.name not in protocol.predictors):
                parts[part] |= _definition(plan, use.name)
    given = {
        part: {key: value for key, value in keys.items() if value not in (None, "", [])}
        for part, keys in parts.items()
    }
    return json.loads(json.dumps(given, default=str))  # as a lock will give it back


def _name(name: object) -> object:
    return folded(name) if isinstance(name, str) else name


def _names(names: Iterable[str]) -> list[str]:
    return [folded(name) for name in names]


def _unless(value: Any, default: Any) -> Any:
    """None at the default. 5.0 and 5 are one value."""
    if value == default:
        return None
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _sql(plan: Plan, key: Key) -> str | None:
    return plan.expressions[key].canonical if key in plan.expressions else None


def _definition(plan: Plan, name: str) -> PartKeys:
    spec = plan.specs[name]
    events = plan.protocol.data.events.get(spec.events or "")
    keys = {
        "type": spec.type if spec.is_derived or name in plan.protocol.predictors else None,
        "min": _unless(spec.min, None),
        "max": _unless(spec.max, None),
        "levels": sorted(spec.levels),
        **{setting: _sql(plan, (*spec.key, setting)) for setting in ("sql", "sum", "available_when")},
        "previous": _name(spec.previous),
        "by": _names(spec.by),
        "window": spec.window,
        "events": events and [spec.events, _names(events.key), _name(events.date), _name(events.known)],
        "recorded_at": _name(spec.recorded_at),
        "when_late": _unless(spec.when_late, "mask"),
    }
    return {f"{folded(name)}.{key}": value for key, value in keys.items()}


def _task(task: Task) -> PartKeys:
    roles = ("outcome", "exposure", "weight", "prediction_time", "outcome_end")
    return {
        **{role: _name(getattr(task, role)) for role in roles},
        "kind": task.kind,
        "positive": _unless(task.positive and level_key(task.positive), "1"),
        "units": task.units,
        "horizon": task.horizon,
    }


def _eligibility(plan: Plan) -> PartKeys:
    eligibility = plan.protocol.eligibility
    part: PartKeys = {
        "freeze_date": eligibility.freeze_date,
        "complete_when": _sql(plan, COMPLETE_KEY),
        "rules": [f"{rule}: {_sql(plan, ('eligibility', 'rules', rule))}" for rule in eligibility.rules],
    }
    if sample := eligibility.sample:
        part |= {
            "sample.size": sample.size,
            "sample.stratify": _name(sample.stratify),
            "sample.seed": _unless(sample.seed, 0),
        }
    return part


def _predictors(protocol: Protocol) -> PartKeys:
    return {
        **{f"{folded(name)}.type": protocol.columns[name].type for name in protocol.predictors},
        **{f"withheld.{folded(name)}": why for name, why in protocol.withheld.items()},
    }


def _partitions(protocol: Protocol) -> PartKeys:
    partitions = protocol.partitions
    return {
        "method": partitions.method,
        "group": _names(partitions.group),
        "stratify": _name(partitions.stratify),
        "column": _name(partitions.column),
        "folds": _unless(_name(partitions.folds), 5),
        "seed": _unless(partitions.seed, 0),
        **{name: _unless(size, None) for name, size in partitions.sizes.items()},
        **{name: _unless(sorted(_names(values)), [name]) for name, values in partitions.values.items()},
        **{f"{name}_from": start for name, start in partitions.starts.items()},
    }


def _evaluation(protocol: Protocol, number: Callable[[float], str]) -> PartKeys:
    evaluation, require = protocol.evaluation, protocol.evaluation.require
    part = {
        "primary": evaluation.primary.canonical(number),
        "secondary": sorted(
            f"{metric.canonical(number)} {bounds.written(number)}".strip()
            for metric, bounds in evaluation.secondary.items()
        ),
        "per": _unless(evaluation.per, "exposure" if protocol.task.exposure else "record"),
        "threshold": _unless(evaluation.threshold, 0.5),
        "cluster": _unless(_names(evaluation.cluster), _names(protocol.partitions.group)),
        "segments": sorted(_names(evaluation.segments)),
        "select": _unless(evaluation.select, "best"),
        "final_fit": _unless(evaluation.final_fit, "train"),
    }
    if evaluation.costs:
        part |= {f"costs.{name}": _unless(cost, None) for name, cost in vars(evaluation.costs).items()}
    if require:
        part |= {
            "require.candidate": require.candidate,
            "require.beats": require.beats,
            "require.min": _unless(require.bounds.min, None),
            "require.max": _unless(require.bounds.max, None),
            "require.margin": _unless(require.margin, 0),
            "require.evidence": _unless(require.evidence, "interval"),
        }
    return part
