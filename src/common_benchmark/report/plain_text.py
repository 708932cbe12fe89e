"""Elements as Markdown, and a table as CSV."""

import re
from collections.abc import Sequence
from typing import assert_never

from .charts.chart import Chart
from .elements import Bullets, Element, Heading, Table, Text
from .formatting import printable


def as_markdown(elements: Sequence[Element]) -> str:
    paragraphs = (paragraph for element in elements for paragraph in _paragraphs(element))
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _paragraphs(element: Element) -> list[str]:
    match element:
        case Heading():
            return [f"## {_escaped(element.text)}"]
        case Text():
            return [_escaped(element.text)]
        case Bullets():
            return ["\n".join(f"- {_escaped(item)}" for item in element.items)]
        case Table():
            return [
                f"**{_escaped(element.title)}**",
                _grid(element.without_empty_columns()),
                _escaped(element.note),
            ]
        case Chart():
            return []
        case _:
            assert_never(element)


def _grid(table: Table) -> str:
    header, *rows = ([_escaped(cell) for cell in row] for row in [table.header, *table.texts()])
    rule = ["---:" if numeric else "---" for numeric in table.numeric_columns()]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, rule, *rows])


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*|<>\[\]&~]|(?<!\w)_|_(?!\w)", lambda match: "\\" + match[0], printable(text))


def as_csv(table: Table | None) -> str:
    from ..core.csv_text import csv_text

    if table is None:
        return ""
    columns = [
        ["" if row[i] is None else str(row[i]) for row in table.rows] for i in range(len(table.header))
    ]
    return csv_text(*zip(table.header, columns, strict=True))
