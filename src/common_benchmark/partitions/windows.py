"""The periods of a backtest, each with the earlier records that a model could then have been fitted on."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from ..core.records import Array
from ..protocol.times import Duration
from .folding import USUAL_FOLDS, folds_in_time
from .resample import Resample
from .split import TRAIN, Split
from .units import Units

EPOCH = date(1970, 1, 1)
DAYS_IN_MONTH = 30.4375


@dataclass(frozen=True, eq=False)
class Window:
    first: date
    last: date
    resample: Resample
    cut_off: int  # its records whose outcome windows run into test


def usual_length(start: Array, end: Array) -> Duration:
    """For a task whose outcome windows each have their own end."""
    days = max(round(float(np.nanmedian(end - start))), 1)
    return Duration(round(days / DAYS_IN_MONTH), 0) if days >= 28 else Duration(0, days)


@dataclass(frozen=True, eq=False)
class Timeline:
    units: Units
    is_usable: Array  # for each eligible record: whether its outcome may be looked at
    test_from: date | None
    folds: int

    def windows(self, length: Duration) -> Iterator[Window]:
        """From the latest back, while there are earlier records to fit on.

        A period with no record is passed over.
        """
        assert self.units.cohort.window
        start, end = self.units.cohort.window
        is_usable = self.is_usable & np.isfinite(start + end)
        if not is_usable.any():
            return
        # Where windows differ in length, test cuts off the long ones, and the rest are no fair sample.
        most_cut_off = 0.5 if self.units.protocol.task.horizon else 0.05
        until, step = self.test_from or _just_after(start[is_usable].max(), length), 0
        while (closes := (length * step).before(until) - EPOCH).days > end[is_usable].min():
            step += 1
            opens = ((length * step).before(until) - EPOCH).days
            is_inside = (start >= opens) & (start < closes.days)
            if not (is_inside & is_usable).any():
                continue
            cut_off = int((is_inside & ~is_usable).sum()) if self.test_from else 0
            if cut_off > most_cut_off * is_inside.sum():
                continue
            if not self.test_from:
                opens = int(np.floor(start[is_inside & is_usable].min()))
            if resample := self._resample(
                is_usable & (start < opens) & (end <= opens), is_inside & is_usable
            ):
                yield Window(EPOCH + timedelta(opens), EPOCH + closes - timedelta(1), resample, cut_off)

    def _resample(self, is_fitted: Array, is_scored: Array) -> Resample | None:
        units, fit = self.units, np.flatnonzero(is_fitted)
        assert units.cohort.window
        start, end = (times[fit] for times in units.cohort.window)
        times = start
        if units.settings.runs_forward and units.settings.group:  # as in the split itself
            is_scored = is_scored & ~np.isin(units.of_record, units.of_record[fit])
            times = units.least(start, fit)
        if not (len(fit) and is_scored.any()):
            return None
        in_train = np.full(len(fit), TRAIN)
        if not (folds := Split(in_train, folds_in_time(times, self.folds), (start, end)).folds):
            # So short a past has no fold that runs forward. All of it was known by then, so it can be dealt.
            unit = np.unique(units.of_record[fit], return_inverse=True)[1]
            folds = Split(in_train, unit % USUAL_FOLDS + 1).folds
        return Resample(fit, folds, np.flatnonzero(is_scored), is_passing=True)


def _just_after(last_day: float, length: Duration) -> date:
    """Periods of whole months start on the first of one."""
    day = EPOCH + timedelta(int(np.floor(last_day)))
    return Duration(-1, 0).before(day.replace(day=1)) if length.months else day + timedelta(1)
