"""CSV as this tool writes it: safe to open in a spreadsheet, with numbers at full precision."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO

import numpy as np

from .numerals import NUMBER
from .records import Array, Category, batches
from .texts import Texts, in_rows

FORMULA_STARTS = "=+-@'"
NEEDS_QUOTES = re.compile('[,"\n\r]')


@dataclass(frozen=True, eq=False)
class Numerals:
    """Numbers that have been written already."""

    texts: Texts

    def __len__(self) -> int:
        return len(self.texts)


type CsvColumn = Sequence[str] | Array | Category | Texts | Numerals


def guarded(text: str) -> str:
    """A leading quote keeps a spreadsheet from running text as a formula."""
    return "'" + text if text and text[0] in FORMULA_STARTS and not NUMBER.fullmatch(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and guarded(text[1:]) == text else text


def csv_text(*columns: tuple[str, CsvColumn]) -> str:
    return csv_bytes(*columns).decode()


def csv_bytes(*columns: tuple[str, CsvColumn]) -> bytes:
    file = io.BytesIO()
    write_csv(file, *columns)
    return file.getvalue()


def write_csv(file: IO[bytes], *columns: tuple[str, CsvColumn]) -> None:
    file.write((",".join(_cell(name) for name, _ in columns) + "\n").encode(errors="replace"))
    coded = [_as_cells(column) for _, column in columns]
    for batch in batches(len(columns[0][1])):
        pieces: list[Texts | bytes] = []
        for cells, codes in coded:
            pieces += [cells[batch if codes is None else codes[batch]], b","]
        file.write(in_rows([*pieces[:-1], b"\n"]))


def _as_cells(column: CsvColumn) -> tuple[Texts, Array | None]:
    """One for each record, or for each distinct value, with the records' codes."""
    if isinstance(column, Category):
        return Texts.of(list(map(_cell, column.levels))), column.codes
    if isinstance(column, Numerals):
        return column.texts, None
    if isinstance(column, np.ndarray) and column.dtype.kind == "f":
        # Outcomes, baselines and rating cells repeat, and writing a float is the slow part.
        values, codes = np.unique(column, return_inverse=True)
        written = [repr(value).removesuffix(".0") if value == value else "" for value in values.tolist()]
        return Texts.of(written), codes
    texts = column if isinstance(column, Texts) else Texts.of(list(column))
    if texts.may_hold(b',"\n\r') or texts.may_start_with(FORMULA_STARTS.encode()):
        texts = Texts.of([_cell(text) for batch in batches(len(texts)) for text in texts[batch].strings()])
    return texts, None


def _cell(text: str) -> str:
    text = guarded(text)
    return '"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text


def csv_rows(content: bytes) -> list[list[str]]:
    """The rows of a file that `csv_text` wrote, below its header."""
    rows = list(csv.reader(io.StringIO(content.decode(), newline="")))[1:]
    return [list(map(unguarded, row)) for row in rows] if b"'" in content else rows
