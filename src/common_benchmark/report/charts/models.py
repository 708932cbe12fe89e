"""Charts that describe one fitted model."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...analysis.curves import normal_quantiles, smoothed
from ...analysis.effects import Dependence, Importance
from ...analysis.inference import Inference
from ...analysis.residuals import normal_residuals
from ...analysis.sampling import sample_of
from ...cohort.strata import as_years
from ...core.records import Array
from ...core.words import counted
from ...models.base import Curve
from ..formatting import settings_text
from ..submodel import Submodel
from ..term_curves import is_of_levels, title_of
from ..tuning import tuning_title, which_records
from .chart import Chart, Series, Style
from .estimates import ARROWS, goes_beyond, needs_log_scale, view_of

MOST_ROWS = 30
MOST_DOTS = 400
RESIDUALS_USED = 50_000
THE_CHOICE = "The dotted line marks the setting that was chosen."


def relativities(part: Submodel) -> Iterator[Chart]:
    """Of levels only. A number's coefficient is per unit, and so on a scale of its own."""
    levels = [
        coefficient for coefficient in part.coefficients if coefficient.is_level and coefficient.estimate
    ]
    if not levels:
        return
    by_clarity = sorted(range(len(levels)), key=lambda i: -abs(levels[i].statistic or levels[i].estimate))
    shown = [levels[i] for i in sorted(by_clarity[:MOST_ROWS])]
    as_ratios = any(c.relativity is not None for c in shown)
    rows = [[c.relativity if as_ratios else c.estimate, *c.interval()] for c in shown]
    values, lows, highs = estimates = np.array(rows, dtype=float).T
    title, across = "Effects of levels", "change from the reference, on the link's scale"
    if as_ratios:
        title, across = "Odds ratios" if part.link == "logit" else "Relativities", "times the reference level"
    if len(levels) > len(shown):
        title += f": the {len(shown)} clearest of {len(levels)}"
    reading, view = (
        "Each level is against its factor's reference level, on the dotted line.",
        view_of(estimates, as_ratios),
    )
    reading += " The line through a point is its 95% interval." if np.isfinite(lows).any() else ""
    if unused := sum(own.is_level for own in part.coefficients) - len(levels):
        reading += f" Not drawn: {counted(unused, 'level')} that the model treats as the reference."
    yield Chart(
        f"{title} ({part.part})" if part.part else title,
        reading + ARROWS * goes_beyond(estimates, view),
        across,
        "",
        [Series("", range(len(shown)), values, "points", lows, highs)],
        ticks=[f"{c.outcome_class}: {c.term}" if c.outcome_class else c.term for c in shown],
        sideways=True,
        log_x=needs_log_scale(view, as_ratios),
        view=view,
        guide_x=float(as_ratios),
    )


def shape_charts(part: Submodel) -> Iterator[Chart]:
    """Of single numbers that have any effect."""
    drawn = [
        own
        for own in part.shapes
        if len(own.rows[0].where) == 1 and not is_of_levels(own) and (own.df is None or own.df > 0.01)
    ]
    for curve in drawn:
        ((column, _),) = curve.rows[0].where.items()
        rows = [row for row in curve.rows if not isinstance(row.where[column], str)]
        ends = [[row.where[column][end] for end in ("from", "to")] for row in rows]
        x = _as_axis([high if low is None else low for low, high in ends])
        if len(x) < 3:
            continue
        x[0] -= (x[2] - x[1]) * (ends[0][0] is None)
        values, lows, highs = np.array([[row.value, row.low, row.high] for row in rows], dtype=float).T
        base = "the mean record" if curve.df is not None else "its commonest value"
        reading = f"How the prediction moves with {column}, compared with {base} (the dotted line)."
        reading += " The shaded band is a 95% interval." if np.isfinite(lows).any() else ""
        unit, guide = (part.ratio_name, 1.0) if curve.is_relativity else ("effect", 0.0)
        span = values.min(), values.max()
        yield Chart(
            f"{title_of(curve)} ({part.part})" if part.part else title_of(curve),
            reading,
            column,
            unit,
            [Series("", x, values, "band", lows, highs)],
            log_y=span[0] > 0 and needs_log_scale(span, curve.is_relativity),
            guide_y=guide,
        )


def _as_axis(ends: list[Any]) -> Array:
    if any(isinstance(end, str) for end in ends):
        return as_years(np.array(ends, dtype="datetime64[s]").astype(float) / 86_400)
    return np.array(ends, dtype=float)


