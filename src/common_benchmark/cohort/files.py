"""A CSV, Parquet or .xlsx file as a table of trimmed text."""

import csv
import gzip
import shutil
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, time
from functools import reduce
from io import StringIO
from itertools import chain, islice
from pathlib import Path
from typing import IO

import duckdb

from ..protocol.problems import Fault, InvalidInput, Problem
from ..protocol.types import DataFile
from ..protocol.words import counted, folded, listed, shown, suggestion
from .database import Database, Frame, literal
from .header import LINES_SEARCHED, Header, cells_of, find_header

SHEET_SUFFIXES = (".xlsx", ".xlsm")
PARQUET_SUFFIXES = (".parquet", ".pq")
# What is done to each cell, in this order, and whether a stretch of the file gives it anything to do.
CLEANERS: dict[str, Callable[[str], bool]] = {
    "replace({}, chr(9), ' ')": lambda text: "\t" in text,
    "trim({})": lambda text: " " in text or "\t" in text or not text.isascii(),
    "nfc_normalize({})": lambda text: not text.isascii(),
}


@dataclass(frozen=True)
class Origin:
    """Enough to find a record's line again. Lines are counted only when a message needs one."""

    file: DataFile
    header: Header

    def line_of(self, row: int) -> int:
        if self.file.path.suffix.lower() in PARQUET_SUFFIXES:
            return row + 1
        with open_text(self.file, self.header.names) as text:
            return next(islice(_records(text, self.header), row, None), (0,))[0]

    def problem(self, row: int | None, cause: str, fix: str) -> Problem:
        line = self.header.last_line if row is None else self.line_of(row)
        return Problem(cause, fix, str(self.file.path), line or None)


@dataclass(frozen=True)
class TextTable:
    origin: Origin
    frame: Frame
    texts: dict[str, str]  # for each wanted name that the file has, its SQL


def load_table(database: Database, file: DataFile, wanted: Collection[str], every: bool = False) -> TextTable:
    """Load the wanted columns, or with `every`, all of them. Raises Fault if the file cannot be opened."""
    copy = database.folder / database.new_name()
    with _reading(file):
        if file.path.suffix.lower() in PARQUET_SUFFIXES:
            (origin, source), cleaners = _parquet(database, file, copy), set(CLEANERS)
        else:
            origin, source, cleaners = _delimited(file, wanted, copy)
        positions = _positions(origin, [name for name in origin.header.names if name] if every else wanted)
        query = _trimmed(source, len(origin.header.names), set(positions.values()), file.missing, cleaners)
        try:
            table = database.store(query)
        except duckdb.InvalidInputException:
            if file.path.suffix.lower() in PARQUET_SUFFIXES:
                raise
            _square_rows(origin, copy)
            table = database.store(query)
    copy.unlink()
    frame = Frame(database, table)
    if not frame.size:
        raise InvalidInput(origin.problem(None, "there are no records below the header", "check the file"))
    return TextTable(origin, frame, {name: f"{table}.c{position}" for name, position in positions.items()})


@contextmanager
def _reading(file: DataFile) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        cause = f"the file is not {file.encoding} text"
        fix = (
            "save it as CSV UTF-8, or give its encoding: cp1252 for Excel's CSV, utf-16 for its Unicode text"
        )
        raise InvalidInput(Problem(cause, fix, str(file.path))) from None
    except LookupError:
        raise Fault(f"{shown(file.encoding)} is not an encoding", "use utf-8, cp1252 or utf-16") from None
    except FileNotFoundError:
        fix = "a path in a protocol starts from the protocol's folder"
        neighbours = [path.name for path in islice(file.path.parent.glob("*"), 1000)]
        raise Fault(f"there is no file {file.path}", suggestion(file.path.name, neighbours, fix)) from None
    except (OSError, EOFError, zlib.error, csv.Error, duckdb.Error) as error:
        cause = getattr(error, "strerror", None) or str(error).split("\n")[0]
        raise Fault(
            f"cannot read {file.path}: {cause}", "check that it is whole, and that its ending fits"
        ) from None


