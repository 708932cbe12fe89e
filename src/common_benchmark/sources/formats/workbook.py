"""A spreadsheet, from Excel or LibreOffice. Its sheet is turned into CSV, and read as that."""

import csv
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, time
from io import StringIO
from itertools import product
from typing import IO, Any

from ...core.problems import Fault
from ...core.words import folded, listed, shown, suggestion
from ...protocol.types import DataFile
from ..cell_errors import MERGED, UNCOMPUTED
from ..header import LINES_SEARCHED, find_header
from .delimited import Delimited
from .workbook_xml import spans_in_ods, uncomputed_formulas

type Sheet = list[list[Any]]


class Workbook(Delimited):
    has_own_types = has_cells = True

    def delimiter(self, file: DataFile) -> str:
        return ","

    def open(self, file: DataFile, wanted: Collection[str]) -> IO[str]:
        from python_calamine import CalamineError, CalamineWorkbook

        try:
            with file.path.open("rb") as stream:
                book = CalamineWorkbook.from_filelike(stream)
            spans = spans_in_ods(file.path)
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=spans is None)
                for name in _names(book, file)
            }
            cells = {
                name: own.to_python(skip_empty_area=False, preserve_errors=True)
                for name, own in sheets.items()
            }
            name = _likeliest(cells, wanted)
        except CalamineError as error:
            raise OSError(str(error)) from None
        rows = cells[name]
        header = find_header(_as_csv(rows[:LINES_SEARCHED]).readlines(), wanted, ",")
        # The library gives these cells as empty, and they would pass for missing values.
        lost = dict.fromkeys(uncomputed_formulas(file.path, name), UNCOMPUTED)
        for span in sheets[name].merged_cell_ranges if spans is None else spans.get(name, ()):
            lost |= dict.fromkeys(_covered(rows, *span), MERGED)
        for (row, column), mark in lost.items():
            if header and header.last_line <= row < len(rows) and column < len(rows[row]):
                rows[row][column] = mark
        return _as_csv(rows)


def _names(book: Any, file: DataFile) -> list[str]:
    """The sheet that is asked for, or else all of them."""
    names = [name for name in book.sheet_names if not file.sheet or folded(name) == folded(file.sheet)]
    if not names:
        raise Fault(f"there is no sheet {shown(file.sheet)}", suggestion(file.sheet, book.sheet_names))
    return names


def _covered(rows: Sheet, first: tuple[int, int], last: tuple[int, int]) -> list[tuple[int, int]]:
    """The cells that show the value of the first, and hold none."""
    if first[0] >= len(rows) or first[1] >= len(rows[0]) or rows[first[0]][first[1]] == "":
        return []
    cells = product(
        range(first[0], min(last[0] + 1, len(rows))), range(first[1], min(last[1] + 1, len(rows[0])))
    )
    return [(row, column) for row, column in cells if rows[row][column] == ""]


def _as_csv(rows: Sheet) -> StringIO:
    text = StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell_text, row) for row in rows)
    text.seek(0)
    return text


def _likeliest(sheets: Mapping[str, Sheet], wanted: Collection[str]) -> str:
    """The one that has most of the wanted names in a row."""
    sought = {folded(name) for name in wanted}

    def names_in(row: Sequence[object]) -> int:
        return len(sought & {folded(str(cell)) for cell in row})

    found = {name: max(map(names_in, rows[:LINES_SEARCHED]), default=-1) for name, rows in sheets.items()}
    likely = [name for name in sheets if found[name] == max(found.values())]
    if len(likely) > 1:
        cause = f"the sheets {listed(map(shown, likely))} could each hold the data"
        raise Fault(cause, "name one with sheet")
    return likely[0]


def _cell_text(cell: object) -> str:
    cell = getattr(cell, "value", cell)  # an error, such as #DIV/0!
    if isinstance(cell, datetime) and cell.time() == time():
        cell = cell.date()
    return str(cell).removesuffix(".0") if isinstance(cell, float) else " ".join(str(cell).splitlines())
