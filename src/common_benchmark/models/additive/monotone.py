"""Keep pairs from turning a monotone predictor's direction.

A number's own shape is held to its direction by the solver. Each of its pairs becomes the nearest that falls
by no more than that shape rises. Then the pair takes over enough of that rise never to fall, and the last
solve takes it out of the number's own shape.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ...core.libraries import load
from ...core.records import Array
from ...features.shapes import Bands, Shape


def made_monotone(
    pairs: Sequence[Shape], weights: Sequence[Array], mains: Sequence[Shape], sides: Mapping[str, int]
) -> list[Shape]:
    """`weights` are those of each pair's cells."""
    shapes = list(pairs)
    along = [
        (i, position, axis)
        for i, shape in enumerate(shapes)
        for position, axis in enumerate(shape.axes)
        if isinstance(axis, Bands) and axis.column in sides
    ]
    for i, position, axis in along:
        partners = sum(own.column == axis.column for _, _, own in along)
        allowance = sides[axis.column] * _rises(mains, axis) / partners
        nearest = partial(_nearest, allowance, np.moveaxis(weights[i], position, 0))
        shapes[i] = _changed(shapes[i], position, axis, sides[axis.column], nearest)
    # This adds a function of one predictor alone, so it undoes nothing for the other.
    for i, position, axis in along:
        shapes[i] = _changed(shapes[i], position, axis, sides[axis.column], _lifted)
    return shapes


def _rises(mains: Sequence[Shape], axis: Bands) -> Array:
    """Of the number's own shape, around each of these cuts."""
    for shape in mains:
        if isinstance(own := shape.axes[0], Bands) and own.column == axis.column:
            firsts = np.searchsorted(own.cuts, axis.cuts, side="right")
            effects = shape.effects[0]
            return effects[firsts] - effects[firsts - 1]
    return np.zeros(len(axis.cuts))


def _nearest(allowance: Array, weights: Array, table: Array) -> Array:
    """By isotonic regression, which keeps each column's weighted mean."""
    isotonic, climb = load("scipy.optimize").isotonic_regression, np.cumsum([0, *np.maximum(allowance, 0)])
    weights = weights[: len(table)] + 1e-9 * weights.max()
    columns = [isotonic(own + climb, weights=mass).x for own, mass in zip(table.T, weights.T, strict=True)]
    return np.transpose(np.array(columns) - climb)


def _lifted(table: Array) -> Array:
    falls = np.maximum(-np.diff(table, axis=0).min(axis=1), 0)
    return table + np.cumsum([0, *falls])[:, None]


def _changed(shape: Shape, position: int, axis: Bands, side: int, change: Callable[[Array], Array]) -> Shape:
    """`change` gets a row for each band of the axis, with the wanted direction as positive."""
    effects = shape.effects.copy()
    table = np.moveaxis(effects[0], position, 0)[: len(axis.cuts) + 1]
    if table.ndim > 1:
        table[...] = side * change(side * table)
    return replace(shape, effects=effects)
