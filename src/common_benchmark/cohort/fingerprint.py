"""Fingerprints: digests of a study's data and of its five parts, and what changed between two."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from ..core.digests import digest_of, digest_of_pieces
from ..core.hashing import numbered
from ..core.parallel import side_by_side
from ..core.problems import Fault, Key
from ..core.records import MISSING_LEVEL, Array, Category, Column, batches
from ..core.texts import Texts, in_rows
from ..core.words import folded
from ..protocol.types import ColumnType, Protocol
from ..sources.database import Frame, literal
from ..sources.folders import digest_of_source
from ..sources.typed import TypedTable
from ..sources.values import fetch
from .events import event_uses
from .outcome import level_key
from .parts import PartKeys
from .plan import PARTS, Use
from .reading import Reading

# A boolean is stored as a number, so declaring one as the other changes no fingerprint.
STORED_AS: dict[ColumnType, str] = {
    "number": "number",
    "boolean": "number",
    "category": "text",
    "date": "date",
}


@dataclass(frozen=True)
class Change:
    key: str
    old: Any
    new: Any

    def __str__(self) -> str:
        if self.old is None:
            return f"{self.key} ({_written(self.new)}) was added"
        if self.new is None:
            return f"{self.key} ({_written(self.old)}) was removed"
        return f"{self.key} changed from {_written(self.old)} to {_written(self.new)}"


@dataclass(frozen=True)
class EditedValues:
    """Only a digest of a column is kept, so there is no old value to show."""

    key: str

    def __str__(self) -> str:
        return f"the values of {self.key} changed"


def _written(value: Any) -> str:
    if isinstance(value, list):
        return "; ".join(map(str, value))
    return f"{value:,}" if type(value) is int else str(value)


@dataclass(frozen=True)
class Snapshot:
    """A study as a lock remembers it. Two with the same fingerprint have scores that can be compared."""

    parts: dict[str, PartKeys]
    values: dict[str, str]  # for each source column, with its type: a digest of its values
    records: int

    def fingerprints(self) -> dict[str, str]:
        contents = self.parts | {"data": [self.parts["data"], self.values, self.records]}
        return {part: digest_of(contents[part])[:16] for part in PARTS}

    @property
    def fingerprint(self) -> str:
        return digest_of(self.fingerprints())[:16]

    def changes_from(self, old: Snapshot) -> dict[str, list[Change | EditedValues]]:
        """For each part that differs, how."""
        changes: dict[str, list[Change | EditedValues]] = {
            part: [*_changed_keys(old.parts[part], self.parts[part])] for part in PARTS
        }
        if self.records != old.records:
            changes["data"].append(Change("records", old.records, self.records))
        elif not changes["data"]:  # under other ids, every column comes in another order
            edited = [name for name, digest in self.values.items() if old.values.get(name, digest) != digest]
            if not any(changes.values()):  # no key explains a column that came or went, so its type changed
                edited += sorted(self.values.keys() ^ old.values.keys())
            changes["data"] += map(EditedValues, edited)
        return {part: found for part, found in changes.items() if found}


def _changed_keys(old: PartKeys, new: PartKeys) -> list[Change]:
    keys = sorted({*old, *new})
    return [Change(key, old.get(key), new.get(key)) for key in keys if old.get(key) != new.get(key)]


def value_digests(reading: Reading) -> dict[str, str]:
    """A digest of each column of the file that the five parts read, and of each file of events."""
    uses = _fingerprinted(reading)
    specs = [reading.plan.specs[use.name] for use in uses if use.name in reading.plan.specs]
    digests = _column_digests(reading, uses, len(reading.index))
    for name in {spec.events for spec in specs if spec.events}:
        digests[f"events {name}"] = _events_digest(reading, name, {(*spec.key, "sum") for spec in specs})
    return digests


def starts_with(reading: Reading, old: Snapshot) -> bool:
    """Whether the file's first rows are the old records, unchanged. Files of events may have grown."""
    now = _column_digests(reading, _fingerprinted(reading), old.records)
    is_same = all(old.values.get(label, digest) == digest for label, digest in now.items())
    return len(reading.index) >= old.records and is_same


def _fingerprinted(reading: Reading) -> list[Use]:
    """What the five parts read, as far as this file was opened for it."""
    plan, loaded = reading.plan, {use.column for use in reading.uses}
    uses = plan.closure(use for part in plan.uses_by_part().values() for use in part)
    return [use for use in uses if use.column in loaded]


