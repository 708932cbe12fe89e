"""Whether the records follow one another in time, so that a random split would let a model read its
neighbours.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from ...core.hashing import row_hashes
from ...core.numerals import in_full
from ...core.records import Array, Category, Column, Records
from ...partitions.windows import EPOCH, usual_length
from ...protocol.times import Duration
from ..findings.skill import as_target
from ..names import TIME_WORDS, words_in
from .panel import YEARS, looks_like_time, numbers_or_codes

FEWEST_TIMES = 20
REGULAR = 0.6  # the share of steps that are the usual one
PERSISTENT, MATTERS = 0.3, 0.2  # the correlation between neighbouring times; their share of the variance
VALIDATION_FROM, TEST_FROM = 0.6, 0.8
FEWEST_YEARS, MOST_IN_A_YEAR = 5, 366
PERIOD_LABEL = re.compile(r"(?:19|20)\d\d[-/ ]?[-/ MmQqWw]\d\d?")  # 2024-03, 2024Q1
LATEST_DAY = 50_000  # from 1970; a later one stands for no end


@dataclass(frozen=True)
class TimeSeries:
    column: str
    is_date: bool
    validation_from: float
    test_from: float
    last: float
    step: Duration
    labels: Mapping[float, str]  # if the times are texts

    def in_sql(self, time: float) -> str:
        return f"'{self.labels[time]}'" if self.labels else in_full(time)

    @property
    def freeze_date(self) -> date:
        """The day by which the last record's outcome is complete."""
        return (self.step * -1).before(EPOCH + timedelta(int(self.last)))


def series_in(records: Records, types: Mapping[str, str]) -> TimeSeries | None:
    """Dates come first, and then periods and numbers that are named as a time."""
    columns = records.inputs.columns
    for name in sorted(columns, key=lambda name: types[name] != "date"):
        is_date, (column, labels) = types[name] == "date", _as_times(columns[name])
        if np.isnan(column).any() or not (labels or looks_like_time(name, column, types[name])):
            continue
        times = np.unique(column)
        if is_date and times[-1] > LATEST_DAY:
            continue
        is_named = bool(words_in(name) & TIME_WORDS)
        if _is_series(records, column, is_date or bool(labels), is_named) or (
            not (is_date or labels) and len(times) >= FEWEST_YEARS and _has_parts(records, name)
        ):
            cuts = np.quantile(
                np.floor(column) if is_date else column, [VALIDATION_FROM, TEST_FROM], method="higher"
            )
            if times[0] + is_date <= cuts[0] < cuts[1]:
                step = usual_length(times[:-1], times[1:])
                return TimeSeries(
                    name, is_date, float(cuts[0]), float(cuts[1]), float(times[-1]), step, labels
                )
    return None


def _as_times(column: Column) -> tuple[Array, dict[float, str]]:
    """Periods that are written alike sort as text, and become the numbers that their digits make."""
    if not isinstance(column, Category):
        return column, {}
    levels = (column := column.present()).levels
    if not all(map(PERIOD_LABEL.fullmatch, levels)) or len({re.sub(r"\d", "0", own) for own in levels}) > 1:
        return np.full(len(column), np.nan), {}
    numbers = [float(re.sub(r"\D", "", level)) for level in levels]
    return np.array(numbers)[column.codes], dict(zip(numbers, levels, strict=True))


def _is_series(records: Records, column: Array, is_calendar: bool, is_named: bool) -> bool:
    times, index = np.unique(column, return_inverse=True)
    if len(times) < FEWEST_TIMES:
        return False
    steps = np.diff(times)
    is_regular = np.mean(np.abs(steps / np.median(steps) - 1) < 0.12) >= REGULAR
    is_in_order = (np.diff(column) >= 0).all() or (np.diff(column) <= 0).all()
    # A number such as a time to an event is neither in order nor evenly spaced.
    if is_regular and is_in_order and len(times) >= 0.9 * len(column):
        return is_calendar or is_named
    return is_calendar and _persists(records, index)


def _has_parts(records: Records, year: str) -> bool:
    """Whether the years are in order, and each has one record for each month, quarter or week."""
    columns = records.inputs.columns
    years = np.asarray(columns[year])
    if (np.diff(years) < 0).any() or not YEARS[0] <= years[0] <= years[-1] <= YEARS[1]:
        return False
    parts = (
        numbers_or_codes(own) for name, own in columns.items() if name != year and words_in(name) & TIME_WORDS
    )
    return any(
        len(np.unique(part)) <= MOST_IN_A_YEAR
        and len(np.unique(row_hashes([years, part.astype(float)]))) == len(years)
        for part in parts
    )


def _persists(records: Records, time: Array) -> bool:
    """Whether the outcome at one time tells much of that at the next."""
    target, counts = as_target(records.rate)[0], np.bincount(time)
    means = np.bincount(time, target - target.mean()) / counts
    lagged = float(means[1:] @ means[:-1] / (len(means) - 1))
    return (
        lagged > max(PERSISTENT, 4 / len(means) ** 0.5) * np.mean(means**2)
        and lagged > MATTERS * target.var()
    )
