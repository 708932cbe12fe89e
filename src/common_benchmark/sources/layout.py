"""How a file was read. It is learned from the study's file and replayed on new ones.

So what a record means never depends on the records beside it.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

from ..core.stored import Stored
from ..core.words import folded
from ..protocol.types import ColumnType


@dataclass(frozen=True)
class ColumnLayout(Stored):
    type: ColumnType
    decimal: str | None = None  # None: nothing showed it
    date_shape: str = ""
    has_times: bool = False


@dataclass(frozen=True)
class Layout(Stored):
    delimiter: str
    columns: Mapping[str, ColumnLayout]  # by folded name

    def of(self, name: str) -> ColumnLayout | None:
        return self.columns.get(folded(name))

    def only(self, names: Iterable[str]) -> Self:
        wanted = set(map(folded, names))
        return replace(self, columns={name: own for name, own in self.columns.items() if name in wanted})


@dataclass(frozen=True)
class Layouts(Stored):
    records: Layout
    events: Mapping[str, Layout]
