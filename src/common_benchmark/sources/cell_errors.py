"""What a spreadsheet shows where it has no value. Read as text, each would be a level."""

from .database import Frame
from .flaws import Flaw, flaws_where

# The first two are ours, for cells that would otherwise look empty.
MERGED, UNCOMPUTED = "#MERGED!", "#UNCOMPUTED!"
ERRORS = (
    "#(N/A|NAME\\?|GETTING_DATA|(REF|DIV/0|VALUE|NUM|NULL|SPILL|CALC|FIELD|BLOCKED|CONNECT|BUSY|UNKNOWN)!)"
)
KINDS = {
    MERGED: (
        "a merged cell has its value only in its first row and column",
        "unmerge the cells, and fill each of them in",
    ),
    UNCOMPUTED: (
        "a formula has no stored value",
        "open the workbook in Excel or LibreOffice, and save it again",
    ),
    ERRORS: (
        "{} is a spreadsheet's error",
        "mend its formula, or if it means missing, list it under missing beside the path",
    ),
}


def without_errors(frame: Frame, name: str, text: str) -> tuple[str, list[Flaw]]:
    """SQL for a column with those cells empty, and their flaws."""
    if not frame.totals(f"bool_or(starts_with({text}, '#'))")[0]:
        return text, []
    flaws = [
        flaw
        for pattern, (cause, fix) in KINDS.items()
        for flaw in flaws_where(frame, f"regexp_full_match({text}, '{pattern}')", name, text, cause, fix)
    ]
    return f"CASE WHEN NOT regexp_full_match({text}, '{'|'.join(KINDS)}') THEN {text} END", flaws
