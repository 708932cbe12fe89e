"""An .xlsx workbook. Its sheet is turned into CSV, and read as that."""

import csv
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, time
from io import StringIO
from typing import IO

from ...core.problems import Fault
from ...core.words import folded, listed, shown, suggestion
from ...protocol.types import DataFile
from ..header import LINES_SEARCHED
from .delimited import Delimited

Sheet = Sequence[Sequence[object]]


class Excel(Delimited):
    has_own_types = True

    def delimiter(self, file: DataFile) -> str:
        return ","

    def open(self, file: DataFile, wanted: Collection[str]) -> IO[str]:
        sheet = _likeliest(_sheets(file), wanted)
        text = StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(_cell_text, row) for row in sheet)
        text.seek(0)
        return text


def _sheets(file: DataFile) -> Mapping[str, Sheet]:
    """The sheet that is asked for, or else all of them."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with file.path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        names = [name for name in book.sheet_names if not file.sheet or folded(name) == folded(file.sheet)]
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False, preserve_errors=True
            )
            for name in names
        }
    except CalamineError as error:
        raise OSError(str(error)) from None
    if not sheets:
        raise Fault(f"there is no sheet {shown(file.sheet)}", suggestion(file.sheet, book.sheet_names))
    return sheets


def _likeliest(sheets: Mapping[str, Sheet], wanted: Collection[str]) -> Sheet:
    """The one that has most of the wanted names in a row."""
    sought = {folded(name) for name in wanted}

    def names_in(row: Sequence[object]) -> int:
        return len(sought & {folded(str(cell)) for cell in row})

    found = {name: max(map(names_in, rows[:LINES_SEARCHED]), default=-1) for name, rows in sheets.items()}
    likely = [name for name in sheets if found[name] == max(found.values())]
    if len(likely) > 1:
        cause = f"the sheets {listed(map(shown, likely))} could each hold the data"
        raise Fault(cause, "name one with sheet")
    return sheets[likely[0]]


def _cell_text(cell: object) -> str:
    cell = getattr(cell, "value", cell)  # an error, such as #DIV/0!
    if isinstance(cell, datetime) and cell.time() == time():
        cell = cell.date()
    return str(cell).removesuffix(".0") if isinstance(cell, float) else " ".join(str(cell).splitlines())
