"""Where to cut a number into bands."""

import numpy as np

from ..core.records import Array, batches

MOST_GAPS = 8
GRID = 1 << 14


def gaps_to_cut(distinct: Array, counts: Array, bands: int) -> Array:
    """For each cut, the position of the value below it. Heaps and far-off values can add a few bands."""
    gaps = np.diff(distinct)
    # By the root of the counts, a heap at one value does not use up the bands.
    running = np.cumsum(np.sqrt(counts))
    even = np.searchsorted(running, running[-1] * np.arange(1, bands) / bands)
    heaps = _largest(counts, counts.sum() / bands)
    # A special code, however rare, must not share a band with real values.
    far_apart = _largest(gaps, distinct[3 * len(distinct) // 4] - distinct[len(distinct) // 4])
    below = np.unique(np.concatenate([even, heaps - 1, heaps, far_apart]))
    return below[(below >= 0) & (below < len(gaps))]


def cuts_between(values: Array, most_ranks: int) -> Array:
    """Between all distinct values, or if they are too many, between bands of about equal size."""
    distinct, counts = np.unique(values, return_counts=True)
    below = np.arange(len(distinct) - 1)
    if len(distinct) > most_ranks:
        below = gaps_to_cut(distinct, counts, most_ranks - 3 * MOST_GAPS)
    # Just past the middle, so that rounding cannot move a value that lies exactly there.
    return distinct[below] + (distinct[below + 1] - distinct[below]) * 0.50000001


def cuts_below(cuts: Array, values: Array) -> Array:
    """As `searchsorted`, in the narrowest type. A fine grid settles most values without a search."""
    kind = np.min_scalar_type(len(cuts))
    if len(values) < 4 * GRID or len(cuts) < 2:
        return np.searchsorted(cuts, values).astype(kind)
    low, high = cuts[len(cuts) // 100], cuts[-1 - len(cuts) // 100]

    @np.errstate(all="ignore")
    def cell_of(numbers: Array) -> Array:
        return np.clip((numbers - low) / (high - low) * (GRID / 2) + GRID / 4, 0, GRID).astype(np.intp)

    in_cell = np.bincount(cell_of(cuts), minlength=GRID + 1)
    before_cell, has_cut = (np.cumsum(in_cell) - in_cell).astype(kind), in_cell > 0
    found = np.empty(len(values), dtype=kind)
    for batch in batches(len(values)):
        cell = cell_of(values[batch])
        found[batch] = before_cell.take(cell)
        unsettled = batch.start + np.flatnonzero(has_cut.take(cell))
        found[unsettled] = np.searchsorted(cuts, values[unsettled])
    return found


def runs_of_alike(weights: Array, means: Array, count: int) -> list[list[int]]:
    """Join neighbours until `count` runs are left, each time the two that lose the least, as Ward's method
    does.

    `means` has a row for each item.
    """
    weights, means, runs = weights.astype(float), means.astype(float), [[i] for i in range(len(weights))]
    while len(runs) > count:
        pair = weights[:-1] + weights[1:]
        i = int((weights[:-1] * weights[1:] / pair * (np.diff(means, axis=0) ** 2).sum(axis=1)).argmin())
        means[i], weights[i] = weights[i : i + 2] @ means[i : i + 2] / pair[i], pair[i]
        runs[i] += runs.pop(i + 1)
        means, weights = np.delete(means, i + 1, axis=0), np.delete(weights, i + 1)
    return runs


def _largest(values: Array, above: float) -> Array:
    positions = np.flatnonzero(values > above)
    return positions[np.argsort(-values[positions], kind="stable")[:MOST_GAPS]]
