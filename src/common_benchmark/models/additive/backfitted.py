"""The shapes that are too large to fit in one piece with the rest: many levels, and pairs.

Each takes its turn on what the others leave. Its cells fall into groups that share no coefficient, so that
its information is many small matrices, and its cost grows with the records and the cells alone.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Self

import numpy as np

from ...core.failure import Failure
from ...core.records import Array
from ...features.shapes import Shape
from ..linear.likelihood import Position
from .margins import Margin, NumberMargin

MOST_CONTRASTED = 13  # codes; a category with more makes groups
MOST_CELLS = 2_000_000
LONGEST_STEP = 1.5  # on the scale of the link
GRID = np.geomspace(1e-2, 1e6, 25)


@dataclass(frozen=True, eq=False)
class Working:
    """The loss near the present fit, as a quadratic in each linear predictor, over the dispersion."""

    information: Array
    residuals: Array  # the pull on each linear predictor; turns take from it what they explain
    dispersion: float

    @classmethod
    def at(cls, position: Position, dispersion: float) -> Self:
        # The classes' steps are taken together, and would overshoot without this.
        together = position.likelihood.rows / max(position.likelihood.rows - 1, 1)
        return cls(position.information * (together / dispersion), position.slopes / -dispersion, dispersion)


@dataclass(eq=False)
class Backfitted:
    label: str
    margins: tuple[Margin, ...]  # those that make groups come first
    groups: int
    basis: Array  # a row for each cell of a group
    codes: Array
    most_variance: float
    doubt: float = 0.0
    variance: float = 0.0
    beta: Array = field(default_factory=lambda: np.zeros(0))  # by class, group and column
    _spectrum: tuple[Array, Array] = (np.zeros(0), np.zeros(0))
    _dispersion: float = 1.0  # at which the spectrum holds

    @classmethod
    def of(cls, label: str, margins: Sequence[Margin], most_variance: float) -> Self:
        def makes_groups(margin: Margin) -> bool:
            return not isinstance(margin, NumberMargin) and (
                len(margins) == 1 or margin.count > MOST_CONTRASTED
            )

        ordered = tuple(sorted(margins, key=makes_groups, reverse=True))
        if (cells := math.prod(margin.count for margin in ordered)) > MOST_CELLS:
            raise Failure(
                f"{label} has {cells:,} cells, and the limit is {MOST_CELLS:,}",
                "join rare levels with pool(x, 50)",
            )
        basis: Array = np.ones((1, 1))
        for margin in (margin for margin in ordered if not makes_groups(margin)):
            basis = np.kron(basis, margin.contrasts())
        codes = reduce(lambda codes, own: codes * own.count + own.codes, ordered[1:], ordered[0].codes)
        return cls(label, ordered, cells // len(basis), basis, codes, most_variance)

    def take(self, rows: Array) -> Self:
        """Afresh, on some of the records."""
        return replace(self, codes=self.codes[rows], variance=0.0, beta=np.zeros(0))

    def _sums(self, values: Array) -> Array:
        size = self.groups * len(self.basis)
        return np.array([np.bincount(self.codes, row, size) for row in values]).reshape(
            len(values), self.groups, -1
        )

    def by_cell(self, values: Array) -> Array:
        """Their sums, with a dimension for each margin."""
        return self._sums(values[None]).reshape([margin.count for margin in self.margins])

    def measure(self, working: Working) -> None:
        """Find the directions in which the information is independent, and its size in each."""
        matrices = (self.basis.T * self._sums(working.information)[:, :, None]) @ self.basis
        if self.basis.shape[1] == 1:
            self._spectrum = matrices[..., 0], np.ones_like(matrices)
        else:
            sizes, directions = np.linalg.eigh(matrices)
            self._spectrum = np.maximum(sizes, 0), directions
        self._dispersion = working.dispersion
        self.beta = self.beta if self.beta.size else np.zeros(matrices.shape[:-1])

    def _follow_dispersion(self, working: Working) -> None:
        sizes, directions = self._spectrum
        self._spectrum = sizes * (self._dispersion / working.dispersion), directions
        self._dispersion = working.dispersion

    def _scores(self, working: Working) -> Array:
        """In each direction: the pull, were this shape not in the model."""
        sizes, directions = self._spectrum
        pull, present = (
            np.einsum("...ij,...i->...j", directions, own)
            for own in (self._sums(working.residuals) @ self.basis, self.beta)
        )
        return pull + sizes * present

    def _on_grid(self, scores: Array) -> tuple[float, float]:
        """The likeliest variance, roughly, and what it gains in log marginal likelihood."""
        sizes, squares = self._spectrum[0].ravel(), scores.ravel() ** 2
        variances = np.minimum(GRID / (sizes.max(initial=0) or 1), self.most_variance)
        gains = [(v * squares / (1 + v * sizes) - np.log1p(v * sizes)).sum() / 2 for v in variances]
        return float(variances[np.argmax(gains)]), float(max(gains))

    def evidence(self, working: Working) -> float:
        self._follow_dispersion(working)
        return self._on_grid(self._scores(working))[1]

    def turn(self, working: Working) -> Array:
        """Learn the variance and the coefficients anew. Gives the change in each linear predictor."""
        self._follow_dispersion(working)
        (sizes, directions), scores = self._spectrum, self._scores(working)
        variance = self.variance or self._on_grid(scores)[0]
        for _ in range(8):
            shrunk = variance / (1 + variance * sizes)
            freedom = (shrunk * sizes).sum()
            variance = min(
                ((shrunk * scores) ** 2).sum() / max(freedom + self.doubt, 1e-300), self.most_variance
            )
        beta = np.einsum("...ij,...j->...i", directions, variance * scores / (1 + variance * sizes))
        change = self._table(beta - self.beta).take(self.codes, axis=1)
        self.variance, self.beta = variance, beta
        working.residuals[...] -= working.information * change
        return change

    def _table(self, beta: Array) -> Array:
        return (beta @ self.basis.T).reshape(len(beta), -1)

    @property
    def effects(self) -> Array:
        return self._table(self.beta)

    @property
    def freedom(self) -> float:
        evidence = self.variance * self._spectrum[0]
        return float((evidence / (1 + evidence)).sum())

    def shape(self) -> Shape:
        (sizes, directions), sides = self._spectrum, [margin.count for margin in self.margins]
        variances = np.einsum(
            "kgcj,kgj->kgc", (self.basis @ directions) ** 2, self.variance / (1 + self.variance * sizes)
        )
        axes, errors = tuple(margin.axis for margin in self.margins), np.sqrt(variances[0]).ravel()
        found = Shape(
            self.label,
            axes,
            self.effects.reshape(-1, *sides),
            self.freedom,
            errors=errors if len(sizes) == 1 else None,
        )
        if self.basis.size > 1 or len(self.margins) > 1:
            return found
        evidence = self.variance * sizes.mean(axis=0).ravel()
        return replace(found, spread=self.variance**0.5, credibility=evidence / (1 + evidence))


def take_turns(
    shapes: Sequence[Backfitted], position: Position, dispersion: float, measure: bool = True
) -> tuple[Position, float]:
    """A turn for each, and as much of their joint step as helps.

    Also gives the fall in deviance that they aimed at.
    """
    likelihood, working = position.likelihood, Working.at(position, dispersion)
    for shape in shapes if measure else ():
        shape.measure(working)
    before = [shape.beta for shape in shapes]
    change = reduce(np.add, (shape.turn(working) for shape in shapes))
    gain = float(np.einsum("kn,kn,kn->", position.information, change, change))
    reach, family = np.abs(change).max() / likelihood.eta_unit, likelihood.family

    def moved(share: float) -> Position:
        offset = share * change if likelihood.offset is None else likelihood.offset + share * change
        return likelihood.with_offset(offset).at(position.beta)

    share = LONGEST_STEP / max(reach, LONGEST_STEP) if family.is_unbounded else 1.0
    is_sure = family.is_least_squares or (family.is_unbounded and reach < 1)
    with np.errstate(all="ignore"):
        # Stronger shrinkage may raise the loss, though by no more than the step's own size.
        while not is_sure and share > 1e-6 and not moved(share).loss <= position.loss + share * gain:
            share /= 2
    for shape, old in zip(shapes, before, strict=True):
        shape.beta = old + share * (shape.beta - old)
    return moved(share), gain
