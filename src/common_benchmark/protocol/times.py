"""Dates and durations as a protocol writes them."""

import calendar
import math
import re
from dataclasses import dataclass
from datetime import date, timedelta

from ..core.problems import Fault
from ..core.words import shown
from .dates import EPOCH, read_dates

UNITS = {"day": (0, 1), "week": (0, 7), "month": (1, 0), "quarter": (3, 0), "year": (12, 0)}


@dataclass(frozen=True)
class Duration:
    months: int
    days: int

    def __str__(self) -> str:
        count, unit = (self.months, "month") if self.months else (self.days, "day")
        return f"{count} {unit}{'' if count == 1 else 's'}"

    def __mul__(self, times: int) -> Duration:
        return Duration(self.months * times, self.days * times)

    def before(self, day: date) -> date:
        year, month = divmod(day.year * 12 + day.month - 1 - self.months, 12)
        month_end = calendar.monthrange(year, month + 1)[1]
        return date(year, month + 1, min(day.day, month_end)) - timedelta(self.days)


def parse_duration(text: str) -> Duration:
    match = re.fullmatch(rf"([0-9]{{1,5}})\s*({'|'.join(UNITS)})s?", text.strip().lower())
    if match:
        months, days = (int(match[1]) * size for size in UNITS[match[2]])
        if 0 < months * 31 + days <= 75_000:
            return Duration(months, days)
    raise Fault(
        f"{shown(text)} is not a duration of up to 200 years",
        "write a whole number of days, weeks, months, quarters or years, as in 12 months",
    )


def parse_date(text: str) -> date:
    """In any form that can be read only one way."""
    fix = "write it year first, as in 2025-06-30"
    try:
        (micros,) = read_dates([text.strip()], None).micros
    except Fault as fault:
        raise Fault(fault.cause, fix) from None
    if math.isnan(micros) or (moment := EPOCH + timedelta(microseconds=micros)).year < 1000:
        raise Fault(f"{shown(text)} is not a date", fix)
    return moment.date()


def parse_start(text: str) -> date | Duration:
    return parse_duration(text) if re.search(r"[ymkrs]$", text.strip().lower()) else parse_date(text)
