"""Predictors as the small whole numbers that trees split on.

A tree needs only the order of values. As ranks they are the same in any unit, and survive single precision
however far apart or close together they lie.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..core.records import Array, Category, Inputs, Records
from ..core.stored import Stored
from ..partitions.resample import Folds
from .credibility import Grouping, partial_residuals
from .cutting import cuts_below, cuts_between
from .factors import median_of
from .levels import Levels
from .weights import tempered

MANY_LEVELS = 16  # beyond this, an order that was learned from a record's own outcome would overfit
AMPLE = 2000  # records for each level, with which it would not
MOST_SINGLED_OUT = 250
FEWEST_TO_SINGLE_OUT = 20
FEWEST_LEVEL_RANKS = 255  # neighbouring levels have less in common than neighbouring numbers
MOST_SLOPES = 20
CLEAR_SIGN = 2.0  # in standard errors


@dataclass(frozen=True, eq=False)
class RankedNumber(Stored):
    predictor: str
    cuts: Array
    median: float  # stands in for a missing value
    had_blanks: bool

    @classmethod
    def learn(cls, predictor: str, values: Array, most_ranks: int) -> Self:
        median = median_of(values)
        cuts = cuts_between(_filled(values, median), most_ranks)
        return cls(predictor, cuts, median, bool(np.isnan(values).any()))

    def ranks(self, inputs: Inputs) -> Array:
        values = np.asarray(inputs.columns[self.predictor])
        return cuts_below(self.cuts, _filled(values, self.median))


def _filled(values: Array, median: float) -> Array:
    return np.where(missing, median, values) if (missing := np.isnan(values)).any() else values


@dataclass(frozen=True, eq=False)
class IsMissing(Stored):
    predictor: str

    def ranks(self, inputs: Inputs) -> Array:
        return np.isnan(np.asarray(inputs.columns[self.predictor]))


@dataclass(frozen=True, eq=False)
class RankedLevels(Stored):
    predictor: str
    levels: Levels
    rank_of_level: Array
    rank_of_unseen: int
    is_ordered: bool = True  # if not, the ranks only tell levels apart, for splits of one against the rest

    def ranks(self, inputs: Inputs) -> Array:
        column = inputs.columns[self.predictor]
        assert isinstance(column, Category)
        codes = [self.levels.code_of.get(level, -1) for level in column.levels]
        return np.append(self.rank_of_level, self.rank_of_unseen)[codes][column.codes]


type Feature = RankedNumber | IsMissing | RankedLevels


@dataclass(frozen=True, eq=False)
class Ranking(Stored):
    features: tuple[Feature, ...]
    is_cross_fitted: bool = False  # whether the fitting records got other ranks than `matrix` gives them

    @property
    def unordered(self) -> list[int]:
        """The positions of the features whose ranks only tell levels apart."""
        return [
            i for i, own in enumerate(self.features) if isinstance(own, RankedLevels) and not own.is_ordered
        ]

    def matrix(self, inputs: Inputs) -> Array:
        return _as_matrix(
            (feature.ranks(inputs) for feature in self.features), len(self.features), len(inputs)
        )


def learn_ranking(records: Records, folds: Folds, most_ranks: int) -> tuple[Ranking, Array]:
    """The ranking of the records' predictors, and the matrix to fit on."""
    inputs = records.inputs
    ranks: dict[Feature, Array] = {}
    levels: dict[str, Levels] = {}
    codes: dict[str, Array] = {}
    for name, column in inputs.columns.items():
        if isinstance(column, Category):
            levels[name] = Levels.learn(column)
            codes[name] = levels[name].codes(column)
            continue
        number = RankedNumber.learn(name, column, most_ranks)
        ranks[number] = number.ranks(inputs)
        if number.had_blanks:
            ranks[IsMissing(name)] = np.isnan(column)
    to_order = [name for name in levels if len(levels[name].labels) > 2]
    for name in levels:
        if name not in to_order:
            ranks[RankedLevels(name, levels[name], np.arange(len(levels[name].labels)), 0)] = codes[name]
    numbers = [own for feature, own in ranks.items() if isinstance(feature, RankedNumber)]
    others, is_cross_fitted = [_in_bands(own) for own in ranks.values() if to_order], False
    for factor in _factors(records, {name: (levels[name], codes[name]) for name in to_order}, others):
        count = len(factor.levels.labels)
        if count > MANY_LEVELS and (count > most_ranks or len(records) < AMPLE * count):
            block = folds.blocks_for_cross_fitting(len(records))
            ranks |= dict(factor.by_credibility(block, numbers, max(most_ranks, FEWEST_LEVEL_RANKS)))
            is_cross_fitted = True
        else:
            ranks |= dict([factor.by_mean()])
        if count > MANY_LEVELS:
            ranks |= dict([factor.singled_out()])
    varying = {feature: own for feature, own in ranks.items() if own.min() != own.max()}
    return Ranking(tuple(varying), is_cross_fitted), _as_matrix(varying.values(), len(varying), len(records))


