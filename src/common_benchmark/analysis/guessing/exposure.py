"""The column over which an outcome is a total: by its name, or since the outcome grows in step with it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...core.records import Array, Category, Column
from ...scoring.calibration import CalibrationSlope
from ...scoring.metric import Observed
from ..names import SIZE_WORDS, is_named_as_exposure, words_in
from ..sampling import sample_of

MOST_RECORDS, MOST_COLUMNS = 50_000, 100
FULL_YEARS = (1.0, 12.0, 365.0, 366.0)
BEYOND_CHANCE = 4.0
SMALL_COUNT = 5
SLIPS = 0.02


@dataclass(frozen=True)
class Exposure:
    column: str
    why: str


def exposure_in(columns: Mapping[str, Column], outcome: Array) -> Exposure | None:
    """`columns` are the numbers that have no other role."""
    sizes = {
        name: own
        for name, own in columns.items()
        if not isinstance(own, Category) and np.fmin.reduce(own) >= 0
    }
    if named := [name for name in sizes if _is_so_named(name, sizes[name], outcome)]:
        return Exposure(named[0], "named as an exposure")
    if np.fmin.reduce(outcome) < 0:
        return None
    rows = np.flatnonzero(~np.isnan(outcome))
    rows = rows[sample_of(len(rows), MOST_RECORDS)]
    strengths = {
        name: _strength(name, sizes[name][rows], outcome[rows]) for name in list(sizes)[:MOST_COLUMNS]
    }
    if strengths and strengths[name := max(strengths, key=strengths.__getitem__)] > BEYOND_CHANCE:
        return Exposure(name, "the outcome grows in step with it")
    return None


def _is_so_named(name: str, size: Array, outcome: Array) -> bool:
    """Nothing happens over no exposure, but for a few slips in the data. A score for sun_exposure is none."""
    happened = np.nan_to_num(outcome) != 0
    return is_named_as_exposure(name) and bool(np.sum(happened & (size == 0)) <= SLIPS * happened.sum())


def _strength(name: str, size: Array, outcome: Array) -> float:
    """By how many standard errors the outcome rises with it, or 0 if not as with an exposure."""
    if np.isnan(size).any() or outcome[size == 0].any() or len(np.unique(size)) < SMALL_COUNT:
        return 0.0
    size, outcome = size[size > 0], outcome[size > 0]
    is_count = not (outcome % 1).any() and outcome.min() <= SMALL_COUNT
    is_named = bool(words_in(name) & SIZE_WORDS)
    # Most policies run for the whole year.
    is_part_of_a_year = any(
        0.99 <= size.max() / year <= 1.01 and (year == 1 or np.mean(size >= year) > 0.1)
        for year in FULL_YEARS
    )
    if not (is_count or (is_part_of_a_year and np.mean(outcome == 0) > 0.5)):
        return 0.0
    line = CalibrationSlope(kind="count").on(Observed(outcome, np.ones(len(size)))).line(size)
    if line is None:
        return 0.0
    error = float(np.linalg.norm(line.leverage * (outcome - line.rates)))
    if is_named or is_part_of_a_year:
        is_in_step = 0.35 < line.slope < 1.5
    else:  # any predictor can have a slope near 1 over a short range, or beside much else
        is_wide = bool(np.log(np.quantile(size, 0.95) / np.quantile(size, 0.05)) > 2)
        is_in_step = is_wide and abs(line.slope - 1) < 0.15 and _dispersion(outcome, line.rates) < 4
    return line.slope / error if is_in_step and error > 0 else 0.0


def _dispersion(outcome: Array, means: Array) -> float:
    """1 for Poisson counts. An amount in whole units has far more."""
    return float(np.median((outcome - means) ** 2 / means) / 0.455)
