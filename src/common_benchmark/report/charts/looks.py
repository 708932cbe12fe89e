"""How series are told apart: by colour, and for print in grey by marker and dashes too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from ...protocol.types import BASELINE
from .chart import Series

INK, FAINT, PALE, GREY = "#1f2933", "#e0e4e9", "#c3cad3", "#7b8794"
# Okabe and Ito's colours, which readers with colour blindness can tell apart.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a5195", "#8c6d31")
DASHES = ((), (5, 2), (1.2, 1.6), (6, 2, 1.2, 2), (3, 3))
# By Matplotlib's name: the outline in a legend, around the origin.
OUTLINES = {
    "o": "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
    "s": "M-3.6-3.6h7.2v7.2h-7.2z",
    "^": "M0-4.5l4.5 8.5h-9z",
    "v": "M0 4.5l4.5-8.5h-9z",
    "P": "M-1.5-4.5h3v3h3v3h-3v3h-3v-3h-3v-3h3z",
    "X": "M-2-4l2 2 2-2 2 2-2 2 2 2-2 2-2-2-2 2-2-2 2-2-2-2z",
    "<": "M-4.5 0l8.5-4.5v9z",
    ">": "M4.5 0l-8.5-4.5v9z",
    "*": "M0-5l1.2 3.4h3.6l-2.9 2.2 1.1 3.5-3-2.1-3 2.1 1.1-3.5-2.9-2.2h3.6z",
    "D": "M0-5l5 5-5 5-5-5z",
}
MARKERS = ("o", "s", "^", "v", "<", "P", ">", "*")  # every other one is drawn hollow


@dataclass(frozen=True)
class Look:
    colour: str
    marker: str = "o"
    dashes: tuple[float, ...] = ()
    is_hollow: bool = False

    @classmethod
    def nth(cls, position: int) -> Look:
        colour, marker = PALETTE[position % len(PALETTE)], MARKERS[position % len(MARKERS)]
        return cls(colour, marker, DASHES[position % len(DASHES)], is_hollow=position % 2 == 0)

    def sample(self, series: Series) -> str:
        """For a legend: the address of a small picture."""
        dashes = " ".join(str(1.6 * length) for length in self.dashes)
        line = f"<path d='M-16 0h32' stroke='{self.colour}' stroke-width='1.8' stroke-dasharray='{dashes}'/>"
        paint = f"fill='white' stroke='{self.colour}'" if self.is_hollow else f"fill='{self.colour}'"
        marker = f"<path d='{OUTLINES[self.marker]}' {paint} stroke-width='1.4'/>"
        body = marker if series.style in ("points", "dots") else line + marker
        picture = f"<svg xmlns='http://www.w3.org/2000/svg' viewBox='-16 -6 32 12'>{body}</svg>"
        return "data:image/svg+xml," + quote(picture, safe="=:/")


def looks_of(candidates: Sequence[str]) -> dict[str, Look]:
    """A candidate has the same one in every chart."""
    names = [name for name in candidates if name != BASELINE]
    return {BASELINE: Look(GREY, "X", DASHES[-1])} | {name: Look.nth(i) for i, name in enumerate(names)}


def look_of(series: Series, position: int, known: Mapping[str, Look]) -> Look:
    if series.is_actual:
        return Look(INK, "D")
    if not series.label or series.style == "dots":
        return Look(PALETTE[0])
    return known.get(series.label) or Look.nth(position)
