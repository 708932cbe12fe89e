"""Descriptions of the training records."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from ..cohort.strata import date_text, display_bands
from ..core.records import Array, Category, Column, Records, is_missing
from ..core.words import counted, listed
from ..features.factors import median_of
from ..features.functions.bases import Components
from .sampling import mid_ranks, sample_of

SPARSE = 20
CORRELATED = 0.6
PAIR_RECORDS, COMPONENT_RECORDS = 20_000, 1_000_000
PLACEHOLDERS = (-1, -9, -99, -999, -9999, 99, 999, 9999, 99999, 999999)
QUANTILES = {
    "smallest": 0,
    "lower quartile": 0.25,
    "median": 0.5,
    "upper quartile": 0.75,
    "99th percentile": 0.99,
    "largest": 1,
}


@dataclass(frozen=True)
class Profile:
    column: str
    type: str
    missing: int
    distinct: int
    low: float | str | None = None
    typical: float | str | None = None  # the median, or the commonest level
    high: float | str | None = None
    about: str = ""


@dataclass(frozen=True)
class Band:
    level: str
    records: int
    weight: float
    means: list[float]  # the outcome's rate, or each class's share


@dataclass(frozen=True)
class Pair:
    first: str
    second: str
    measure: str
    strength: float


@dataclass(frozen=True)
class Component:
    share: float
    loadings: dict[str, float]


def profile(name: str, column: Column, type_: str, about: str) -> Profile:
    missing = is_missing(column)
    given, gaps = column[np.flatnonzero(~missing)], int(missing.sum())
    if not len(given):
        return Profile(name, type_, gaps, 0, about=about)
    if isinstance(given, Category):
        counts = given.counts()
        commonest = given.levels[counts.argmax()]
        return Profile(name, type_, gaps, int(np.count_nonzero(counts)), typical=commonest, about=about)
    ordered = np.sort(given)
    low, middle, high = (
        date_text(x) if type_ == "date" else float(x) for x in (ordered[0], np.median(ordered), ordered[-1])
    )
    return Profile(name, type_, gaps, 1 + int(np.count_nonzero(np.diff(ordered))), low, middle, high, about)


def oddities(name: str, column: Column) -> Iterator[str]:
    missing = is_missing(column)
    if missing.mean() > 0.2:
        yield f"{name} is missing in {missing.mean():.0%} of the records."
    given = column[np.flatnonzero(~missing)]
    if isinstance(given, Category):
        yield from _odd_levels(name, given.present())
    else:
        yield from _odd_numbers(name, given)


def _odd_levels(name: str, column: Category) -> Iterator[str]:
    counts = zip(column.levels, column.counts(), strict=True)
    if len(column.levels) == 1:
        yield f"{name} has only one level."
    elif sparse := [f"{level} ({count})" for level, count in counts if count < SPARSE]:
        yield (
            f"{name} has {counted(len(sparse), 'level')} with under {SPARSE} records: "
            f"{listed(sparse, most=5)}. Consider pool() in formulas."
        )


def _odd_numbers(name: str, given: Array) -> Iterator[str]:
    values, counts = np.unique(given, return_counts=True)
    if len(values) == 1:
        yield f"{name} is constant."
    if len(values) < 5:
        return
    for end, neighbour, count in ((values[0], values[1], counts[0]), (values[-1], values[-2], counts[-1])):
        stands_apart = end < 0 <= neighbour or abs(end - neighbour) > 0.25 * (values[-2] - values[1])
        if end in PLACEHOLDERS and count > 1 and stands_apart:
            yield (
                f"{name} is {end:g} in {counted(count, 'record')}, apart from all other values. "
                "If that means missing, list it under data.missing."
            )
            return
    low, high = np.quantile(given, [0.01, 0.99])
    reach = 2 * (high - low)
    far = given[(given > high + reach) | (given < low - reach)]
    if reach > 0 and len(far):
        yield (
            f"{name} is far from its usual range of {low:,.6g} to {high:,.6g} in "
            f"{counted(len(far), 'record')}, as far as {far[np.abs(far - low).argmax()]:,.8g}."
        )


def means_by(bands: Category, records: Records, totals: Array) -> Array:
    """A row for each band: the rate, or each class's share."""
    sums = [bands.counts(records.weight * column) for column in totals.reshape(len(records), -1).T]
    return np.array(sums).T / bands.counts(records.rate_weight)[:, None]


