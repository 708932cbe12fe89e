"""Repeatable samples and shuffles, for descriptions that do not need every record."""

import numpy as np

from ..core.hashing import rising_order, row_hashes
from ..core.records import Array


def shuffled(size: int, salt: int = 0) -> Array:
    return rising_order(_draws(size, salt))


def _draws(size: int, salt: int) -> Array:
    """All different."""
    return row_hashes([np.arange(size), np.full(size, salt)])


def sample_of(size: int, most: int) -> Array:
    if size <= most:
        return np.arange(size)
    draws = _draws(size, 0)
    return np.flatnonzero(draws < np.partition(draws, most)[most])


def mid_ranks(values: Array) -> Array:
    """From 0 to 1, with ties sharing their mean rank."""
    _, index, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ((np.cumsum(counts) - counts / 2) / len(values))[index]
