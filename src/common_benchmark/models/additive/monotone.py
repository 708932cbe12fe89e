"""Keep pairs from turning a monotone predictor's direction.

A number's own shape is held to its direction by the solver. Its pairs are then made to go that way too, and
the last solve takes out of its own shape what they have gained.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ...core.records import Array
from ...features.shapes import Bands, Shape


def made_monotone(pairs: Sequence[Shape], mains: Sequence[Shape], sides: Mapping[str, int]) -> list[Shape]:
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
        shapes[i] = _changed(shapes[i], position, axis, sides[axis.column], partial(_tamed, allowance))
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


def _tamed(allowance: Array, steps: Array) -> Array:
    return np.maximum(steps, -np.maximum(allowance, 0)[:, None])


def _lifted(steps: Array) -> Array:
    return steps - np.minimum(steps.min(axis=1, keepdims=True), 0)


def _changed(shape: Shape, position: int, axis: Bands, side: int, change: Callable[[Array], Array]) -> Shape:
    """With other steps along one axis. They are given with the wanted direction as positive."""
    effects = shape.effects.copy()
    table = np.moveaxis(effects[0], position, 0)[: len(axis.cuts) + 1]
    steps = side * np.diff(table, axis=0)
    if steps.size:
        rises = np.cumsum(side * (change(steps) - steps), axis=0)
        table[1:] += rises
        table -= rises.mean(axis=0) if change is not _lifted else 0
    return replace(shape, effects=effects)
