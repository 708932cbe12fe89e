"""The distribution of the outcome in train."""

from collections.abc import Sequence

import numpy as np
from matplotlib.ticker import MaxNLocator

from ...core.numerals import number
from ...core.records import Array
from .chart import Chart, Series

MOST_VALUES = 16  # with more, values are put in bands


def outcome_chart(outcome: Array, classes: Sequence[str], name: str, units: str) -> Chart:
    title, reading = f"Distribution of {name}", "How many training records have each outcome."
    if classes:
        counts = outcome.sum(axis=0) if outcome.ndim > 1 else np.bincount(outcome.astype(int), minlength=2)
        return Chart(title, reading, name, "records", [_bars(counts)], ticks=classes)
    edges = np.unique(outcome)
    if len(edges) > MOST_VALUES:
        edges = _round_edges(edges[0], max(np.quantile(outcome, 0.99), edges[MOST_VALUES - 1]))
        reading = (
            "How many training records have an outcome from each value up to the next. "
            "The last bar holds all larger ones."
        )
    band = np.maximum(np.searchsorted(edges, outcome, side="right") - 1, 0)
    bars, ticks = _bars(np.bincount(band, minlength=len(edges))), [number(float(edge)) for edge in edges]
    across = name if units in ("", name) else f"{name} ({units})"
    return Chart(title, reading, across, "records", [bars], ticks=ticks)


def _bars(counts: Array) -> Series:
    return Series("", range(len(counts)), counts, "bars")


def _round_edges(low: float, high: float) -> Array:
    # As printed, so that 0.3 does not fall below an edge of 0.30000000000000004.
    return np.array([float(f"{edge:.12g}") for edge in MaxNLocator(12).tick_values(low, high)[:-1]])
