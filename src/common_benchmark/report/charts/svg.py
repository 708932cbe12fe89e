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
from .looks import FAINT, GREY, INK, Look, look_of

# In inches. At this width the text is 8 points in two columns on paper, and 12 pixels on a phone.
WIDTH, LETTER = 3.9, 0.068
MOST_MARKERS = 6  # on a smooth line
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
    "line": {"linewidth": 1.4, "markersize": 4},
    "band": {"linewidth": 1.6, "marker": ""},
    "marked": {"linewidth": 1.2, "markersize": 4},
    "points": {"linestyle": "", "markersize": 4.5},
    "dots": {"linestyle": "", "markersize": 2.2, "alpha": 0.45},
}
_one_at_a_time = Lock()  # matplotlib's settings are global


def _tick(value: float, _: object = None) -> str:
    for size, letter in ((1e9, "bn"), (1e6, "m"), (1e3, "k")):
        if max(size, 1e4) <= abs(value) < 1e12:
            return number(value / size, 5) + letter
    return number(round(value, 14), 5).replace(",", "")


def _short(text: str, most: int) -> str:
    text = printable(text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2 - 1) :]}"


def draw(chart: Chart, looks: Mapping[str, Look]) -> str:
    with _one_at_a_time, library.styles.context(["default", STYLE]), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the browser has the glyphs that the measuring font lacks
        text = StringIO()
        no_metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        _figure(chart, looks).savefig(text, format="svg", metadata=no_metadata)
    return _minified(text.getvalue())


def _figure(chart: Chart, looks: Mapping[str, Look]) -> library.Figure:
    """Laid out by hand, in inches: measuring the tick labels would take longer than drawing the chart."""
    labels = [_short(tick, 24 if chart.sideways else 18) for tick in chart.ticks]
    longest = LETTER * max((len(text) + 0.25 * sum(map(str.isupper, text)) for text in labels), default=0)
    slanted = not chart.sideways and longest * len(labels) > WIDTH - 1
    drawn = [series for series in chart.series if series.style != "background"]
    left = longest + 0.2 if chart.sideways else max(0.58, 0.7 * longest - 0.1 if slanted else 0)
    bottom, top = 0.48 + (0.7 * longest - 0.05 if slanted else 0), 0.26 if chart.y_label else 0.06
    row = 0.17 + 0.02 * min(len(drawn) - 1, 6)
    height = bottom + top + (row * len(labels) + 0.1 if chart.sideways else 1.85)
    figure = library.Figure((WIDTH, height))
    axes = figure.add_axes(
        (left / WIDTH, bottom / height, 1 - (left + 0.2) / WIDTH, 1 - (bottom + top) / height)
    )
    for series in chart.series:
        position = drawn.index(series) if series in drawn else 0
        look = look_of(series, position, looks)
        if series.style in ("bars", "background"):
            _plot_bars(axes, series, look.colour, chart.sideways)
        else:
            _plot_line(axes, chart, series, look, (position + 0.5) / len(drawn))
    _mark_axes(axes, chart, labels, slanted)
    _draw_guides(axes, chart)
    if chart.view:
        (axes.set_xlim if chart.sideways else axes.set_ylim)(chart.view)
    axes.set_xlabel(_short(chart.x_label, 56))
    middle = (left + WIDTH - 0.2) / 2 if LETTER * len(chart.x_label) < WIDTH - left else WIDTH / 2
    axes.xaxis.set_label_coords(middle / WIDTH, 0.19 / height, figure.transFigure)
    axes.set_ylabel(_short(chart.y_label, 56), rotation=0, ha="left", va="top")
    axes.yaxis.set_label_coords(0.01, 1 - 0.03 / height, figure.transFigure)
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
    across = {}
    if series.style == "background":  # as shares of the plot
        tops = 0.35 * tops / (y.max() or 1)
        across = {
            "transform": axes.get_yaxis_transform() if sideways else axes.get_xaxis_transform(),
            "zorder": 0,
        }
    axes.fill(*((tops, edges) if sideways else (edges, tops)), color=colour, linewidth=0, **across)


def _plot_line(axes: Any, chart: Chart, series: Series, look: Look, turn: float) -> None:
    """`turn` is the series' place among those drawn, from 0 to 1. By it they keep out of each other's way."""
    x, y = _floats(series.x), _floats(series.y)
    style = {
        "marker": look.marker,
        "linestyle": (0, look.dashes or None),
        "markeredgewidth": 0,
        "color": look.colour,
    }
    style |= LINES[series.style] | ({"linewidth": 1.8, "zorder": 3} if series.is_actual else {})
    if series.style == "points" and chart.ticks:
        x = x + 0.7 * (turn - 0.5)
    if series.style == "line":
        step = max(len(x) // MOST_MARKERS, 1)
        style["markevery"] = (int(turn * step), step)
    if series.style == "band":
        axes.fill_between(
            x, _floats(series.low), _floats(series.high), color=look.colour, alpha=0.18, linewidth=0
        )
    elif series.low is not None:
        _plot_intervals(axes, chart, x, series, look.colour)
    axes.plot(*((y, x) if chart.sideways else (x, y)), **style)


def _plot_intervals(axes: Any, chart: Chart, x: NDArray[np.float64], series: Series, colour: str) -> None:
    low, high, value = _floats(series.low), _floats(series.high), _floats(series.y)
    least, most = chart.view or (-np.inf, np.inf)
    (axes.hlines if chart.sideways else axes.vlines)(
        x, np.clip(low, least, most), np.clip(high, least, most), color=colour, linewidth=1.3
    )
    ends = (np.fmin(low, value) < least, least, "<v"), (np.fmax(high, value) > most, most, ">^")
    for is_beyond, end, arrows in ends:
        if is_beyond.any():
            place = np.full(is_beyond.sum(), end), x[is_beyond]
            arrow = arrows[not chart.sideways]
            axes.scatter(
                *(place if chart.sideways else place[::-1]), 22, colour, marker=arrow, clip_on=False, zorder=3
            )


def _mark_axes(axes: Any, chart: Chart, labels: list[str], slanted: bool) -> None:
    low, high = -0.6, len(labels) - 0.4
    if chart.log_x:
        axes.set_xscale("log")
    if labels and not chart.sideways:
        slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
        axes.xaxis.set_ticks(range(len(labels)), labels, **slant)
        axes.xaxis.set_view_interval(low, high, ignore=True)
        axes.set_autoscalex_on(False)
    else:
        _mark_numbers(axes.xaxis, chart.log_x, chart.view)
    if chart.sideways:
        axes.yaxis.set_ticks(range(len(labels)), labels)
        axes.yaxis.set_view_interval(high, low, ignore=True)  # the first name is at the top
        axes.set_autoscaley_on(False)
    else:
        _mark_numbers(axes.yaxis, is_log=False)
    if chart.sideways and sum(series.style == "points" for series in chart.series) > 1:
        between = np.arange(0.5, len(labels) - 1)
        axes.hlines(between, 0, 1, FAINT, linewidth=0.6, transform=axes.get_yaxis_transform(), zorder=0)
    axes.grid(axis="x" if chart.sideways else "y")


def _mark_numbers(axis: Any, is_log: bool, view: tuple[float, float] | None = None) -> None:
    if not is_log:
        axis.set_major_locator(library.MaxNLocator(5, steps=[1, 2, 2.5, 5, 10], min_n_ticks=3))
    elif view and view[1] < 300 * view[0]:
        axis.set_major_locator(library.LogLocator(subs=(1, 3)))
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
