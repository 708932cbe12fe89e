"""A spreadsheet's total row would pass for the largest record."""

import numpy as np

from ..protocol.problems import Problem
from .database import literal
from .typed import TypedTable

LABELS = r"((grand|sub|overall)[ -]?)?(totals?|sum|summe|gesamt|totaal|totale|average|mean) ?(\(.*\))?:?"
LAST_ROWS = 3


def total_row_problems(table: TypedTable, outcome: str | None) -> list[Problem]:
    frame = table.frame
    label = f"lower(trim({frame.tables[0]}.label))"
    last = f"{frame.row} >= {frame.size - LAST_ROWS} AND regexp_full_match({label}, '{LABELS}')"
    for row, text in frame.database.rows(frame.query(frame.row, label, where=last)):
        # A level that happens to be called Total occurs more than once.
        if frame.totals(f"count(*) FILTER ({label} = {literal(text)})") == (1,):
            return [table.origin.problem(row, "this is a total row, not a record", "remove it")]
    value = table.values.get(outcome or "")
    if value and value.type == "number":
        amounts = np.nan_to_num(frame.numbers(value.sql))
        if (
            amounts[-1]
            and np.count_nonzero(amounts) > 8
            and np.isclose(amounts[:-1].sum(), amounts[-1], 1e-6, 0)
        ):
            cause = f"{outcome} here is the sum of all the rows above, so this looks like a total row"
            return [table.origin.problem(frame.size - 1, cause, "remove it; if it is a record, move it up")]
    return []
