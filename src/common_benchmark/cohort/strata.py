"""Cut a column into strata or bands."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ..core.records import MISSING_LEVEL, POOLED, Array, Category, Column
from ..core.words import natural_order

MOST_LEVELS, BANDS, FEW_VALUES = 15, 10, 12


def strata_of(column: Column, most: int = 10) -> Array:
    """A level is a stratum. Numbers are cut at quantiles, with zero and missing apart."""
    if isinstance(column, Category):
        return column.codes
    given = ~np.isnan(column)
    cuts = np.unique(column[given])
    if len(cuts) > 2 * most:
        ordered = np.sort(column[given & (column != 0)])
        cuts = np.unique(ordered[np.arange(most) * len(ordered) // most])
    return np.select([~given, column == 0], [0, 1], 2 + np.searchsorted(cuts, column, side="right"))


def band_labels(cuts: Array) -> tuple[str, ...]:
    """Names for the bands between cuts, each of which holds its lower end."""
    # As few digits as keep the cuts apart.
    digits = next((n for n in range(4, 17) if len({f"{cut:.{n}g}" for cut in cuts}) == len(cuts)), 17)
    ends = [
        np.format_float_positional(float(f"{cut:.{digits}g}" if cut % 1 else cut), trim="-") for cut in cuts
    ]
    return _between(ends)


def _between(ends: list[str]) -> tuple[str, ...]:
    inner = [f"{low} to <{high}" for low, high in pairwise(ends)]
    return (f"<{ends[0]}", *inner, f">={ends[-1]}") if ends else ("all",)


def banded(column: Column, most: int = BANDS, as_dates: bool = False) -> Category:
    """A column as levels that a table can show. A number with few values keeps them."""
    if isinstance(column, Category):
        return column.present()
    missing = np.isnan(column)
    values = np.unique(column[~missing])
    if len(values) <= FEW_VALUES:
        cuts, labels = values[1:], tuple(date_text(own) if as_dates else f"{own:.6g}" for own in values)
    else:
        cuts = np.unique(np.quantile(column[~missing], np.arange(1, most) / most, method="lower"))
        cuts = np.unique(np.where(cuts == values[0], values[1], cuts))
        labels = _between(list(map(date_text, cuts))) if as_dates else band_labels(cuts)
    codes = np.where(missing, len(labels), np.searchsorted(cuts, column, side="right"))
    return Category(codes, (*labels, MISSING_LEVEL)).present()


def _with_single_values_named(bands: Category, column: Array) -> Category:
    """So that a band from 1 to under 2, of whole numbers, is called 1."""
    lowest, highest = np.full(len(bands.levels), np.inf), np.full(len(bands.levels), -np.inf)
    np.fmin.at(lowest, bands.codes, column)
    np.fmax.at(highest, bands.codes, column)
    names = (
        f"{low:.0f}" if low == high and low.is_integer() and abs(low) < 1e15 else name
        for name, low, high in zip(bands.levels, lowest, highest, strict=True)
    )
    return Category(bands.codes, tuple(names))


def date_text(days: float) -> str:
    return str(np.datetime64(int(np.floor(days)), "D"))


def moment_text(days: float) -> str:
    """With its time of day, unless that is midnight."""
    return str(np.datetime64(round(days * 86_400), "s")).removesuffix("T00:00:00")


def as_years(days: Array) -> Array:
    return 1970 + days / 365.2425


def in_reading_order(column: Column, declared: Sequence[str] = ()) -> Column:
    """Its levels as they were declared, or else in natural order. Blanks come last."""
    if not isinstance(column, Category):
        return column
    place = {level: i for i, level in enumerate(declared)}

    def key(code: int) -> tuple[object, ...]:
        level = column.levels[code]
        return level in (MISSING_LEVEL, POOLED), place.get(level, len(place)), natural_order(level)

    order = sorted(range(len(column.levels)), key=key)
    if order == sorted(order):
        return column
    codes = np.argsort(order).astype(column.codes.dtype)[column.codes]
    return Category(codes, tuple(column.levels[code] for code in order))


def display_bands(column: Column, type_: str = "", most: int = MOST_LEVELS, parts: int = BANDS) -> Category:
    """Few enough levels for a table or a chart: a number cut in `parts`, or the commonest levels."""
    if isinstance(column, Category):
        bands = column.present()
    elif type_ == "date":
        bands = banded(np.floor(column), parts, as_dates=True)
    else:
        bands = _with_single_values_named(banded(column, parts), column)
    if type_ == "boolean":
        return Category(
            bands.codes, tuple({"0": "no", "1": "yes"}.get(level, level) for level in bands.levels)
        )
    if len(bands.levels) <= most:
        return bands
    kept = np.sort(np.argsort(-bands.counts(), kind="stable")[: most - 1])
    code = np.full(len(bands.levels), len(kept))
    code[kept] = np.arange(len(kept))
    return Category(code[bands.codes], (*(bands.levels[i] for i in kept), POOLED))
