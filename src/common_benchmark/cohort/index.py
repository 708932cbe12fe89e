"""The ids of a file's records, in the one order that everything else follows."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from ..core.failure import Failure
from ..core.problems import InvalidInput, Problem
from ..core.records import Array
from ..core.stored import Stored
from ..core.texts import Texts
from ..core.words import counted, shown
from ..sources.origin import Origin
from .columns import Columns

ROW_ID = "row"
LONGEST_ID = 1000


@dataclass(frozen=True, eq=False)
class RecordIndex(Stored):
    """Every record that was read, sorted by id. `Inputs.ids` are positions here."""

    origin: Origin
    ids: Mapping[str, Texts]
    file_rows: Array

    def __len__(self) -> int:
        return len(self.file_rows)

    def ids_at(self, positions: Array) -> dict[str, Texts]:
        return {name: texts[positions] for name, texts in self.ids.items()}

    def keys_at(self, positions: Array) -> list[tuple[str, ...]]:
        return list(zip(*(texts.strings() for texts in self.ids_at(positions).values()), strict=True))

    def place_of(self, position: int, with_file: bool = False) -> str:
        return self.origin.place_of(int(self.file_rows[position]), with_file)

    def problem(self, position: int, cause: str, fix: str) -> Problem:
        return self.origin.problem(int(self.file_rows[position]), cause, fix)

    def with_example(self, failure: Failure) -> str:
        """A failure in words, with the line of its example."""
        if failure.record is None:
            return str(failure)
        return str(
            Failure(f"{failure.cause}, such as {self.place_of(failure.record, with_file=True)}", failure.fix)
        )


def index_of(columns: Columns) -> RecordIndex:
    frame, origin, names = columns.frame, columns.table.origin, columns.plan.protocol.data.id
    if not names:
        return RecordIndex(origin, {ROW_ID: frame.texts(columns.key(()))}, np.arange(frame.size))
    texts = [f"coalesce({columns.text(name)}, '')" for name in names]
    ids = [frame.texts(text) for text in texts]
    if (is_too_long := np.any([own.lengths > LONGEST_ID for own in ids], axis=0)).any():
        cause = f"this record's id is over {LONGEST_ID:,} bytes long, which is the limit"
        fix = "shorten it, or name another column as the id"
        raise InvalidInput(origin.problem(int(is_too_long.argmax()), cause, fix))
    # Shorter first puts 2 before 10 without taking ids for numbers.
    rows = frame.rows_in_order(*(key for text in texts for key in (f"strlen({text})", text)))
    return RecordIndex(origin, {name: own[rows] for name, own in zip(names, ids, strict=True)}, rows)


def empty_ids(index: RecordIndex, unreadable: Collection[str]) -> list[Problem]:
    """An id that could not be read is empty too, but has its own message."""
    problems = []
    for name, texts in index.ids.items():
        if name not in unreadable and (empty := texts.lengths == 0).any():
            cause = f"the id {name} is empty ({counted(empty.sum(), 'record')} in all)"
            fix = "give it an id, or remove the row if it is a total or a note"
            problems.append(index.problem(int(empty.argmax()), cause, fix))
    return problems


def repeated_ids(index: RecordIndex) -> list[Problem]:
    as_next = np.all(
        [texts[1:].equals(texts[:-1]) & (texts.lengths[1:] > 0) for texts in index.ids.values()], axis=0
    )
    if not as_next.any():
        return []
    first = int(as_next.argmax())
    value = ", ".join(shown(texts.at(first)) for texts in index.ids.values())
    cause = f"the id {value} is also on {index.place_of(first)} ({counted(as_next.sum(), 'repeat')} in all)"
    return [index.problem(first + 1, cause, "remove the repeats, or add a column to data.id")]
