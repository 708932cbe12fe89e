"""A chart of how the candidates stand in each window of a backtest, or each draw."""

from collections.abc import Iterator

from ...protocol.types import BASELINE
from ...study.rounds import METHODS
from ..stability import Stability
from .chart import Chart, Series

MOST_TICKS = 24


def rounds_charts(found: Stability) -> Iterator[Chart]:
    """Against the best on average, as a period's luck moves all the scores together."""
    rounds = [own for own in found.resamples if own.best][-MOST_TICKS:]
    rivals = [
        own.name for own in found.candidates if own.difference and own.name not in (found.best, BASELINE)
    ]
    if not (found.best and rivals and len(rounds) > 1):
        return
    sign, is_dated = -1 if found.higher_is_better else 1, found.method == "backtest"
    series = [
        Series(
            name,
            range(len(rounds)),
            [sign * ((own.scores[name] or 0) - (own.scores[found.best] or 0)) for own in rounds],
            "marked" if is_dated else "points",
        )
        for name in rivals
    ]
    noun = METHODS[found.method]
    yield Chart(
        f"Difference from {found.best} in each {noun}",
        f"Below the dotted line, a candidate beats {found.best}.",
        "first day of the window" if is_dated else noun,
        f"{found.primary} worse",
        series,
        ticks=[own.first_day or own.name.removeprefix("draw ") for own in rounds],
        guide_y=0,
    )
