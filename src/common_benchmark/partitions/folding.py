"""Give each training record its fold, numbered from 1."""

import numpy as np

from ..core.records import MISSING_LEVEL, Array
from ..core.words import counted
from .dealing import UNDEALT, deal
from .split import Split
from .units import Units

USUAL_FOLDS, MOST_FOLDS = 5, 1000


def folds_of(units: Units, train: Array, times: Array | None, strata: Array, kept: Array) -> Array:
    """With the training records' prediction `times`, the folds follow one another."""
    if isinstance(units.settings.folds, str):
        return _from_column(units, units.settings.folds, train, times)
    if times is not None:
        times = units.least(times, train)
        return folds_in_time(times, _count(units, len(np.unique(times)), "date"))
    return _dealt(units, train, strata, kept)


def folds_in_time(times: Array, most: int) -> Array:
    _, day, sizes = np.unique(times, return_inverse=True, return_counts=True)
    return _even_runs(sizes, min(most, len(sizes)))[day]


def _dealt(units: Units, train: Array, strata: Array, kept: Array) -> Array:
    unit = units.of_record[train]
    in_train = np.flatnonzero(np.bincount(unit))
    count = _count(units, len(in_train), units.noun)
    strata, kept, shares = strata[in_train], kept[in_train], [1] * count
    piles = deal(strata, shares, np.where(kept < count, kept, UNDEALT))
    if np.count_nonzero(np.bincount(piles)) < count:  # keeping the old folds would leave one empty
        piles = deal(strata, shares, np.full(len(in_train), UNDEALT))
    fold = np.zeros(len(units), dtype=np.int16)
    fold[in_train] = piles + 1
    return fold[unit]


def _count(units: Units, available: int, noun: str) -> int:
    asked = units.settings.folds
    if not isinstance(asked, int) or asked == USUAL_FOLDS:
        return min(USUAL_FOLDS, available)
    if asked > available:
        cause = f"train has {counted(available, noun)}, too few for {asked} folds"
        units.refuse_setting("folds", cause, "ask for fewer, or leave folds out")
    return asked


def _from_column(units: Units, name: str, train: Array, times: Array | None) -> Array:
    labels = units.labels(name, train)
    if len(empty := train[labels.texts() == MISSING_LEVEL]):
        units.refuse_records(empty, f"{name} is empty in train", "give every training record a fold")
    if not 2 <= len(labels.levels) <= MOST_FOLDS:
        cause = f"{name} has {counted(len(labels.levels), 'value')} in train"
        units.refuse_setting("folds", cause, f"give 2 to {MOST_FOLDS:,} folds")
    units.check_undivided(name, labels.codes, train)
    if times is None:
        sort_key = [len(level) for level in labels.levels]  # shorter first puts 2 before 10
    else:
        sort_key = [times[labels.codes == code].min() for code in range(len(labels.levels))]
    rank = np.argsort(np.argsort(sort_key, kind="stable"))
    return rank[labels.codes] + 1


def _even_runs(sizes: Array, count: int) -> Array:
    """Cut a row of items into `count` runs of about equal total size."""
    run, first = np.zeros(len(sizes), dtype=int), 0
    for left in range(count, 0, -1):
        totals = np.cumsum(sizes[first : len(sizes) - left + 1])
        length = int(np.abs(totals - sizes[first:].sum() / left).argmin()) + 1
        run[first : first + length] = count - left + 1
        first += length
    return run


def fold_count(split: Split) -> int:
    """For other fitting records than train."""
    return max(int(split.fold.max(initial=0)), 2)
