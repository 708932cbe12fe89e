"""Folds, and the resamples that they give. Rows are listed only when asked for, as folds may be many."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from ..core.records import Array

MOST_INNER_FOLDS = 10


@dataclass(frozen=True, eq=False)
class Fold:
    fit: Array
    held: Array


@dataclass(frozen=True, eq=False)
class Folds:
    """The folds among some records. Each holds out one block of them, or a run of blocks."""

    block: Array = field(default_factory=lambda: np.zeros(0, dtype=int))  # from 1, and 0 outside every fold
    spans: tuple[tuple[int, int], ...] = ()  # the first and the last block that each fold holds out
    usable_from: Array | None = None  # in time: the first block that each record may help to predict

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, position: int) -> Fold:
        first, last = self.spans[position]
        held = (self.block >= first) & (self.block <= last)
        usable = ~held if self.usable_from is None else self.usable_from <= first
        return Fold(np.flatnonzero(usable & (self.block > 0)), np.flatnonzero(held))

    def __iter__(self) -> Iterator[Fold]:
        return (self[position] for position in range(len(self)))

    def sizes(self) -> tuple[Array, Array]:
        """How many records each fold fits on, and how many it holds out."""
        first, last = np.array(self.spans, dtype=int).reshape(-1, 2).T
        width = last.max(initial=0) + 1
        up_to = np.cumsum(np.bincount(self.block, minlength=width))
        held = up_to[last] - up_to[first - 1]
        if self.usable_from is None:
            return np.count_nonzero(self.block) - held, held
        return np.cumsum(np.bincount(self.usable_from[self.block > 0], minlength=width))[first], held

    def keeping(self, wanted: Array) -> Folds:
        return replace(self, spans=tuple(span for span, kept in zip(self.spans, wanted, strict=True) if kept))

    def within(self, rows: Array) -> Folds:
        """As they fall among some of the records, without those that are left with an empty side."""
        if not self:
            return self
        usable_from = None if self.usable_from is None else self.usable_from[rows]
        inner = Folds(self.block[rows], self.spans, usable_from)
        fitting, held = inner.sizes()
        return inner.keeping((fitting > 0) & (held > 0))

    def spread_over(self, size: int, rows: Array) -> Folds:
        """The same folds among `size` records, of which `rows` are the present ones."""

        def spread(values: Array) -> Array:
            wider = np.zeros(size, dtype=values.dtype)
            wider[rows] = values
            return wider

        usable_from = None if self.usable_from is None else spread(self.usable_from)
        return Folds(spread(self.block), self.spans, usable_from)

    def at_most(self, count: int) -> Folds:
        """With neighbours joined, if there are more."""
        if len(self) <= count:
            return self
        runs = np.array_split(np.arange(len(self)), count)
        return replace(self, spans=tuple((self.spans[run[0]][0], self.spans[run[-1]][1]) for run in runs))

    def blocks_for_cross_fitting(self, size: int) -> Array:
        """A few blocks, numbered from 0, that keep groups whole wherever there are folds to follow."""
        present, block = np.unique(self.block, return_inverse=True)
        if len(present) < 2:
            return np.arange(size) % 5
        return block * min(len(present), MOST_INNER_FOLDS) // len(present)


NO_FOLDS = Folds()


@dataclass(frozen=True, eq=False)
class Resample:
    """Rows to fit on, their folds, and rows to score."""

    pool: Array
    pool_folds: Folds
    score: Array
    left_out: int | None = None  # the fold of the pool that is scored. None: the whole pool is fitted on
    is_passing: bool = False  # whether only its scores are wanted, and not its model

    @property
    def is_kept(self) -> bool:
        """Whether its model describes a candidate, and so will be asked for again."""
        return self.left_out is None and not self.is_passing

    @property
    def fit(self) -> Array:
        return self.pool if self.left_out is None else self.pool[self.pool_folds[self.left_out].fit]

    @property
    def folds(self) -> Folds:
        """As positions in `fit`."""
        if self.left_out is None:
            return self.pool_folds
        return self.pool_folds.within(self.pool_folds[self.left_out].fit).at_most(MOST_INNER_FOLDS)

    def out_of_fold(self) -> list[Resample]:
        """One for each fold. In time, the first has no folds of its own to tune on, and is left out."""
        rows, folds = self.fit, self.folds
        every = [Resample(rows, folds, rows[fold.held], position) for position, fold in enumerate(folds)]
        return [resample for resample in every if resample.folds] or every
