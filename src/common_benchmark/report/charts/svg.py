"""Draw a Chart as inline SVG."""

import re
import warnings
from collections.abc import Mapping
from io import StringIO
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.numerals import number
from ..formatting import printable
from . import library
from .chart import Chart, Series

INK, FAINT, GREY = "#1f2933", "#e4e7eb", "#7b8794"
# Okabe and Ito's colours, which readers with colour blindness can tell apart.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a5195", "#8c6d31")
WIDTH, LETTER = 4.7, 0.068  # inches
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "benchmark",
    "text.parse_math": False,
    "font.size": 9,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans"],
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "grid.color": FAINT,
}
LINES: dict[str, dict[str, Any]] = {
    "line": {"linewidth": 1.6},
    "band": {"linewidth": 1.6},
    "dashed": {"linewidth": 1.4, "linestyle": "--"},
    "marked": {"linewidth": 1.3, "marker": "o", "markersize": 3},
    "actual": {"linewidth": 2, "marker": "o", "markersize": 4, "zorder": 3},
    "points": {"linestyle": "", "marker": "o", "markersize": 4.5},
    "dots": {"linestyle": "", "marker": "o", "markersize": 2.2, "alpha": 0.45, "markeredgewidth": 0},
}
_one_at_a_time = Lock()  # matplotlib's settings are global


def colour_of(series: Series, position: int, known: Mapping[str, str]) -> str:
    fixed = {"actual": INK, "background": FAINT}
    return fixed.get(series.style) or known.get(series.label) or PALETTE[position % len(PALETTE)]


def _tick(value: float, _: object = None) -> str:
    for size, letter in ((1e9, "bn"), (1e6, "m"), (1e3, "k")):
        if max(size, 1e4) <= abs(value) < 1e12:
            return number(value / size, 5) + letter
    return number(round(value, 14), 5).replace(",", "")


def _short(text: str, most: int) -> str:
    text = printable(text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2 - 1) :]}"


def draw(chart: Chart, colours: Mapping[str, str]) -> str:
    with _one_at_a_time, library.styles.context(["default", STYLE]), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the browser has the glyphs that the measuring font lacks
        text = StringIO()
        no_metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        _figure(chart, colours).savefig(text, format="svg", metadata=no_metadata)
    return _minified(text.getvalue())


def _figure(chart: Chart, colours: Mapping[str, str]) -> library.Figure:
    """Laid out by hand, in inches: measuring the tick labels would take longer than drawing the chart."""
    labels = [_short(tick, 30 if chart.sideways else 16) for tick in chart.ticks]
    longest = LETTER * max((len(text) + 0.25 * sum(map(str.isupper, text)) for text in labels), default=0)
    slanted = not chart.sideways and longest * len(labels) > WIDTH - 1.1
    left = longest + 0.25 if chart.sideways else 0.75
    bottom = 0.5 + (0.6 * longest - 0.05 if slanted else 0)
    height = bottom + (0.19 * len(labels) + 0.2 if chart.sideways else 2.15)
    figure = library.Figure((WIDTH, height))
    axes = figure.add_axes(
        (left / WIDTH, bottom / height, 1 - (left + 0.2) / WIDTH, 1 - (bottom + 0.08) / height)
    )
    for position, series in enumerate(chart.series):
        colour = colour_of(series, position, colours)
        if series.style in ("bars", "background"):
            _plot_bars(axes, series, colour, chart.sideways)
        else:
            _plot_line(axes, series, colour, chart.sideways, depth=len(chart.series) - position)
    _mark_axes(axes, chart, labels, slanted)
    _draw_guides(axes, chart)
    axes.set_xlabel(_short(chart.x_label, 62))
    axes.xaxis.set_label_coords(0.5, 0.2 / height, figure.transFigure)
    axes.set_ylabel(_short(chart.y_label, 40), fontsize=9 if len(chart.y_label) < 28 else 7.5)
    axes.yaxis.set_label_coords(0.19 / WIDTH, (bottom + height) / 2 / height, figure.transFigure)
    axes.set_title("", y=1)  # or matplotlib measures everything to place it
    return figure


