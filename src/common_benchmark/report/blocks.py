"""What a result says, apart from how it is shown: text, lists, tables and charts."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, is_dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    note: str = ""
    digits: int = 5
    marked: str | None = None  # the first cell of the row to stress

    def frame(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame(self.rows, columns=self.header)

    def without_empty_columns(self) -> "Table":
        kept = [
            i for i in range(len(self.header)) if any(row[i] not in (None, "") for row in self.rows)
        ] or range(len(self.header))
        rows = [[row[i] for i in kept] for row in self.rows]
        return Table(
            self.name, self.title, [self.header[i] for i in kept], rows, self.note, self.digits, self.marked
        )

    def numeric_columns(self) -> list[bool]:
        """Which to align right: those with numbers, also where the numbers are already text."""
        return [
            any(isinstance(row[i], float) or type(row[i]) is int for row in self.rows)
            or (i > 0 and name in ("value", "share", "variance", "cumulative", "lowest", "highest"))
            for i, name in enumerate(self.header)
        ]

    def texts(self) -> list[list[str]]:
        columns = [
            _column_texts([row[i] for row in self.rows], name, self.digits)
            for i, name in enumerate(self.header)
        ]
        return [list(row) for row in zip(*columns, strict=True)]


@dataclass(frozen=True, eq=False)
class Series:
    label: str
    x: Any
    y: Any
    style: str = (
        "line"  # line, dashed, marked, actual, points, dots, bars, or background (bars on their own scale)
    )
    low: Any = None
    high: Any = None


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    reading: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    ticks: Sequence[str] = ()  # names for the positions 0, 1, ...
    sideways: bool = False  # those names run down the side
    log_x: bool = False
    guides: dict[str, float] = field(
        default_factory=dict
    )  # lines at x, at y, or with a slope through the origin


Block = Heading | Text | Bullets | Table | Chart


def number(value: float | None, digits: int = 5) -> str:
    if value is None:
        return "undefined"
    if value == 0 or 1e-4 <= abs(value) < 1e12:
        text = f"{value:,.{_decimals(value, digits)}f}"
        return text.rstrip("0").rstrip(".") if "." in text else text
    return f"{value:.{min(digits, 3)}g}"


def _decimals(value: float, digits: int) -> int:
    return max(digits - 1 - math.floor(math.log10(abs(value))), 0) if value else 0


def _column_texts(cells: list[Any], name: str, digits: int) -> list[str]:
    """Numbers of about one size share their decimals, so that they line up."""
    digits = 3 if name == "difference" else digits
    sizes = [abs(cell) for cell in cells if isinstance(cell, float) and cell]
    alike = not sizes or (min(sizes) >= 1e-4 and max(sizes) < min(1e12, 1e5 * min(sizes)))
    whole = all(size.is_integer() for size in sizes)
    decimals = (
        0
        if whole
        else max(_decimals(max(sizes), digits), _decimals(min(sizes), 3 if name == "difference" else 2))
    )

    def text(cell: Any) -> str:
        if not isinstance(cell, float):
            return "" if cell is None else f"{cell:,}" if type(cell) is int else printable(str(cell))
        if name == "p":
            return "<0.0001" if cell < 1e-4 else f"{cell:.4f}"
        if name in ("relativity", "odds ratio") and 0.01 < cell < 100:
            return f"{cell:.3f}"
        if name in ("seconds", "t", "z", "VIF", "GVIF") and abs(cell) < 1e9:
            return f"{cell:,.2f}"
        return f"{cell:,.{decimals}f}" if alike else number(cell, digits)

    return [text(cell) for cell in cells]


def printable(text: str) -> str:
    """A cell of the user's data must not be able to steer the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def plain(value: Any) -> Any:
    """As JSON has it. A number that is not finite is null."""
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


@dataclass(frozen=True, kw_only=True)
class Result(ABC):
    """What a command gives.

    `table` and `tables` are pandas data frames, and `to_json` is what --json prints.
    """

    warnings: Sequence[str] = ()

    @abstractmethod
    def blocks(self) -> list[Block]: ...

    @property
    def exit_code(self) -> int:
        return 0

    def to_json(self) -> dict[str, Any]:
        return plain(self)

    def main_table(self) -> Table | None:
        return next((block for block in self.blocks() if isinstance(block, Table)), None)

    @property
    def tables(self) -> "dict[str, pandas.DataFrame]":
        return {block.name: block.frame() for block in self.blocks() if isinstance(block, Table)}

    @property
    def table(self) -> "pandas.DataFrame":
        return (self.main_table() or Table("", "", [], [])).frame()

    def __str__(self) -> str:
        from .terminal import as_text

        return as_text(self.blocks())
