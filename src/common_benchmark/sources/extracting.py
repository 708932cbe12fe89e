"""Write the rows of a query as Parquet or CSV, in bounded memory, with a note of the query beside it."""

import csv
import json
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from typing import IO, Any, Self

import duckdb

from ..core.digests import digest_of_file
from ..core.files import Content
from ..core.words import folded, listed, shown
from ..protocol.types import Extract
from .database import Database, literal, sql_name
from .formats.parquet import columns_as_text
from .warehouse import Rows, WarehouseFault, queried

FORMAT = 1
MEMORY, CELLS_IN_A_GROUP = "500MB", 1_000_000
WIDER = {frozenset(("BIGINT", "DOUBLE")): "DOUBLE", frozenset(("DATE", "TIMESTAMP")): "TIMESTAMP"}
PLAIN_TYPES = {bool: "BOOLEAN", int: "BIGINT", float: "DOUBLE", date: "DATE", datetime: "TIMESTAMP"}


@dataclass(frozen=True)
class Drawn:
    """What is kept beside an extracted file."""

    query: str
    time: str
    records: int
    digest: str

    @staticmethod
    def path_beside(file: Path) -> Path:
        return file.with_name(f"{file.name}.extract.json")

    @classmethod
    def noted_beside(cls, file: Path) -> Self | None:
        with suppress(OSError, ValueError, KeyError, TypeError):
            found = json.loads(cls.path_beside(file).read_text(encoding="utf-8-sig"))
            return cls(str(found["query"]), str(found["time"]), int(found["records"]), found["digest"])
        return None

    def is_still(self, file: Path) -> bool:
        """Whether the file is the one that `extract` wrote."""
        with suppress(OSError):
            return self.digest == digest_of_file(file)
        return False

    def has_other_query(self, extract: Extract) -> bool:
        return self.query != extract.query.strip()


def stale_extracts(extracts: Iterable[Extract]) -> list[str]:
    return [
        f"The query of {own.path.name} has changed since that file was drawn. Run `benchmark extract`."
        for own in extracts
        if (drawn := Drawn.noted_beside(own.path)) and drawn.has_other_query(own) and drawn.is_still(own.path)
    ]


def draw(extract: Extract, database: Database) -> tuple[Drawn, dict[Path, Content]]:
    """With the files to write, which wait in the database's folder. Raises WarehouseFault."""
    time, rows_file = datetime.now(UTC).isoformat(timespec="seconds"), database.folder / database.new_name()
    with queried(extract) as (names, batches):
        _check_names(names)
        count, types = _spool(batches, len(names), rows_file)
    if not count:
        raise WarehouseFault("query", "the query gave no rows", "check its conditions")
    converted = _converted(database, rows_file, dict(zip(names, types, strict=True)), extract.path)
    rows_file.unlink()
    drawn = Drawn(extract.query.strip(), time, count, digest_of_file(converted))

    def copy(target: IO[bytes]) -> None:
        with converted.open("rb") as source:
            shutil.copyfileobj(source, target)

    note = json.dumps({"format": FORMAT, **vars(drawn)}, indent=2) + "\n"
    return drawn, {extract.path: copy, Drawn.path_beside(extract.path): note}


def _check_names(names: list[str]) -> None:
    keys = list(map(folded, names))
    if repeated := [shown(name) for i, name in enumerate(names) if keys[i] in keys[:i] or not keys[i]]:
        cause = f"the query gives more than one column the name {listed(repeated, most=3)}"
        raise WarehouseFault("query", cause, "give each a name of its own, with as")


def _spool(batches: Iterable[Rows], width: int, path: Path) -> tuple[int, list[str]]:
    """As text, since SQLite tells a column's type only by its values, and the last may be unlike the rest."""
    count, seen = 0, [set[str]() for _ in range(width)]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        for rows in batches:
            columns = [
                _plain(values, types) for values, types in zip(zip(*rows, strict=True), seen, strict=True)
            ]
            writer.writerows(zip(*columns, strict=True))
            count += len(rows)
    return count, [next(iter(own)) if len(own) == 1 else WIDER.get(frozenset(own), "VARCHAR") for own in seen]


def _plain(values: Sequence[Any], types: set[str]) -> Sequence[Any]:
    """A column of a batch, as values that the writer takes. Adds their types to `types`."""
    kinds = set(map(type, values))
    if kinds & {Decimal, bytes, memoryview}:
        values = list(map(_simpler, values))
        kinds = set(map(type, values))
    types.update(_types_of(values, kinds - {type(None)}))
    return values


def _simpler(value: Any) -> Any:
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and value == value.to_integral_value() else float(value)
    return bytes(value).decode(errors="backslashreplace") if isinstance(value, bytes | memoryview) else value


def _types_of(values: Sequence[Any], kinds: set[type]) -> Iterator[str]:
    for kind in kinds:
        own: list[Any] = [value for value in values if type(value) is kind] if kind in (int, datetime) else []
        if kind is int and max(map(abs, own)) >= 2**63:
            yield "VARCHAR"
        elif kind is datetime:
            yield from {"TIMESTAMPTZ" if value.tzinfo else "TIMESTAMP" for value in own}
        else:
            yield PLAIN_TYPES.get(kind, "VARCHAR")


def _converted(database: Database, rows_file: Path, types: dict[str, str], target: Path) -> Path:
    columns = {f"c{i}": type_ for i, type_ in enumerate(types.values())}
    dialect = "delim = ',', quote = '\"', escape = '\"', new_line = '\\r\\n', parallel = false"
    source = (
        f"read_csv({literal(rows_file)}, columns = {columns}, header = false, auto_detect = false, {dialect})"
    )
    converted = rows_file.with_suffix(".out")
    cells = list(columns)
    settings = f"FORMAT parquet, ROW_GROUP_SIZE {max(CELLS_IN_A_GROUP // len(columns), 2048)}"
    if (name := target.name.lower()).endswith((".csv", ".gz")):
        cells = columns_as_text(database, source)[1]
        settings = f"FORMAT csv, COMPRESSION {'gzip' if name.endswith('.gz') else 'none'}"
    listing = ", ".join(f"{cell} AS {sql_name(name)}" for cell, name in zip(cells, types, strict=True))
    try:
        database.connection.execute(
            f"SET memory_limit = '{MEMORY}'; SET threads = 1;"
            f"COPY (SELECT {listing} FROM {source}) TO {literal(converted)} ({settings})"
        )
    except duckdb.Error as error:
        cause = f"the rows cannot be written: {str(error).splitlines()[0]}"
        raise WarehouseFault(
            "query", cause, "check the free space, and leave out any very long text"
        ) from None
    return converted