def _column_digests(reading: Reading, uses: list[Use], count: int) -> dict[str, str]:
    """Of the first `count` records in the order of the ids."""
    index, table = reading.index, reading.table
    rows = index.file_rows[:count]

    def of_id(name: str) -> str:
        return digest_of_pieces(_separated(index.ids[name][:count]))

    def of_values(use: Use) -> str:
        return _column_digest(_values(table, use, reading.protocol), rows)

    # Texts take longest, so they are begun first.
    of_texts, of_others = dict[str, Callable[[], str]](), dict[str, Callable[[], str]]()
    for use in uses:
        if use.as_text and use.name in index.ids:
            of_texts[_label(table, use)] = partial(of_id, use.name)
        elif use.as_text and reading.plan.is_in_file(use):
            of_texts[_label(table, use)] = partial(_key_digest, table.frame, table.texts[use.name], rows)
        elif reading.plan.is_in_file(use):
            of_others[_label(table, use)] = partial(of_values, use)
    works = of_texts | of_others
    return dict(zip(works, side_by_side(*works.values()), strict=True))


def _separated(texts: Texts) -> Iterator[bytes]:
    for batch in batches(len(texts)):
        yield in_rows([b"\x1f", texts[batch]])[batch.start == 0 :]


def _key_digest(frame: Frame, text: str, rows: Array) -> str:
    """As that of a category, for a column that may have a level for nearly every record.

    `rows` are the file's first rows, in any order.
    """
    labels = f"coalesce(({text})::VARCHAR, {literal(MISSING_LEVEL)})"
    order, texts = frame.rows_in_order(labels), frame.texts(labels)
    order = order[order < len(rows)]
    rising = texts[order]
    is_as_before = rising[1:].equals(rising[:-1])
    del rising
    first_rows, codes = numbered(order, is_as_before)
    levels = texts[first_rows]

    def as_json() -> Iterator[bytes]:
        for batch in batches(len(levels)):
            yield (b", " if batch.start else b"[") + json.dumps(levels[batch].strings())[1:-1].encode()
        yield b"]"

    return digest_of_pieces(chain(as_json(), [codes.astype("<i4")[rows]]))[:16]


def _events_digest(reading: Reading, name: str, sums: set[Key]) -> str:
    """Of the keys, the dates, and what these sums read. Events have no ids, so they are sorted by value."""
    plan, table = reading.plan, reading.columns.event_file(name).table
    uses = [plan.as_matched(use) for use in event_uses(plan, name) if use.key[-1] != "sum" or use.key in sums]
    columns = {_label(table, use): _values(table, use, plan.protocol) for use in uses}
    in_order = [columns[label] for label in sorted(columns)]
    rows = np.lexsort([column.codes if isinstance(column, Category) else column for column in in_order])
    return digest_of({label: _column_digest(column, rows) for label, column in columns.items()})


def _label(table: TypedTable, use: Use) -> str:
    return f"{folded(use.name)} ({'text' if use.as_text else STORED_AS[table.values[use.name].type]})"


def _values(table: TypedTable, use: Use, protocol: Protocol) -> Column:
    if use.as_text:
        return table.frame.category(table.texts[use.name])
    column = fetch(table.frame, table.values[use.name])
    is_outcome = use.name == protocol.task.outcome and not use.raw
    if is_outcome and protocol.task.kind == "binary" and isinstance(column, Category):
        # A spreadsheet may save the classes as TRUE and FALSE, and they are still the same.
        keys, codes = np.unique([level_key(level) for level in column.levels], return_inverse=True)
        return Category(codes[column.codes], tuple(keys.tolist()))
    return column


def _column_digest(column: Column, rows: Array) -> str:
    if isinstance(column, Category):
        column = column[rows].present()
        return digest_of(column.levels, column.codes.astype("<i4"))[:16]
    # Adding zero makes -0.0 into 0.0, and NaN has more than one pattern of bits.
    numbers = (column[rows[batch]] + 0.0 for batch in batches(len(rows)))
    return digest_of_pieces(np.nan_to_num(own, False, np.inf).astype("<f8") for own in numbers)[:16]


def file_digest(
    protocol: Protocol, parts: Mapping[str, PartKeys], reading: Reading | None = None
) -> str | None:
    """The files' bytes and how they are read. While these stay the same, so do the values.

    With `reading`, the bytes are those that it read, and else those that are there now.
    """
    files = [protocol.data.file, *(events.file for events in protocol.data.events.values())]
    tables = [reading.table, *(own.table for own in reading.columns.event_files.values())] if reading else []
    as_read = {table.origin.file: table.digest for table in tables}
    types = {folded(name): (spec.type, spec.format) for name, spec in protocol.columns.items()}
    try:
        contents = [{**vars(file), "path": as_read.get(file) or digest_of_source(file)} for file in files]
    except OSError, Fault:
        return None
    return digest_of([parts, types, *contents])[:32]
