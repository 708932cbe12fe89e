"""Formats that are known and not read. Taken for text, they would give a puzzling error."""

from pathlib import Path

from ...core.problems import Fault
from ...protocol.types import DataFile
from ..database import Database
from .base import Format, Staged, Wanted


class Unsupported(Format):
    def stage(self, database: Database, file: DataFile, wanted: Wanted, copy: Path) -> Staged:
        raise Fault(
            f"{file.path.suffix.lower()} files are not read", "unpack it, or save it as CSV or Parquet"
        )
