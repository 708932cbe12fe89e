"""Partitions and folds as row numbers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..cohort.records import Array

NAMES = ("train", "validation", "test", "gap")
TRAIN, VALIDATION, TEST, GAP = range(4)


@dataclass(frozen=True, eq=False)
class Fold:
    fit: Array
    held: Array


Folds = tuple[Fold, ...]


@dataclass(frozen=True, eq=False)
class Split:
    partition: Array  # for each eligible record: a position in NAMES
    fold: Array  # from 1 in train, else 0
    window: tuple[Array, Array] | None = None  # given when folds run forward in time

    def rows(self, *partitions: int) -> Array:
        return np.flatnonzero(np.isin(self.partition, partitions))

    def counts(self) -> dict[str, int]:
        return dict(zip(NAMES, np.bincount(self.partition, minlength=len(NAMES)).tolist(), strict=True))

    @cached_property
    def folds(self) -> Folds:
        """As positions among the training rows."""
        train = self.rows(TRAIN)
        block = self.fold[train]
        folds = []
        for number in range(1, block.max(initial=0) + 1):
            held = block == number
            fit = ~held
            if self.window:
                start, end = (times[train] for times in self.window)
                fit = (block < number) & (end <= start[held].min())
            if fit.any():
                folds.append(Fold(np.flatnonzero(fit), np.flatnonzero(held)))
        # The gap can leave an early fold a handful of records, and settings tuned on those would mislead.
        return tuple(
            [fold for fold in folds if not self.window or 4 * len(fold.fit) >= len(fold.held)] or folds[-1:]
        )


def within(folds: Folds, kept: Array) -> Folds:
    """The folds as they fall among some of the rows. `kept` is sorted."""
    size = 1 + max([kept.max(initial=0), *(max(fold.fit[-1], fold.held[-1]) for fold in folds)])
    position = np.full(size, -1)
    position[kept] = np.arange(len(kept))
    inner = [[rows[rows >= 0] for rows in (position[fold.fit], position[fold.held])] for fold in folds]
    return tuple(Fold(fit, held) for fit, held in inner if len(fit) and len(held))


def nested(folds: Folds) -> list[tuple[Fold, Folds]]:
    """Each fold, with the folds to tune on inside it. In time, the first has none, and is left out."""
    pairs = [(fold, within(folds, fold.fit)) for fold in folds]
    return [pair for pair in pairs if pair[1]] or pairs
