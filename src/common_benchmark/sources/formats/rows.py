"""Delimited text row by row, for a message or a repair. DuckDB does the reading itself."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import IO

from ...core.problems import InvalidInput, Problem
from ...core.words import counted
from ..header import LONGEST_ROW, Header, cells_of

TOO_LONG = f"this row is over {LONGEST_ROW / 1e6:g} MB, which is the limit"
NEVER_CLOSED = "a quote that opens on or just after this line is never closed", "close or remove the quote"


def lines_of(text: IO[str], name: Path, first: int = 1) -> Iterator[str]:
    for number, line in enumerate(iter(partial(text.readline, LONGEST_ROW + 1), ""), start=first):
        if len(line) > LONGEST_ROW:
            raise InvalidInput(
                Problem(TOO_LONG, "shorten its longest cell, or check the line ends", str(name), number)
            )
        yield line


def records_in(lines: Iterable[str], header: Header) -> Iterator[tuple[int, list[str]]]:
    """From the lines below the header: the rows that are not blank, each with its first line."""
    reader, reader_line = cells_of(lines, header.delimiter), 0
    for cells in reader:
        if any(cell.strip().strip("\x1a") for cell in cells):
            yield header.last_line + reader_line + 1, cells
        reader_line = reader.line_num


@dataclass(frozen=True)
class RaggedRows:
    """The lines below a header, which DuckDB cannot take as they are."""

    path: Path
    header: Header
    name: Path  # of the user's file

    def _refusal(self, cause: str, fix: str, line: int) -> InvalidInput:
        return InvalidInput(Problem(cause, fix, str(self.name), line))

    def square(self, target: Path) -> None:
        """Write them again without blank rows and trailing delimiters, or say which row is ragged."""
        header, width, line = self.header, len(self.header.names), self.header.last_line
        named = max(i for i, title in enumerate(header.names) if title or not i) + 1
        with self.path.open(encoding="utf-8") as text, target.open("w", encoding="utf-8", newline="") as out:
            writer = csv.writer(out, delimiter=header.delimiter, lineterminator="\n")
            try:
                for line, cells in records_in(lines_of(text, self.name, header.last_line + 1), header):
                    if len(cells) < named or any(map(str.strip, cells[width:])):
                        raise self._ragged(len(cells), named, line)
                    # An open quote in the last cell swallows the rows below, yet this row looks whole.
                    if (
                        "\n" in cells[-1]
                        and not self._is_well_quoted
                        and cells[-1].count(header.delimiter) >= named - 1
                    ):
                        raise self._refusal(*NEVER_CLOSED, line)
                    if (size := writer.writerow([*cells, *[""] * width][:width])) > LONGEST_ROW / 4 and (
                        size > LONGEST_ROW or len("".join(cells).encode()) + 3 * width > LONGEST_ROW
                    ):
                        raise self._refusal(TOO_LONG, "shorten its longest cell", line)
            except csv.Error:
                cause = f"{NEVER_CLOSED[0]}, or its cell is over the limit of {LONGEST_ROW / 1e6:g} MB"
                raise self._refusal(cause, "close the quote, or shorten the cell", line) from None

    @cached_property
    def _is_well_quoted(self) -> bool:
        with self.path.open(encoding="utf-8") as text, suppress(csv.Error):
            deque(cells_of(text, self.header.delimiter, strict=True), maxlen=0)
            return True
        return False

    def _ragged(self, cells: int, named: int, line: int) -> InvalidInput:
        with self.path.open(encoding="utf-8") as text:
            widths = {len(own) for _, own in islice(records_in(text, self.header), 20)}
        if widths == {named + 1}:
            cause = f"the header lacks one name: it has {named}, and the rows have {named + 1} cells"
            fix = (
                "add it; R's write.table leaves out that of the row names, "
                f"so put a name and {self.header.delimiter!r} before the first"
            )
            return self._refusal(cause, fix, self.header.last_line)
        fix = (
            "remove the row if it is a note; else mend it, "
            f"with quotes around cells that hold {self.header.delimiter!r}"
        )
        return self._refusal(f"this row has {counted(cells, 'cell')}, and the header has {named}", fix, line)
