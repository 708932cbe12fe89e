"""Views that the vaguest estimate, or the wildest candidate, cannot stretch."""

from dataclasses import replace

import numpy as np

from ...core.records import Array
from ...core.words import listed
from .chart import Chart, Series

VAGUE = 4  # times the usual width of an interval
FAR_OFF = 5  # on the log scale: a relativity that has run off to nothing
WILD = 10  # times the largest value of the actual and the leader
ARROWS = " An arrow points to a value, or the end of an interval, that lies off the chart."


def view_of(estimates: Array, are_ratios: bool) -> tuple[float, float]:
    """`estimates` has three rows: the values, and the ends of their intervals."""
    with np.errstate(all="ignore"):
        scaled = np.log(estimates) if are_ratios else estimates
        widths = scaled[2] - scaled[1]
    usual = np.median(widths[widths > 0]) if (widths > 0).any() else np.inf
    widest = min(VAGUE * usual, FAR_OFF) if are_ratios else VAGUE * usual
    shown = np.concatenate([[0], scaled[0], *scaled[1:, widths <= widest]])
    shown = shown[np.abs(shown) < (FAR_OFF if are_ratios else np.inf)]
    room = 0.06 * (np.ptp(shown) or 1)
    ends = np.array([shown.min() - room, shown.max() + room])
    low, high = np.exp(ends) if are_ratios else ends
    return float(low), float(high)


def goes_beyond(estimates: Array, view: tuple[float, float]) -> bool:
    return bool(((estimates < view[0]) | (estimates > view[1])).any())


def without_wild(chart: Chart) -> Chart:
    """Its first series are the actual, if it has one, and the leader. They always stay."""

    def size(series: Series) -> float:
        values = np.abs(np.array([series.x, series.y] if chart.diagonal else series.y, dtype=float))
        return float(np.nanmax(values, initial=0))

    limit = WILD * max(map(size, chart.series[: 1 + chart.series[0].is_actual]))
    if not (limit and (wild := [own for own in chart.series if size(own) > limit])):
        return chart
    said = f" Not drawn, for lying far off the chart: {listed(own.label for own in wild)}."
    return replace(
        chart, series=[own for own in chart.series if own not in wild], reading=chart.reading + said
    )


def needs_log_scale(view: tuple[float, float], are_ratios: bool) -> bool:
    return are_ratios and view[1] > 8 * view[0]