def _minified(svg: str) -> str:
    """Without what the page supplies or does not need, and with coordinates to two decimals."""

    def shortened(tag: re.Match[str]) -> str:
        return re.sub(r"(\d\.\d\d)\d+\b", r"\1", " ".join(tag[0].split()))

    needless = r"<!--.*?-->|<style.*?</style>|(?<=<g) id=\"[^\"]*\"| xmlns(:xlink)?=\"[^\"]*\""
    svg = re.sub(needless, "", svg[svg.index("<svg") :], flags=re.DOTALL)
    svg = re.sub(r"font-family: [^;\"]*;? ?", "", svg)
    svg = re.sub(r">\s+<", "><", svg)
    return re.sub(r"<[^>]*>", shortened, svg)


def _floats(values: Any) -> NDArray[np.float64]:
    return np.asarray(values, dtype=float)


def _plot_bars(axes: Any, series: Series, colour: str, sideways: bool) -> None:
    """As one polygon, which is much quicker to draw than a rectangle for each."""
    x, y = _floats(series.x), _floats(series.y)
    edges = np.stack([x - 0.4, x - 0.4, x + 0.4, x + 0.4], axis=1).ravel()
    tops = np.stack([0 * y, y, y, 0 * y], axis=1).ravel()
    if series.style == "background":
        heights = 0.35 * tops / (y.max() or 1)  # as shares of the plot's height
        axes.fill(edges, heights, color=colour, linewidth=0, transform=axes.get_xaxis_transform(), zorder=0)
    else:
        axes.fill(*((tops, edges) if sideways else (edges, tops)), color=colour, linewidth=0)


def _plot_line(axes: Any, series: Series, colour: str, sideways: bool, depth: int) -> None:
    x, y, style = _floats(series.x), _floats(series.y), LINES[series.style]
    if series.style == "band":
        axes.fill_between(x, _floats(series.low), _floats(series.high), color=colour, alpha=0.18, linewidth=0)
    elif series.low is not None:
        axes.hlines(x, _floats(series.low), _floats(series.high), color=colour, linewidth=1.5)
    if series.style in ("line", "marked") and series.label:
        # A line under others is wider, so that it shows where candidates agree.
        style = style | {"linewidth": min(0.6 + 0.55 * depth, 2.6)}
    axes.plot(*((y, x) if sideways else (x, y)), color=colour, **style)


def _mark_axes(axes: Any, chart: Chart, labels: list[str], slanted: bool) -> None:
    low, high = -0.6, len(labels) - 0.4
    if chart.log_x:
        axes.set_xscale("log")
    if labels and not chart.sideways:
        slant = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
        axes.xaxis.set_ticks(range(len(labels)), labels, **slant)
        axes.xaxis.set_view_interval(low, high, ignore=True)
        axes.set_autoscalex_on(False)
    else:
        _mark_numbers(axes.xaxis, chart.log_x)
    if chart.sideways:
        axes.yaxis.set_ticks(range(len(labels)), labels)
        axes.yaxis.set_view_interval(high, low, ignore=True)  # the first name is at the top
        axes.set_autoscaley_on(False)
    else:
        _mark_numbers(axes.yaxis, is_log=False)
    axes.grid(axis="x" if chart.sideways else "y")


def _mark_numbers(axis: Any, is_log: bool) -> None:
    if not is_log:
        axis.set_major_locator(library.MaxNLocator(5, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(library.FuncFormatter(_tick))
    axis.set_minor_locator(library.NullLocator())


def _draw_guides(axes: Any, chart: Chart) -> None:
    guide = {"color": GREY, "linewidth": 0.9, "linestyle": ":"}
    if chart.guide_x is not None:
        axes.axvline(chart.guide_x, **guide)
    if chart.guide_y is not None:
        axes.axhline(chart.guide_y, **guide)
    if chart.diagonal:
        ends = axes.get_xlim()
        axes.plot(ends, ends, scalex=False, **guide)
