"""Numbers and cells as text."""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING, Any

from ..core.numerals import decimals_for, number

if TYPE_CHECKING:
    from ..scoring.intervals import Interval


class Shown(Enum):
    """Columns that a table does not write in its usual way."""

    P_VALUE = auto()
    RATIO = auto()
    TWO_DECIMALS = auto()
    THREE_DECIMALS = auto()
    DIFFERENCE = auto()
    AS_NUMBER = auto()  # numbers that are already text, and still align right


def column_texts(cells: Sequence[Any], digits: int, shown: Shown | None) -> list[str]:
    digits, fewest = (3, 3) if shown is Shown.DIFFERENCE else (digits, 2)
    decimals = _shared_decimals(
        [abs(cell) for cell in cells if isinstance(cell, float) and cell], digits, fewest
    )

    def text(cell: Any) -> str:
        if cell is None:
            return ""
        if not isinstance(cell, float):
            return f"{cell:,}" if type(cell) is int else printable(str(cell))
        if shown is Shown.P_VALUE:
            return "<0.0001" if cell < 1e-4 else f"{cell:.4f}"
        if shown is Shown.THREE_DECIMALS or (shown is Shown.RATIO and 0.01 < cell < 100):
            return f"{cell:.3f}"
        if shown is Shown.TWO_DECIMALS and abs(cell) < 1e9:
            return f"{cell:,.2f}"
        return number(cell, digits) if decimals is None else f"{cell:,.{decimals}f}"

    return [text(cell) for cell in cells]


def _shared_decimals(sizes: list[float], digits: int, fewest: int) -> int | None:
    """Enough for `digits` in the largest and `fewest` in the smallest. None if they are too far apart."""
    if not sizes:
        return 0
    smallest, largest = min(sizes), max(sizes)
    if not (smallest >= 1e-4 and largest < min(1e12, 1e5 * smallest)):
        return None
    if all(size.is_integer() for size in sizes):
        return 0
    return max(decimals_for(largest, digits), decimals_for(smallest, fewest))


def settings_text(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} {_setting(value)}" for name, value in settings.items())


def _setting(value: Any) -> str:
    if isinstance(value, float):
        return number(value, 3)
    if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
        return "+".join(value)
    if isinstance(value, Mapping):
        return f"[{settings_text(value)}]"
    return str(value)


def printable(text: str) -> str:
    """A cell of the user's data must not be able to steer the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def ratio_interval_text(interval: Interval | None, decimals: int = 3) -> str:
    """With the same decimals in every row, as the ratios beside it have."""
    if interval is None or interval.low is None or interval.high is None:
        return interval_text(interval)
    ends = (interval.low, interval.high)
    return " to ".join(f"{end:.{decimals}f}" if abs(end) < 100 else number(end, 3) for end in ends)


def interval_text(interval: Interval | None, digits: int = 3) -> str:
    if interval is None or interval.low is None:
        return "" if interval is None else "none"
    return f"{number(interval.low, digits)} to {number(interval.high, digits)}"
