"""Sections of elements as one HTML page that needs no network, and runs no script."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Literal

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from .charts.chart import Chart
from .charts.looks import look_of, looks_of
from .charts.svg import draw
from .elements import Bullets, Element, Table

SMALL_TABLE = 4  # columns; tables this narrow stand side by side
WIDE_TABLES = ("ledger", "components", "candidates")  # few columns, but long texts
COMMAND = re.compile(r"`(benchmark [^`]*)`")


@dataclass(frozen=True)
class Panel:
    """A part of a section. One that is `folded` opens at a click, and in print."""

    style: Literal["folded", "unfolded", "verdict", "numbers", "columns"]
    blocks: Sequence["Block"]
    title: str = ""
    gist: str = ""  # beside the title, so that a reader can tell whether to open it


Block = Element | Panel


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    is_folded: bool = False


def _layout(block: Block) -> str:
    is_small = isinstance(block, Table) and len(block.header) <= SMALL_TABLE and block.name not in WIDE_TABLES
    return "grid" if is_small or isinstance(block, Chart) else "flow"


def _with_commands(text: str) -> Markup:
    return Markup(COMMAND.sub(r"<code>\1</code>", str(escape(text))))


class Page:
    def __init__(self, candidates: Sequence[str]) -> None:
        self.looks = looks_of(candidates)
        self._drawn: dict[Chart, Markup] = {}

    def prepared(self, blocks: Iterable[Block]) -> list[Block]:
        """Without what is empty.

        Charts are drawn at once, so that other sections can be computed meanwhile.
        """
        shown: list[Block] = []
        for block in blocks:
            match block:
                case Panel() if inside := self.prepared(block.blocks):
                    shown.append(replace(block, blocks=inside))
                case Panel() | Bullets(items=[]):
                    pass
                case Table():
                    shown.append(block.without_empty_columns())
                case _:
                    shown.append(block)
            if isinstance(block, Chart) and block not in self._drawn:
                self._drawn[block] = Markup(draw(block, self.looks))  # matplotlib escapes the text in it
        return shown

    def _legend(self, chart: Chart) -> list[tuple[str, str, str]]:
        drawn = [series for series in chart.series if series.style != "background"]
        return [
            (
                own.label,
                own.style,
                look_of(own, drawn.index(own) if own in drawn else 0, self.looks).sample(own),
            )
            for own in chart.series
            if own.label
        ]

    def html(self, title: str, question: str, facts: Mapping[str, str], sections: Sequence[Section]) -> str:
        environment = Environment(
            loader=FileSystemLoader(Path(__file__).parent),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters["prose"] = _with_commands
        page = environment.get_template("page.html").render(
            title=title,
            question=question,
            facts=facts,
            sections=[section for section in sections if section.blocks],
            runs=lambda blocks: [(layout, list(run)) for layout, run in groupby(blocks, _layout)],
            kind=lambda block: type(block).__name__,
            svg=self._drawn.__getitem__,
            legend=self._legend,
        )
        return re.sub(r"\n\s+", "\n", page)
