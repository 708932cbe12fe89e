"""Values that do not fit their column."""

from dataclasses import dataclass

from ..core.records import Array
from ..core.words import shown
from .database import Frame


@dataclass(frozen=True)
class Flaw:
    """Records whose value is not valid. It is an error unless a rule excludes them on other grounds."""

    column: str
    rows: Array
    text: str  # SQL for the value to quote
    cause: str  # with {} where that value goes
    fix: str
    is_out_of_range: bool = False


@dataclass(frozen=True)
class BadValue:
    """One record's value, and what is wrong with it, in words."""

    column: str
    row: int
    cause: str
    fix: str


def flaws_where(frame: Frame, condition: str, column: str, text: str, cause: str, fix: str) -> list[Flaw]:
    """One flaw, or none if the condition holds for no record."""
    rows = frame.holds(condition)
    return [Flaw(column, rows, text, cause, fix)] if rows.any() else []


def quoted(value: object, is_personal: bool) -> str:
    return "the value" if is_personal else shown(str(value).removesuffix(".0"))
