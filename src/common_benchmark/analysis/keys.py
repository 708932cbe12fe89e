"""Columns that label records, such as a customer's number, and what the records with one label share."""

import numpy as np

from ..core.hashing import row_hashes
from ..core.records import Array
from .findings.skill import MOST_RECORDS

DATE_LIKE = r"\d{1,4}[-/.]\w{1,9}[-/.]\d{1,4}([ T].*)?"


def rows_with_labels(values: Array) -> Array:
    """No rows if the values have fractions. Of many records, some labels with all of theirs."""
    given = np.flatnonzero(~np.isnan(values))
    if (values[given] % 1).any():
        return given[:0]
    draws = row_hashes([values[given]]) % np.uint64(1000)
    return given[draws < 1000 * MOST_RECORDS / max(len(given), 1)]


def correlation_within(residuals: Array, codes: Array, unit: Array) -> tuple[float, float]:
    """Between records of different units that have one value, and its standard error if there is none.

    A measure such as age tells as much of the next value's records, and an id does not. So that is taken off.
    """
    cells, cell = np.unique(codes * (unit.max() + 1) + unit, return_inverse=True)
    value = cells // (unit.max() + 1)

    def over_pairs(amounts: Array) -> Array:
        """From an amount for each cell: the sums of their products within values, and between neighbours."""
        sums = np.bincount(value, amounts)
        return np.array([(sums @ sums - amounts @ amounts) / 2, sums[1:] @ sums[:-1]])

    pairs, variance = over_pairs(np.bincount(cell)), float((residuals**2).mean(axis=1).sum())
    if not (pairs.all() and variance):
        return 0.0, 0.0
    sums = [np.bincount(cell, row) for row in residuals]
    within, between = np.sum([over_pairs(own) for own in sums], axis=0) / pairs / variance
    errors = np.sqrt(np.maximum([over_pairs(own**2) for own in sums], 0)).sum(axis=0) / pairs / variance
    return float(within - max(between, 0)), float(np.hypot(*errors))
