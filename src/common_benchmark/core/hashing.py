"""Whole numbers that stand for rows or groups, and quick ways to find the equal ones."""

from collections.abc import Sequence

import numpy as np

from .records import Array

MIXER = np.uint64(0x9E3779B97F4A7C15)


def bits_of(column: Array) -> Array:
    return column.view(np.uint64) if column.dtype.itemsize == 8 else column.astype(np.uint64)


def row_hashes(columns: Sequence[Array]) -> Array:
    hashes = np.zeros(len(columns[0]), dtype=np.uint64)
    for column in columns:
        hashes += bits_of(column)
        hashes ^= hashes >> np.uint64(32)
        hashes *= MIXER
        hashes ^= hashes >> np.uint64(29)
    return hashes


def rising_order(keys: Array) -> Array:
    """As a stable `argsort`. NumPy sorts values five times as fast, so each hash carries its row along."""
    if keys.dtype != np.uint64:
        return np.argsort(keys, kind="stable")
    row_bits = np.uint64((1 << len(keys).bit_length()) - 1)
    packed = keys & ~row_bits
    packed |= np.arange(len(keys), dtype=np.uint64)
    packed.sort()
    packed &= row_bits
    order = packed.view(np.int64)
    nearly_sorted = keys[order]  # but for those that differ only in the bits that the row took
    is_sorted = (nearly_sorted[1:] >= nearly_sorted[:-1]).all()
    return order if is_sorted else order[np.argsort(nearly_sorted, kind="stable")]


def numbered(order: Array, is_as_before: Array) -> tuple[Array, Array]:
    """From rows in sorted order: the first row of each run of equals, and each row's run."""
    begins_run = np.append(True, ~is_as_before)[: len(order)]
    run = np.empty(len(order), dtype=np.intp)
    run[order] = np.cumsum(begins_run) - 1
    return order[begins_run], run


def distinct(keys: Array) -> tuple[Array, Array]:
    """As `np.unique` gives them: the first row with each value, and each row's position among the values."""
    order = rising_order(keys)
    rising = keys[order]
    return numbered(order, rising[1:] == rising[:-1])