def one_way(bands: Category, records: Records) -> list[Band]:
    columns = (
        bands.levels,
        bands.counts().tolist(),
        bands.counts(records.rate_weight).tolist(),
        means_by(bands, records, records.outcome).tolist(),
    )
    return list(map(Band, *columns, strict=True))


def outcome_summary(records: Records) -> dict[str, float]:
    y = records.outcome
    if records.classes:
        shares = np.atleast_1d(records.mean_rate())
        return {
            f"share of {name}": float(share)
            for name, share in zip(records.classes[-len(shares) :], shares, strict=True)
        }
    found = {
        "mean": np.average(y, weights=records.weight),
        "standard deviation": y.std(ddof=len(y) > 1),
        "share of zeros": (y == 0).mean(),
    }
    if records.inputs.exposure is not None:
        found["mean per unit of exposure"] = records.mean_rate()
    found |= zip(QUANTILES, np.quantile(y, list(QUANTILES.values())), strict=True)
    return {name: float(value) for name, value in found.items()}


def _varying_numbers(columns: Mapping[str, Column]) -> dict[str, Array]:
    filled = {
        name: np.where(np.isnan(c), median_of(c), c)
        for name, c in columns.items()
        if not isinstance(c, Category)
    }
    return {name: column for name, column in filled.items() if np.ptp(column) > 0}


def correlated_pairs(records: Records) -> list[Pair]:
    columns = records.inputs.take(sample_of(len(records), PAIR_RECORDS)).columns
    ranks = {name: mid_ranks(column) for name, column in _varying_numbers(columns).items()}
    levels = {
        name: display_bands(c, most=max(len(c) // 20, 2))  # more levels would match by chance
        for name, c in columns.items()
        if isinstance(c, Category)
    }
    pairs = []
    if len(ranks) > 1:
        names, matrix = list(ranks), np.corrcoef(list(ranks.values()))
        pairs += [
            Pair(names[i], names[j], "Spearman", float(matrix[i, j]))
            for i, j in np.argwhere(np.triu(np.abs(matrix) >= CORRELATED, 1))
        ]
    for (name, bands), (other, rank) in product(levels.items(), ranks.items()):
        pairs.append(Pair(name, other, "correlation ratio", _correlation_ratio(bands, rank)))
    for (name, first), (other, second) in combinations(levels.items(), 2):
        pairs.append(Pair(name, other, "Cramér's V", _cramers_v(first, second)))
    strong = [pair for pair in pairs if abs(pair.strength) >= CORRELATED]
    return sorted(strong, key=lambda pair: -abs(pair.strength))


def _correlation_ratio(bands: Category, values: Array) -> float:
    between = (bands.counts(values - values.mean()) ** 2 / bands.counts()).sum()
    return float(between / values.var() / len(values)) ** 0.5


def _cramers_v(first: Category, second: Category) -> float:
    rows, columns = len(first.levels), len(second.levels)
    joint = np.bincount(first.codes * columns + second.codes, minlength=rows * columns).reshape(rows, columns)
    phi_squared = max((joint**2 / np.outer(first.counts(), second.counts())).sum() - 1, 0)
    return float(phi_squared / max(min(rows, columns) - 1, 1)) ** 0.5


def principal_components(records: Records) -> list[Component]:
    numbers = _varying_numbers(records.inputs.take(sample_of(len(records), COMPONENT_RECORDS)).columns)
    if len(numbers) < 2:
        return []
    found = Components.learn(np.array(list(numbers.values())), min(len(numbers), 10))
    return [
        Component(float(share), dict(zip(numbers, row.tolist(), strict=True)))
        for share, row in zip(found.variance_shares, found.loadings, strict=True)
    ]
