"""What a study means, in a form that can be hashed and compared: its data and its five parts.

A key at its default is left out, so that a key added in a later release changes no fingerprint.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..protocol.problems import Key
from ..protocol.types import Protocol
from ..protocol.words import folded
from .outcome import level_key
from .plan import COMPLETE_KEY, Plan, Use
from .reading import Reading
from .records import Array, Category, Column
from .typed import TypedTable
from .values import fetch

PARTS = ("data", "task", "eligibility", "predictors", "partitions", "evaluation")
PartKeys = dict[str, Any]


def digest_of(*pieces: Any) -> str:
    hasher = hashlib.sha256()
    for piece in pieces:
        is_bytes = isinstance(piece, bytes | np.ndarray)
        hasher.update(piece if is_bytes else json.dumps(piece, sort_keys=True, default=str).encode())
    return hasher.hexdigest()


@dataclass(frozen=True)
class Snapshot:
    parts: dict[str, PartKeys]
    values: dict[str, str]  # for each source column, with its type: a digest of its values
    records: int

    def fingerprints(self) -> dict[str, str]:
        contents = self.parts | {"data": [self.parts["data"], self.values, self.records]}
        return {part: digest_of(contents[part])[:16] for part in PARTS}

    @property
    def fingerprint(self) -> str:
        return digest_of(self.fingerprints())[:16]

    def changes_from(self, old: "Snapshot") -> dict[str, list[tuple[str, Any, Any]]]:
        """For each part that differs: its keys, with the old and the new value."""
        changes = {
            part: [
                (key, before.get(key), now.get(key))
                for key in sorted({*before, *now})
                if before.get(key) != now.get(key)
            ]
            for part in PARTS
            for before, now in [(old.parts[part], self.parts[part])]
        }
        edited = [name for name, digest in self.values.items() if old.values.get(name, digest) != digest]
        if self.records != old.records:
            changes["data"].append(("records", old.records, self.records))
        elif not any(changes.values()):
            edited += sorted(self.values.keys() ^ old.values.keys())
        if self.records == old.records and not changes["data"]:
            changes["data"] += [(f"values of {name}", "as locked", "changed") for name in edited]
        return {part: found for part, found in changes.items() if found}


def stated_parts(plan: Plan) -> dict[str, PartKeys]:
    protocol = plan.protocol
    task, eligibility, sample = protocol.task, protocol.eligibility, protocol.eligibility.sample
    positive = task.positive and level_key(task.positive)
    parts: dict[str, PartKeys] = {
        "data": {"id": _names(protocol.data.id)},
        "task": {
            **{
                role: _name(getattr(task, role))
                for role in ("outcome", "exposure", "weight", "prediction_time", "outcome_end")
            },
            "kind": task.kind,
            "positive": _unless(positive, "1"),
            "units": task.units,
            "horizon": task.horizon,
        },
        "eligibility": {
            "freeze_date": eligibility.freeze_date,
            "complete_when": _sql(plan, COMPLETE_KEY),
            "rules": [f"{rule}: {_sql(plan, ('eligibility', 'rules', rule))}" for rule in eligibility.rules],
            **(
                {
                    "sample.size": sample.size,
                    "sample.stratify": _name(sample.stratify),
                    "sample.seed": sample.seed or None,
                }
                if sample
                else {}
            ),
        },
        "predictors": {
            **{f"{folded(name)}.type": plan.specs[name].type for name in protocol.predictors},
            **{f"withheld.{folded(name)}": why for name, why in protocol.withheld.items()},
        },
        "partitions": _partitions(protocol),
        "evaluation": _evaluation(protocol),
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
    return json.loads(json.dumps(given, default=str))


def _name(name: object) -> object:
    return folded(name) if isinstance(name, str) else name


def _names(names: Iterable[str]) -> list[str]:
    return [folded(name) for name in names]


def _unless(value: Any, default: Any) -> Any:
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
        "min": _unless(spec.min, None), "max": _unless(spec.max, None), "levels": sorted(spec.levels),
        **{setting: _sql(plan, (*spec.key, setting)) for setting in ("sql", "sum", "available_when")},
        "previous": _name(spec.previous), "by": _names(spec.by), "window": spec.window,
        "events": events and [spec.events, _names(events.key), _name(events.date), _name(events.known)],
        "recorded_at": _name(spec.recorded_at), "when_late": _unless(spec.when_late, "mask"),
    }  # fmt: skip
    return {f"{folded(name)}.{key}": value for key, value in keys.items()}


def _partitions(protocol: Protocol) -> PartKeys:
    plan = protocol.partitions
    return {
        "method": plan.method,
        "group": _names(plan.group),
        "stratify": _name(plan.stratify),
        "column": _name(plan.column),
        "folds": _unless(_name(plan.folds), 5),
        "seed": _unless(plan.seed, 0),
        **{name: _unless(size, None) for name, size in plan.sizes.items()},
        **{name: _unless(sorted(_names(values)), [name]) for name, values in plan.values.items()},
        **{f"{name}_from": start for name, start in plan.starts.items()},
    }


def _evaluation(protocol: Protocol) -> PartKeys:
    evaluation, require = protocol.evaluation, protocol.evaluation.require
    part = {
        "primary": evaluation.primary.canonical,
        "secondary": sorted(
            f"{metric.canonical} {bounds}".strip() for metric, bounds in evaluation.secondary.items()
        ),
        "per": _unless(evaluation.per, "exposure" if protocol.task.exposure else "record"),
        "threshold": _unless(evaluation.threshold, 0.5),
        "cluster": _unless(_names(evaluation.cluster), _names(protocol.partitions.group)),
        "segments": sorted(_names(evaluation.segments)),
        "select": _unless(evaluation.select, "best"),
        "final_fit": _unless(evaluation.final_fit, "train"),
    }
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


def value_digests(reading: Reading, first_rows: int | None = None) -> dict[str, str]:
    """A digest of each source column that the five parts read, in the order of the ids."""
    plan, index = reading.plan, reading.index
    uses = plan.closure(use for part in plan.uses_by_part().values() for use in part)
    loaded = {use[:2] for use in reading.uses}
    uses, rows = [use for use in uses if use[:2] in loaded], index.file_rows[:first_rows]
    ids = [use for use in uses if use.as_text and use.name in index.ids]
    digests = {
        f"{folded(use.name)} (text)": digest_of("\x1f".join(index.ids[use.name][:first_rows]).encode())
        for use in ids
    }
    for use in uses:
        if not plan.is_derived(use.name) and use not in ids:
            label, column = _source(reading.table, use, plan.protocol)
            digests[label] = _column_digest(column, rows)
    history = reading.columns.history
    specs = [plan.specs[use.name] for use in uses if use.name in plan.specs]
    for name in {spec.events for spec in specs if spec.events}:
        sums = {(*spec.key, "sum") for spec in specs}
        read = [use for use in history.uses_in(name) if use.key[-1] != "sum" or use.key in sums]
        table = history.files[name]
        read = [use._replace(as_text=use.as_text and not plan.is_matched_by_value(use.name)) for use in read]
        columns = dict(sorted((_source(table, use, plan.protocol) for use in read), key=lambda pair: pair[0]))
        order = np.lexsort(
            [column.codes if isinstance(column, Category) else column for column in columns.values()]
        )
        digests[f"events {name}"] = digest_of(
            {label: _column_digest(column, order) for label, column in columns.items()}
        )
    return digests


def starts_with(reading: Reading, old: Snapshot) -> bool:
    """Whether the file's first rows are the old records, unchanged. Files of events may have grown."""
    now = value_digests(reading, old.records)
    same = (old.values.get(name, own) == own for name, own in now.items() if not name.startswith("events "))
    return len(reading.index) >= old.records and all(same)


