"""Give each eligible record its partition and its fold."""

from dataclasses import dataclass

import numpy as np

from ..cohort.cohort import Cohort
from ..cohort.reading import Reading
from ..core.records import Array
from ..protocol.types import PARTITIONS
from .dealing import UNDEALT
from .folding import folds_of
from .history import check_history
from .methods import method_for
from .split import NAMES, TRAIN, Split
from .units import Units


@dataclass(frozen=True, eq=False)
class Kept:
    """For each unit, the partition and the fold (from 0) that an earlier lock gave it, or UNDEALT."""

    partition: Array
    fold: Array

    @classmethod
    def nothing(cls, units: Units) -> Kept:
        return cls(np.full(len(units), UNDEALT), np.full(len(units), UNDEALT))


class Assigner:
    def __init__(self, reading: Reading, cohort: Cohort) -> None:
        self.units = Units(reading, cohort)
        self.method = method_for(self.units)

    def split(self, kept: Kept | None = None) -> Split:
        units = self.units
        kept, strata = kept or Kept.nothing(units), units.strata()
        partition = self.method.partitions(strata, kept.partition).astype(np.int8)
        self._check_none_empty(partition)
        window = units.cohort.window if units.settings.runs_forward else None
        fold = np.zeros(len(partition), dtype=np.int16)
        if len(train := np.flatnonzero(partition == TRAIN)):
            fold[train] = folds_of(units, train, window[0][train] if window else None, strata, kept.fold)
        split = Split(partition, fold, window)
        check_history(units.reading, units.cohort, split)
        return split

    def _check_none_empty(self, partition: Array) -> None:
        settings, counts = self.units.settings, np.bincount(partition, minlength=len(NAMES))
        asked = {*settings.sizes, *settings.starts, *settings.values}
        if not self.units.protocol.only_external:
            asked.add("train")
        for name in PARTITIONS:
            if name in asked and not counts[NAMES.index(name)]:
                setting = f"{name}_from" if name in settings.starts else name
                self.units.refuse_setting(setting, *self.method.why_empty(name, counts))