def open_text(file: DataFile, wanted: Collection[str]) -> IO[str]:
    suffix = file.path.suffix.lower()
    if suffix in SHEET_SUFFIXES:
        return _worksheet(file, wanted)
    if suffix in (".xls", ".xlsb", ".ods", ".zip", ".sas7bdat", ".rds"):
        raise Fault(f"{suffix} files are not read", "save it as CSV, Parquet or .xlsx")
    if file.sheet:
        raise Fault("sheet applies to an .xlsx file", "remove sheet")
    encoding = "utf-8-sig" if file.encoding.lower() in ("utf-8", "utf8") else file.encoding
    return (
        gzip.open(file.path, "rt", encoding=encoding)
        if suffix == ".gz"
        else file.path.open(encoding=encoding)
    )


def _delimited(file: DataFile, wanted: Collection[str], copy: Path) -> tuple[Origin, str, set[str]]:
    """Copy the lines below the header for DuckDB, as plain UTF-8, and note which cleaners they need."""
    with open_text(file, wanted) as text, copy.open("w", encoding="utf-8", newline="") as out:
        head = list(islice(text, LINES_SEARCHED))
        header = find_header(
            head, wanted, "," if file.path.suffix.lower() in SHEET_SUFFIXES else file.delimiter
        )
        if header is None:
            raise InvalidInput(Problem("the file is empty", "check the path", str(file.path), 1))
        cleaners: set[str] = set()
        for chunk in chain(["".join(head[header.last_line :])], iter(lambda: text.read(1 << 20), "")):
            out.write(chunk)
            cleaners |= {
                sql for sql, is_needed in CLEANERS.items() if sql not in cleaners and is_needed(chunk)
            }
    columns = {f"c{i}": "VARCHAR" for i in range(len(header.names))}
    options = (
        f"header = false, auto_detect = false, delim = {literal(header.delimiter)}, quote = '\"', "
        "escape = '\"'"
    )
    return Origin(file, header), f"read_csv({literal(copy)}, columns = {columns}, {options})", cleaners


def _parquet(database: Database, file: DataFile, copy: Path) -> tuple[Origin, str]:
    shutil.copyfile(file.path, copy)
    database.connection.execute("SET TimeZone = 'UTC'")
    source = f"read_parquet({literal(copy)})"
    described = database.rows(f"DESCRIBE FROM {source}")
    texts = []
    for i, (_, type_, *_) in enumerate(described):
        text = f"#{i + 1}::VARCHAR"
        if type_ in ("DOUBLE", "FLOAT"):
            text = f"nullif(regexp_replace({text}, '\\.0$', ''), 'nan')"
        elif type_.startswith("TIMESTAMP"):
            text = f"regexp_replace({text}, ' 00:00:00$', '')"
        texts.append(f"{text} AS c{i}")
    header = Header(tuple(" ".join(column[0].split()) for column in described), ",", 0)
    return Origin(file, header), f"(SELECT {', '.join(texts)} FROM {source})"


def _worksheet(file: DataFile, wanted: Collection[str]) -> IO[str]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with file.path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        names = [name for name in book.sheet_names if not file.sheet or folded(name) == folded(file.sheet)]
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False, preserve_errors=True
            )
            for name in names
        }
    except CalamineError as error:
        raise OSError(str(error)) from None
    if not sheets:
        raise Fault(f"there is no sheet {shown(file.sheet)}", suggestion(file.sheet, book.sheet_names))
    sought = {folded(name) for name in wanted}
    found = {
        name: max(
            (len(sought & {folded(str(cell)) for cell in row}) for row in rows[:LINES_SEARCHED]), default=-1
        )
        for name, rows in sheets.items()
    }
    likely = [name for name in names if found[name] == max(found.values())]
    if len(likely) > 1:
        raise Fault(
            f"the sheets {listed(map(shown, likely))} could each hold the data", "name one with sheet"
        )
    text = StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell_text, row) for row in sheets[likely[0]])
    text.seek(0)
    return text


