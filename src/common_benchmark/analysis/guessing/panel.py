"""Whether a file has several records for each person or policy, and which column says whose they are."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from ...core.records import Array, Category, Column, Records, is_missing
from ..findings.skill import as_target
from ..keys import correlation_within, rows_with_labels
from ..names import SPAN_WORDS, TIME_WORDS, is_named_as_id, words_in

FEWEST_GROUPS, FEWEST_UNNAMED, MANY_GROUPS = 5, 20, 50
MOST_KEYS, MOST_OTHERS = 30, 100  # that are tried
SMALL_GROUP = 20
ALIKE, BEYOND_CHANCE = 0.1, 4.0
YEARS = (1800, 2100)
ROW_NAMES = "rownames"  # as R writes them: two that are alike are no panel


def numbers_or_codes(column: Column) -> Array:
    return np.where(is_missing(column), np.nan, column.codes) if isinstance(column, Category) else column


def looks_like_time(name: str, column: Column, type_: str) -> bool:
    if type_ == "date" or words_in(name) & TIME_WORDS:
        return True
    return bool(
        not isinstance(column, Category)
        and YEARS[0] <= np.fmin.reduce(column) <= np.fmax.reduce(column) <= YEARS[1]
    )


@dataclass(frozen=True, eq=False)
class _Key:
    name: str
    records: Records
    types: Mapping[str, str]
    codes: Array

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.codes)

    def _pairs_alike(self, column: Column) -> tuple[float, float]:
        """The share of pairs of records that agree in this column: within a group, and among all."""
        values = np.unique(numbers_or_codes(column), return_inverse=True)[1]
        joint = np.unique(self.codes * len(values) + values, return_counts=True)[1]
        overall = np.bincount(values)
        return float(joint @ (joint - 1) / self._pairs), float(
            overall @ (overall - 1) / len(values) / (len(values) - 1)
        )

    @cached_property
    def _pairs(self) -> int:
        return int(self.sizes @ (self.sizes - 1))

    @cached_property
    def _agreement(self) -> dict[str, tuple[float, float]]:
        others = (name for name in self.records.inputs.columns if name != self.name)
        return {
            name: self._pairs_alike(self.records.inputs.columns[name]) for name in islice(others, MOST_OTHERS)
        }

    @property
    def _counters(self) -> list[str]:
        """The columns that never repeat within a group, as a year does not, though chance would have them."""
        return [
            name
            for name, (within, overall) in self._agreement.items()
            if within <= overall / 50 and overall * self._pairs / 2 >= 10
        ]

    @property
    def _has_fixed_traits(self) -> bool:
        """Such as a person's sex. A column that merely renames the key, or bands it, is none."""
        fixed = [
            name for name, (within, overall) in self._agreement.items() if within >= 0.995 and overall < 0.8
        ]
        return any(self._is_scattered(self.records.inputs.columns[name]) for name in fixed)

    def _is_scattered(self, column: Column) -> bool:
        of_group = np.empty(len(self.sizes))
        of_group[self.codes] = np.nan_to_num(numbers_or_codes(column))
        distinct, changes = len(np.unique(of_group)), int(np.count_nonzero(np.diff(of_group)))
        return distinct < 0.9 * len(of_group) and changes >= 2 * distinct

    @cached_property
    def _shares_the_outcome(self) -> bool:
        target = as_target(self.records.outcome)
        share, error = correlation_within(
            target - target.mean(axis=1, keepdims=True), self.codes, np.arange(len(self.codes))
        )
        return bool(share > max(ALIKE, BEYOND_CHANCE * error))

    def why(self) -> str:
        """Empty if it is no key."""
        count, columns = len(self.sizes), self.records.inputs.columns
        is_plenty = count >= min(100, max(len(self.codes) // 10, 10))
        if is_named_as_id(self.name) and is_plenty and self.name != ROW_NAMES:
            return "it is named as an id, and repeats"
        if (
            self.sizes[self.sizes > 1].sum() < len(self.codes) / 2
            or self.sizes.max() > 10 * self.sizes.mean()
        ):
            return ""
        for name in self._counters:
            if looks_like_time(name, columns[name], self.types[name]) or (
                words_in(name) & SPAN_WORDS and self.types[name] == "number"
            ):
                return f"each has one record for each {name}"
        if count < FEWEST_UNNAMED:
            return ""
        # Without a name to go by, the key is the side with more values.
        counters = [name for name in self._counters if 1 / self._agreement[name][1] <= count]
        if counters and (
            self._has_fixed_traits or (self._shares_the_outcome and self.sizes.mean() <= SMALL_GROUP)
        ):
            return f"each has one record for each {counters[0]}"
        if self._is_a_code and (self._has_fixed_traits or count >= MANY_GROUPS) and self._shares_the_outcome:
            return "the outcomes of its records are alike"
        return ""

    @property
    def _is_a_code(self) -> bool:
        """A make of car has no digit in its name, and a measure has groups of very unequal size."""
        column = self.records.inputs.columns[self.name]
        has_digits = not isinstance(column, Category) or all(
            re.search(r"\d", level) for level in column.present().levels
        )
        return has_digits and bool(self.sizes.max() / 4 <= self.sizes.mean() <= SMALL_GROUP)


def _keys(records: Records, types: Mapping[str, str]) -> Iterator[_Key]:
    """Those that are named as ids, and the first: a wide file has more than can be tried."""
    for name in sorted(records.inputs.columns, key=lambda name: not is_named_as_id(name)):
        column = records.inputs.columns[name]
        if types[name] not in ("number", "category") or is_missing(column).any():
            continue
        if looks_like_time(name, column, types[name]) and not is_named_as_id(name):
            continue
        values = numbers_or_codes(column)
        if len(rows := rows_with_labels(values)):
            distinct, codes = np.unique(values[rows], return_inverse=True)
            if FEWEST_GROUPS <= len(distinct) < len(rows):
                yield _Key(name, records if len(rows) == len(records) else records.take(rows), types, codes)


def panel_key(records: Records, types: Mapping[str, str]) -> tuple[str, str] | None:
    """Its name, and why. Among several, one that is named as an id, and else the finest and the first."""
    found = [(key, why) for key in islice(_keys(records, types), MOST_KEYS) if (why := key.why())]
    if not found:
        return None
    key, why = min(
        found,
        key=lambda own: (not is_named_as_id(own[0].name), round(float(np.log2(own[0].sizes.mean())), 1)),
    )
    return key.name, why
