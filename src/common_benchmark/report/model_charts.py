"""Charts that describe one fitted model."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..analysis.curves import normal_quantiles, smoothed
from ..analysis.effects import Dependence, Importance
from ..analysis.inference import Inference
from ..analysis.residuals import normal_residuals
from ..analysis.sampling import sample_of
from ..cohort.records import Array
from ..models.base import Curve
from .blocks import Chart, Series, number
from .comparison import settings_text
from .explanation import Submodel

MOST_ROWS = 25
MOST_DOTS = 400
RESIDUALS_USED = 50_000


def relativities(part: Submodel) -> Iterator[Chart]:
    """Of levels only. A number's coefficient is per unit, and so on a scale of its own."""
    levels = [
        c
        for c in part.coefficients
        if c.term.endswith("]") and not c.term.startswith(("poly(", "spline(", "pca(")) and c.estimate
    ]
    levels = [c for c in levels if abs(c.estimate) < 5 or c.relativity is None]
    if not levels:
        return
    strongest = sorted(
        sorted(range(len(levels)), key=lambda i: -abs(levels[i].statistic or levels[i].estimate))[:MOST_ROWS]
    )
    shown = [levels[i] for i in strongest]
    as_ratio = shown[0].relativity is not None
    estimates, errors = (
        np.array(values, dtype=float)
        for values in ([c.estimate for c in shown], [c.standard_error for c in shown])
    )
    errors[as_ratio & (errors > 2)] = np.nan
    values, lows, highs = (
        np.exp(x) if as_ratio else x
        for x in (estimates, estimates - 1.96 * errors, estimates + 1.96 * errors)
    )
    title = ("Relativities" if as_ratio else "Effects of levels") + (
        f": the {len(shown)} clearest of {len(levels)}" if len(levels) > len(shown) else ""
    )
    reading = "Each level against its reference level, which is the dotted line." + (
        " Bars are 95% intervals." if np.isfinite(errors).any() else ""
    )
    names = [f"{c.outcome_class}: {c.term}" if c.outcome_class else c.term for c in shown]
    across = "times the reference level" if as_ratio else "change from the reference, on the link's scale"
    yield Chart(
        title,
        reading,
        across,
        "",
        [Series("", range(len(shown)), values, "points", lows, highs)],
        names,
        True,
        log_x=as_ratio and np.fmax(highs, values).max() > 30 * np.fmin(lows, values).min(),
        guides={"x": float(as_ratio)},
    )


def residual_charts(inference: Inference, unit: str) -> Iterator[Chart]:
    if inference.rates.ndim > 1 or len(inference.records) < 5:
        return
    rows = sample_of(len(inference.records), RESIDUALS_USED)
    fitted = inference.rates[rows]
    kind, residuals = normal_residuals(inference.family, inference.records.only(()).take(rows), fitted)
    dots, name = sample_of(len(rows), MOST_DOTS), f"{kind} residual (SD)"
    series = [
        Series(f"{len(dots)} of the training records", fitted[dots], residuals[dots], "dots"),
        Series("smooth", *smoothed(fitted, residuals), "line"),
    ]
    reading = "A bend in the smooth curve shows a missing effect, and a fan shape the wrong family."
    yield Chart("Residuals against fitted", reading, f"fitted {unit}", name, series, guides={"y": 0})
    reading = (
        "Points on the dotted line agree with the family. "
        "Ends that peel away are heavier tails than it expects."
    )
    points = Series("", *normal_quantiles(residuals), "points")
    yield Chart("Normal Q-Q plot", reading, "normal quantile (SD)", name, [points], guides={"slope": 1})


