"""The shapes that are fitted in one piece with the plain terms, so that correlated predictors share fairly.

Each is a few groups of columns with a ridge. A group's strength comes from Fellner and Schall's updates,
which for least squares end at the REML estimate.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from ...core.records import Array
from ...features.design import ColumnGroup
from ...features.shapes import Shape
from ..linear.likelihood import Likelihood, Position
from ..linear.quadratic import Penalty, Quadratic
from .margins import CURVES, Margin, NumberMargin

BEND_DOUBT = 0.5  # in degrees of freedom: what a bend must earn before it is believed
MOST_VARIANCE, FIRST_VARIANCE = 25.0, 0.05  # of a group's effects, in units of the linear predictor
HIDDEN = 8.0  # the mean square of an effect that the records could miss, in variances of their mean
GONE = 1e-3  # degrees of freedom


@dataclass(eq=False)
class Prior:
    """What a group of coefficients shares."""

    doubt: float = 0.0
    variance: float = FIRST_VARIANCE
    freedom: float = np.inf
    leeway: float = 1.0  # by which the estimate of the variance is multiplied

    @property
    def is_gone(self) -> bool:
        return self.doubt > 0 and self.freedom < GONE


@dataclass(frozen=True, eq=False)
class JointShape:
    label: str
    margin: Margin
    table: Array
    priors: list[Prior]  # for each column
    sides: Array
    table_for_new: Array | None = None

    @classmethod
    def of(cls, label: str, margin: Margin, groups: Sequence[tuple[Array, Prior, int]]) -> Self:
        table = np.hstack([np.zeros((margin.count, 0)), *(columns for columns, _, _ in groups)])
        priors = [prior for columns, prior, _ in groups for _ in columns.T]
        return cls(
            label, margin, table, priors, np.array([side for columns, _, side in groups for _ in columns.T])
        )

    @classmethod
    def of_levels(cls, label: str, margin: Margin, leeway: float) -> Self:
        return cls.of(label, margin, [(np.eye(margin.count)[:, :-1], Prior(leeway=leeway), 0)])

    @classmethod
    def of_number(
        cls, label: str, margin: NumberMargin, lines: Prior, side: int, may_bend: bool = True
    ) -> Self:
        """All lines share one prior, so that where nothing bends, the model is a GLM with a slight ridge."""
        groups = [(margin.blank(), lines, 0)] if margin.axis.has_blanks else []
        if np.ptp(margin.centres) > 0:
            groups.append((margin.line(), lines, side * int(np.sign(margin.centres[-1] - margin.centres[0]))))
        if may_bend and len(margin.steps) > 1:
            groups.append((margin.staircase(), Prior(BEND_DOUBT), side))
        if may_bend and len(margin.steps) > CURVES and np.ptp(margin.centres) > 0 and not side:
            groups.append((margin.curves(), Prior(BEND_DOUBT), 0))
        shape = cls.of(label, margin, groups)
        if may_bend or not np.ptp(margin.centres):
            return shape
        return replace(shape, table_for_new=np.hstack([shape.table[:, :-1], margin.line_for_new_records()]))

    @property
    def columns(self) -> ColumnGroup:
        return ColumnGroup(self.margin.codes, len(self.priors), table=self.table)


class Joint:
    """The coefficients of the plain terms and of these shapes, class after class."""

    def __init__(self, likelihood: Likelihood, shapes: Sequence[JointShape], unit: float) -> None:
        """`unit` is the variance of a large effect."""
        self.shapes, self.unit, self.rows = shapes, unit, likelihood.rows
        self.plain = len(likelihood.encoding.names)
        self.starts = np.cumsum([self.plain, *(len(shape.priors) for shape in shapes)])
        is_plain = np.arange(likelihood.design.width) < self.plain
        self.kept = likelihood.independent(is_plain) if self.plain > 1 else is_plain
        # As in a penalized model, every class has shapes, so that none is shrunk towards another.
        self.free = likelihood.free(self.kept) | np.tile(~is_plain, self.rows)
        priors = [prior for shape in shapes for prior in shape.priors]
        owner = np.tile(np.array([None] * self.plain + priors, dtype=object), self.rows)
        self.columns_of = {prior: np.flatnonzero(owner == prior) for prior in dict.fromkeys(priors)}
        self.sides = np.tile(
            np.concatenate([np.zeros(self.plain), *(shape.sides for shape in shapes)]), self.rows
        )
        self.freedom = np.zeros(len(self.free))

    def penalty(self, dispersion: float, on_plain: Array | float = 0.0) -> Penalty:
        free, l2 = self.free.copy(), np.zeros(len(self.free)) + on_plain
        for prior, columns in self.columns_of.items():
            free[columns], l2[columns] = not prior.is_gone, dispersion / (prior.variance * self.unit)
        return Penalty(free, np.zeros(len(free)), l2, self.sides if self.sides.any() else None)

    def penalty_for_intervals(self, dispersion: float, information: float, on_plain: Array) -> Penalty:
        """A variance is itself uncertain. A bend that was shrunk away may still be as large as could hide."""
        hidden, l2 = HIDDEN * dispersion / information, np.zeros(len(self.free)) + on_plain
        for prior, columns in self.columns_of.items():
            l2[columns] = dispersion / (prior.variance * self.unit + hidden)
        return Penalty(self.free, np.zeros(len(l2)), l2)

    def learn_strengths(
        self, quadratic: Quadratic, position: Position, dispersion: float, on_plain: Array
    ) -> float:
        """One update. Gives the largest change in a group's degrees of freedom."""
        penalty = self.penalty(dispersion, on_plain)
        beta = quadratic.minimum(position.beta, position.gradient, penalty)
        self.count_freedom(quadratic, penalty)
        change = 0.0
        for prior, columns in self.columns_of.items():
            freedom = float(self.freedom[columns].sum())
            change, prior.freedom = max(change, abs(freedom - prior.freedom)), freedom
            variance = (
                prior.leeway * beta[columns] @ beta[columns] / self.unit / max(freedom + prior.doubt, 1e-300)
            )
            prior.variance = float(np.clip(variance, 1e-12 * prior.variance + 1e-30, MOST_VARIANCE))
        return change

    def count_freedom(self, quadratic: Quadratic, penalty: Penalty) -> None:
        moved, root = quadratic.inverse_root()
        self.freedom = np.zeros(len(self.free))
        self.freedom[moved] = np.maximum(1 - penalty.l2[moved] * np.einsum("ij,ij->j", root, root), 0)

    def fitted_shapes(self, position: Position, root: Array | None, dispersion: float) -> Iterator[Shape]:
        """`root` is of the covariance, with a row for each coefficient."""
        beta, freedom = (own.reshape(self.rows, -1) for own in (position.beta, self.freedom))
        for shape, (start, end) in zip(self.shapes, pairwise(self.starts), strict=True):
            margin, table = shape.margin, shape.table if shape.table_for_new is None else shape.table_for_new
            found = Shape(
                shape.label,
                (margin.axis,),
                beta[:, start:end] @ table.T,
                float(freedom[:, start:end].sum()),
            )
            if root is not None and self.rows == 1:
                found = replace(found, root=table @ np.transpose(np.linalg.qr(root[start:end].T, mode="r")))
            if not isinstance(margin, NumberMargin):
                variance = shape.priors[0].variance * self.unit
                evidence = variance * np.bincount(
                    margin.codes, position.information.mean(axis=0), margin.count
                )
                spread = (variance / shape.priors[0].leeway) ** 0.5
                found = replace(found, spread=spread, credibility=evidence / (evidence + dispersion))
                if found.root is not None:  # against the mean of these levels, not of all that could exist
                    found = replace(found, root=found.root - found.root[margin.share > 0].mean(axis=0))
            yield found
