"""What a result says, apart from how it is shown: text, lists, tables and charts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from .charts.chart import Chart
from .formatting import Shown, column_texts

if TYPE_CHECKING:
    import pandas

GUTTER = 1.3  # between columns, in letters
PAGE_WIDTH = 114  # in letters: the widest table that fits on paper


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

    def frame(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame(self.rows, columns=self.header)

    def without_empty_columns(self) -> "Table":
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

    @property
    def width(self) -> float:
        """In letters, once its headers wrap."""
        columns = zip(self.header, *self.texts(), strict=True)
        return sum(max(map(len, [*name.split(), *cells])) + GUTTER for name, *cells in columns)

    def texts(self) -> list[list[str]]:
        columns = [
            column_texts([row[i] for row in self.rows], self.digits, self.shown.get(name))
            for i, name in enumerate(self.header)
        ]
        return [list(row) for row in zip(*columns, strict=True)]


Element = Heading | Text | Bullets | Table | Chart
