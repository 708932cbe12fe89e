"""What would make a bare file's numbers pass for text: markers of a missing value, and rows that are no
records.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile

import numpy as np

from ...core.numerals import in_full
from ...core.problems import Problem
from ...core.records import MISSING_LEVEL, Array, Category
from ...core.words import shown
from ...sources.numbers import read_number
from ...sources.typed import TypedTable
from ..keys import DATE_LIKE

ANYWHERE = {"?", "#N/A", "\\N", "NULL"}
# SAS and Stata write their special missing values as .A to .Z.
AMONG_NUMBERS = re.compile(r"n/?a|null|nan|none|unknown|missing|-+|\.[a-z_]?", re.IGNORECASE)
PLACEHOLDER = re.compile(r"-9{2,}|-?9{2,}[789]")
FAR = 5  # times as far from zero as any other value on its side
NUMERIC = 0.9  # of its records, for a column to be one of numbers with a few texts


def _categories(table: TypedTable) -> Iterator[tuple[str, Category]]:
    return (
        (name, table.frame.category(own.sql)) for name, own in table.values.items() if own.type == "category"
    )


def missing_markers(table: TypedTable, outcome: str) -> tuple[str, ...]:
    found = {"#N/A" for flaw in table.flaws if table.frame.holds(f"{flaw.text} = '#N/A'").any()}
    for name, column in _categories(table):
        levels = set(column.levels) - {MISSING_LEVEL}
        markers = {level for level in levels if AMONG_NUMBERS.fullmatch(level)} | (levels & ANYWHERE)
        if markers and (rest := levels - markers) and _are_values(rest):
            found |= markers - {"NA"}  # which a number or a date takes as missing in any case
        found |= levels & (
            ANYWHERE | ({"NA"} if name == outcome and not _are_values(levels - markers) else set())
        )
    return tuple(sorted(found))


def _are_values(texts: set[str]) -> bool:
    return all(read_number(text)[0] or re.fullmatch(DATE_LIKE, text) for text in texts)


def placeholders_in(values: Array) -> list[int]:
    """Numbers such as -99, 998 or 999999 that stand far from all others, and so for a missing value."""
    found = []
    for side in (1, -1):
        outward = np.unique(values[values * side > 0] * side)[::-1]
        odd = list(takewhile(lambda size: PLACEHOLDER.fullmatch(in_full(side * size)), outward[:3]))  # noqa: B023
        others = values[~np.isin(values * side, odd) & ~np.isnan(values)] * side
        if odd and len(others) > len(values) / 2 and odd[-1] > FAR * others.max():
            found += [side * int(size) for size in odd]
    return sorted(found)


def is_mostly_numbers(column: Category) -> bool:
    some = column.levels[:: 1 + len(column.levels) // 200]
    return bool(np.mean([bool(read_number(level)[0]) for level in some]) >= NUMERIC)


def stray_rows(table: TypedTable, outcome: str) -> Iterator[Problem]:
    """A second header, a row of units, or the header again: text in most of the columns of numbers."""
    texts: dict[str, Array] = {}
    for name, column in _categories(table):
        if len(column.levels) > 2 and read_number(column.levels[column.codes[-1]])[0]:
            is_text = np.array(
                [level != MISSING_LEVEL and not read_number(level)[0] for level in column.levels]
            )
            if 0 < (rows := is_text[column.codes]).mean() <= 1 - NUMERIC:
                texts[name] = np.flatnonzero(rows)
    counts = Counter(row for rows in texts.values() for row in rows.tolist())
    numeric = len(texts) + sum(own.type == "number" for own in table.values.values())
    if not counts or 2 * (most := max(counts.values())) <= numeric:
        return
    row = min(row for row, count in counts.items() if count == most)
    if most > 1 or row == 0:
        fix = "remove this line"
        if row == 0 and (name := table.frame.value_at(table.texts[outcome], 0)):
            fix += f"; or if it is the true header, give its name for the outcome: --outcome {shown(name)}"
        yield table.origin.problem(
            row, "this row has text where the others have numbers, as a second header has", fix
        )
