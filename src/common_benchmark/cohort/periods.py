"""Records as stretches of time, which is all that columns from other rows need to know of them."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..core.problems import InvalidInput
from ..core.words import counted, listed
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


def linking(texts: Iterable[str]) -> str:
    """A key that links two files. pandas writes 7 as 7.0 in any column that has a blank."""
    whole = "if(ends_with({0}, '.0'), regexp_replace({0}, '^(\\d+)\\.0$', '\\1'), {0})"
    return joined(map(whole.format, texts))


def interval(duration: Duration) -> str:
    return f"(to_months({duration.months}) + to_days({duration.days}))"


def check_zeros(new: Periods, others: Periods, names: Iterable[str]) -> None:
    """A spreadsheet turns the key 007 into 7, and the record would lose its past without a word."""
    loose = "regexp_replace(key, '(^|\\x1f)0+', '\\1', 'g')"
    found = f"""SELECT row, key, key IN (FROM known) AS is_same,
            {loose} IN (SELECT {loose} FROM known) AS is_alike
        FROM ({new.query()})"""
    ((exactly, loosely, row),) = new.table.frame.database.rows(
        f"""WITH known AS (SELECT DISTINCT key FROM ({others.query()}) WHERE key IS NOT NULL)
        SELECT count(*) FILTER (is_same AND key <> {loose}), count(*) FILTER (is_alike AND NOT is_same),
            min(row) FILTER (is_alike AND NOT is_same)
        FROM ({found})"""
    )
    if loosely > exactly:
        cause = (
            f"{listed(names)} matches {others.table.origin.file.path.name} only "
            f"if leading zeros are ignored ({counted(loosely, 'record')} in all)"
        )
        raise InvalidInput(
            new.table.origin.problem(
                row, cause, "write the keys alike in both; in a spreadsheet, format them as text"
            )
        )
