"""Long columns of numbers for a CSV file. DuckDB writes them five times as fast as Python, and alike."""

import numpy as np

from ..core.csv_text import CsvColumn, Numerals
from .database import FEW_RECORDS, Database

AS_PYTHON_WRITES = """CASE WHEN isnan(number) THEN ''
    WHEN number = trunc(number) AND abs(number) < 1e16 THEN number::BIGINT::VARCHAR ELSE number::VARCHAR
    END"""


def with_numerals(*columns: tuple[str, CsvColumn]) -> list[tuple[str, CsvColumn]]:
    if len(columns[0][1]) <= FEW_RECORDS:
        return list(columns)
    with Database() as database:
        return [(name, _written(database, column)) for name, column in columns]


def _written(database: Database, column: CsvColumn) -> CsvColumn:
    if not (isinstance(column, np.ndarray) and column.dtype.kind == "f"):
        return column
    database.connection.register("incoming", {"number": np.ascontiguousarray(column)})
    table = database.store(f"SELECT coalesce({AS_PYTHON_WRITES}, '') AS text FROM incoming")
    texts = database.texts(f"SELECT text FROM {table}")
    database.connection.execute(f"DROP TABLE {table}")
    return Numerals(texts)
