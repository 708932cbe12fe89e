"""Blocks for a terminal, as Markdown, and as CSV."""

import re
from collections.abc import Iterator, Sequence
from io import StringIO

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text as RichText

from .blocks import Block, Bullets, Heading, Table, Text, printable

MOST_WIDTH = 120
PROSE_WIDTH = 88
PLAIN_RULE = box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)


def new_console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def as_text(blocks: Sequence[Block]) -> str:
    console = Console(
        file=(text := StringIO()), width=80, color_system=None, markup=False, highlight=False, emoji=False
    )
    show(console, blocks)
    return text.getvalue().rstrip()


def say(console: Console, text: str, lead: str = "", style: str = "", lead_style: str = "") -> None:
    """A wrapped paragraph that hangs from its lead. Paths and other long words are never cut."""
    import textwrap

    width = max(min(console.width, PROSE_WIDTH) - len(lead), 20)
    lines = textwrap.wrap(printable(text), width, break_long_words=False, break_on_hyphens=False)
    console.print(
        RichText.assemble((lead, lead_style), (f"\n{' ' * len(lead)}".join(lines), style)), soft_wrap=True
    )


def show(console: Console, blocks: Sequence[Block]) -> None:
    shown = [
        block
        for block in blocks
        if isinstance(block, Heading | Text | Table) or (isinstance(block, Bullets) and block.items)
    ]
    for before, block in zip([None, *shown], shown, strict=False):
        if (
            before
            and not isinstance(before, Heading)
            and not (isinstance(before, Text) and before.text.endswith(":"))
        ):
            console.print()
        if isinstance(block, Table):
            _show_table(console, block.without_empty_columns())
        elif isinstance(block, Bullets):
            for item in block.items:
                say(console, item, "  - ")
        else:
            say(console, block.text, style="bold" if isinstance(block, Heading) else "")


def _show_table(console: Console, table: Table) -> None:
    say(console, table.title, style="bold")
    texts, numeric = table.texts(), table.numeric_columns()
    names = list(map(printable, table.header))
    for position, columns in enumerate(_slices(names, texts, min(console.width, MOST_WIDTH))):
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


def _slices(header: list[str], rows: list[list[str]], room: int) -> Iterator[dict[int, int]]:
    """Columns with their widths. A table that is too wide goes on below, under its first column again."""
    body = [max((cell_len(row[i]) for row in rows), default=0) for i in range(len(header))]
    widths = [max(width, cell_len(name)) for width, name in zip(body, header, strict=True)]
    if sum(widths) + 2 * len(widths) - 2 > room:  # first let the headers and the longest texts wrap
        widths = [
            max(width, *map(cell_len, name.split() or [""])) for width, name in zip(body, header, strict=True)
        ]
        longest = max(range(len(widths)), key=widths.__getitem__)
        rest = sum(widths) + 2 * len(widths) - 2 - widths[longest]
        if widths[longest] > 30:
            widths[longest] = min(widths[longest], max(room - rest, 30))
    widths = [
        min(width, max(room // 2 - 1, room - widths[0] - 2) if i else max(room - 20, room // 2))
        for i, width in enumerate(widths)
    ]
    columns = {0: widths[0]}
    for i, width in list(enumerate(widths))[1:]:
        if len(columns) > 1 and sum(columns.values()) + 2 * len(columns) + width > room:
            yield columns
            columns = {0: widths[0]}
        columns[i] = width
    yield columns


def as_markdown(blocks: Sequence[Block]) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*|<>\[\]&~]|(?<!\w)_|_(?!\w)", lambda match: "\\" + match[0], printable(text))

    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(cells)} |"

    parts = []
    for block in blocks:
        if isinstance(block, Table):
            table = block.without_empty_columns()
            rule = line(["---:" if numeric else "---" for numeric in table.numeric_columns()])
            header, *rows = (line(list(map(escaped, row))) for row in [table.header, *table.texts()])
            parts += [f"**{escaped(table.title)}**", "\n".join([header, rule, *rows]), escaped(table.note)]
        elif isinstance(block, Bullets):
            parts.append("\n".join(f"- {escaped(item)}" for item in block.items))
        elif isinstance(block, Heading | Text):
            parts.append(("## " if isinstance(block, Heading) else "") + escaped(block.text))
    return "\n\n".join(filter(None, parts)) + "\n"


def as_csv(table: Table | None) -> str:
    from ..cohort.csv_text import csv_text

    if table is None:
        return ""
    return csv_text(
        *(
            (name, ["" if row[i] is None else str(row[i]) for row in table.rows])
            for i, name in enumerate(table.header)
        )
    )
