"""The charts of one rating factor. Bands of a number run across and are joined; levels run down, apart."""

import numpy as np

from ...analysis.rating_factors import RatingFactor, levels_to_show
from ...core.records import MISSING_LEVEL, Array
from .chart import Chart, Series, Style
from .estimates import ARROWS, goes_beyond, needs_log_scale, view_of, without_wild

MOST_ROWS = 30


def _rows(factor: RatingFactor) -> tuple[Array, str]:
    """Those that there is room for, and a sentence if that is not all."""
    count = len(factor.levels) - bool(factor.joined)
    marked_first = factor.surprise + np.multiply(factor.is_off, factor.surprise.max())
    rows = levels_to_show(factor.exposure[:count], marked_first[:count], MOST_ROWS)
    if len(rows) == count:
        return rows, ""
    which = "the largest, and those most clearly off"
    return rows, f" These are {len(rows)} of {count + factor.joined:,} levels: {which}."


def _axis(factor: RatingFactor, rows: Array) -> tuple[str, list[str]]:
    """Its title and its ticks. There is room only for the upper end of each band."""
    levels = [factor.levels[row] for row in rows]
    if not factor.is_ordered:
        return "", levels
    ticks = [level.rpartition(" to ")[2].replace(">=", "≥") for level in levels]
    return factor.name + (", in bands up to each value" if ticks != levels else ""), ticks


def _placed(factor: RatingFactor, rows: Array, values: Array) -> tuple[Array, Array]:
    """A line must not run on to the blanks."""
    x = np.arange(len(rows), dtype=float)
    if factor.is_ordered and factor.levels[rows[-1]] == MISSING_LEVEL:
        return np.insert(x, -1, np.nan), np.insert(values, -1, np.nan, axis=-1)
    return x, values


def against_expected(factor: RatingFactor, unit: str, size: str) -> Chart:
    rows, cut = _rows(factor)
    style: Style = "marked" if factor.is_ordered else "points"
    exposure = np.where(factor.exposure[rows] > 0, factor.exposure[rows], np.nan)
    is_off = _placed(factor, rows, np.array(factor.is_off, dtype=float)[rows])[1] == 1
    actual = _placed(factor, rows, factor.actual[rows] / exposure)
    series = [
        Series("actual", *actual, style, is_actual=True, ringed=is_off),
        *(
            Series(name, *_placed(factor, rows, own[rows] / exposure), style)
            for name, own in factor.expected.items()
        ),
    ]
    reading = "A good candidate stays near the actual in large levels."
    if is_off.any():
        reading += f" A ring marks where {next(iter(factor.expected))} is off by more than chance."
    across, ticks = _axis(factor, rows)
    chart = Chart(
        f"Actual against expected, by {factor.name}",
        reading + cut,
        *((across, unit) if factor.is_ordered else (unit, "")),
        series,
        ticks=ticks,
        sideways=not factor.is_ordered,
        sizes=Series(size, range(len(rows)), factor.exposure[rows]),
    )
    return without_wild(chart)


def relativities_of(factor: RatingFactor, candidate: str, noun: str, size: str) -> Chart:
    found, (rows, cut) = factor.relativities, _rows(factor)
    assert found
    estimates, is_sideways = found.estimates[:, rows], not factor.is_ordered
    view, level = view_of(estimates, found.are_ratios), float(found.are_ratios)
    is_log = needs_log_scale(view, found.are_ratios)
    x, (values, lows, highs) = _placed(factor, rows, estimates)
    reading = f"Each is against “{factor.levels[found.base]}”, on the dotted line."
    reading += " The line through a point is its 95% interval." if (highs > lows).any() else ""
    reading += ARROWS * goes_beyond(estimates, view) + cut
    across, ticks = _axis(factor, rows)
    return Chart(
        f"{noun.capitalize()} of {factor.name} in {candidate}",
        reading,
        *((noun, "") if is_sideways else (across, noun)),
        [Series("", x, values, "points" if is_sideways else "marked", lows, highs)],
        ticks=ticks,
        sideways=is_sideways,
        sizes=Series(size, range(len(rows)), factor.exposure[rows]),
        log_x=is_log and is_sideways,
        log_y=is_log and not is_sideways,
        view=view,
        guide_x=level if is_sideways else None,
        guide_y=None if is_sideways else level,
    )
