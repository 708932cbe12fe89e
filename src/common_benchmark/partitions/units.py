"""What is assigned as a whole: a group, or with no group, a single record."""

from typing import NoReturn

import numpy as np

from ..cohort.cohort import Cohort
from ..cohort.reading import Reading
from ..cohort.strata import strata_of
from ..core.hashing import distinct
from ..core.problems import InvalidInput
from ..core.records import Array, Category
from ..core.words import counted, listed

EVERY = slice(None)


class Units:
    """In the order of their hashes. `rows` are always positions among the eligible records."""

    def __init__(self, reading: Reading, cohort: Cohort) -> None:
        self.reading, self.cohort = reading, cohort
        self.protocol, self.settings = reading.protocol, reading.protocol.partitions
        self._file_rows = cohort.index.file_rows[cohort.records.inputs.ids]
        group = self.settings.group
        if group and group == self.protocol.evaluation.cluster:
            draws = cohort.clusters
        else:
            draws = reading.groups(group or self.protocol.data.id, self._file_rows, "group")
        self.a_member, self.of_record = distinct(draws)
        self.hashes = draws[self.a_member]
        self.are_personal = bool(reading.plan.personal().intersection(group))
        self.noun = "group" if group else "record"

    def __len__(self) -> int:
        return len(self.hashes)

    def strata(self) -> Array:
        """For each unit: by its commonest level, or by the band of its mean."""
        if not self.settings.stratify:
            return np.zeros(len(self), dtype=int)
        column = self.reading.columns.fetch(self.settings.stratify)[self._file_rows]
        return self._commonest(column) if isinstance(column, Category) else strata_of(self._means(column))

    def _means(self, values: Array) -> Array:
        given = np.bincount(self.of_record, ~np.isnan(values))
        return np.bincount(self.of_record, np.nan_to_num(values)) / np.where(given > 0, given, np.nan)

    def _commonest(self, column: Category) -> Array:
        pairs, counts = np.unique(self.of_record * len(column.levels) + column.codes, return_counts=True)
        unit, level = np.divmod(pairs, len(column.levels))
        commonest_first = np.lexsort((-counts, unit))
        _, first_of_unit = np.unique(unit[commonest_first], return_index=True)
        return level[commonest_first][first_of_unit]

    def least(self, values: Array, rows: Array | slice = EVERY) -> Array:
        """For each of these records, the least value in its unit."""
        least = np.full(len(self), np.inf)
        np.minimum.at(least, self.of_record[rows], values.astype(float))
        return least[self.of_record[rows]]

    def labels(self, name: str, rows: Array | slice = EVERY) -> Category:
        columns = self.reading.columns
        return columns.frame.category(columns.text(name))[self._file_rows[rows]].present()

    def check_undivided(self, name: str, codes: Array, rows: Array | slice = EVERY) -> None:
        """A column that gives partitions or folds must give a group only one."""
        divided = np.arange(len(self.of_record))[rows][codes != self.least(codes, rows)]
        if len(divided):
            cause = f"{name} divides this record from others with the same {listed(self.settings.group)}"
            fix = f"give a group one value of {name}, or use evaluation.cluster instead of group"
            self.refuse_records(divided, cause, fix)

    def refuse_setting(self, setting: str, cause: str, fix: str) -> NoReturn:
        raise InvalidInput(self.protocol.problem(("partitions", setting), cause, fix))

    def refuse_records(self, rows: Array, cause: str, fix: str) -> NoReturn:
        cause += f" ({counted(len(rows), 'record')} in all)"
        raise InvalidInput(self.cohort.index.origin.problem(int(self._file_rows[rows[0]]), cause, fix))
