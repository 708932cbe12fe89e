"""A chart as data, apart from how it is drawn."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

# `background` is bars on a scale of their own, behind the other series.
Style = Literal["line", "band", "marked", "points", "dots", "bars", "background"]


@dataclass(frozen=True, eq=False)
class Series:
    label: str
    x: Any
    y: Any
    style: Style = "line"
    low: Any = None
    high: Any = None
    is_actual: bool = False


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
    log_x: bool = False
    view: tuple[float, float] | None = None  # of the values; what lies beyond it ends in an arrow
    # Dotted lines to compare with.
    guide_x: float | None = None
    guide_y: float | None = None
    diagonal: bool = False
