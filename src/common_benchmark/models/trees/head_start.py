"""Smooth main effects from one regression, which spare boosting the many trees that would only trace them.

Each is a step function of one feature's ranks, so it is no more than a sum of stumps.
"""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ...core.hashing import row_hashes
from ...core.libraries import load
from ...core.records import Array, Inputs, Records, batches
from ...core.stored import Stored
from ...features.design import ColumnGroup
from ...features.encoding import Encoding
from ...features.ranking import RankedNumber, Ranking
from ..families import Family
from ..linear.likelihood import Likelihood
from ..linear.newton import Newton, Stuck
from ..linear.quadratic import Penalty

MOST_ROWS, MOST_COLUMNS = 100_000, 600
FEW_NUMBERS, FEW_LEVELS = 4, 32  # up to so many ranks get an effect each
BANDS = 24
BEYOND_CHANCE = 4  # times the fall in deviance that chance would give
MISFIT = 0.08  # of an effect's size. Trees would have to undo the rest of a curve drawn through a step
WORTH_IT = 0.025  # of the variance that is left. With weaker effects, a misfit would not show
OFFSETTING = 1.5  # the sum of the sizes of the effects, over the size of their sum
LITTLE_NOISE = 2.0  # times the variance that is left. Then trees go on long anyway, and a misfit shows
RIDGE = 2.0  # in ordinary records, so that no effect runs to infinity
ROUGHLY = 1e-4


@dataclass(frozen=True, eq=False)
class HeadStart(Stored):
    """On the scale of the link."""

    intercept: float
    effects: tuple[Array, ...]  # for each feature, by rank; empty for none

    def of(self, matrix: Array) -> Array:
        total = np.full(len(matrix), self.intercept)
        for batch in batches(len(matrix)):
            for effect, ranks in zip(self.effects, matrix[batch].T, strict=False):
                if len(effect):
                    total[batch] += effect.take(ranks.astype(np.intp), mode="clip")
        return total


@dataclass(frozen=True, eq=False)
class MainEffects:
    ranking: Ranking
    ranks: dict[int, Array]  # by the feature's position
    bases: dict[int, Array]
    likelihood: Likelihood
    beta: Array

    @classmethod
    def fit(
        cls, family: Family, ranking: Ranking, predictors: Collection[str], rows: tuple[Array, Array, Array]
    ) -> Self | None:
        """`rows` are the matrix of ranks, the outcomes and the weights."""
        size = len(rows[0])
        # Every fifth row of a panel could be of one year alone.
        is_drawn = row_hashes([np.arange(size)]) % np.uint64(size) < MOST_ROWS
        matrix, label, weight = (own[is_drawn] for own in rows)
        ranks, bases = {}, {}
        for i, feature in enumerate(ranking.features):
            if feature.predictor in predictors and i not in ranking.unordered:
                ranks[i] = matrix[:, i].astype(np.intp)
                bases[i] = _basis(ranks[i], FEW_NUMBERS if isinstance(feature, RankedNumber) else FEW_LEVELS)
        width = sum(basis.shape[1] for basis in bases.values())
        if not (0 < width <= MOST_COLUMNS and np.ptp(label)):
            return None
        records = Records(Inputs(np.arange(len(label)), {}), label, weight)
        groups = [group for i, basis in bases.items() for group in _columns(basis, ranks[i])]
        likelihood = Likelihood.encoded(records, Encoding((), ()), family, groups)
        ridge = replace(Penalty.none(np.ones(1 + width, dtype=bool)), l2=np.append(0, np.full(width, RIDGE)))
        try:
            return cls(ranking, ranks, bases, likelihood, Newton(likelihood.start).solve(ridge, ROUGHLY))
        except Stuck:
            return None

    @cached_property
    def start(self) -> HeadStart:
        (coefficients,), first = self.likelihood.unscaled(self.beta), 1
        effects = [np.zeros(0)] * len(self.ranking.features)
        for i, basis in self.bases.items():
            effects[i], first = basis @ coefficients[first : first + basis.shape[1]], first + basis.shape[1]
        return HeadStart(float(coefficients[0]), tuple(effects))

    def smooth_predictors(self) -> set[str]:
        """Those with a clear effect that the curves fit well, if between them they explain enough."""
        found = self.likelihood.at(self.beta)
        (slopes,), (information,) = found.slopes, found.information
        dispersion = self.likelihood.pearson(found) / len(slopes)
        together = information @ (found.eta - np.average(found.eta, weights=information)) ** 2
        sizes, misfits, widths = Counter[str](), Counter[str](), Counter[str]()
        for i, ranks in self.ranks.items():
            name, effect = self.ranking.features[i].predictor, self.start.effects[i]
            by_rank = np.bincount(ranks, information)
            sizes[name] += by_rank @ (effect - np.average(effect, weights=by_rank)) ** 2
            widths[name] += self.bases[i].shape[1]
            band = np.unique((_shares_below(ranks) * BANDS).astype(int), return_inverse=True)[1]
            pulls, held = np.bincount(band, np.bincount(ranks, slopes)), np.bincount(band, by_rank)
            by_chance = dispersion * (len(held) + 2 * len(held) ** 0.5)
            misfits[name] += max(pulls[held > 0] ** 2 @ (1 / held[held > 0]) - by_chance, 0)
        # Large effects that cancel would not cancel for a record with a mistyped value.
        if sum(sizes.values()) > OFFSETTING * together or together > LITTLE_NOISE * dispersion * len(slopes):
            return set()
        smooth = {
            name
            for name, size in sizes.items()
            if size > BEYOND_CHANCE * widths[name] * dispersion and misfits[name] < MISFIT * size
        }
        return smooth if sum(sizes[name] for name in smooth) > WORTH_IT * dispersion * len(slopes) else set()


def _shares_below(ranks: Array) -> Array:
    counts = np.bincount(ranks)
    return np.clip((np.cumsum(counts) - counts / 2) / len(ranks), 1e-3, 1 - 1e-3)


def _basis(ranks: Array, few: int) -> Array:
    """A row for each rank. Curves in the share of records below it suit any unit and any skew."""
    share = _shares_below(ranks)
    if len(share) <= few:
        return np.eye(len(share))[:, 1:]
    score = load("scipy.special").ndtri(share)
    return np.column_stack([share, score, score**2])


def _columns(basis: Array, ranks: Array) -> list[ColumnGroup]:
    if basis.shape[1] == len(basis) - 1:
        return [ColumnGroup(ranks, basis.shape[1])] if basis.size else []
    return [ColumnGroup(None, 1, curve[ranks]) for curve in basis.T]
