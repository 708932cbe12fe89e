"""The format of a file, by the ending of its name."""

from ...protocol.types import DataFile
from .base import Format
from .data_frame import DataFrame, FrameFile
from .delimited import Delimited, Gzipped
from .excel import Excel
from .parquet import Parquet
from .unsupported import Unsupported

FORMATS: dict[str, Format] = {
    ".gz": Gzipped(),
    ".parquet": Parquet(),
    ".pq": Parquet(),
    ".xlsx": Excel(),
    ".xlsm": Excel(),
    **dict.fromkeys((".xls", ".xlsb", ".ods", ".zip", ".sas7bdat", ".rds"), Unsupported()),
}


def format_of(file: DataFile) -> Format:
    """Delimited text goes by many endings: .csv, .txt, .tsv, .dat, or none."""
    return DataFrame() if isinstance(file, FrameFile) else FORMATS.get(file.path.suffix.lower(), Delimited())
