"""Parquet, with its values written as a CSV file would have them."""

from collections.abc import Collection
from pathlib import Path

from ...protocol.types import DataFile
from ..database import Database, literal
from ..header import Header
from .base import Format, Staged


class Parquet(Format):
    has_own_types = True

    def stage(self, database: Database, file: DataFile, wanted: Collection[str], copy: Path) -> Staged:
        database.connection.execute("SET TimeZone = 'UTC'")
        source = f"read_parquet({literal(copy)})"
        names, types, *_ = zip(*database.rows(f"DESCRIBE FROM {source}"), strict=True)
        texts = (f"{_as_text(f'#{i + 1}', type_)} AS c{i}" for i, type_ in enumerate(types))
        return Staged(Header.of(names, ",", 0), f"(SELECT {', '.join(texts)} FROM {source})")


def _as_text(column: str, type_: str) -> str:
    text = f"{column}::VARCHAR"
    if type_ in ("DOUBLE", "FLOAT"):
        return f"nullif(regexp_replace({text}, '\\.0$', ''), 'nan')"
    if type_.startswith("TIMESTAMP"):
        return f"regexp_replace({text}, ' 00:00:00$', '')"
    return text