def tuning_chart(curve: Curve) -> Chart:
    names = list(curve.points[0].settings)
    held, fitting = (
        np.array([getattr(point, side) for point in curve.points], dtype=float)
        for side in ("held_out", "fitting")
    )
    title = f"Tuning{f' of {curve.part}' if curve.part else ''}: {' and '.join(names)}"
    reading = "The dotted line is the choice. A gap that widens between the two errors is overfitting."
    if len(names) == 1 and all(isinstance(point.settings[names[0]], int | float) for point in curve.points):
        x = np.array([point.settings[names[0]] for point in curve.points], dtype=float)
        order = np.argsort(x)
        lines = [
            Series(label, x[order][known], y[order][known], style)
            for label, y, style in (
                ("held out", held, "line"),
                ("fitting", fitting, "points" if np.isnan(fitting).any() else "dashed"),
            )
            for known in [np.isfinite(y[order])]
        ]
        return Chart(
            title,
            reading,
            names[0],
            curve.metric,
            lines,
            log_x=names[0] != "trees" and x.min() > 0 and x.max() > 20 * x.min(),
            guides={"x": x[curve.chosen]},
        )
    best = np.sort(
        np.argsort(np.abs(np.nan_to_num(held - held[curve.chosen], nan=np.inf)), kind="stable")[:MOST_ROWS]
    )
    ticks = [settings_text(curve.points[i].settings) for i in best]
    return Chart(
        title,
        reading.split(" A gap")[0],
        f"{curve.metric}, held out",
        "",
        [Series("", range(len(best)), held[best], "points")],
        ticks,
        True,
        guides={"x": held[curve.chosen]},
    )


def importance_chart(importances: Sequence[Importance], metric: str) -> Chart:
    shown = importances[:MOST_ROWS]
    reading = "How much worse the score gets on held-out records when one predictor is shuffled."
    bars = Series("", range(len(shown)), [found.worsening or 0 for found in shown], "bars")
    return Chart(
        "Importance",
        reading,
        f"worsening of {metric}",
        "",
        [bars],
        [found.predictor for found in shown],
        True,
        guides={"x": 0},
    )


def dependence_chart(name: str, found: Dependence, unit: str, classes: Sequence[str], is_date: bool) -> Chart:
    is_named = isinstance(found.grid, tuple)
    x = (
        np.arange(len(found.grid))
        if is_named
        else 1970 + np.asarray(found.grid) / 365.2425
        if is_date
        else found.grid
    )
    lines = zip(classes[:8], found.rates.T, strict=False) if found.rates.ndim > 1 else [("", found.rates)]
    series = [Series(label, x, rates, "points" if is_named else "marked") for label, rates in lines]
    reading = f"The mean prediction if every record had this {name}, with all else as it is."
    return Chart(
        f"Partial dependence on {name}",
        reading,
        name,
        "probability" if found.rates.ndim > 1 else unit,
        series,
        found.grid if isinstance(found.grid, tuple) else (),
    )


def outcome_chart(outcome: Array, classes: Sequence[str], name: str, units: str) -> Chart:
    title, reading = f"Distribution of {name}", "How many training records have each outcome."
    if classes:
        counts = outcome.sum(axis=0) if outcome.ndim > 1 else np.bincount(outcome.astype(int), minlength=2)
        return Chart(
            title, reading, name, "records", [Series("", range(len(counts)), counts, "bars")], classes
        )
    edges = np.unique(outcome)
    if len(edges) > 16:
        from matplotlib.ticker import MaxNLocator

        edges = np.array(
            MaxNLocator(12).tick_values(edges[0], max(np.quantile(outcome, 0.99), edges[15]))[:-1]
        )
        reading = (
            "How many training records have an outcome from each value up to the next. "
            "The last bar holds all larger ones."
        )
    counts = np.bincount(
        np.maximum(np.searchsorted(edges, outcome, side="right") - 1, 0), minlength=len(edges)
    )
    return Chart(
        title,
        reading,
        f"{name}{f' ({units})' if units else ''}",
        "records",
        [Series("", range(len(edges)), counts, "bars")],
        [number(float(edge)) for edge in edges],
    )
