"""What a format has to do: put a file's cells, as text, where DuckDB can read them."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from ...protocol.types import DataFile
from ..database import Database
from ..header import Header

# SQL that is applied to each cell, in this order, and a test of whether some text needs it.
CLEANERS: dict[str, Callable[[str], bool]] = {
    "replace({}, chr(9), ' ')": lambda text: "\t" in text,
    "trim({})": lambda text: " " in text or "\t" in text or not text.isascii(),
    "nfc_normalize({})": lambda text: not text.isascii(),
}


@dataclass(frozen=True)
class Staged:
    header: Header
    relation: str  # SQL for the records, with a text column c0, c1, ... for each name in the header
    cleaners: Collection[str] = tuple(CLEANERS)  # a format that knows some to be needless leaves them out
    repair: Callable[[], None] | None = None  # to try if DuckDB refuses the rows
    lines: int | None = None  # below the header, if they were counted


class Format(ABC):
    has_own_types: ClassVar[bool] = False  # if so, its numbers come with a point whatever the region

    def copy(self, database: Database, file: DataFile, target: Path) -> None:
        """All reading is from a private copy, so that the bytes that are checked are those that were read."""
        shutil.copyfile(file.path, target)

    @abstractmethod
    def stage(self, database: Database, file: DataFile, wanted: Collection[str], copy: Path) -> Staged:
        """The `wanted` names help to find the header. Any further files go beside `copy`."""

    def line_of(self, file: DataFile, header: Header, row: int) -> int:
        """Where a message sends the reader for a record. A format with no lines counts records."""
        return row + 1
