"""Records with the same encoded predictors are one cell, and a fit needs only each cell's sums."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.hashing import bits_of, distinct, row_hashes
from ..core.records import Array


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


def find_cells(columns: Sequence[Array]) -> Cells:
    if not columns or not _worth_collapsing(columns):
        return ONE_EACH
    example, of_record = distinct(row_hashes(columns))
    twin = example[of_record]
    # Should two different rows ever share a hash, the fit goes on without collapsing.
    exact = all(np.array_equal(bits[twin], bits) for bits in map(bits_of, columns))
    return Cells(of_record, example) if exact else ONE_EACH


def _worth_collapsing(columns: Sequence[Array]) -> bool:
    """If every record had one twin, a sample of this size would show about 50 pairs."""
    size = len(columns[0])
    if size < 2000:
        return False
    sample = np.unique(row_hashes([np.arange(10 * int(size**0.5))]) % np.uint64(size)).astype(np.intp)
    return len(sample) - len(np.unique(row_hashes([column[sample] for column in columns]))) >= 8
