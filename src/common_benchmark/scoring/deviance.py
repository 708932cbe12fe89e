"""Unit deviances, for the metrics and the model families alike. Outside their domain they are not finite."""

import numpy as np

from ..core.records import Array


def _log_where(ratio: Array, needed: Array) -> Array:
    return np.log(ratio, out=np.zeros(ratio.shape), where=needed)


def tweedie_deviance(y: Array, mean: Array, power: float) -> Array:
    """Power 0 is Gaussian, 1 Poisson, 2 gamma and 3 inverse Gaussian."""
    if power == 0:
        return (y - mean) ** 2
    with np.errstate(all="ignore"):
        if power == 1:
            half = mean - y
            claims = np.flatnonzero(y != 0)
            half[claims] += y[claims] * np.log(y[claims] / mean[claims])
        elif power == 2:
            half = y / mean - np.log(y / mean) - 1
        else:
            first, second = 1 - power, 2 - power
            half = mean**first * (mean / second - y / first)
            claims = np.flatnonzero((y != 0) | (power > 2))
            half[claims] += y[claims] ** second / (first * second)
    half[mean <= 0] = np.nan
    return 2 * half


def class_deviance(y: Array, chance: Array) -> Array:
    """`y` is a class, or the shares of the classes among several records. Classes run along the last axis."""
    if y.ndim == 1:
        return class_deviance(np.stack([y, 1 - y], -1), np.stack([chance, 1 - chance], -1))
    with np.errstate(all="ignore"):
        return 2 * np.einsum("ij,ij->i", y, _log_where(y / chance, y > 0))


def negative_binomial_deviance(y: Array, mean: Array, theta: Array | float) -> Array:
    with np.errstate(all="ignore"):
        half = y * _log_where(y / mean, y > 0) - (y + theta) * np.log1p((y - mean) / (mean + theta))
    return np.where(mean > 0, 2 * half, np.nan)
