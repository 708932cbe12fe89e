"""What would make a bare file's numbers pass for text: markers of a missing value, and rows that are no
records.
"""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from ...core.problems import Problem
from ...core.records import MISSING_LEVEL, Array, Category
from ...core.words import shown
from ...sources.numbers import read_number
from ...sources.typed import TypedTable
from ..keys import DATE_LIKE

ANYWHERE = {"?", "#N/A", "\\N", "NULL"}
# SAS and Stata write their special missing values as .A to .Z.
AMONG_NUMBERS = re.compile(r"n/?a|null|nan|none|-+|\.[a-z_]?", re.IGNORECASE)
PLACEHOLDERS = (-999, -9999, -99999)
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
    return (*sorted(found), *_placeholders(table))


def _are_values(texts: set[str]) -> bool:
    return all(read_number(text)[0] or re.fullmatch(DATE_LIKE, text) for text in texts)


def _placeholders(table: TypedTable) -> list[str]:
    """Those that stand far below every other value, in each column that has them."""
    numbers = [own.sql for own in table.values.values() if own.type == "number"]
    lowest = table.frame.totals(*(f"min({sql})" for sql in numbers))
    found = []
    for marker in sorted(set(PLACEHOLDERS).intersection(lowest)):
        having = [sql for sql, low in zip(numbers, lowest, strict=True) if low is not None and low <= marker]
        others = table.frame.totals(*(f"min({sql}) FILTER ({sql} NOT IN {PLACEHOLDERS})" for sql in having))
        found += [str(int(marker))] if all(low is None or low > marker / 10 for low in others) else []
    return found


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
