"""Deal units into piles of exact sizes, in the order of their hashes."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise

import numpy as np

from ..core.records import Array

UNDEALT = -1


def apportion(total: int, shares: Sequence[float]) -> list[int]:
    """Whole numbers that add to `total`, by largest remainder. Ties go to the earlier share."""
    exact = [Fraction(str(share)) for share in shares]
    owed = [total * share / sum(exact) for share in exact]
    sizes = [int(amount) for amount in owed]
    for pile in sorted(range(len(sizes)), key=lambda pile: sizes[pile] - owed[pile])[: total - sum(sizes)]:
        sizes[pile] += 1
    return sizes


def deal(strata: Array, shares: Sequence[float], kept: Array) -> Array:
    """A pile for each unit.

    Units come sorted by hash; those in `kept` stay, and the rest fill the shortfall.
    """
    piles = kept.copy()
    new = np.flatnonzero(kept == UNDEALT)
    if not len(new):
        return piles
    held = np.bincount(kept[kept != UNDEALT], minlength=len(shares))
    shortfall = np.maximum(np.array(apportion(len(kept), shares)) - held, 0)
    quota = np.array(apportion(len(new), shortfall.tolist()))
    new = new[np.argsort(strata[new], kind="stable")]
    edges = [0, *(np.flatnonzero(np.diff(strata[new])) + 1), len(new)]
    dealt = np.zeros_like(quota)
    for start, end in pairwise(edges):
        # What each pile is owed so far, in 1/len(new) of a unit, so that remainders carry over exactly.
        owed = quota * end - dealt * len(new)
        sizes = _rounded(owed, len(new), total=end - start, room=quota - dealt)
        piles[new[start:end]] = np.repeat(np.arange(len(sizes)), sizes)
        dealt += sizes
    return piles


def _rounded(owed: Array, denominator: int, total: int, room: Array) -> Array:
    """Whole numbers near `owed / denominator` that add to `total`."""
    sizes = np.maximum(owed, 0) // denominator
    while sizes.sum() < total:
        sizes[np.nanargmax(np.where(sizes < room, owed - sizes * denominator, np.nan))] += 1
    while sizes.sum() > total:
        sizes[np.nanargmin(np.where(sizes > 0, owed - sizes * denominator, np.nan))] -= 1
    return sizes
