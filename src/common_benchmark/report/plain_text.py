"""Blocks as Markdown, and a table as CSV."""

import re
from collections.abc import Sequence
from typing import assert_never

from .blocks import Block, Bullets, Heading, Table, Text
from .charts.chart import Chart
from .formatting import printable


def as_markdown(blocks: Sequence[Block]) -> str:
    paragraphs = (paragraph for block in blocks for paragraph in _paragraphs(block))
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _paragraphs(block: Block) -> list[str]:
    match block:
        case Heading():
            return [f"## {_escaped(block.text)}"]
        case Text():
            return [_escaped(block.text)]
        case Bullets():
            return ["\n".join(f"- {_escaped(item)}" for item in block.items)]
        case Table():
            return [
                f"**{_escaped(block.title)}**",
                _grid(block.without_empty_columns()),
                _escaped(block.note),
            ]
        case Chart():
            return []
        case _:
            assert_never(block)


def _grid(table: Table) -> str:
    header, *rows = ([_escaped(cell) for cell in row] for row in [table.header, *table.texts()])
    rule = ["---:" if numeric else "---" for numeric in table.numeric_columns()]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, rule, *rows])


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*|<>\[\]&~]|(?<!\w)_|_(?!\w)", lambda match: "\\" + match[0], printable(text))


def as_csv(table: Table | None) -> str:
    from ..cohort.csv_text import csv_text  # NumPy is slow to load

    if table is None:
        return ""
    columns = [
        ["" if row[i] is None else str(row[i]) for row in table.rows] for i in range(len(table.header))
    ]
    return csv_text(*zip(table.header, columns, strict=True))
