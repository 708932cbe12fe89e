"""A pandas data frame, read as the Parquet file that it would make."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...protocol.types import DataFile
from ..database import Database, literal
from .parquet import Parquet


@dataclass(frozen=True, eq=False)
class FrameFile(DataFile):
    frame: Any = None


class DataFrame(Parquet):
    def copy(self, database: Database, file: DataFile, target: Path) -> None:
        assert isinstance(file, FrameFile)
        # An index with a name is a column, such as the id.
        frame = file.frame.reset_index() if any(file.frame.index.names) else file.frame
        database.connection.register("frame", frame.rename(columns=str))
        database.connection.execute(
            f"COPY frame TO {literal(target)} (FORMAT parquet, COMPRESSION uncompressed)"
        )
