"""Repeatable samples and shuffles, for descriptions that do not need every record."""

import numpy as np

from ..core.records import Array
from ..features.cells import row_hashes


def shuffled(size: int, salt: int = 0) -> Array:
    return np.argsort(row_hashes([np.arange(size), np.full(size, salt)]))


def sample_of(size: int, most: int) -> Array:
    return np.arange(size) if size <= most else np.sort(shuffled(size)[:most])


def mid_ranks(values: Array) -> Array:
    """From 0 to 1, with ties sharing their mean rank."""
    _, index, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ((np.cumsum(counts) - counts / 2) / len(values))[index]
