"""Records with the same encoded predictors are one cell, and a fit needs only each cell's sums."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.records import Array

MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class Cells:
    """With nothing to collapse, both are slices of everything."""

    of_record: Array | slice
    example: Array | slice  # one record of each cell

    def sums(self, values: Array) -> Array:
        if isinstance(self.of_record, slice):
            return values
        if values.ndim == 2:
            return np.stack([self.sums(column) for column in values.T], axis=1)
        return np.bincount(self.of_record, values)

    def means(self, values: Array, weight: Array) -> Array:
        if isinstance(self.of_record, slice):
            return values
        return (self.sums((values.T * weight).T).T / self.sums(weight)).T


ONE_EACH = Cells(slice(None), slice(None))


def _bits(column: Array) -> Array:
    return column.view(np.uint64) if column.dtype.itemsize == 8 else column.astype(np.uint64)


def row_hashes(columns: Sequence[Array]) -> Array:
    hashes = np.zeros(len(columns[0]), dtype=np.uint64)
    for column in columns:
        hashes += _bits(column)
        hashes ^= hashes >> np.uint64(32)
        hashes *= MIXER
        hashes ^= hashes >> np.uint64(29)
    return hashes


def find_cells(columns: Sequence[Array]) -> Cells:
    if not columns or not _worth_collapsing(columns):
        return ONE_EACH
    hashes = row_hashes(columns)
    order = np.argsort(hashes)
    starts = np.concatenate([[True], np.diff(hashes[order]) != 0])
    of_record = np.empty(len(order), dtype=np.intp)
    of_record[order] = np.cumsum(starts) - 1
    example = order[starts]
    twin = example[of_record]
    # Should two different rows ever share a hash, the fit goes on without collapsing.
    exact = all(np.array_equal(bits[twin], bits) for bits in map(_bits, columns))
    return Cells(of_record, example) if exact else ONE_EACH


def _worth_collapsing(columns: Sequence[Array]) -> bool:
    """If every record had one twin, a sample of this size would show about 50 pairs."""
    size = len(columns[0])
    if size < 2000:
        return False
    sample = np.unique(row_hashes([np.arange(10 * int(size**0.5))]) % np.uint64(size)).astype(np.intp)
    return len(sample) - len(np.unique(row_hashes([column[sample] for column in columns]))) >= 8
