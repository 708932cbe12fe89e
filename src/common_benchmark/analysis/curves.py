"""Predictions against outcomes, summarized to a few points."""

import numpy as np
from scipy.special import ndtr, ndtri

from ..core.records import Array, Category, Records

POINTS = 60


def equal_bands(values: Array, rate_weight: Array, count: int) -> Category:
    """Bands of about equal weight in order of `values`. Equal values stay together."""
    order = np.argsort(values)
    running = np.cumsum(rate_weight[order])
    cuts = values[order][np.searchsorted(running, running[-1] * np.arange(1, count) / count)]
    # Rates come from dividing by exposure, so equal ones can differ in their last digit.
    return Category(
        np.searchsorted(cuts + 1e-12 * np.abs(cuts), values), tuple(str(i + 1) for i in range(count))
    ).present()


def gains(rate: Array, across: Array, up: Array) -> tuple[Array, Array]:
    """Cumulative shares of two amounts, from the lowest predicted rate to the highest."""
    # Bands of equal length along the curve keep its steep end as smooth as its flat one.
    length = across + up * across.sum() / (up.sum() or 1)
    bands = equal_bands(rate, length, POINTS)
    x, y = (np.append(0, np.cumsum(bands.counts(amount))) / (amount.sum() or 1) for amount in (across, up))
    return x, y


def confusion(records: Records, predicted: Array, threshold: float) -> Array:
    """Records by observed class (rows) and predicted class (columns)."""
    count = len(records.classes)
    if predicted.ndim == 1:
        observed, called = records.outcome.astype(int), (predicted > threshold).astype(int)
    else:
        observed, called = records.outcome.argmax(axis=1), predicted.argmax(axis=1)
    return np.bincount(observed * count + called, minlength=count**2).reshape(count, count)


def smoothed(x: Array, y: Array) -> tuple[Array, Array]:
    """A running mean over bands of x, with its neighbours at half weight."""
    bands = equal_bands(x, np.ones(len(x)), int(np.clip(len(x) // 15, 2, 25)))
    counts, xs, ys = (np.convolve(bands.counts(values), [0.5, 1, 0.5])[1:-1] for values in (None, x, y))
    return xs / counts, ys / counts


def normal_quantiles(residuals: Array) -> tuple[Array, Array]:
    """Points of a Q-Q plot, evenly spread along the normal scale so that the tails show."""
    size = len(residuals)
    reach = ndtri(1 - 0.5 / size)
    ranks = np.unique(np.clip((ndtr(np.linspace(-reach, reach, 2 * POINTS)) * size).astype(int), 0, size - 1))
    return ndtri((ranks + 0.5) / size), np.sort(residuals)[ranks]
