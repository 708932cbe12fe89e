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
from .elements import LONG_CELL, PAGE_WIDTH, Bullets, Element, Table

COMMAND = re.compile(r"`(benchmark [^`]*)`")


@dataclass(frozen=True)
class Panel:
    """A part of a section. One that is `folded` opens at a click, and in print."""

    style: Literal["folded", "unfolded", "verdict", "numbers", "afterthoughts", "columns"]
    blocks: Sequence[Block]
    title: str = ""
    gist: str = ""  # beside the title, so that a reader can tell whether to open it


type Block = Element | Panel


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    is_folded: bool = False


def _layout(block: Block) -> str:
    is_small = isinstance(block, Table) and block.fits_half_a_page
    return "grid" if is_small or isinstance(block, Chart) else "flow"


def _with_commands(text: str) -> Markup:
    return Markup(COMMAND.sub(r"<code>\1</code>", str(escape(text))))


def _without_empty(blocks: Iterable[Block]) -> list[Block]:
    shown: list[Block] = []
    for block in blocks:
        match block:
            case Panel() if inside := _without_empty(block.blocks):
                shown.append(replace(block, blocks=inside))
            case Panel() | Bullets(items=[]):
                pass
            case Table():
                shown.append(block.without_empty_columns())
            case _:
                shown.append(block)
    return shown


class Page:
    def __init__(self, candidates: Sequence[str]) -> None:
        self.looks = looks_of(candidates)
        self._drawn: dict[Chart, Markup] = {}

    def drawn(self, blocks: Iterable[Block]) -> list[Block]:
        """The same blocks. Their charts are drawn now, while other threads compute other sections."""
        blocks = list(blocks)
        for block in blocks:
            if isinstance(block, Panel):
                self.drawn(block.blocks)
            elif isinstance(block, Chart):
                self._svg(block)
        return blocks

    def _svg(self, chart: Chart) -> Markup:
        if chart not in self._drawn:
            self._drawn[chart] = Markup(draw(chart, self.looks))  # matplotlib escapes the text in it
        return self._drawn[chart]

    def _legend(self, chart: Chart) -> list[tuple[str, str]]:
        return [
            (own.label, look_of(own, position, self.looks).sample(own))
            for position, own in enumerate(chart.series)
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
        sections = [replace(own, blocks=_without_empty(own.blocks)) for own in sections]
        page = environment.get_template("page.html").render(
            title=title,
            page_width=PAGE_WIDTH,
            long_cell=LONG_CELL,
            question=question,
            facts=facts,
            sections=[section for section in sections if section.blocks],
            runs=lambda blocks: [(layout, list(run)) for layout, run in groupby(blocks, _layout)],
            kind=lambda block: type(block).__name__,
            svg=self._svg,
            legend=self._legend,
        )
        return re.sub(r"\n\s+", "\n", page)
