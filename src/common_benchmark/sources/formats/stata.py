"""Stata data sets. A week, a month, a quarter or a half-year is read as its first day."""

import re

from .statistical import FIRST_DAY, Statistical, after_first_day

MONTHS_IN = {"M": 1, "Q": 3, "H": 6}


class Stata(Statistical):
    reader = "read_dta"

    def moment(self, column: str, display_format: str) -> str | None:
        match = re.match(r"%-?(?:T([CDWMQH])|D)", display_format)
        if not match:
            return None
        unit = match[1] or "D"
        if unit == "C":
            return after_first_day(f"{column} * 1e3")
        if unit == "D":
            return after_first_day(f"floor({column}) * 86400e6")
        if unit == "W":  # every year has 52, from 1 January
            years = f"floor({column} / 52)::INTEGER"
            return f"({FIRST_DAY} + to_years({years}) + to_weeks(({column} - 52 * {years})::INTEGER))"
        return f"({FIRST_DAY} + to_months(floor({column})::INTEGER * {MONTHS_IN[unit]}))"
