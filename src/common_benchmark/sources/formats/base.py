"""What a format has to do: put a file's cells, as text, where DuckDB can read them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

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


class Format(ABC):
    @abstractmethod
    def stage(self, database: Database, file: DataFile, wanted: Collection[str], copy: Path) -> Staged:
        """Write the records to `copy`, which DuckDB may read. The `wanted` names help to find the header."""

    def line_of(self, file: DataFile, header: Header, row: int) -> int:
        """Where a message sends the reader for a record. A format with no lines counts records."""
        return row + 1
