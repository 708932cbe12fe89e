"""Blocks for a terminal."""

import errno
import re
from collections.abc import Iterator, Sequence
from io import StringIO
from typing import assert_never

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text as RichText

from .charts.chart import Chart
from .elements import Bullets, Element, Heading, Table, Text
from .formatting import printable

MOST_WIDTH = 120
PROSE_WIDTH = 88
GUTTER = 2  # between columns
WRAPPED_WIDTH = 30  # the narrowest that a column of long texts is made
PLAIN_RULE = box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Rich would exit with 1, which here means no."""
        raise BrokenPipeError(errno.EPIPE, "the reader has left")


def new_console(stderr: bool = False) -> Console:
    return _Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def as_terminal_text(elements: Sequence[Element]) -> str:
    console = Console(
        file=(text := StringIO()), width=80, color_system=None, markup=False, highlight=False, emoji=False
    )
    show(console, elements)
    return text.getvalue().rstrip()


def say(console: Console, text: str, lead: str = "", style: str = "", lead_style: str = "") -> None:
    """A wrapped paragraph that hangs from its lead. Paths and other long words are never cut."""
    import textwrap

    width = max(min(console.width, PROSE_WIDTH) - len(lead), 20)
    lines = textwrap.wrap(printable(text), width, break_long_words=False, break_on_hyphens=False)
    console.print(
        RichText.assemble((lead, lead_style), (f"\n{' ' * len(lead)}".join(lines), style)), soft_wrap=True
    )


def show(console: Console, elements: Sequence[Element]) -> None:
    needs_space = False
    for element in elements:
        if isinstance(element, Chart) or (isinstance(element, Bullets) and not element.items):
            continue
        if needs_space:
            console.print()
        match element:
            case Heading():
                say(console, element.text, style="bold")
            case Text():
                say(console, element.text)
            case Bullets():
                for item in element.items:
                    say(console, item, "  - ")
            case Table():
                _show_table(console, element.without_empty_columns())
            case _:
                assert_never(element)
        needs_space = not (isinstance(element, Heading) or (isinstance(element, Text) and element.leads_in))


def _show_table(console: Console, table: Table) -> None:
    say(console, table.title, style="bold")
    texts, numeric = table.texts(), table.numeric_columns()
    names = list(map(printable, table.header))
    room = min(console.width, MOST_WIDTH)
    for position, columns in enumerate(_slices(_widths(names, texts, room), room)):
        grid = RichTable(
            box=box.SIMPLE_HEAD if console.is_terminal else PLAIN_RULE,
            show_edge=False,
            pad_edge=False,
            padding=(0, 1, 0, 0),
        )
        for i, width in columns.items():
            grid.add_column(
                RichText(names[i]), justify="right" if numeric[i] else "left", width=width, overflow="fold"
            )
        for row in texts:
            grid.add_row(
                *(RichText(row[i]) for i in columns), style="bold green" if row[0] == table.marked else None
            )
        with console.capture() as captured:
            console.print(grid)
        console.file.write(("\n" if position else "") + re.sub(r" +\n", "\n", captured.get()))
    if table.note:
        say(console, table.note, style="dim")


def _span(widths: Sequence[int]) -> int:
    return sum(widths) + GUTTER * (len(widths) - 1)


def _widths(header: list[str], rows: list[list[str]], room: int) -> list[int]:
    body = [max((cell_len(row[i]) for row in rows), default=0) for i in range(len(header))]
    widths = [max(width, cell_len(name)) for width, name in zip(body, header, strict=True)]
    if _span(widths) > room:  # let the headers and the longest texts wrap
        longest_words = [max(map(cell_len, name.split()), default=0) for name in header]
        widths = list(map(max, body, longest_words, strict=True))
        widest = widths.index(max(widths))
        spare = room - (_span(widths) - widths[widest])
        widths[widest] = min(widths[widest], max(spare, WRAPPED_WIDTH))
    # The first column is in every slice, so any other must fit beside it.
    first, *others = widths
    beside_first = max(room // 2 - 1, room - first - GUTTER)
    return [min(first, max(room - 20, room // 2)), *(min(width, beside_first) for width in others)]


def _slices(widths: list[int], room: int) -> Iterator[dict[int, int]]:
    """Columns with their widths. A table that is too wide goes on below, under its first column again."""
    columns = {0: widths[0]}
    for i, width in enumerate(widths[1:], start=1):
        if len(columns) > 1 and _span([*columns.values(), width]) > room:
            yield columns
            columns = {0: widths[0]}
        columns[i] = width
    yield columns
