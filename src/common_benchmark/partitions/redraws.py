"""Train and validation drawn again. Test has no part in it, not even in the strata."""

from dataclasses import dataclass

import numpy as np

from ..core.records import Array
from .dealing import UNDEALT, deal
from .folding import USUAL_FOLDS
from .resample import Resample
from .split import TRAIN, Split
from .units import Units

KEPT = 0.8


@dataclass(frozen=True, eq=False)
class Redraws:
    resamples: list[Resample]
    overlap: float  # the variance of a result on all the records, over the variance between these


def dealt_again(units: Units, rows: Array, is_scored: Array, folds: int, repeats: int) -> Redraws:
    """`units` are those of `rows` alone. As many are scored each time as `is_scored` has."""
    scored = len(np.unique(units.of_record[is_scored])) or max(len(units) // USUAL_FOLDS, 1)
    strata, resamples = units.strata(), []

    def piles(order: Array, sizes: list[int]) -> Array:
        found = np.full(len(units), UNDEALT)
        found[order] = deal(strata[order], sizes, np.full(len(order), UNDEALT))
        return found

    for repeat in range(repeats):
        order = np.random.default_rng([abs(units.settings.seed), repeat]).permutation(len(units))
        is_held = piles(order, [len(units) - scored, scored]) == 1
        fitted = order[~is_held[order]]
        fold = piles(fitted, [1] * min(folds, len(fitted)))[units.of_record] + 1
        in_fit = ~is_held[units.of_record]
        inner = Split(np.full(in_fit.sum(), TRAIN), fold[in_fit]).folds
        resamples.append(Resample(rows[in_fit], inner, rows[~in_fit], is_passing=True))
    # Nadeau and Bengio's correction.
    return Redraws(resamples, float(np.mean([len(own.score) / len(own.pool) for own in resamples])))


def thinned(base: Resample, clusters: Array, seed: int, repeats: int) -> Redraws:
    """Each record stays on its side, and some clusters are left out. So the order of time is kept."""
    fit, folds, resamples = base.fit, base.folds, []
    distinct, cluster = np.unique(clusters[np.append(fit, base.score)], return_inverse=True)
    of_fit, of_scored = np.split(cluster, [len(fit)])
    # Clusters are dealt by the sides that they are on, so that neither side is left empty.
    sides = np.isin(np.arange(len(distinct)), of_fit) + 2 * np.isin(np.arange(len(distinct)), of_scored)
    for repeat in range(repeats):
        draw, is_kept = np.random.default_rng([abs(seed), repeat]), np.zeros(len(distinct), dtype=bool)
        for side in np.unique(sides):
            members = np.flatnonzero(sides == side)
            is_kept[draw.permutation(members)[: int(np.ceil(KEPT * len(members)))]] = True
        kept = np.flatnonzero(is_kept[of_fit])
        resamples.append(
            Resample(fit[kept], folds.within(kept), base.score[is_kept[of_scored]], is_passing=True)
        )
    return Redraws(resamples, KEPT / (1 - KEPT))  # as in the jackknife that deletes many
