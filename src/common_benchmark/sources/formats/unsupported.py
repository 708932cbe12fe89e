"""Formats that are known and not read. Taken for text, they would give a puzzling error."""

from dataclasses import dataclass
from pathlib import Path

from ...core.problems import Fault
from ...protocol.types import DataFile
from ..database import Database
from .base import Format, Staged, Wanted


@dataclass(frozen=True)
class Unsupported(Format):
    cure: str

    def stage(self, database: Database, file: DataFile, wanted: Wanted, copy: Path) -> Staged:
        raise Fault(f"{file.path.suffix.lower()} files are not read", self.cure)