def residual_charts(inference: Inference, unit: str) -> Iterator[Chart]:
    if inference.rates.ndim > 1 or len(inference.records) < 5:
        return
    rows = sample_of(len(inference.records), RESIDUALS_USED)
    fitted = inference.rates[rows]
    kind, residuals = normal_residuals(inference.family, inference.records.only(()).take(rows), fitted)
    dots, name = sample_of(len(rows), MOST_DOTS), f"{kind} residual, in standard deviations"
    series = [
        Series(f"{len(dots)} of the training records", fitted[dots], residuals[dots], "dots"),
        Series("smooth", *smoothed(fitted, residuals), "line"),
    ]
    reading = (
        "A residual is how far off one prediction is. They should scatter evenly about zero: "
        "a bend shows a missing effect, and a fan shows that the family does not suit."
    )
    yield Chart("Residuals against fitted", reading, f"fitted {unit}", name, series, guide_y=0)
    reading = (
        "The residuals, in order of size. On the dotted line they are as the model's family expects. "
        "Ends that curve away mean more, or fewer, extreme outcomes than that."
    )
    points = Series("", *normal_quantiles(residuals), "points")
    yield Chart("Normal Q-Q plot", reading, "what the family expects", name, [points], diagonal=True)


def tuning_chart(curve: Curve) -> Chart:
    names = list(curve.points[0].settings)
    title = tuning_title(curve, " and ".join(names))
    if len(names) == 1 and all(isinstance(point.settings[names[0]], int | float) for point in curve.points):
        return _ladder_chart(curve, title, names[0])
    return _grid_chart(curve, title)


def _ladder_chart(curve: Curve, title: str, setting: str) -> Chart:
    x = np.array([point.settings[setting] for point in curve.points], dtype=float)
    held = np.array([point.held_out for point in curve.points], dtype=float)
    fitting = np.array([point.fitting for point in curve.points], dtype=float)
    order = np.argsort(x)

    def series(label: str, y: Array) -> Series:
        known = order[np.isfinite(y[order])]
        return Series(label, x[known], y[known])

    lines, reading = [series("held out", held)], f"{THE_CHOICE} {which_records(curve)}"
    if curve.is_like_for_like:
        lines.append(series("fitting", fitting))
        reading += (
            " Where the fitting score goes on improving and the held-out score does not, the model overfits."
        )
    log_x = setting != "trees" and x.min() > 0 and x.max() > 20 * x.min()
    return Chart(title, reading, setting, curve.metric, lines, log_x=log_x, guide_x=x[curve.chosen])


def _grid_chart(curve: Curve, title: str) -> Chart:
    held = np.array([point.held_out for point in curve.points], dtype=float)
    from_choice = np.abs(np.nan_to_num(held - held[curve.chosen], nan=np.inf))
    nearest = np.sort(np.argsort(from_choice, kind="stable")[:MOST_ROWS])
    points = Series("", range(len(nearest)), held[nearest], "points")
    ticks = [settings_text(curve.points[i].settings) for i in nearest]
    across, reading = f"{curve.metric}, held out", f"{THE_CHOICE} {which_records(curve)}"
    if len(nearest) < len(held):
        reading += f" These are the best {len(nearest)} of {len(held):,} settings."
    return Chart(title, reading, across, "", [points], ticks=ticks, sideways=True, guide_x=held[curve.chosen])


def importance_chart(importances: Sequence[Importance], metric: str) -> Chart:
    shown = importances[:MOST_ROWS]
    reading = (
        "How much worse the score gets on held-out records when one predictor is shuffled. "
        "The lines are 95% intervals: where they overlap much, the order is not sure."
    )
    if len(shown) < len(importances):
        reading += f" These are the first {len(shown)} of {len(importances):,} predictors."
    values, lows, highs = np.array([[own.worsening, own.low, own.high] for own in shown], dtype=float).T
    points = Series("", range(len(shown)), values, "points", lows, highs)
    ticks, across = [found.predictor for found in shown], f"worsening of {metric}"
    return Chart("Importance", reading, across, "", [points], ticks=ticks, sideways=True, guide_x=0)


def dependence_chart(name: str, found: Dependence, unit: str, classes: Sequence[str], is_date: bool) -> Chart:
    style: Style
    if isinstance(found.grid, tuple):
        x, ticks, style = np.arange(len(found.grid)), found.grid, "points"
    else:
        x, ticks, style = as_years(found.grid) if is_date else found.grid, (), "marked"
    if found.rates.ndim > 1:
        by_class = zip(classes, found.rates.T, strict=True)
        series, unit = [Series(label, x, rates, style) for label, rates in by_class], "probability"
    else:
        series = [Series("", x, found.rates, style)]
    reading = f"The mean prediction if {name} had this value in every record, and all else stayed as it is."
    if found.levels_left_out:
        reading += f" These are the commonest {len(ticks)} of {len(ticks) + found.levels_left_out:,} levels."
    axes = (unit, "") if ticks else (name, unit)
    return Chart(f"Partial dependence on {name}", reading, *axes, series, ticks=ticks, sideways=bool(ticks))
