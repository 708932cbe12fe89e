"""Records as stretches of time, which is all that columns from other rows need to know of them."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..protocol.times import Duration
from ..sources.text_table import TextTable


@dataclass(frozen=True)
class Periods:
    """SQL for whose each record is, and for its outcome window."""

    table: TextTable
    key: str
    start: str = "NULL"
    end: str = "NULL"

    def query(self, where: str = "", **columns: str) -> str:
        """The columns `row` and `key`, and any others."""
        frame = self.table.frame
        named = {"row": frame.row, "key": self.key, **columns}
        return frame.query(*(f"{sql} AS {name}" for name, sql in named.items()), where=where)


def joined(texts: Iterable[str]) -> str:
    """Several columns as one key, which is null if any of them is."""
    return f"({' || chr(31) || '.join(texts)})"


def interval(duration: Duration) -> str:
    return f"(to_months({duration.months}) + to_days({duration.days}))"
