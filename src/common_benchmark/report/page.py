"""Sections of blocks as one HTML page that needs no network."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from ..protocol.types import BASELINE
from .blocks import Block, Bullets, Chart, Table
from .svg import GREY, PALETTE, colour_of, draw

SMALL_TABLE = 4  # columns; tables this narrow stand side by side


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


def _layout(block: Block) -> str:
    return (
        "grid"
        if isinstance(block, Chart)
        or (
            isinstance(block, Table)
            and len(block.header) <= SMALL_TABLE
            and block.name not in ("ledger", "components")
        )
        else "flow"
    )


def page(
    title: str,
    question: str,
    facts: Mapping[str, str],
    candidates: Sequence[str],
    sections: Sequence[Section],
) -> str:
    names = [name for name in candidates if name != BASELINE]
    colours = {BASELINE: GREY} | {name: PALETTE[i % len(PALETTE)] for i, name in enumerate(names)}

    def runs(section: Section) -> list[tuple[str, list[Block]]]:
        blocks = [
            b.without_empty_columns() if isinstance(b, Table) else b
            for b in section.blocks
            if not isinstance(b, Bullets) or b.items
        ]
        return [(layout, list(run)) for layout, run in groupby(blocks, _layout)]

    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
    return template.render(
        title=title,
        question=question,
        facts=facts,
        sections=[section for section in sections if section.blocks],
        runs=runs,
        kind=lambda block: type(block).__name__,
        svg=lambda chart: Markup(draw(chart, colours)),  # matplotlib escapes the text in it
        legend=lambda chart: [
            (s.label, colour_of(s, i, colours), s.style) for i, s in enumerate(chart.series) if s.label
        ],
    )
