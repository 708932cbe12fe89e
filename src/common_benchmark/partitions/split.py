"""Partitions and folds as row numbers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.records import Array
from ..core.stored import Stored
from .resample import Folds

NAMES = ("train", "validation", "test", "gap")
TRAIN, VALIDATION, TEST, GAP = range(4)


@dataclass(frozen=True, eq=False)
class Split(Stored):
    partition: Array  # for each eligible record: a position in NAMES
    fold: Array  # from 1 in train, else 0
    window: tuple[Array, Array] | None = None  # given when folds run forward in time

    def rows(self, *partitions: int) -> Array:
        return np.flatnonzero(np.isin(np.arange(len(NAMES)), partitions)[self.partition])

    def counts(self) -> dict[str, int]:
        return dict(zip(NAMES, np.bincount(self.partition, minlength=len(NAMES)).tolist(), strict=True))

    @cached_property
    def folds(self) -> Folds:
        """As positions among the training rows."""
        train = self.rows(TRAIN)
        block = self.fold[train].astype(np.int16)
        numbers = range(1, block.max(initial=0) + 1)
        usable_from = None
        if self.window:
            start, end = (times[train] for times in self.window)
            openings = [start[block == number].min() for number in numbers]
            usable_from = np.maximum(np.searchsorted(openings, end), block) + 1
        folds = Folds(block, tuple((number, number) for number in numbers), usable_from)
        fitting, held = folds.sizes()
        if not self.window:
            return folds.keeping(fitting > 0)
        # The gap can leave an early fold a handful of records, and settings tuned on those would mislead.
        sound = 4 * fitting >= held
        if not sound.any():
            sound[np.flatnonzero(fitting)[-1:]] = True
        return folds.keeping(sound)
