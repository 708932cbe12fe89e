"""Give each eligible record its partition and its fold."""

from datetime import date
from typing import NoReturn

import numpy as np

from ..cohort.cohort import Cohort
from ..cohort.reading import Reading
from ..cohort.records import MISSING_LEVEL, Array, Category
from ..cohort.strata import strata_of
from ..protocol.problems import InvalidInput
from ..protocol.types import PARTITIONS
from ..protocol.words import counted, folded, listed, shown
from .dealing import UNDEALT, deal
from .split import GAP, NAMES, TEST, TRAIN, Split

USUAL_FOLDS = 5


class Assigner:
    """Works on units: groups, or with no group, single records."""

    def __init__(self, reading: Reading, cohort: Cohort) -> None:
        self.protocol, self.plan = reading.protocol, reading.protocol.partitions
        self.reading, self.cohort = reading, cohort
        self.rows = cohort.index.file_rows[cohort.records.inputs.ids]
        if self.plan.group and self.plan.group == self.protocol.evaluation.cluster:
            draws = cohort.clusters
        else:
            draws = reading.groups(self.plan.group or self.protocol.data.id, self.rows, "group")
        self.hashes, self.unit = np.unique(draws, return_inverse=True)
        self.noun = "group" if self.plan.group else "record"

    def split(self, kept: tuple[Array, Array] | None = None) -> Split:
        """`kept` has, for each unit, the partition and the fold that it must keep, or UNDEALT."""
        kept_partition, kept_fold = kept or (np.full(len(self.hashes), UNDEALT),) * 2
        strata = self._strata()
        if self.plan.method == "random":
            partition = deal(strata, self._sizes(), kept_partition)[self.unit]
        else:
            partition = self._by_time() if self.plan.method == "time" else self._by_column()
        self._check_none_empty(partition)
        fold = np.zeros(len(partition), dtype=int)
        train = np.flatnonzero(partition == TRAIN)
        if len(train):
            fold[train] = self._folds(train, strata, kept_fold)
        return Split(partition, fold, self.cohort.window if self.plan.method == "time" else None)

    def _refuse(self, setting: str, cause: str, fix: str) -> NoReturn:
        raise InvalidInput(self.protocol.problem(("partitions", setting), cause, fix))

    def _refuse_record(self, rows: Array, cause: str, fix: str) -> None:
        if len(rows):
            cause += f" ({counted(len(rows), 'record')} in all)"
            raise InvalidInput(self.cohort.index.origin.problem(int(self.rows[rows[0]]), cause, fix))

    def _sizes(self) -> list[float]:
        total, units = sum(self.plan.sizes.values()), len(self.hashes)
        if self.plan.by_count and total != units:
            cause = f"the sizes add to {total:,.0f}, and there are {counted(units, f'eligible {self.noun}')}"
            self._refuse(
                next(iter(self.plan.sizes)),
                cause,
                f"make them add to {units:,}, or give shares that add to 1",
            )
        return [self.plan.sizes.get(name, 0) for name in PARTITIONS]

    def _strata(self) -> Array:
        if not self.plan.stratify:
            return np.zeros(len(self.hashes), dtype=int)
        column = self.reading.columns.fetch(self.plan.stratify)[self.rows]
        if not isinstance(column, Category):
            given = np.bincount(self.unit, ~np.isnan(column))
            return strata_of(
                np.bincount(self.unit, np.nan_to_num(column)) / np.where(given > 0, given, np.nan)
            )
        pairs, counts = np.unique(self.unit * len(column.levels) + column.codes, return_counts=True)
        unit, level = np.divmod(pairs, len(column.levels))
        commonest_first = np.lexsort((-counts, unit))
        return level[commonest_first][np.unique(unit[commonest_first], return_index=True)[1]]

    def _least_in_unit(self, values: Array, rows: Array | slice = slice(None)) -> Array:
        least = np.full(len(self.hashes), np.inf)
        np.minimum.at(least, self.unit[rows], values.astype(float))
        return least[self.unit[rows]]

    def _by_time(self) -> Array:
        assert self.cohort.window
        start, end = self.cohort.window
        self._refuse_record(
            np.flatnonzero(np.isnan(start + end)),
            "a time split needs this record's dates",
            "give them, or exclude it by a rule",
        )
        firsts = {NAMES.index(name): (day - date(1970, 1, 1)).days for name, day in self.protocol.starts()}
        period = np.searchsorted(list(firsts.values()), start, side="right")
        partition = np.array([TRAIN, *firsts])[period]
        partition[end > np.array([*firsts.values(), np.inf])[period]] = GAP
        partition[partition > self._least_in_unit(partition)] = GAP
        return partition

    def _labels(self, name: str, rows: Array | slice = slice(None)) -> Category:
        columns = self.reading.columns
        return columns.frame.category(columns.text(name))[self.rows[rows]].present()

    def _by_column(self) -> Array:
        name = self.plan.column or ""
        labels = self._labels(name)
        meaning = {word: i for i, word in enumerate(PARTITIONS) if word not in self.plan.values}
        meaning |= {
            folded(value): NAMES.index(word) for word, values in self.plan.values.items() for value in values
        }
        partition = np.array([meaning.get(folded(level), UNDEALT) for level in labels.levels])[labels.codes]
        if len(stray := np.flatnonzero(partition == UNDEALT)):
            value = (
                "a value"
                if name in self.reading.plan.personal()
                else shown(labels.levels[labels.codes[stray[0]]])
            )
            self._refuse_record(
                stray, f"{name}: {value} names no partition", "list it under train, validation or test"
            )
        self._check_whole(partition, slice(None), name)
        return partition

    def _check_whole(self, piles: Array, rows: Array | slice, name: str) -> None:
        divided = np.arange(len(self.unit))[rows][piles != self._least_in_unit(piles, rows)]
        cause = f"{name} divides this record from others with the same {listed(self.plan.group)}"
        self._refuse_record(
            divided, cause, f"give a group one value of {name}, or use evaluation.cluster instead of group"
        )

    def _check_none_empty(self, partition: Array) -> None:
        plan, counts = self.plan, np.bincount(partition, minlength=len(NAMES))
        asked = {*plan.sizes, *plan.starts, *plan.values, *([] if self.protocol.only_external else ["train"])}
        for code, name in enumerate(NAMES[: TEST + 1]):
            if name in asked and not counts[code]:
                cause, fix = f"{name} comes out empty", "check its values against the column"
                if plan.method == "random":
                    fix = f"with {counted(len(self.hashes), self.noun)}, give it a larger share"
                elif self.cohort.window and plan.method == "time":
                    first, last = (
                        np.datetime64(int(pick(self.cohort.window[0])), "D") for pick in (np.min, np.max)
                    )
                    cause += (
                        f": prediction times run from {first} to {last}, "
                        f"and the gap takes {counted(counts[GAP], 'record')}"
                    )
                    fix = "move the dates" + (
                        "; if groups run through all periods, use evaluation.cluster instead"
                        if plan.group
                        else ""
                    )
                self._refuse(f"{name}_from" if name in plan.starts else name, cause, fix)

    def _folds(self, train: Array, strata: Array, kept: Array) -> Array:
        """Numbered from 1. Under a time split, in order of time."""
        times = self.cohort.window[0][train] if self.cohort.window and self.plan.method == "time" else None
        if isinstance(self.plan.folds, str):
            return self._folds_from_column(self.plan.folds, train, times)
        if times is not None:
            _, day, sizes = np.unique(
                self._least_in_unit(times, train), return_inverse=True, return_counts=True
            )
            return _even_runs(sizes, self._fold_count(len(sizes), "date"))[day]
        units, unit = np.unique(self.unit[train], return_inverse=True)
        count = self._fold_count(len(units), self.noun)
        piles = deal(strata[units], [1] * count, np.where(kept[units] < count, kept[units], UNDEALT))
        if len(np.unique(piles)) < count:
            piles = deal(strata[units], [1] * count, np.full(len(units), UNDEALT))
        return piles[unit] + 1

    def _fold_count(self, available: int, noun: str) -> int:
        asked = self.plan.folds
        if isinstance(asked, int) and asked > available and asked != USUAL_FOLDS:
            cause = f"train has {counted(available, noun)}, too few for {asked} folds"
            self._refuse("folds", cause, "ask for fewer, or leave folds out")
        return min(asked if isinstance(asked, int) else USUAL_FOLDS, available)

    def _folds_from_column(self, name: str, train: Array, times: Array | None) -> Array:
        labels = self._labels(name, train)
        self._refuse_record(
            train[labels.texts() == MISSING_LEVEL],
            f"{name} is empty in train",
            "give every training record a fold",
        )
        if not 2 <= len(labels.levels) <= 1000:
            self._refuse(
                "folds",
                f"{name} has {counted(len(labels.levels), 'value')} in train",
                "give 2 to 1,000 folds",
            )
        self._check_whole(labels.codes, train, name)
        rank = [
            len(level) if times is None else times[labels.codes == i].min()
            for i, level in enumerate(labels.levels)
        ]
        return np.argsort(np.argsort(rank, kind="stable"))[labels.codes] + 1


def _even_runs(sizes: Array, count: int) -> Array:
    """Cut a row of items into `count` runs of about equal total size."""
    run, first = np.zeros(len(sizes), dtype=int), 0
    for left in range(count, 0, -1):
        totals = np.cumsum(sizes[first : len(sizes) - left + 1])
        length = int(np.abs(totals - sizes[first:].sum() / left).argmin()) + 1
        run[first : first + length] = count - left + 1
        first += length
    return run
