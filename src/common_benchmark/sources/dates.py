"""A column of dates. SQL reads the plain ISO ones, and Python the distinct values of any other."""

import re
from dataclasses import dataclass

import numpy as np

from ..protocol.dates import DateFault, TwoDigitYear, read_dates
from .layout import ColumnLayout
from .text_column import Converted, TextColumn
from .values import Value

ISO = r"([129]\d{3}|0001)-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?"
DAY_NUMBER = r"\d{5}(\.\d+)?"
ENOUGH_DIGITS = re.compile(r"\d.*\d\d|\d\d.*\d")


@dataclass(frozen=True)
class _Timestamps:
    sql: str
    shape: str = ""  # the format in which they were found, if Python read them
    zoned: bool = False


def as_date(column: TextColumn, date_format: str | None) -> Converted | None:
    """None if the column is not declared a date, and does not look like one."""
    try:
        found = None if date_format else _read_iso(column)
        found = found or _read_written(column, date_format)
    except DateFault as fault:
        # Codes such as 10-11-12 are too common to be taken for dates unasked.
        may_be_code = isinstance(fault, TwoDigitYear) and "/" not in fault.text
        if may_be_code and not column.is_declared:
            return None
        fix = "write its dates as the study's file does, or as 2025-06-30" if column.layout else fault.fix
        unclear = column.first_with(fault.text, fault.worded(column.show), fix)
        return Converted(Value("NULL::DATE", "date"), unclear=unclear)
    return _converted(column, found) if found else None


def _read_iso(column: TextColumn) -> _Timestamps | None:
    frame, text = column.frame, column.text
    (moment,) = frame.add(
        f"CASE WHEN regexp_full_match({text}, '{ISO}') THEN TRY_CAST({text} AS TIMESTAMP) END"
    )
    read, given = frame.totals(f"count({moment})", f"count({text})")
    return _Timestamps(moment) if read == given else None


def _read_written(column: TextColumn, date_format: str | None) -> _Timestamps | None:
    texts = column.distinct()
    if not column.is_declared and not all(ENOUGH_DIGITS.search(text[:40]) for text in texts):
        return None
    dates = read_dates(texts, date_format, column.layout.date_shape if column.layout else "")
    if not column.is_declared and np.isnan(dates.micros).any():
        return None
    words, micros = column.words(), dict(zip(texts, dates.micros, strict=True))
    sql = column.frame.add_by_level(words, [micros.get(word, np.nan) for word in words.levels])
    return _Timestamps(f"make_timestamp({sql}::BIGINT)", dates.shape, dates.zoned)


def _converted(column: TextColumn, found: _Timestamps) -> Converted:
    (has_times,) = column.frame.totals(f"bool_or({found.sql} <> {found.sql}::DATE)")
    # Arithmetic on days differs from that on moments, so new records keep the study's kind.
    are_moments = bool(has_times or (column.layout and column.layout.has_times))
    value = Value(found.sql if are_moments else f"{found.sql}::DATE", "date")
    cause = "{} is not a date" + (f" in this column's format ({found.shape})" if found.shape else "")
    fix = "write all its dates one way, give date_format, or if it means missing, list it under missing"
    if not found.shape and _are_day_numbers(column):
        fix = "these look like a spreadsheet's day numbers; format the column as dates, and save it again"
    layout = ColumnLayout("date", date_shape=found.shape, has_times=are_moments)
    zoned = found.zoned if has_times or found.zoned else None
    return Converted(value, column.unread(value, cause, fix), zoned=zoned, layout=layout)


def _are_day_numbers(column: TextColumn) -> bool:
    return bool(column.frame.totals(f"bool_and(regexp_full_match({column.text}, '{DAY_NUMBER}'))")[0])
