"""What a result says, apart from how it is shown: text, lists, tables and charts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from .charts.chart import Chart
from .formatting import Shown, column_texts

if TYPE_CHECKING:
    import pandas

GUTTER = 1.3  # between columns, in letters
BOLD = 1.1  # the width of a letter in a header
PAGE_WIDTH = 114  # in letters: the widest table that fits on paper
HALF_PAGE = 51  # and the widest that fits beside another
LONG_CELL = 24  # in letters: text this long may wrap


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Text:
    text: str
    leads_in: bool = False  # to the next element, so that no blank line parts them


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
    shown: Mapping[str, Shown] = field(default_factory=dict)  # by the column's header

    def frame(self) -> pandas.DataFrame:
        import pandas

        return pandas.DataFrame(self.rows, columns=self.header)

    def without_empty_columns(self) -> Table:
        filled = [i for i in range(len(self.header)) if any(row[i] not in (None, "") for row in self.rows)]
        kept = filled or range(len(self.header))
        rows = [[row[i] for i in kept] for row in self.rows]
        return replace(self, header=[self.header[i] for i in kept], rows=rows)

    def numeric_columns(self) -> list[bool]:
        """Which to align right."""
        return [
            self.shown.get(name) is Shown.AS_NUMBER
            or any(isinstance(row[i], float) or type(row[i]) is int for row in self.rows)
            for i, name in enumerate(self.header)
        ]

    @cached_property
    def _column_widths(self) -> list[float]:
        """In letters, once the headers wrap."""
        columns = zip(self.header, *self.texts(), strict=True)
        return [
            max([0, *(BOLD * len(word) for word in name.split()), *map(len, cells)])
            for name, *cells in columns
        ]

    @property
    def width(self) -> float:
        """The least that it needs, with its long cells wrapped."""
        return sum(min(own, LONG_CELL) + GUTTER for own in self._column_widths)

    @property
    def fits_half_a_page(self) -> bool:
        return sum(own + GUTTER for own in self._column_widths) <= HALF_PAGE

    def texts(self) -> list[list[str]]:
        columns = [
            column_texts([row[i] for row in self.rows], self.digits, self.shown.get(name))
            for i, name in enumerate(self.header)
        ]
        return [list(row) for row in zip(*columns, strict=True)]


type Element = Heading | Text | Bullets | Table | Chart
