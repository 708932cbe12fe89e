"""A spreadsheet's total row would pass for the largest record."""

import numpy as np

from ..core.problems import Problem
from ..core.records import Array
from .database import Frame, literal
from .typed import TypedTable

LABELS = r"((grand|sub|overall)[ -]?)?(totals?|sum|summe|gesamt|totaal|totale|average|mean) ?(\(.*\))?:?"
LAST_ROWS = 3


def total_row_problems(table: TypedTable, outcome: str | None) -> list[Problem]:
    if (row := _labelled_total(table.frame)) is not None:
        return [table.origin.problem(row, "this is a total row, not a record", "remove it")]
    value = table.values.get(outcome or "")
    if value and value.type == "number" and _ends_with_sum(np.nan_to_num(table.frame.numbers(value.sql))):
        cause = f"{outcome} here is the sum of all the rows above, so this looks like a total row"
        return [table.origin.problem(table.frame.size - 1, cause, "remove it; if it is a record, move it up")]
    return []


def _labelled_total(frame: Frame) -> int | None:
    label = f"lower(trim({frame.tables[0]}.label))"
    near_end = f"{frame.row} >= {frame.size - LAST_ROWS} AND regexp_full_match({label}, '{LABELS}')"
    for row, text in frame.database.rows(frame.query(frame.row, label, where=near_end)):
        # A level that happens to be called Total occurs more than once.
        if frame.totals(f"count(*) FILTER ({label} = {literal(text)})") == (1,):
            return row
    return None


def _ends_with_sum(amounts: Array) -> bool:
    if not amounts[-1] or np.count_nonzero(amounts) <= 8:  # among so few, it may be chance
        return False
    return bool(np.isclose(amounts[:-1].sum(), amounts[-1], rtol=1e-6, atol=0))
