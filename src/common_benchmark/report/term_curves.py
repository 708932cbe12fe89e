"""Shapes, splines and polynomials as tables."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ..analysis.term_curves import CurvePoint, TermCurve
from ..core.numerals import number
from .elements import Table
from .formatting import Shown
from .tariff import place_text

ROWS_SHOWN, LEVELS_SHOWN = 12, 25


def title_of(curve: TermCurve) -> str:
    return f"{curve.term}, for {curve.outcome_class}" if curve.outcome_class else curve.term


def is_of_levels(curve: TermCurve) -> bool:
    return all(isinstance(place, str) for row in curve.rows for place in row.where.values())


def summary_table(name: str, curves: Sequence[TermCurve], ratio_name: str) -> Table:
    rows = [
        [title_of(curve), curve.df, *(end(row.value for row in curve.rows) for end in (min, max))]
        for curve in curves
        if curve.df is not None
    ]
    as_ratios = all(curve.is_relativity for curve in curves)
    note = (
        "Df is the effective degrees of freedom: 0 for no effect, "
        "and 1 for a straight line. "
        f"Lowest and highest are the term's {ratio_name if as_ratios else 'effect'} at its extremes, "
        "against the mean record. "
        "`benchmark tariff` lists every band and pair."
    )
    shown = {"df": Shown.TWO_DECIMALS} | (
        dict.fromkeys(("lowest", "highest"), Shown.RATIO) if as_ratios else {}
    )
    return Table(name, "Shapes", ["term", "df", "lowest", "highest"], rows, note, digits=3, shown=shown)


def curve_tables(
    curves: Sequence[TermCurve], named: Callable[[str], str], ratio_name: str, size_name: str
) -> Iterator[Table]:
    """For single predictors that have any effect."""
    for curve in curves:
        if len(curve.rows[0].where) > 1 or (curve.df is not None and curve.df < 0.01):
            continue
        rows, notes = _rows_shown(curve), []
        if len(rows) < len(curve.rows):
            which = "the largest" if is_of_levels(curve) else "at even steps"
            notes.append(
                f"These are {len(rows)} of {len(curve.rows):,} rows, {which}. "
                "`benchmark explain` has all in its JSON."
            )
        if curve.df is not None:
            notes.append("Each is against the mean record.")
        if curve.knots:
            notes.append(f"Knots, with the ends: {', '.join(map(number, curve.knots))}.")
        if curve.spread is not None:
            notes.append(
                "Credibility is the weight that a level's own records get, from 0 to 1. The levels' true "
                f"effects have a standard deviation of {number(curve.spread, 3)} on the link's scale."
            )
        header = [
            *rows[0].where,
            size_name,
            ratio_name if curve.is_relativity else "effect",
            "low",
            "high",
            "credibility",
        ]
        cells = [
            [
                *map(place_text, row.where.values()),
                row.exposure,
                row.value,
                row.low,
                row.high,
                row.credibility,
            ]
            for row in rows
        ]
        shown = {"credibility": Shown.TWO_DECIMALS} | (
            dict.fromkeys((ratio_name, "low", "high"), Shown.RATIO) if curve.is_relativity else {}
        )
        yield Table(
            named(title_of(curve)), title_of(curve), header, cells, " ".join(notes), digits=4, shown=shown
        )


def _rows_shown(curve: TermCurve) -> list[CurvePoint]:
    count = len(curve.rows)
    if is_of_levels(curve):
        chosen = np.argsort([-row.exposure for row in curve.rows], kind="stable")[:LEVELS_SHOWN]
    else:
        chosen = np.linspace(0, count - 1, min(count, ROWS_SHOWN)).round().astype(int)
    return [curve.rows[i] for i in np.unique(chosen).tolist()]
