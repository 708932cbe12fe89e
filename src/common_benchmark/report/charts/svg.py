"""Draw a Chart as inline SVG."""

import re
import textwrap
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
from .looks import FAINT, GREY, INK, PALE, Look, look_of

# In inches. At this width the text is 8 points in two columns on paper, and 12 pixels on a phone.
WIDTH, LETTER = 3.9, 0.068
STRIP_BELOW, STRIP_BESIDE = 0.36, 0.66
POINTS = 72  # in an inch
MOST_MARKERS = 6  # on a smooth line
MOST_TALL_ROWS = 18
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
ACTUAL = {"linewidth": 2, "markersize": 5, "zorder": 3}
STRIP = {"color": PALE, "linewidth": 0, "clip_on": False}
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


def _labels(chart: Chart) -> list[str]:
    """Down the side, a long name takes up to three lines, or two if the chart would outgrow a page."""
    if not chart.sideways:
        return [_short(tick, 18) for tick in chart.ticks]
    width, most = 17 if chart.sizes else 27, 3 if len(chart.ticks) <= MOST_TALL_ROWS else 2

    def wrapped(tick: str) -> str:
        lines = textwrap.wrap(printable(tick), width)
        if len(lines) > most:
            lines[most - 1 :] = [_short(" ".join(lines[most - 1 :]), width)]
        return "\n".join(lines)

    return list(map(wrapped, chart.ticks))


def _inches(label: str) -> float:
    def of_line(line: str) -> float:
        return LETTER * (len(line) + 0.3 * sum(letter.isupper() or letter in "<>=≥+" for letter in line))

    return max(map(of_line, label.split("\n")))


def _figure(chart: Chart, looks: Mapping[str, Look]) -> library.Figure:
    """Laid out by hand, in inches: measuring the tick labels would take longer than drawing the chart."""
    labels = _labels(chart)
    longest = max(map(_inches, labels), default=0)
    slanted = not chart.sideways and (longest + 0.02) * len(labels) > WIDTH - 0.9
    left, right = max(0.62, 0.7 * longest - 0.1 if slanted else 0), 0.15
    bottom, top = 0.48 + (0.7 * longest - 0.05 if slanted else 0), 0.26 if chart.y_label else 0.06
    if chart.sideways:
        lines = max((label.count("\n") + 1 for label in labels), default=1)
        row = max(0.17 + 0.02 * min(len(chart.series) - 1, 6), 0.125 * lines + 0.06)
        left, plot_height = longest + 0.2, row * len(labels) + 0.1
        right += STRIP_BESIDE if chart.sizes else 0
    else:
        plot_height = 1.65 if chart.sizes else 1.85
        bottom += STRIP_BELOW if chart.sizes else 0
    plot_width, height = WIDTH - left - right, bottom + plot_height + top
    figure = library.Figure((WIDTH, height))
    axes = figure.add_axes((left / WIDTH, bottom / height, plot_width / WIDTH, plot_height / height))
    if chart.sizes and chart.sideways:
        _plot_sizes_beside(axes, chart.sizes, plot_width)
    elif chart.sizes:
        _plot_sizes_below(axes, chart.sizes, plot_height)
    for position, series in enumerate(chart.series):
        look = look_of(series, position, looks)
        if series.style == "bars":
            axes.fill(*_bar_outline(series), color=look.colour, linewidth=0)
        else:
            _plot_line(axes, chart, series, look, (position + 0.5) / len(chart.series))
    _mark_axes(axes, chart, labels, slanted)
    _draw_guides(axes, chart)
    if chart.view:
        (axes.set_xlim if chart.sideways else axes.set_ylim)(chart.view)
    axes.set_xlabel(_short(chart.x_label, 56))
    middle = left + plot_width / 2 if _inches(chart.x_label) < plot_width + 2 * right else WIDTH / 2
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


