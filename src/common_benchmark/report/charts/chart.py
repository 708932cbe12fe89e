"""A chart as data, apart from how it is drawn."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

type Style = Literal["line", "band", "marked", "points", "dots", "bars"]


@dataclass(frozen=True, eq=False)
class Series:
    label: str
    x: Any
    y: Any
    style: Style = "line"
    low: Any = None
    high: Any = None
    is_actual: bool = False
    ringed: Any = None  # for each point, whether to draw a ring around it


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    reading: str  # how to read it
    x_label: str
    y_label: str
    series: Sequence[Series]
    _: KW_ONLY
    ticks: Sequence[str] = ()  # names for the positions 0, 1, ...
    sideways: bool = False  # those names run down the side
    sizes: Series | None = None  # of each of those, as bars in a strip beside the plot
    log_x: bool = False
    log_y: bool = False
    view: tuple[float, float] | None = None  # of the values; what lies beyond it ends in an arrow
    # Dotted lines to compare with.
    guide_x: float | None = None
    guide_y: float | None = None
    diagonal: bool = False
