"""Whether the records follow one another in time, so that a random split would let a model read its
neighbours.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from ...core.records import Array, Category, Records
from ...partitions.windows import EPOCH, usual_length
from ...protocol.times import Duration
from ..findings.skill import as_target
from ..names import TIME_WORDS, words_in
from .panel import looks_like_time

FEWEST_TIMES = 20
REGULAR = 0.6  # the share of steps that are the usual one
PERSISTENT, MATTERS = 0.3, 0.2  # the correlation between neighbouring times; their share of the variance
VALIDATION_FROM, TEST_FROM = 0.6, 0.8
LATEST_DAY = 50_000  # from 1970; a later one stands for no end


@dataclass(frozen=True)
class TimeSeries:
    column: str
    is_date: bool
    validation_from: float
    test_from: float
    last: float
    step: Duration

    @property
    def freeze_date(self) -> date:
        """The day by which the last record's outcome is complete."""
        return (self.step * -1).before(EPOCH + timedelta(int(self.last)))


def series_in(records: Records, types: Mapping[str, str]) -> TimeSeries | None:
    """Dates come first, and then numbers that are named as a time."""
    columns = records.inputs.columns
    for name in sorted(columns, key=lambda name: types[name] != "date"):
        column, is_date = columns[name], types[name] == "date"
        if (
            isinstance(column, Category)
            or np.isnan(column).any()
            or not looks_like_time(name, column, types[name])
        ):
            continue
        times, index = np.unique(column, return_inverse=True)
        if len(times) < FEWEST_TIMES or (is_date and times[-1] > LATEST_DAY):
            continue
        steps = np.diff(times)
        is_regular = np.mean(np.abs(steps / np.median(steps) - 1) < 0.12) >= REGULAR
        has_one_each = len(times) >= 0.9 * len(column)
        is_in_order = bool((np.diff(column) >= 0).all() or (np.diff(column) <= 0).all())
        # A number such as a time to an event is neither in order nor evenly spaced.
        is_plausible = is_date or (
            is_regular and is_in_order and has_one_each and bool(words_in(name) & TIME_WORDS)
        )
        if is_plausible and ((is_regular and has_one_each and is_in_order) or _persists(records, index)):
            cuts = np.quantile(
                np.floor(column) if is_date else column, [VALIDATION_FROM, TEST_FROM], method="higher"
            )
            if times[0] + is_date <= cuts[0] < cuts[1]:
                return TimeSeries(
                    name,
                    is_date,
                    float(cuts[0]),
                    float(cuts[1]),
                    float(times[-1]),
                    usual_length(times[:-1], times[1:]),
                )
    return None


def _persists(records: Records, time: Array) -> bool:
    """Whether the outcome at one time tells much of that at the next."""
    target, counts = as_target(records.rate)[0], np.bincount(time)
    means = np.bincount(time, target - target.mean()) / counts
    lagged = float(means[1:] @ means[:-1] / (len(means) - 1))
    return (
        lagged > max(PERSISTENT, 4 / len(means) ** 0.5) * np.mean(means**2)
        and lagged > MATTERS * target.var()
    )
