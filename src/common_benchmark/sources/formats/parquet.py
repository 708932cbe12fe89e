"""Parquet, with its values written as a CSV file would have them."""

import re
from pathlib import Path

from ...protocol.types import DataFile
from ..database import Database, literal
from ..header import Header
from .base import Format, Staged, Wanted


class Parquet(Format):
    has_own_types = True

    def stage(self, database: Database, file: DataFile, wanted: Wanted, copy: Path) -> Staged:
        source = f"read_parquet({literal(copy)})"
        names, texts = columns_as_text(database, source)
        listing = ", ".join(f"{text} AS c{i}" for i, text in enumerate(texts))
        return Staged(Header.of(names, ",", 0), f"(SELECT {listing} FROM {source})")


def columns_as_text(database: Database, source: str) -> tuple[list[str], list[str]]:
    """The names of a relation's columns, and SQL for each as text."""
    described = database.rows(f"DESCRIBE FROM {source}")
    return [own[0] for own in described], [as_text(f"#{i + 1}", own[1]) for i, own in enumerate(described)]


def as_text(column: str, type_: str) -> str:
    text = f"{column}::VARCHAR"
    if type_ in ("DOUBLE", "FLOAT"):
        return f"nullif(nullif(regexp_replace({text}, '\\.0$', ''), 'nan'), '-nan')"
    if re.fullmatch(r"DECIMAL\(\d+,[1-9]\d*\)", type_):
        return f"regexp_replace(rtrim(rtrim({text}, '0'), '.'), '^(-?)(\\.|$)', '\\10\\2')"
    if type_.startswith("TIMESTAMP"):
        return f"regexp_replace({text}, ' 00:00:00$', '')"
    if type_ == "BLOB":  # as older writers store text
        return f"coalesce(TRY(decode({column})), {text})"
    return text
