"""Find the delimiter and the header among a file's first lines."""

import csv
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from ..protocol.words import folded

DELIMITERS = (",", ";", "\t", "|")
LINES_SEARCHED = 200


@dataclass(frozen=True)
class Header:
    names: tuple[str, ...]
    delimiter: str
    last_line: int  # a quoted name can run over several lines


def cells_of(lines: Iterable[str], delimiter: str) -> "csv._reader":  # type: ignore[name-defined]
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def find_header(lines: list[str], wanted: Collection[str], delimiter: str | None) -> Header | None:
    """The row with most of the wanted names. Failing that, the first that is as full as the records."""
    names = {folded(name) for name in wanted}
    marks = [delimiter] if delimiter else DELIMITERS
    for mark in marks if lines and len(names) > 1 and '"' not in lines[0] else ():
        first = lines[0].split(mark)
        if names <= set(map(folded, first)):  # the usual case
            return Header(tuple(" ".join(cell.split()) for cell in first), mark, 1)
    best: tuple[tuple[int, ...], Header] | None = None
    for mark in marks:
        reader = cells_of(lines, mark)
        try:
            rows = [(cells, reader.line_num) for cells in reader if any(map(str.strip, cells))]
        except csv.Error:
            rows = [(lines[0].split(mark), 1)]
        if not rows:
            continue
        usual_width, agreeing = Counter(len(cells) for cells, _ in reversed(rows)).most_common(1)[0]
        fullest = max(_filled(cells) for cells, _ in rows)
        for cells, line in rows:
            matched = len(names.intersection(map(folded, cells)))
            # R leaves the name of its row labels empty.
            full = len(cells) >= usual_width and _filled(cells) + (not cells[0].strip()) >= 0.8 * fullest
            rank = (matched, usual_width > 1, full, agreeing, usual_width)
            if best is None or rank > best[0]:
                best = rank, Header(tuple(" ".join(cell.split()) for cell in cells), mark, line)
    return best[1] if best else None


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)
