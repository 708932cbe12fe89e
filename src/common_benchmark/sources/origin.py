"""Where a record came from, for a message. Lines are counted only when one needs them."""

from bisect import bisect_right
from dataclasses import dataclass

from ..core.problems import Problem
from ..core.stored import Stored
from ..core.words import folded
from ..protocol.types import DataFile
from .formats import format_of
from .header import Header


@dataclass(frozen=True)
class Origin(Stored):
    file: DataFile
    header: Header
    has_a_line_each: bool = False
    parts: tuple[tuple[int, Origin], ...] = ()  # of a folder: each file, after the row at which it starts

    @property
    def has_own_types(self) -> bool:
        return (
            all(own.has_own_types for _, own in self.parts)
            if self.parts
            else format_of(self.file).has_own_types
        )

    def _found(self, row: int | None) -> tuple[Origin, int]:
        """A record's file and its line there; with no row, the header's."""
        if self.parts:
            start, part = self.parts[bisect_right(self.parts, row or 0, key=lambda own: own[0]) - 1]
            return part._found(None if row is None else row - start)
        if row is None:
            return self, self.header.last_line
        if self.has_a_line_each:
            return self, self.header.last_line + 1 + row
        return self, format_of(self.file).line_of(self.file, self.header, row)

    def place_of(self, row: int, with_file: bool = False) -> str:
        part, line = self._found(row)
        return f"line {line} of {part.file.path.name}" if with_file or self.parts else f"line {line}"

    def problem(self, row: int | None, cause: str, fix: str, column: str = "") -> Problem:
        """At a record's line, or with no row, at the header. In a workbook, `column` gives the cell."""
        part, line = self._found(row)
        names = list(map(folded, part.header.names))
        if format_of(part.file).has_cells and column and folded(column) in names:
            cause += f", in cell {_letters(names.index(folded(column)))}{line}"
        return Problem(cause, fix, str(part.file.path), line or None)


def _letters(position: int) -> str:
    return (_letters(position // 26 - 1) if position >= 26 else "") + chr(ord("A") + position % 26)