def _bar_outline(series: Series) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """All the bars as one polygon, which is much quicker to draw than a rectangle for each."""
    x, y = _floats(series.x), _floats(series.y)
    edges = np.stack([x - 0.4, x - 0.4, x + 0.4, x + 0.4], axis=1).ravel()
    return edges, np.stack([0 * y, y, y, 0 * y], axis=1).ravel()


def _plot_sizes_below(axes: Any, sizes: Series, plot_height: float) -> None:
    edges, tops = _bar_outline(sizes)
    room = STRIP_BELOW / plot_height
    strip = library.Affine2D().scale(1, 0.8 * room / (tops.max() or 1)).translate(0, -room)
    axes.fill(edges, tops, transform=strip + axes.get_xaxis_transform(), **STRIP)
    axes.text(-0.01, -0.6 * room, sizes.label, ha="right", va="center", transform=axes.transAxes)
    axes.spines["bottom"].set_position(("outward", POINTS * STRIP_BELOW))


def _plot_sizes_beside(axes: Any, sizes: Series, plot_width: float) -> None:
    edges, tops = _bar_outline(sizes)
    start, room = 1 + 0.2 / plot_width, (STRIP_BESIDE - 0.1) / plot_width
    strip = library.Affine2D().scale(room / (tops.max() or 1), 1).translate(start, 0)
    axes.fill(tops, edges, transform=strip + axes.get_yaxis_transform(), **STRIP)
    axes.annotate(sizes.label, (start, 0), (0, -7), "axes fraction", "offset points", va="top")


def _plot_line(axes: Any, chart: Chart, series: Series, look: Look, turn: float) -> None:
    """`turn` is the series' place among those drawn, from 0 to 1. By it they keep out of each other's way."""
    x, y = _floats(series.x), _floats(series.y)
    style: dict[str, Any] = {
        "marker": look.marker,
        "linestyle": (0, look.dashes or None),
        "markeredgewidth": 0.9 if look.is_hollow else 0,
        "markerfacecolor": "white" if look.is_hollow else look.colour,
        "color": look.colour,
    }
    style |= LINES[series.style] | (ACTUAL if series.is_actual else {})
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
    points = np.array((y, x) if chart.sideways else (x, y))
    axes.plot(*points, **style)
    if series.ringed is not None and series.ringed.any():
        axes.scatter(*points[:, series.ringed], 130, "none", edgecolors=INK, clip_on=False, zorder=4)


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
    if chart.log_y:
        axes.set_yscale("log")
    if labels and not chart.sideways:
        slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
        axes.xaxis.set_ticks(range(len(labels)), labels, **slant)
        axes.xaxis.set_view_interval(low, high, ignore=True)
        axes.set_autoscalex_on(False)
    else:
        _mark_numbers(axes.xaxis, chart.log_x, chart.view, most=4 if chart.sizes else 5)
    if chart.sideways:
        axes.yaxis.set_ticks(range(len(labels)), labels, linespacing=0.9)
        axes.yaxis.set_view_interval(high, low, ignore=True)  # the first name is at the top
        axes.set_autoscaley_on(False)
    else:
        _mark_numbers(axes.yaxis, chart.log_y, chart.view, most=5)
    if chart.sideways and sum(series.style == "points" for series in chart.series) > 1:
        between = np.arange(0.5, len(labels) - 1)
        axes.hlines(between, 0, 1, FAINT, linewidth=0.6, transform=axes.get_yaxis_transform(), zorder=0)
    axes.grid(axis="x" if chart.sideways else "y")


def _mark_numbers(axis: Any, is_log: bool, view: tuple[float, float] | None, most: int) -> None:
    low, high = view or axis.get_data_interval()
    if not is_log:
        axis.set_major_locator(library.MaxNLocator(most, steps=[1, 2, 2.5, 5, 10], min_n_ticks=2))
    elif high < 300 * low:
        axis.set_major_locator(library.LogLocator(subs=(1, 2, 5) if high < 40 * low else (1, 3)))
    else:
        axis.set_major_locator(library.LogLocator(numticks=most + 1))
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
