"""CSV and its kin, plain or compressed."""

import gzip
from collections.abc import Collection
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import IO

from ...core.problems import Fault, InvalidInput, Problem
from ...protocol.types import DataFile
from ..database import Database, literal
from ..header import LINES_SEARCHED, Header, find_header
from .base import CLEANERS, Format, Staged, Wanted
from .rows import RaggedRows, lines_of, records_in

CHUNK = 1 << 20  # characters
MOST_COLUMNS = 20_000


class Delimited(Format):
    def delimiter(self, file: DataFile) -> str | None:
        return file.delimiter

    def open(self, file: DataFile, wanted: Collection[str]) -> IO[str]:
        if file.sheet:
            raise Fault("sheet applies to a workbook", "remove sheet")
        encoding = "utf-8-sig" if file.encoding.lower() in ("utf-8", "utf8") else file.encoding
        return self.decode(file.path, encoding)

    def decode(self, path: Path, encoding: str) -> IO[str]:
        return path.open(encoding=encoding)

    def stage(self, database: Database, file: DataFile, wanted: Wanted, copy: Path) -> Staged:
        """Write the lines below the header as plain UTF-8, and note what they need."""
        plain = copy.with_suffix(".plain")
        with (
            self.open(replace(file, path=copy), wanted.names) as text,
            plain.open("w", encoding="utf-8", newline="") as out,
        ):
            head = list(islice(lines_of(text, file.path), LINES_SEARCHED))
            header = _header(head, wanted.names, self.delimiter(file), file.path)
            cleaners, marks, line_ends, last, has_padded_quote = set[str](), set[str](), 0, "\n", False
            for chunk in chain(["".join(head[header.last_line :])], iter(lambda: text.read(CHUNK), "")):
                out.write(chunk)
                cleaners |= {sql for sql in CLEANERS.keys() - cleaners if CLEANERS[sql](chunk)}
                marks |= {mark for mark in "#_+" if mark in chunk}
                has_padded_quote = has_padded_quote or ('"' in chunk and '  "' in last + chunk)
                line_ends, last = line_ends + chunk.count("\n"), (last + chunk[-2:])[-2:]

        def squared() -> str:
            """In parallel, DuckDB can lose its way among quoted line breaks. In series, it misses an open
            quote, so the rows are checked first.
            """
            RaggedRows(plain, header, file.path).square(square := copy.with_suffix(".square"))
            return _read_csv(square, header, parallel=False)

        lines = line_ends + (last[-1] != "\n")
        found = "#" in marks, lines, bool(marks - {"#"})
        if has_padded_quote:  # DuckDB would keep the quotes after a second space
            return Staged(header, squared(), cleaners, None, *found)
        return Staged(header, _read_csv(plain, header, parallel=True), cleaners, squared, *found)

    def line_of(self, file: DataFile, header: Header, row: int) -> int:
        with self.open(file, header.names) as text:
            lines = (line for line, _ in records_in(islice(text, header.last_line, None), header))
            return next(islice(lines, row, None), 0)


class Gzipped(Delimited):
    def decode(self, path: Path, encoding: str) -> IO[str]:
        return gzip.open(path, "rt", encoding=encoding)


def _header(head: list[str], wanted: Collection[str], delimiter: str | None, name: Path) -> Header:
    if (header := find_header(head, wanted, delimiter)) is None:
        raise InvalidInput(Problem("the file is empty", "check the path", str(name), 1))
    if len(header.names) > MOST_COLUMNS:
        cause = f"the header has {len(header.names):,} columns, and the limit is {MOST_COLUMNS:,}"
        raise InvalidInput(Problem(cause, "save only the columns that you need", str(name), header.last_line))
    return header


def _read_csv(copy: Path, header: Header, parallel: bool) -> str:
    columns = {f"c{i}": "VARCHAR" for i in range(len(header.names))}
    dialect = f"delim = {literal(header.delimiter)}, quote = '\"', escape = '\"', parallel = {parallel}"
    return f"read_csv({literal(copy)}, columns = {columns}, header = false, auto_detect = false, {dialect})"