def _source(table: TypedTable, use: Use, protocol: Protocol) -> tuple[str, Column]:
    if use.as_text:
        return f"{folded(use.name)} (text)", table.frame.category(table.table.texts[use.name])
    value = table.values[use.name]
    column = fetch(table, value)
    if use.name == protocol.task.outcome and protocol.task.kind == "binary" and isinstance(column, Category):
        keys, codes = np.unique([level_key(level) for level in column.levels], return_inverse=True)
        column = Category(codes[column.codes], tuple(keys.tolist()))
    return (
        f"{folded(use.name)} ({ {'boolean': 'number', 'category': 'text'}.get(value.type, value.type) })",
        column,
    )


def _column_digest(column: Column, rows: Array) -> str:
    if isinstance(column, Category):
        column = column[rows].present()
        return digest_of(column.levels, column.codes.astype("<i4"))[:16]
    # Adding zero makes -0.0 into 0.0, and NaN has more than one pattern of bits.
    return digest_of(np.nan_to_num(column[rows] + 0.0, nan=np.inf).astype("<f8"))[:16]


def file_digest(protocol: Protocol, parts: Mapping[str, PartKeys]) -> str | None:
    """The files' bytes and how they are read. While these stay the same, so do the values."""
    files = [protocol.data.file, *(events.file for events in protocol.data.events.values())]
    described: list[Any] = [
        parts,
        {folded(name): (spec.type, spec.format) for name, spec in protocol.columns.items()},
    ]
    try:
        for file in files:
            with file.path.open("rb") as stream:
                described.append({**vars(file), "path": hashlib.file_digest(stream, "sha256").hexdigest()})
    except OSError:
        return None
    return digest_of(described)[:32]
