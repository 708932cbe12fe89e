"""The settings that were tried on the folds, and how each scored."""

import math
from typing import Any

from ..models.base import Curve
from .elements import Table

CURVE_ROWS = 12


def tuning_title(curve: Curve, subject: str) -> str:
    return f"Tuning of {curve.part}: {subject}" if curve.part else f"Tuning: {subject}"


def which_records(curve: Curve) -> str:
    if curve.is_like_for_like:
        return "Every training record was held out once."
    return (
        f"Only {curve.share:.0%} of the training records were held out, "
        "so these scores cannot be compared with those of another candidate."
    )


def tuning_table(curve: Curve) -> Table:
    names = list(dict.fromkeys(name for point in curve.points for name in point.settings))
    rows = []
    for position in _positions_shown(curve):
        point = curve.points[position]
        settings = [_cell(point.settings.get(name)) for name in names]
        rows.append([*settings, point.fitting, point.held_out, "chosen" if position == curve.chosen else ""])
    name = f"tuning: {' '.join([curve.part, *names]).strip()}"
    title = tuning_title(curve, f"{curve.metric} on the folds")
    note = (
        f"{len(rows)} of the {len(curve.points)} that were tried. " if len(rows) < len(curve.points) else ""
    )
    note += which_records(curve)
    if not curve.is_like_for_like:
        note += " The fitting error is of other records, so it may lie above the held-out error."
    return Table(name, title, [*names, "fitting", "held out", "choice"], rows, note, digits=6)


def _positions_shown(curve: Curve) -> list[int]:
    """A long path is shown at even steps, where it has both scores."""
    if len(curve.points) <= 2 * CURVE_ROWS or any(len(point.settings) > 1 for point in curve.points):
        return list(range(len(curve.points)))
    with_both_scores = [i for i, point in enumerate(curve.points) if point.fitting is not None]
    positions = with_both_scores or range(len(curve.points))
    return sorted({*positions[:: math.ceil(len(positions) / CURVE_ROWS)], curve.chosen})


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return float(f"{value:.3g}")
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else value
