"""CSV as this tool writes it: safe to open in a spreadsheet, with numbers at full precision."""

import csv
import io
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from .numerals import NUMBER
from .records import Array, Category

FORMULA_STARTS = "=+-@'"
CsvColumn = Sequence[Any] | Array | Category


def guarded(text: str) -> str:
    """A leading quote keeps a spreadsheet from running text as a formula."""
    return "'" + text if text and text[0] in FORMULA_STARTS and not NUMBER.fullmatch(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and guarded(text[1:]) == text else text


def csv_text(*columns: tuple[str, CsvColumn]) -> str:
    pieces: list[list[str] | str] = []
    for position, (_, column) in enumerate(columns, start=1):
        before, after = "," * (position > 1), "\n" * (position == len(columns))
        if isinstance(column, Category):  # its few levels can carry the separators
            levels = np.array([before + level + after for level in csv_cells(column.levels)], dtype=object)
            pieces.append(levels[column.codes].tolist())
        else:
            pieces += [*before, csv_cells(column), *after]
    size = len(columns[0][1])
    flat = [""] * (size * len(pieces))
    for position, piece in enumerate(pieces):
        flat[position :: len(pieces)] = [piece] * size if isinstance(piece, str) else piece
    return ",".join(csv_cells([name for name, _ in columns])) + "\n" + "".join(flat)


def csv_cells(column: CsvColumn) -> list[str]:
    if isinstance(column, Category):
        return np.array(csv_cells(column.levels), dtype=object)[column.codes].tolist()
    if isinstance(column, np.ndarray) and column.dtype.kind == "f":
        # Outcomes, baselines and rating cells repeat, and writing a float is the slow part.
        values, codes = np.unique(column, return_inverse=True)
        texts = [repr(value).removesuffix(".0") if value == value else "" for value in values.tolist()]
        return np.array(texts, dtype=object)[codes].tolist()
    texts = column.tolist() if isinstance(column, np.ndarray) else list(column)
    if not _need_care("\x1f" + "\x1f".join(texts)):
        return texts
    return [
        '"' + text.replace('"', '""') + '"' if re.search('[,"\n\r]', text) else text
        for text in map(guarded, texts)
    ]


def _need_care(joined: str) -> bool:
    """A search for one character is many times as fast as a pattern."""
    needs_quotes = any(mark in joined for mark in ',"\n\r')
    return needs_quotes or any(start in joined and "\x1f" + start in joined for start in FORMULA_STARTS)


def csv_rows(content: bytes) -> list[list[str]]:
    """The rows of a file that `csv_text` wrote, below its header."""
    rows = list(csv.reader(io.StringIO(content.decode(), newline="")))[1:]
    return [list(map(unguarded, row)) for row in rows] if b"'" in content else rows
