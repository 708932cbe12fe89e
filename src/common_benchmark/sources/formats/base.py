"""What a format has to do: put a file's cells, as text, where DuckDB can read them."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from ...core.words import folded
from ...protocol.types import ColumnType, DataFile
from ..database import Database
from ..header import Header

# SQL that is applied to each cell, in this order, and a test of whether some text needs it.
CLEANERS: dict[str, Callable[[str], bool]] = {
    "replace({}, chr(9), ' ')": lambda text: "\t" in text,
    "trim({})": lambda text: " " in text or "\t" in text or not text.isascii(),
    "nfc_normalize({})": lambda text: not text.isascii(),
}


@dataclass(frozen=True)
class Wanted:
    """The columns to read. Their names also help to find the header and the sheet."""

    names: Collection[str]
    and_others: bool = False
    types: Mapping[str, ColumnType | None] = field(default_factory=dict)  # as far as they are known

    def includes(self, name: str) -> bool:
        return self.and_others or folded(name) in map(folded, self.names)

    def type_of(self, name: str) -> ColumnType | None:
        return next((type_ for own, type_ in self.types.items() if folded(own) == folded(name)), None)


@dataclass(frozen=True)
class Staged:
    header: Header
    relation: str  # SQL for the records, with a text column c0, c1, ... for each name in the header
    cleaners: Collection[str] = tuple(CLEANERS)  # a format that knows some to be needless leaves them out
    repair: Callable[[], str] | None = None  # gives another relation, if DuckDB refuses the rows
    may_have_errors: bool = False  # such as a spreadsheet's #REF!
    lines: int | None = None  # below the header, if they were counted
    may_mislead_casts: bool = True  # with an underscore or a plus sign anywhere


class Format(ABC):
    has_own_types: ClassVar[bool] = False  # if so, its numbers come with a point whatever the region
    has_cells: ClassVar[bool] = False  # that its users know as C6

    def copy(self, database: Database, file: DataFile, target: Path) -> None:
        """All reading is from a private copy, so that the bytes that are checked are those that were read."""
        shutil.copyfile(file.path, target)

    @abstractmethod
    def stage(self, database: Database, file: DataFile, wanted: Wanted, copy: Path) -> Staged:
        """Any further files go beside `copy`."""

    def line_of(self, file: DataFile, header: Header, row: int) -> int:
        """Where a message sends the reader for a record. A format with no lines counts records."""
        return row + 1
