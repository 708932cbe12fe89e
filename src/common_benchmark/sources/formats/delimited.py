"""CSV and its kin, plain or compressed."""

import csv
import gzip
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO

from ...core.problems import Fault, InvalidInput, Problem
from ...core.words import counted
from ...protocol.types import DataFile
from ..database import Database, literal
from ..header import LINES_SEARCHED, Header, cells_of, find_header
from .base import CLEANERS, Format, Staged

CHUNK = 1 << 20  # characters


class Delimited(Format):
    def delimiter(self, file: DataFile) -> str | None:
        return file.delimiter

    def open(self, file: DataFile, wanted: Collection[str]) -> IO[str]:
        if file.sheet:
            raise Fault("sheet applies to an .xlsx file", "remove sheet")
        encoding = "utf-8-sig" if file.encoding.lower() in ("utf-8", "utf8") else file.encoding
        return self.decode(file.path, encoding)

    def decode(self, path: Path, encoding: str) -> IO[str]:
        return path.open(encoding=encoding)

    def stage(self, database: Database, file: DataFile, wanted: Collection[str], copy: Path) -> Staged:
        """Write the lines below the header as plain UTF-8, and note which cleaners they need."""
        source, plain = replace(file, path=copy), copy.with_suffix(".plain")
        with self.open(source, wanted) as text, plain.open("w", encoding="utf-8", newline="") as out:
            head = list(islice(text, LINES_SEARCHED))
            header = find_header(head, wanted, self.delimiter(file))
            if header is None:
                raise InvalidInput(Problem("the file is empty", "check the path", str(file.path), 1))
            cleaners, line_ends, last = set[str](), 0, "\n"
            for chunk in chain(["".join(head[header.last_line :])], iter(lambda: text.read(CHUNK), "")):
                out.write(chunk)
                cleaners |= {sql for sql in CLEANERS.keys() - cleaners if CLEANERS[sql](chunk)}
                line_ends, last = line_ends + chunk.count("\n"), chunk[-1:] or last
        repair = partial(self._square, source, header, plain, str(file.path))
        return Staged(header, _read_csv(plain, header), cleaners, repair, line_ends + (last != "\n"))

    def line_of(self, file: DataFile, header: Header, row: int) -> int:
        with self.open(file, header.names) as text:
            lines = (line for line, _ in _records(text, header))
            return next(islice(lines, row, None), 0)

    def _square(self, file: DataFile, header: Header, copy: Path, name: str) -> None:
        """Write the copy again without blank rows and trailing delimiters, or say which row is ragged."""
        width = len(header.names)
        named = max(i for i, title in enumerate(header.names) if title or not i) + 1
        line = header.last_line
        with self.open(file, header.names) as text, copy.open("w", encoding="utf-8", newline="") as out:
            writer = csv.writer(out, delimiter=header.delimiter, lineterminator="\n")
            try:
                for line, cells in _records(text, header):
                    if len(cells) < named or any(map(str.strip, cells[width:])):
                        cause = f"this row has {counted(len(cells), 'cell')}, and the header has {named}"
                        fix = (
                            "remove the row if it is a note; else mend it, "
                            f"with quotes around cells that hold {header.delimiter!r}"
                        )
                        raise InvalidInput(Problem(cause, fix, name, line))
                    # An open quote in the last cell swallows the rows below, yet this row looks whole.
                    if "\n" in cells[-1] and cells[-1].count(header.delimiter) >= named - 1:
                        raise csv.Error
                    writer.writerow([*cells, *[""] * width][:width])
            except csv.Error:
                cause = "a quote that opens on or just after this line is never closed"
                raise InvalidInput(Problem(cause, "close or remove the quote", name, line)) from None


class Gzipped(Delimited):
    def decode(self, path: Path, encoding: str) -> IO[str]:
        return gzip.open(path, "rt", encoding=encoding)


def _read_csv(copy: Path, header: Header) -> str:
    columns = {f"c{i}": "VARCHAR" for i in range(len(header.names))}
    dialect = f"delim = {literal(header.delimiter)}, quote = '\"', escape = '\"'"
    return f"read_csv({literal(copy)}, columns = {columns}, header = false, auto_detect = false, {dialect})"


def _records(text: IO[str], header: Header) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with its first line."""
    reader = cells_of(islice(text, header.last_line, None), header.delimiter)
    reader_line = 0
    for cells in reader:
        if any(cell.strip().strip("\x1a") for cell in cells):
            yield header.last_line + reader_line + 1, cells
        reader_line = reader.line_num
