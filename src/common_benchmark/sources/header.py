"""Find the delimiter and the header among a file's first lines."""

import csv
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from ..core.stored import Stored
from ..core.words import folded

DELIMITERS = (",", ";", "\t", "|")
LINES_SEARCHED = 200
LONGEST_ROW = 2_000_000  # as in DuckDB


@dataclass(frozen=True)
class Header(Stored):
    names: tuple[str, ...]
    delimiter: str
    last_line: int  # a quoted name can run over several lines

    @classmethod
    def of(cls, cells: Iterable[str], delimiter: str, last_line: int) -> Header:
        return cls(tuple(" ".join(cell.split()) for cell in cells), delimiter, last_line)


def cells_of(lines: Iterable[str], delimiter: str, strict: bool = False) -> csv._reader:  # type: ignore[name-defined]
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_ROW))
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def find_header(lines: list[str], wanted: Collection[str], delimiter: str | None) -> Header | None:
    """The row with most of the wanted names. Failing that, the first that is as full as the records."""
    names = {folded(name) for name in wanted}
    marks = [delimiter] if delimiter else DELIMITERS
    if lines and len(names) > 1 and '"' not in lines[0]:
        for mark in marks:
            first = lines[0].split(mark)
            if names <= set(map(folded, first)):  # the usual case
                return Header.of(first, mark, 1)
    ranked = (pair for mark in marks for pair in _ranked_rows(lines, mark, names))
    best = max(ranked, key=lambda pair: pair[0], default=None)
    return Header.of(*best[1]) if best else None


def _ranked_rows(
    lines: list[str], delimiter: str, names: set[str]
) -> Iterator[tuple[tuple[int, ...], tuple[list[str], str, int]]]:
    """How much each row looks like the header, with its cells, the delimiter and its last line."""
    reader = cells_of(lines, delimiter)
    try:
        rows = [(cells, reader.line_num) for cells in reader if any(map(str.strip, cells))]
    except csv.Error:
        rows = [(lines[0].split(delimiter), 1)]
    if not rows:
        return
    usual_width, agreeing = Counter(len(cells) for cells, _ in reversed(rows)).most_common(1)[0]
    fullest = max(_filled(cells) for cells, _ in rows)
    for cells, line in rows:
        matched = len(names.intersection(map(folded, cells)))
        # R leaves the name of its row labels empty.
        filled = _filled(cells) + (not cells[0].strip())
        is_full = len(cells) >= usual_width and filled >= 0.8 * fullest
        yield (matched, usual_width > 1, is_full, agreeing, usual_width), (cells, delimiter, line)


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)