def _cell_text(cell: object) -> str:
    cell = getattr(cell, "value", cell)  # an error, such as #DIV/0!
    if isinstance(cell, datetime) and cell.time() == time():
        cell = cell.date()
    return str(cell).removesuffix(".0") if isinstance(cell, float) else " ".join(str(cell).splitlines())


def _positions(origin: Origin, wanted: Collection[str]) -> dict[str, int]:
    by_fold: dict[str, list[int]] = {}
    for position, name in enumerate(origin.header.names):
        by_fold.setdefault(folded(name), []).append(position)
    positions = {}
    for name in wanted:
        found = by_fold.get(folded(name), [])
        found = [position for position in found if origin.header.names[position] == name] or found
        if len(found) > 1:
            cause = f"columns {listed(position + 1 for position in found)} are all named {shown(name)}"
            raise InvalidInput(origin.problem(None, cause, "rename all but one"))
        if found:
            positions[name] = found[0]
    return positions


def _trimmed(source: str, width: int, kept: set[int], missing: Collection[str], cleaners: set[str]) -> str:
    def text(position: int) -> str:
        return reduce(
            lambda sql, cleaner: cleaner.format(sql), filter(cleaners.__contains__, CLEANERS), f"c{position}"
        )

    def cell(position: int) -> str:
        value = text(position)
        for marker in ("", *missing):
            value = f"nullif({value}, {literal(marker.strip())})"
        return f"{value} AS c{position}"

    # The label of a total row may stand in a column that the study does not read.
    label = f"coalesce({', '.join(f'c{i}' for i in range(min(width, 3)))}) AS label"
    filled = (
        f"CASE WHEN {text(0)} <> '' THEN true ELSE regexp_matches(concat(*COLUMNS(*)), '[^\\s\\pZ\\x1a]') END"
    )
    return f"SELECT {', '.join([*map(cell, kept), label])} FROM {source} WHERE {filled}"


def _records(text: IO[str], header: Header) -> Iterator[tuple[int, list[str]]]:
    reader = cells_of(islice(text, header.last_line, None), header.delimiter)
    reader_line = 0
    for cells in reader:
        if any(cell.strip().strip("\x1a") for cell in cells):
            yield header.last_line + reader_line + 1, cells
        reader_line = reader.line_num


def _square_rows(origin: Origin, copy: Path) -> None:
    """Write the copy again without its blank rows and trailing delimiters, or say which row is ragged."""
    header = origin.header
    width = len(header.names)
    named = max(i for i, name in enumerate(header.names) if name or not i) + 1
    line = header.last_line
    with open_text(origin.file, header.names) as text, copy.open("w", encoding="utf-8", newline="") as out:
        writer = csv.writer(out, delimiter=header.delimiter, lineterminator="\n")
        try:
            for line, cells in _records(text, header):
                if len(cells) < named or any(map(str.strip, cells[width:])):
                    cause = f"this row has {counted(len(cells), 'cell')}, and the header has {named}"
                    fix = (
                        "remove the row if it is a note; else mend it, "
                        f"with quotes around cells that hold {header.delimiter!r}"
                    )
                    raise InvalidInput(Problem(cause, fix, str(origin.file.path), line))
                # An open quote in the last cell swallows the rows below, and leaves this row looking whole.
                if "\n" in cells[-1] and cells[-1].count(header.delimiter) >= named - 1:
                    raise csv.Error
                writer.writerow([*cells, *[""] * width][:width])
        except csv.Error:
            cause = "a quote that opens on or just after this line is never closed"
            raise InvalidInput(
                Problem(cause, "close or remove the quote", str(origin.file.path), line)
            ) from None
