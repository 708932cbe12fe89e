"""Estimates with their intervals, in a view that the vaguest cannot stretch."""

import numpy as np

from ...core.records import Array

VAGUE = 4  # times the usual width of an interval
FAR_OFF = 5  # on the log scale: a relativity that has run off to nothing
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


def needs_log_scale(view: tuple[float, float], are_ratios: bool) -> bool:
    return are_ratios and view[1] > 8 * view[0]
