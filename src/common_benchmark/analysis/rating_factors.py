"""One rating factor, level by level: exposure, actual against expected, and a linear model's relativities."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from functools import cached_property, reduce
from typing import Self

import numpy as np

from ..cohort.strata import BANDS, FEW_VALUES, display_bands
from ..core.failure import Failure
from ..core.records import MISSING_LEVEL, Array, Category, Column
from ..features.factors import median_of
from ..features.levels import binned
from ..scoring.evidence import Evidence
from ..scoring.intervals import Interval
from ..scoring.levels import ratio_at_level, shortfall_at_level
from .pieces import Piece
from .tariff import COMBINATIONS, Terms
from .term_tables import Side, TermTable

MOST_LEVELS, MOST_MODEL_BANDS = 120, 20
FEWEST_BANDS, IN_A_BAND = 3, 40  # records; with much fewer, a band would get no interval
FOR_MISSES = 0.25  # of the places, where not all levels can have one


@dataclass(frozen=True, eq=False)
class Scoring:
    """The scored records' one amount, or the chance of one class, and each candidate's total for it."""

    evidence: Evidence
    totals: Mapping[str, Array]  # the leading candidate first

    @cached_property
    def has_ratios(self) -> bool:
        """A ratio of totals means little if outcomes can be negative. A difference then takes its place."""
        return bool(self.evidence.observed.outcome.min() >= 0)

    def miss(self, rows: Array) -> Interval | None:
        """The actual total of these records over the leader's expected total, or else less it."""
        if not len(rows):
            return None
        evidence, predicted = self.evidence.take(rows), self.totals[self.leader][rows]
        if self.has_ratios:
            return ratio_at_level(predicted, evidence)
        mean, weight = shortfall_at_level(predicted, evidence), float(evidence.observed.weight.sum())
        return mean and Interval(*(end and end * weight for end in astuple(mean)))

    def surprise(self, bands: Category) -> Array:
        """The leader's miss in each band, in rough standard errors.

        They are from the spread of all the records. A band's own is large just where it has many claims.
        """
        observed, predicted = self.evidence.observed, self.totals[self.leader]
        actual, expected = (bands.counts(observed.weight * own) for own in (observed.outcome, predicted))
        squares = float(np.sum((observed.weight * (observed.outcome - predicted)) ** 2)) or 1.0
        if not (self.has_ratios and expected.min() >= 0 and expected.any()):
            return np.abs(actual - expected) / np.sqrt(squares * (bands.counts() + 1) / len(predicted))
        # Counted in claims of a usual size, whose square root varies alike at any mean.
        claim = squares / expected.sum()
        return 2 * np.abs(np.sqrt(actual / claim + 1) - np.sqrt(expected / claim + 1))

    @property
    def leader(self) -> str:
        return next(iter(self.totals))


@dataclass(frozen=True, eq=False)
class Relativities:
    estimates: Array  # three rows: the values, and the ends of their 95% intervals
    base: int
    are_ratios: bool
    vary_within_bands: bool
    interactions: list[str]  # that also hold this factor, and are not in these values


@dataclass(frozen=True, eq=False)
class RatingFactor:
    name: str
    bands: Category  # of the scored records
    is_ordered: bool
    exposure: Array
    actual: Array
    expected: Mapping[str, Array]  # by candidate
    misses: list[Interval | None]  # of the leader
    is_off: list[bool]  # by more than chance
    surprise: Array  # that miss, in rough standard errors
    joined: int  # levels in the last row, if there are too many to list
    relativities: Relativities | None

    @classmethod
    def of(cls, name: str, column: Column, type_: str, scoring: Scoring, terms: Terms | None) -> Self:
        """`column` is of the scored records."""
        pieces = [piece for piece in terms.pieces if piece.columns == (name,)] if terms else []
        cuts = _model_cuts(name, column, pieces) if type_ == "number" else None
        bands = _bands(name, column, type_, cuts, terms)
        observed = scoring.evidence.observed
        exposure, surprise = bands.counts(observed.rate_weight), scoring.surprise(bands)
        relativities = None
        if terms and pieces:
            # A function of the formula need not be defined on a band that only the scored records reach.
            with suppress(Failure):
                relativities = _relativities(name, column, bands, cuts, pieces, terms)
        kept = levels_to_show(
            exposure, surprise, MOST_LEVELS, keeping=relativities.base if relativities else None
        )
        if joined := len(bands.levels) - len(kept):
            bands = _with_rest_joined(bands, kept)
            relativities = relativities and _of_kept(relativities, kept)
        found = [scoring.miss(rows) for rows in bands.rows_of_levels()]
        return cls(
            name,
            bands,
            not isinstance(column, Category) and len(set(bands.levels) - {MISSING_LEVEL}) > 2,
            bands.counts(observed.rate_weight),
            bands.counts(observed.weight * observed.outcome),
            {own: bands.counts(observed.weight * totals) for own, totals in scoring.totals.items()},
            found,
            [bool(own and own.excludes(float(scoring.has_ratios))) for own in found],
            scoring.surprise(bands),
            joined,
            relativities,
        )

    @property
    def levels(self) -> list[str]:
        return list(self.bands.levels)


