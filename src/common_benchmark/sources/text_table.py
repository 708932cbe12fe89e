"""A file of any format as a table of trimmed text."""

import csv
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from xml.etree.ElementTree import ParseError

import duckdb

from ..core.digests import digest_of_file
from ..core.problems import Fault, InvalidInput, Problem
from ..core.progress import watched
from ..core.scratch import removed_afterwards
from ..core.words import folded, listed, shown, suggestion
from ..protocol.types import DataFile
from .database import Database, Frame, literal
from .folders import digest_of_parts, parts_of, values_in_name
from .formats import format_of
from .formats.base import CLEANERS, Staged, Wanted
from .header import Header
from .origin import Origin
from .values import Value, text_of

ROWS_TRIED = 1000
STAGED = 0.3  # of the time of reading a file


@dataclass(frozen=True)
class TextTable:
    origin: Origin
    frame: Frame
    texts: dict[str, str]  # for each wanted name that the file has, its SQL
    digest: str  # of the bytes that were read
    numbers: dict[str, str]  # the columns that were read straight into numbers
    may_have_errors: bool  # of a spreadsheet


@dataclass(frozen=True)
class _Loaded:
    """A table with a column cN for each position that was wanted."""

    origin: Origin
    table: str
    positions: dict[str, int]
    digest: str
    may_have_errors: bool
    numbers: Collection[int] = ()


def load_table(
    database: Database,
    file: DataFile,
    wanted: Wanted,
    path_advice: str = "a path in a protocol starts from the protocol's folder",
    numbers_in: Callable[[Origin], Collection[str]] = lambda _: (),
    may_be_empty: bool = False,
) -> TextTable:
    """Load the wanted columns of a file, or of several. Raises Fault if one cannot be opened.

    `numbers_in` names columns whose text is not needed if every value in them is a plain number.
    """
    with _errors_explained(file, path_advice):
        parts = parts_of(file)
    loaded = (
        _load_parts(database, file, parts, wanted)
        if parts
        else _load(database, file, wanted, path_advice, numbers_in)
    )
    frame, positions = Frame(database, loaded.table), loaded.positions
    if not (frame.size or may_be_empty):
        raise InvalidInput(
            loaded.origin.problem(None, "there are no records below the header", "check the file")
        )
    texts = {name: f"{loaded.table}.c{position}" for name, position in positions.items()}
    as_numbers = {name: texts[name] for name, position in positions.items() if position in loaded.numbers}
    texts |= {name: text_of(Value(sql, "number")) for name, sql in as_numbers.items()}
    return TextTable(loaded.origin, frame, texts, loaded.digest, as_numbers, loaded.may_have_errors)


def _load(
    database: Database,
    file: DataFile,
    wanted: Wanted,
    path_advice: str,
    numbers_in: Callable[[Origin], Collection[str]] = lambda _: (),
) -> _Loaded:
    folder = database.folder / database.new_name()
    with _errors_explained(file, path_advice), removed_afterwards(folder):
        folder.mkdir()
        staged, digest = _staged(database, file, wanted, folder / "copy")
        origin = Origin(file, staged.header)
        positions = _positions(origin, wanted)
        numbers = {positions[name] for name in numbers_in(origin) if name in positions}

        def stored(rows: Staged) -> tuple[str, set[int]]:
            cleaned, progress = (
                _cleaned(rows, set(positions.values()), file.missing),
                database.connection.query_progress,
            )
            with watched(file.path.name, STAGED, 1, lambda: progress() / 100):
                return _store(database, rows, cleaned, numbers)

        try:
            table, numbers = stored(staged)
        except duckdb.InvalidInputException, duckdb.NotImplementedException:
            if not staged.repair:
                raise
            table, numbers = stored(replace(staged, relation=staged.repair()))
    origin = replace(origin, has_a_line_each=staged.lines == Frame(database, table).size)
    return _Loaded(origin, table, positions, digest, staged.may_have_errors, numbers)


def _staged(database: Database, file: DataFile, wanted: Wanted, copy: Path) -> tuple[Staged, str]:
    """With the digest of the file's bytes."""

    def written() -> float:
        """A CSV file is written twice: as it is, and as plain UTF-8."""
        with suppress(OSError, ZeroDivisionError):
            return sum(own.stat().st_size for own in copy.parent.iterdir()) / (2 * file.path.stat().st_size)
        return 0

    with watched(file.path.name, 0, STAGED, written), ThreadPoolExecutor(1) as beside:
        format_of(file).copy(database, file, copy)
        digest = beside.submit(digest_of_file, copy)
        return format_of(file).stage(database, file, wanted, copy), digest.result()


