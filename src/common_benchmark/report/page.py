"""Sections of elements as one HTML page that needs no network."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from ..protocol.types import BASELINE
from .charts.chart import Chart
from .charts.svg import GREY, PALETTE, colour_of, draw
from .elements import Bullets, Element, Table

SMALL_TABLE = 4  # columns; tables this narrow stand side by side
WIDE_TABLES = ("ledger", "components")  # few columns, but long texts


@dataclass(frozen=True)
class Section:
    title: str
    elements: Sequence[Element]


def _layout(element: Element) -> str:
    is_small = (
        isinstance(element, Table) and len(element.header) <= SMALL_TABLE and element.name not in WIDE_TABLES
    )
    return "grid" if is_small or isinstance(element, Chart) else "flow"


class Page:
    def __init__(self, candidates: Sequence[str]) -> None:
        names = [name for name in candidates if name != BASELINE]
        self.colours = {BASELINE: GREY} | {name: PALETTE[i % len(PALETTE)] for i, name in enumerate(names)}
        self._drawn: dict[Chart, Markup] = {}

    def section(self, title: str, elements: Iterable[Element]) -> Section:
        """Charts are drawn at once, so that other sections can be computed meanwhile."""
        shown = [element for element in elements if not isinstance(element, Bullets) or element.items]
        for chart in (element for element in shown if isinstance(element, Chart)):
            self._drawn[chart] = Markup(draw(chart, self.colours))  # matplotlib escapes the text in it
        return Section(title, [b.without_empty_columns() if isinstance(b, Table) else b for b in shown])

    def html(self, title: str, question: str, facts: Mapping[str, str], sections: Sequence[Section]) -> str:
        environment = Environment(
            autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
        )
        template = environment.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
        return template.render(
            title=title,
            question=question,
            facts=facts,
            sections=[section for section in sections if section.elements],
            runs=lambda section: [(layout, list(run)) for layout, run in groupby(section.elements, _layout)],
            kind=lambda element: type(element).__name__,
            svg=self._drawn.__getitem__,
            legend=lambda chart: [
                (series.label, colour_of(series, i, self.colours), series.style)
                for i, series in enumerate(chart.series)
                if series.label
            ],
        )
