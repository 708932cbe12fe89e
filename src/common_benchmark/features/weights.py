"""Weights under which no record can decide a matter alone."""

import numpy as np

from ..core.records import Array

HEAVIEST = 20  # times the mean weight


def tempered(weights: Array) -> Array:
    """The same weights, with none over twenty times their mean. Most sets of weights are left as they are."""
    if weights.max() <= HEAVIEST * weights.mean():
        return weights
    # With the k heaviest held to a cap, the cap is a known multiple of what the others add up to.
    rising = np.sort(weights)
    capped = np.arange(1, (len(weights) - 1) // HEAVIEST + 1)
    caps = HEAVIEST * np.cumsum(rising)[-capped - 1] / (len(weights) - HEAVIEST * capped)
    return np.minimum(weights, caps[np.argmax(caps >= rising[-capped - 1])])
