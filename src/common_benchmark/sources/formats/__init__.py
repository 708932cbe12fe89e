"""The format of a file, by the ending of its name."""

from ...protocol.types import WORKBOOK_ENDINGS, DataFile
from .base import Format
from .data_frame import DataFrame, FrameFile
from .delimited import Delimited, Gzipped
from .parquet import Parquet
from .sas import Sas, SasTransport
from .stata import Stata
from .unsupported import Unsupported
from .workbook import Workbook

FORMATS: dict[str, Format] = {
    ".gz": Gzipped(),
    ".parquet": Parquet(),
    ".pq": Parquet(),
    **dict.fromkeys(WORKBOOK_ENDINGS, Workbook()),
    ".sas7bdat": Sas(),
    ".xpt": SasTransport(),
    ".dta": Stata(),
    **dict.fromkeys((".zip", ".7z"), Unsupported("unpack it")),
    **dict.fromkeys((".rds", ".rdata", ".rda", ".sav", ".feather"), Unsupported("save it as CSV or Parquet")),
    **dict.fromkeys((".sqlite", ".db"), Unsupported("draw its rows into a file with `benchmark extract`")),
}


def format_of(file: DataFile) -> Format:
    """Delimited text goes by many endings: .csv, .txt, .tsv, .dat, or none."""
    return DataFrame() if isinstance(file, FrameFile) else FORMATS.get(file.path.suffix.lower(), Delimited())