def _factors(
    records: Records, coded: Mapping[str, tuple[Levels, Array]], others: list[Array]
) -> Iterator[_Factor]:
    """`others` are the other predictors, in bands."""
    if not coded:
        return
    weight = tempered(records.rate_weight)
    weight = weight / weight.mean()
    groupings = [Grouping.of(codes, weight) for codes in (*(codes for _, codes in coded.values()), *others)]
    residuals = partial_residuals(records.rate.reshape(len(records), -1).T, groupings)
    for (name, (levels, _)), grouping, own in zip(coded.items(), groupings, residuals, strict=False):
        yield _Factor(name, levels, grouping, own)


def _in_bands(ranks: Array) -> Array:
    """Few enough that each band's mean can be known."""
    bands, count = int(np.clip(len(ranks) ** 0.5 / 2, 4, 64)), int(ranks.max()) + 1
    return (np.arange(count) * min(bands, count) // count).astype(np.uint8).take(ranks)


type Ranked = tuple[RankedLevels, Array]  # with the fitting records' ranks


@dataclass(frozen=True, eq=False)
class _Factor:
    """A category, with what the other predictors leave of the outcome."""

    name: str
    levels: Levels
    grouping: Grouping
    residuals: Array

    def _ranked(self, rank: Array, rank_of_unseen: int, is_ordered: bool = True) -> Ranked:
        of_records = rank.astype(np.min_scalar_type(rank.max()))[self.grouping.codes]
        return RankedLevels(self.name, self.levels, rank, int(rank_of_unseen), is_ordered), of_records

    def by_mean(self) -> Ranked:
        (residual,) = self.grouping.main_directions(self.residuals, 1)
        means = np.round(self.grouping.sums(residual) / self.grouping.level_weight, 12)
        rank = np.argsort(np.argsort(means, kind="stable"))
        return self._ranked(rank, rank[self.levels.unseen])

    def by_credibility(self, block: Array, numbers: list[Array], most_ranks: int) -> Iterator[Ranked]:
        """By the levels' means, and by the slopes of numbers within them."""
        grouping, directions = self.grouping, self.grouping.main_directions(self.residuals, 3)
        for residual in directions:
            yield from self._by_effects(residual, block, most_ranks, CLEAR_SIGN)
        within = directions[0] - grouping.effects(directions[0])[grouping.codes]
        for ranks in numbers[:MOST_SLOPES]:
            products = within * (ranks - ranks.mean()) / (ranks.std() or 1)
            centred = products - grouping.weight @ products / grouping.weight.sum()
            yield from self._by_effects(centred, block, most_ranks, 2 * CLEAR_SIGN)

    def _by_effects(
        self, values: Array, block: Array, most_ranks: int, least_sign: float
    ) -> Iterator[Ranked]:
        """A fitting record is ranked by what the other blocks say of its level, as a new record will be.

        Where the levels' effects are sure, that would only blur them, and a level's records share one rank.
        """
        grouping = self.grouping
        cross_fitted = np.round(grouping.cross_fitted(values, block), 12)
        if grouping.sign_of_agreement(cross_fitted, values) <= least_sign:
            return
        effects, is_sure = np.round(grouping.effects(values), 12), grouping.is_sure(values)
        cuts = cuts_between(effects[grouping.codes] if is_sure else cross_fitted, most_ranks)
        feature, shared = self._ranked(np.searchsorted(cuts, effects), int(np.searchsorted(cuts, 0)))
        yield feature, shared if is_sure else np.searchsorted(cuts, cross_fitted)

    def singled_out(self) -> Ranked:
        """A common level may matter through its interactions, whatever its mean."""
        sizes = np.bincount(self.grouping.codes)
        chosen = np.argsort(-sizes, kind="stable")[:MOST_SINGLED_OUT]
        chosen = chosen[sizes[chosen] >= FEWEST_TO_SINGLE_OUT]
        rank = np.full(len(sizes), len(chosen))
        rank[chosen] = np.arange(len(chosen))
        return self._ranked(rank, len(chosen), is_ordered=False)


def _as_matrix(columns: Iterable[Array], width: int, size: int) -> Array:
    """With no feature left, one constant column, on which no tree can split."""
    matrix = np.zeros((max(width, 1), size), dtype=np.float32)
    for row, column in zip(matrix, columns, strict=False):
        row[:] = column
    return matrix.T