def _load_parts(database: Database, file: DataFile, parts: Mapping[str, Path], wanted: Wanted) -> _Loaded:
    """One below the other, with their columns matched by name."""
    table, header, positions = database.new_name(), None, dict[str, int]()
    origins, digests, rows, may_have_errors = [], {}, 0, False
    for name, path in parts.items():
        own = _load(database, replace(file, path=path), wanted, "check the path")
        known = set(map(folded, own.origin.header.names))
        added = {
            column: value for column, value in values_in_name(name).items() if folded(column) not in known
        }
        own_header = replace(own.origin.header, names=(*own.origin.header.names, *added))
        if header is None:
            header, positions = own_header, _positions(Origin(file, own_header), wanted)
            columns = ", ".join(f"c{position} VARCHAR" for position in sorted(set(positions.values())))
            database.connection.execute(f"CREATE TABLE {table} (label VARCHAR, {columns})")
        _check_alike(replace(own.origin, header=own_header), header, next(iter(parts)))
        cells = {folded(column): f"nullif({literal(value)}, '')" for column, value in added.items()}
        cells |= {folded(column): f"c{position}" for column, position in own.positions.items()}
        listing = (cells[folded(header.names[position])] for position in sorted(set(positions.values())))
        ((count,),) = database.rows(
            f"INSERT INTO {table} SELECT {', '.join(['label', *listing])} FROM {own.table}"
        )
        database.connection.execute(f"DROP TABLE {own.table}")
        origins.append((rows, own.origin))
        digests[name], rows = own.digest, rows + count
        may_have_errors |= own.may_have_errors
    assert header
    return _Loaded(
        Origin(file, header, parts=tuple(origins)),
        table,
        positions,
        digest_of_parts(digests),
        may_have_errors,
    )


def _check_alike(origin: Origin, first: Header, first_name: str) -> None:
    own, expected = (
        {folded(name): name for name in header.names if name} for header in (origin.header, first)
    )
    faults = [
        *(f"lacks the column {shown(name)}" for key, name in expected.items() if key not in own),
        *(f"has a further column {shown(name)}" for key, name in own.items() if key not in expected),
        # Under other regional settings, 1.234 would be another number.
        *(["has another delimiter"] if origin.header.delimiter != first.delimiter else []),
    ]
    if faults:
        fix = "save all the files alike, or give a pattern that leaves this one out"
        raise InvalidInput(
            origin.problem(None, f"unlike {first_name}, this file {listed(faults, most=3)}", fix)
        )


def _store(database: Database, staged: Staged, cleaned: str, numbers: set[int]) -> tuple[str, set[int]]:
    """The table, and the columns that are numbers in it. Never to store their text halves the time."""
    if numbers:
        texts = [f"c{position}" for position in numbers]
        casts = ", ".join(f"TRY_CAST({text} AS DOUBLE) AS {text}_cast" for text in texts)
        all_plain = " AND ".join(
            is_plain_number(text, f"{text}_cast", staged.may_mislead_casts) for text in texts
        )
        listing = f"{all_plain} AS is_plain, * EXCLUDE ({', '.join(texts)})"
        renamed = ", ".join(f"{text}_cast AS {text}" for text in texts)
        query = f"SELECT {listing} RENAME ({renamed}) FROM (SELECT *, {casts} FROM ({cleaned}))"
        if database.rows(f"SELECT bool_and(is_plain) FROM ({query} LIMIT {ROWS_TRIED})")[0][0]:
            table = database.store(query)
            if database.rows(f"SELECT bool_and(is_plain) FROM {table}")[0][0]:
                return table, numbers
            database.connection.execute(f"DROP TABLE {table}")
    return database.store(cleaned), set()


def is_plain_number(text: str, cast: str, may_mislead: bool = True) -> str:
    """Or missing. DuckDB's cast also takes inf, 1_000 and +-1, which people do not mean as numbers."""
    is_meant = f"NOT contains({text}, '_') AND NOT starts_with({text}, '+-')" if may_mislead else "true"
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
    except (OSError, EOFError, zlib.error, csv.Error, duckdb.Error, zipfile.BadZipFile, ParseError) as error:
        cause = getattr(error, "strerror", None) or str(error).split("\n")[0]
        raise Fault(
            f"cannot read {file.path}: {cause}", "check that it is whole, and that its ending fits"
        ) from None


def _positions(origin: Origin, wanted: Wanted) -> dict[str, int]:
    by_fold: dict[str, list[int]] = {}
    for position, name in enumerate(origin.header.names):
        by_fold.setdefault(folded(name), []).append(position)
    positions = {}
    for name in filter(None, origin.header.names) if wanted.and_others else wanted.names:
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
        for marker in ("", *_spellings(missing)):
            value = f"nullif({value}, {literal(marker.strip())})"
        return f"{value} AS c{position}"

    # The label of a total row may stand in a column that the study does not read.
    leading = [f"c{i}" for i in range(min(len(staged.header.names), 3))]
    label = f"coalesce({', '.join(leading)}) AS label"
    any_filled = "regexp_matches(concat(*COLUMNS(*)), '[^\\s\\pZ\\x1a]')"
    # The first cell nearly always settles it, and is much quicker to test.
    is_filled = f"CASE WHEN {text(0)} <> '' THEN true ELSE {any_filled} END"
    return f"SELECT {', '.join([*map(cell, kept), label])} FROM {staged.relation} WHERE {is_filled}"


def _spellings(markers: Collection[str]) -> list[str]:
    """In a column with blanks, pandas writes -999 as -999.0. A column of numbers also matches by value."""
    whole = [
        match[1]
        for marker in markers
        if (match := re.fullmatch(r"\s*(-?(?:0|[1-9]\d*))(?:\.0{1,2})?\s*", marker))
    ]
    return list(dict.fromkeys([*markers, *(own + ending for own in whole for ending in ("", ".0"))]))
