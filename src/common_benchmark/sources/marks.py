"""Which decimal mark a file is expected to have."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Self

from .layout import ColumnLayout, Layout
from .origin import Origin

MARK_BESIDE = {";": ",", ",": "."}  # the delimiter


@dataclass(frozen=True)
class Marks:
    """What is known of a file's decimal marks before its numbers are looked at."""

    stated: str | None
    known: Mapping[str, str | None]  # for each column: the study's mark, if that holds for this file
    in_doubt: bool  # whether a point cannot be taken for granted

    @classmethod
    def of(cls, origin: Origin, names: Collection[str], layout: Layout | None) -> Self:
        """`layout` is the study's, for new records."""
        delimiter = origin.header.delimiter
        if layout is None:
            return cls(origin.file.decimal, {}, in_doubt=MARK_BESIDE.get(delimiter) == ",")
        if origin.has_own_types:
            return cls(None, {}, in_doubt=False)
        known = {name: _known_mark(layout.of(name), layout.delimiter, delimiter) for name in names}
        return cls(None, known, in_doubt=None in known.values())

    @property
    def are_points(self) -> bool:
        return self.stated == "." if self.stated else not self.in_doubt and "," not in self.known.values()


def _known_mark(column: ColumnLayout | None, old_delimiter: str, delimiter: str) -> str | None:
    """The study's mark, unless this file's delimiter says that it was saved under other regional settings."""
    mark = column.decimal if column else "."
    return None if delimiter != old_delimiter and MARK_BESIDE.get(delimiter, mark) != mark else mark
