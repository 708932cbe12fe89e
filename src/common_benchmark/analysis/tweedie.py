"""The Tweedie distribution between powers 1 and 2: a Poisson number of claims, each of a gamma size."""

import numpy as np
from scipy import special

from ..core.libraries import load
from ..core.records import Array

TERMS = 64  # of the sum over the number of claims
NEGLIGIBLE = 1e-12


def chance_up_to(rate: Array, mean: Array, weight: Array, power: float) -> Array:
    """The distribution function at each record's rate. Some of the rates must be zero, and some not."""
    mean = np.maximum(mean, NEGLIGIBLE * mean.max())  # under the identity link it can reach zero
    claims = _expected_claims(weight * mean ** (2 - power), int(np.sum(rate == 0)))
    chance, paid, shape = np.exp(-claims), np.flatnonzero(rate), (2 - power) / (power - 1)
    counts, shares = _likely_counts(claims[paid])
    in_scales = rate[paid] * shape * claims[paid] / mean[paid]
    row, term = np.nonzero(shares > NEGLIGIBLE)
    given_count = special.gammainc(shape * counts[row, term], in_scales[row])  # 1, with no claim
    chance[paid] = np.bincount(row, shares[row, term] * given_count, len(paid))
    return chance


def _expected_claims(relative: Array, zeros: int) -> Array:
    """At the dispersion that gives this many zeros. Pearson's estimate would hang on a few large losses."""

    def excess(log_scale: float) -> float:
        return float(np.exp(-relative * np.exp(log_scale)).sum() - zeros)

    lowest, highest = -np.log(relative.max()) - 30, -np.log(relative.min()) + 4
    return relative * np.exp(load("scipy.optimize").brentq(excess, lowest, highest))


def _likely_counts(expected: Array) -> tuple[Array, Array]:
    """For each record, counts that reach six standard deviations either way, and their Poisson chances."""
    expected = expected[:, None]
    step = np.ceil(np.sqrt(expected) / 5)
    counts = np.maximum(np.floor(expected) - step * TERMS / 2, 0) + step * np.arange(TERMS)
    return counts, special.softmax(special.xlogy(counts, expected) - special.gammaln(counts + 1), axis=1)
