"""The ways to give each record its partition: at random, by time, or from a column."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import date
from typing import assert_never

import numpy as np

from ..core.records import Array
from ..core.words import counted, folded, shown
from ..protocol.types import PARTITIONS
from .dealing import UNDEALT, deal
from .split import GAP, NAMES, TRAIN
from .units import Units


@dataclass(frozen=True)
class Method(ABC):
    units: Units

    @abstractmethod
    def partitions(self, strata: Array, kept: Array) -> Array:
        """For each record, a position in NAMES. `strata` and `kept` have an entry for each unit."""

    @abstractmethod
    def why_empty(self, name: str, counts: Array) -> tuple[str, str]:
        """The cause and the fix, when a partition that was asked for gets no record."""


def method_for(units: Units) -> Method:
    match units.settings.method:
        case "random":
            return AtRandom(units)
        case "time":
            return ByTime(units)
        case "column":
            return ByColumn(units)
        case unknown:
            assert_never(unknown)


class AtRandom(Method):
    def partitions(self, strata: Array, kept: Array) -> Array:
        units, sizes = self.units, self.units.settings.sizes
        total = sum(sizes.values())
        if units.settings.by_count and total != len(units):
            eligible = counted(len(units), f"eligible {units.noun}")
            cause = f"the sizes add to {total:,.0f}, and there are {eligible}"
            fix = f"make them add to {len(units):,}, or give shares that add to 1"
            units.refuse_setting(next(iter(sizes)), cause, fix)
        return deal(strata, [sizes.get(name, 0) for name in PARTITIONS], kept)[units.of_record]

    def why_empty(self, name: str, counts: Array) -> tuple[str, str]:
        fix = f"with {counted(len(self.units), self.units.noun)}, give it a larger share"
        return f"{name} comes out empty", fix


class ByTime(Method):
    @property
    def window(self) -> tuple[Array, Array]:
        assert self.units.cohort.window
        return self.units.cohort.window

    def partitions(self, strata: Array, kept: Array) -> Array:
        units, (start, end) = self.units, self.window
        if len(undated := np.flatnonzero(np.isnan(start + end))):
            cause = "a time split needs this record's dates"
            units.refuse_records(undated, cause, "give them, or exclude it by a rule")
        first_days = {
            NAMES.index(name): (day - date(1970, 1, 1)).days for name, day in units.protocol.starts()
        }
        period = np.searchsorted(list(first_days.values()), start, side="right")
        partition = np.array([TRAIN, *first_days])[period]
        next_period_starts = np.array([*first_days.values(), np.inf])[period]
        partition[end > next_period_starts] = GAP
        # A group stays in its earliest partition, and its later records go unused.
        partition[partition > units.least(partition)] = GAP
        return partition

    def why_empty(self, name: str, counts: Array) -> tuple[str, str]:
        start, _ = self.window
        first, last = np.datetime64(int(start.min()), "D"), np.datetime64(int(start.max()), "D")
        cause = (
            f"{name} comes out empty: prediction times run from {first} to {last}, "
            f"and the gap takes {counted(counts[GAP], 'record')}"
        )
        fix = "move the dates"
        if self.units.settings.group:
            fix += "; if groups run through all periods, use evaluation.cluster instead"
        return cause, fix


class ByColumn(Method):
    def partitions(self, strata: Array, kept: Array) -> Array:
        units, name, listings = self.units, self.units.settings.column or "", self.units.settings.values
        # A partition whose values are not listed goes by its own name.
        codes = {word: NAMES.index(word) for word in PARTITIONS if word not in listings}
        codes |= {folded(value): NAMES.index(word) for word, values in listings.items() for value in values}
        labels = units.labels(name)
        partition = np.array([codes.get(folded(level), UNDEALT) for level in labels.levels])[labels.codes]
        if len(stray := np.flatnonzero(partition == UNDEALT)):
            is_personal = name in units.reading.plan.personal()
            value = "a value" if is_personal else shown(labels.levels[labels.codes[stray[0]]])
            cause = f"{name}: {value} names no partition"
            units.refuse_records(stray, cause, "list it under train, validation or test")
        units.check_undivided(name, partition)
        return partition

    def why_empty(self, name: str, counts: Array) -> tuple[str, str]:
        return f"{name} comes out empty", "check its values against the column"
