"""Last period's value: from the record whose outcome window ends as this one's starts."""

from dataclasses import dataclass
from datetime import date

from ..core.problems import InvalidInput
from ..core.records import Array
from ..core.words import listed
from ..protocol.types import ColumnSpec, ColumnType
from ..sources.database import literal
from ..sources.values import Value, text_of
from .computing import Derived
from .periods import Periods, check_zeros


@dataclass(frozen=True)
class History:
    """The periods in which to look, with their values as they stood when each ended."""

    periods: Periods
    value: Value
    known_until: date | None = None  # of a period that ends later, the file has only a part


def previous(name: str, spec: ColumnSpec, now: Periods, own: History, earlier: History | None) -> Derived:
    """From the same file, or for new records, failing that from the study's."""
    sql, links = _look_up(spec, now, own)
    warnings = {}
    if earlier:
        check_zeros(now, earlier.periods, spec.by)
        sql = f"coalesce({sql}, {_look_up(spec, now, earlier)[0]})"
    elif (links < 0).all():
        warnings[spec.key] = (
            f"{name} is missing throughout: no outcome window ends exactly at the prediction time of "
            f"another record with the same {listed(spec.by)}."
        )
    return Derived(Value(sql, spec.type), warnings=warnings, links=links)


def can_carry(source: ColumnType, wanted: ColumnType) -> bool:
    return wanted in ("category", source) or {source, wanted} == {"number", "boolean"}


def _cast(value: Value, wanted: ColumnType) -> str:
    casts = {
        "category": text_of(value),
        "number": f"({value.sql})::DOUBLE",
        "boolean": f"({value.sql})::BOOLEAN",
        "date": value.sql,
    }
    return casts[wanted]


def _look_up(spec: ColumnSpec, now: Periods, history: History) -> tuple[str, Array]:
    """SQL for the value, and the row of the history that each record reads, or -1."""
    frame, past = now.table.frame, history.periods
    is_whole = f"{past.end} > {past.start}"
    if history.known_until:
        is_whole += f" AND {past.end}::DATE <= {literal(history.known_until)}"
    ended = past.query(moment=past.end, value=_cast(history.value, spec.type), where=is_whole)
    value, first, last = frame.add_query(
        f"""SELECT value AS c0, coalesce(earliest, -1) AS c1, coalesce(latest, -1) AS c2
        FROM ({now.query(moment=now.start)}) now
        LEFT JOIN (SELECT key, moment, any_value(value) AS value, min(row) AS earliest, max(row) AS latest
                   FROM ({ended}) GROUP BY key, moment) USING (key, moment) ORDER BY now.row""",
        3,
    )
    links, rivals = frame.array(first), frame.array(last)
    if (is_unclear := links != rivals).any():
        origin, row = past.table.origin, int(is_unclear.argmax())
        cause = (
            f"this record and the one on {origin.place_of(int(links[row]))} have the same "
            f"{listed(spec.by)} and end together, so the previous record is not clear"
        )
        raise InvalidInput(origin.problem(int(rivals[row]), cause, "add a column to by"))
    return value, links
