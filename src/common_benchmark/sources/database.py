"""A private DuckDB that can reach nothing but its own scratch folder."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from tempfile import gettempdir
from threading import local
from typing import Any, Self
from uuid import uuid4

import duckdb
import numpy as np

from ..core.progress import is_watched
from ..core.records import MISSING_LEVEL, Array, Category
from ..core.scratch import removed_afterwards
from ..core.texts import Texts

FEW_RECORDS = 20_000  # up to here, each further query costs more than the work in it


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def sql_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Database:
    def __init__(self) -> None:
        self.folder, self._open = Path(gettempdir()) / f"benchmark-{uuid4().hex}", ExitStack()
        self._open.enter_context(removed_afterwards(self.folder))
        self.folder.mkdir(mode=0o700)
        self._serial, self._of_thread = count(), local()
        self._root = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
                "temp_directory": str(self.folder / "spill"),
            }
        )
        self._root.execute(
            f"SET allowed_directories = [{literal(self.folder)}];"
            "SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian';"  # and not those of the machine
            "SET enable_external_access = false"
        )

    @property
    def connection(self) -> duckdb.DuckDBPyConnection:
        """Each thread has its own, to the same tables."""
        if not hasattr(self._of_thread, "cursor"):
            self._of_thread.cursor = self._root.cursor()
            self._of_thread.cursor.execute(
                f"SET enable_progress_bar = {is_watched()}; SET enable_progress_bar_print = false"
            )
        return self._of_thread.cursor

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._root.close()
        self._open.close()

    def new_name(self) -> str:
        return f"t{next(self._serial)}"

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return self.connection.execute(query).fetchall()

    def store(self, query: str) -> str:
        name = self.new_name()
        self.connection.execute(f"CREATE TABLE {name} AS {query}")
        return name

    def array(self, query: str) -> Array:
        """Of one column that is never null."""
        (values,) = self.connection.execute(query).fetchnumpy().values()
        return np.asarray(values)

    def texts(self, query: str) -> Texts:
        """Of one column that is never null.

        They pass through a file, so that none becomes a Python string.
        """
        path = self.folder / self.new_name()
        as_they_are = "HEADER false, QUOTE '', ESCAPE '', NEW_LINE '\\n'"
        self.connection.execute(f"COPY ({query}) TO {literal(path)} ({as_they_are})")
        data = np.fromfile(path, dtype=np.uint8)
        path.unlink()
        texts = Texts.one_after_another(data, self.array(f"SELECT strlen(#1)::INTEGER FROM ({query})"))
        data[texts.starts + texts.lengths] = 0
        return texts


class Frame:
    """Columns of the same records, which SQL can use together though they lie in several tables."""

    def __init__(self, database: Database, first: str) -> None:
        self.database, self.tables = database, [first]
        self.row = f"{first}.rowid"
        self.size: int = database.rows(f"SELECT count(*) FROM {first}")[0][0]
        self._categories: dict[str, Category] = {}

    def query(self, *expressions: str, where: str = "") -> str:
        listing = ", ".join(expressions)
        named = set(re.findall(r"\b(t\d+)\.", f"{listing} {where}"))
        tables = [table for table in self.tables if table in named] or self.tables[:1]
        return f"SELECT {listing} FROM {' POSITIONAL JOIN '.join(tables)} {where and f'WHERE {where}'}"

    def totals(self, *aggregates: str) -> tuple[Any, ...]:
        return self.database.rows(self.query(*aggregates))[0] if aggregates else ()

    def add(self, *expressions: str) -> list[str]:
        """Compute columns once, and give their names."""
        named = [f"{expression} AS c{i}" for i, expression in enumerate(expressions)]
        return self.add_query(self.query(*named), len(named)) if named else []

    def add_query(self, query: str, width: int) -> list[str]:
        self.tables.append(self.database.store(query))
        return [f"{self.tables[-1]}.c{i}" for i in range(width)]

    def add_array(self, values: Array) -> str:
        """A column of floats, with NaN as null."""
        self.database.connection.register("incoming", {"c": values})
        return self.add_query("SELECT CASE WHEN NOT isnan(c) THEN c END AS c0 FROM incoming", 1)[0]

    def add_by_level(self, column: Category, values: Sequence[float]) -> str:
        """A column of floats, from one value for each level."""
        return self.add_array(np.array(values, dtype=float)[column.codes])

    def array(self, expression: str) -> Array:
        """The values of an expression that is never null."""
        return self.database.array(self.query(expression))

    def texts(self, text: str) -> Texts:
        """The values of an expression that is never null."""
        return self.database.texts(self.query(text))

    def rows_in_order(self, *keys: str) -> Array:
        """Rows that tie stay in the order of the file."""
        named = [f"{key} AS k{i}" for i, key in enumerate(keys)]
        order = ", ".join(f"k{i}" for i in range(len(keys)))
        rows = self.query(f"{self.row}::{'INTEGER' if self.size < 2**31 else 'BIGINT'} AS row", *named)
        return self.database.array(f"SELECT row FROM ({rows}) ORDER BY {order}, row")

    def numbers(self, expression: str) -> Array:
        return self.array(f"coalesce(({expression})::DOUBLE, 'nan'::DOUBLE)")

    def holds(self, condition: str) -> Array:
        return self.array(f"coalesce({condition}, false)")

    def category(self, text: str) -> Category:
        if text not in self._categories:
            labels = f"coalesce(({text})::VARCHAR, {literal(MISSING_LEVEL)})"
            is_small = self.size <= FEW_RECORDS
            self._categories[text] = self._coded_here(labels) if is_small else self._coded_by_join(labels)
        return self._categories[text]

    def _coded_here(self, labels: str) -> Category:
        texts = self.array(labels).tolist()
        code_of = {level: code for code, level in enumerate(sorted(set(texts)))}
        return Category(np.array([code_of[text] for text in texts], dtype=np.int32), tuple(code_of))

    def _coded_by_join(self, labels: str) -> Category:
        connection = self.database.connection
        distinct = self.database.store(f"{self.query(f'DISTINCT {labels} AS level')} ORDER BY 1")
        levels = connection.execute(f"FROM {distinct}").fetchnumpy()["level"]
        records = self.query(f"{self.row} AS row", f"{labels} AS level")
        found = connection.execute(
            f"SELECT row, {distinct}.rowid::INTEGER AS code FROM ({records}) JOIN {distinct} USING (level)"
        ).fetchnumpy()
        codes = np.empty(self.size, dtype=np.int32)
        codes[found["row"]] = found["code"]
        connection.execute(f"DROP TABLE {distinct}")
        return Category(codes, tuple(levels.tolist()))

    def value_at(self, expression: str, row: int) -> Any:
        return self.database.rows(self.query(f"({expression})::VARCHAR", where=f"{self.row} = {row}"))[0][0]
