"""Formats that are known and not read. Taken for text, they would give a puzzling error."""

from collections.abc import Collection
from pathlib import Path

from ...core.problems import Fault
from ...protocol.types import DataFile
from ..database import Database
from .base import Format, Staged


class Unsupported(Format):
    def stage(self, database: Database, file: DataFile, wanted: Collection[str], copy: Path) -> Staged:
        raise Fault(f"{file.path.suffix.lower()} files are not read", "save it as CSV, Parquet or .xlsx")
