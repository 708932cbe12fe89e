"""A file of any format as a table of trimmed text."""

import csv
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice

import duckdb

from ..core.digests import digest_of_file
from ..core.problems import Fault, InvalidInput, Problem
from ..core.scratch import removed_afterwards
from ..core.stored import Stored
from ..core.words import folded, listed, shown, suggestion
from ..protocol.types import DataFile
from .database import Database, Frame, literal
from .formats import format_of
from .formats.base import CLEANERS, Staged
from .header import Header
from .values import Value, text_of

ROWS_TRIED = 1000


@dataclass(frozen=True)
class Origin(Stored):
    """Enough to find a record's line again. Lines are counted only when a message needs one."""

    file: DataFile
    header: Header
    has_a_line_each: bool = False

    def line_of(self, row: int) -> int:
        if self.has_a_line_each:
            return self.header.last_line + 1 + row
        return format_of(self.file).line_of(self.file, self.header, row)

    def problem(self, row: int | None, cause: str, fix: str) -> Problem:
        """At a record's line, or with no row, at the header."""
        line = self.header.last_line if row is None else self.line_of(row)
        return Problem(cause, fix, str(self.file.path), line or None)


@dataclass(frozen=True)
class TextTable:
    origin: Origin
    frame: Frame
    texts: dict[str, str]  # for each wanted name that the file has, its SQL
    digest: str  # of the bytes that were read
    numbers: dict[str, str]  # the columns that were read straight into numbers


def load_table(
    database: Database,
    file: DataFile,
    wanted: Collection[str],
    every: bool = False,
    path_advice: str = "a path in a protocol starts from the protocol's folder",
    numbers_in: Callable[[Origin], Collection[str]] = lambda _: (),
    may_be_empty: bool = False,
) -> TextTable:
    """Load the wanted columns, or with `every`, all of them. Raises Fault if the file cannot be opened.

    `numbers_in` names columns whose text is not needed if every value in them is a plain number.
    """
    folder = database.folder / database.new_name()
    with _errors_explained(file, path_advice), removed_afterwards(folder):
        folder.mkdir()
        format_of(file).copy(database, file, folder / "copy")
        digest = digest_of_file(folder / "copy")
        staged = format_of(file).stage(database, file, wanted, folder / "copy")
        origin = Origin(file, staged.header)
        positions = _positions(origin, [name for name in origin.header.names if name] if every else wanted)
        numbers = {positions[name] for name in numbers_in(origin) if name in positions}
        cleaned = _cleaned(staged, set(positions.values()), file.missing)
        try:
            table, numbers = _store(database, cleaned, numbers)
        except duckdb.InvalidInputException:
            if staged.repair is None:
                raise
            staged.repair()
            table, numbers = _store(database, cleaned, numbers)
    frame = Frame(database, table)
    if not (frame.size or may_be_empty):
        raise InvalidInput(origin.problem(None, "there are no records below the header", "check the file"))
    texts = {name: f"{table}.c{position}" for name, position in positions.items()}
    as_numbers = {name: texts[name] for name, position in positions.items() if position in numbers}
    texts |= {name: text_of(Value(sql, "number")) for name, sql in as_numbers.items()}
    return TextTable(
        replace(origin, has_a_line_each=staged.lines == frame.size), frame, texts, digest, as_numbers
    )


def _store(database: Database, cleaned: str, numbers: set[int]) -> tuple[str, set[int]]:
    """The table, and the columns that are numbers in it. Never to store their text halves the time."""
    casts = {f"c{position}": f"TRY_CAST(c{position} AS DOUBLE)" for position in numbers}
    all_plain = " AND ".join(is_plain_number(text, cast) for text, cast in casts.items())
    if casts and database.rows(f"SELECT bool_and({all_plain}) FROM ({cleaned} LIMIT {ROWS_TRIED})")[0][0]:
        replaced = ", ".join(f"{cast} AS {text}" for text, cast in casts.items())
        table = database.store(f"SELECT {all_plain} AS is_plain, * REPLACE ({replaced}) FROM ({cleaned})")
        if database.rows(f"SELECT bool_and(is_plain) FROM {table}")[0][0]:
            return table, numbers
        database.connection.execute(f"DROP TABLE {table}")
    return database.store(cleaned), set()


def is_plain_number(text: str, cast: str) -> str:
    """Or missing. DuckDB's cast also takes inf, 1_000 and +-1, which people do not mean as numbers."""
    is_meant = f"NOT contains({text}, '_') AND NOT starts_with({text}, '+-')"
    return f"CASE WHEN isfinite({cast}) THEN {is_meant} ELSE coalesce({text} = 'NA', true) END"


@contextmanager
def _errors_explained(file: DataFile, path_advice: str) -> Iterator[None]:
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
        neighbours = [path.name for path in islice(file.path.parent.glob("*"), 1000)]
        fix = suggestion(file.path.name, neighbours, path_advice)
        raise Fault(f"there is no file {file.path}", fix) from None
    except (OSError, EOFError, zlib.error, csv.Error, duckdb.Error) as error:
        cause = getattr(error, "strerror", None) or str(error).split("\n")[0]
        raise Fault(
            f"cannot read {file.path}: {cause}", "check that it is whole, and that its ending fits"
        ) from None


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


def _cleaned(staged: Staged, kept: set[int], missing: Collection[str]) -> str:
    """A query for the kept columns, with missing values as null, and without the blank rows."""

    def text(position: int) -> str:
        sql = f"c{position}"
        for cleaner in CLEANERS:
            if cleaner in staged.cleaners:
                sql = cleaner.format(sql)
        return sql

    def cell(position: int) -> str:
        value = text(position)
        for marker in ("", *missing):
            value = f"nullif({value}, {literal(marker.strip())})"
        return f"{value} AS c{position}"

    # The label of a total row may stand in a column that the study does not read.
    leading = [f"c{i}" for i in range(min(len(staged.header.names), 3))]
    label = f"coalesce({', '.join(leading)}) AS label"
    any_filled = "regexp_matches(concat(*COLUMNS(*)), '[^\\s\\pZ\\x1a]')"
    # The first cell nearly always settles it, and is much quicker to test.
    is_filled = f"CASE WHEN {text(0)} <> '' THEN true ELSE {any_filled} END"
    return f"SELECT {', '.join([*map(cell, kept), label])} FROM {staged.relation} WHERE {is_filled}"