def levels_to_show(exposure: Array, surprise: Array, most: int, keeping: int | None = None) -> Array:
    """In their own order: those with the clearest misses, and those with most exposure."""
    first = [] if keeping is None else [keeping]
    missed = np.argsort(-surprise, kind="stable")[: int(FOR_MISSES * most)].tolist()
    ranked = dict.fromkeys([*first, *missed, *np.argsort(-exposure, kind="stable")[:most].tolist()])
    return np.sort(list(ranked)[:most])


def _model_cuts(name: str, column: Column, pieces: list[Piece]) -> Array | None:
    """None also if the values are no more than the bands, as they then make better names."""
    if isinstance(column, Category) or not pieces or not all(name in piece.cuts for piece in pieces):
        return None
    cuts = reduce(np.union1d, (piece.cuts[name] for piece in pieces))
    if not 0 < len(cuts) < MOST_MODEL_BANDS:
        return None
    return cuts if len(np.unique(column[~np.isnan(column)])) > min(len(cuts) + 1, FEW_VALUES) else None


def _bands(name: str, column: Column, type_: str, cuts: Array | None, terms: Terms | None) -> Category:
    if not isinstance(column, Category):
        parts = int(np.clip(len(column) // IN_A_BAND, FEWEST_BANDS, BANDS))
        return display_bands(column, type_, parts=parts) if cuts is None else binned(column, cuts).present()
    # A level that is in the model and in no scored record still has a relativity.
    occurs = column.counts() > 0
    if terms and isinstance(fitted := terms.records.inputs.columns.get(name), Category):
        occurs |= fitted.counts() > 0
    levels = tuple(level for level, is_kept in zip(column.levels, occurs, strict=True) if is_kept)
    return Category((np.cumsum(occurs) - 1)[column.codes], levels)


def _relativities(
    name: str, column: Column, bands: Category, cuts: Array | None, pieces: list[Piece], terms: Terms
) -> Relativities:
    examples: Column = Category(np.arange(len(bands.levels)), bands.levels)
    is_exact = True
    if not isinstance(column, Category):
        members = [column[rows] for rows in bands.rows_of_levels()]
        examples = np.array([_middle_one(own) for own in members])
        is_exact = cuts is not None or not any(np.ptp(own) > 0 for own in members)
    rows = np.arange(len(bands.levels))
    side = Side(name, list(bands.levels), examples, rows, "exact" if is_exact else "grid")
    weights = _weights_for_base(name, bands, cuts, examples if is_exact else None, terms)
    table = TermTable.along((side,), pieces, terms.records, weights)
    are_ratios = terms.link in COMBINATIONS
    others = [piece for piece in terms.pieces if name in piece.columns and len(piece.columns) > 1]
    interactions = [label for piece in others for label in piece.labels]
    estimates = table.estimates(are_ratios)
    if isinstance(fitted := terms.records.inputs.columns.get(name), Category):
        estimates[:, ~np.isin(bands.levels, fitted.present().levels)] = np.nan
    return Relativities(estimates, table.base or 0, are_ratios, not is_exact, interactions)


def _weights_for_base(
    name: str, bands: Category, cuts: Array | None, values: Column | None, terms: Terms
) -> Array:
    """Exposure in train, as in the tariff. Of bands that are all of a size, the middle one is taken.

    `values` are given if each band has but one.
    """
    fitted = terms.records.inputs.columns[name]
    if not isinstance(fitted, Category):
        if cuts is None and isinstance(values, np.ndarray):
            return np.array([terms.records.rate_weight @ (fitted == value) for value in values])
        if cuts is None:
            counts = bands.counts() * [level != MISSING_LEVEL for level in bands.levels]
            return np.eye(len(counts))[np.searchsorted(np.cumsum(counts), counts.sum() / 2)]
        fitted = binned(fitted, cuts)
    exposure = dict(zip(fitted.levels, fitted.counts(terms.records.rate_weight), strict=True))
    return np.array([exposure.get(level, 0.0) for level in bands.levels])


def _middle_one(values: Array) -> float:
    """A value that occurs, as a model may take each as a level."""
    return np.nan if np.isnan(values[0]) else median_of(values[: len(values) - 1 + len(values) % 2])


def _with_rest_joined(bands: Category, kept: Array) -> Category:
    code = np.full(len(bands.levels), len(kept))
    code[kept] = np.arange(len(kept))
    rest = f"({len(bands.levels) - len(kept):,} others)"
    return Category(code[bands.codes], (*(bands.levels[i] for i in kept), rest))


def _of_kept(found: Relativities, kept: Array) -> Relativities:
    estimates = np.pad(found.estimates[:, kept], ((0, 0), (0, 1)), constant_values=np.nan)
    return replace(found, estimates=estimates, base=int(np.searchsorted(kept, found.base)))
