"""What the solver minimizes: half the deviance of a linear model, summed over cells."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self
from weakref import proxy

import numpy as np

from ..cohort.records import Array, Records
from ..features.cells import ONE_EACH, find_cells
from ..features.encoding import Encoding
from ..protocol.formula import Term
from .families import LINKS, Family

ALIASED = 1e-11  # the share of a column's square that others must leave unexplained


@dataclass(frozen=True, eq=False)
class Position:
    """Coefficients, with what follows from them. With several classes, they come one class after another."""

    likelihood: "Likelihood"
    beta: Array

    @cached_property
    def eta(self) -> Array:
        problem = self.likelihood
        return problem.design.times(self.beta.reshape(problem.rows, -1) if problem.rows > 1 else self.beta)

    @cached_property
    def mean(self) -> Array:
        return self.likelihood.family.mean(self.eta)

    @cached_property
    def loss(self) -> float:
        problem, family = self.likelihood, self.likelihood.family
        if problem.on_gram:
            step = self.beta - problem.start.beta
            return problem.start_loss + step @ (problem.start_gradient + self.gradient) / 2
        if (family.link == "sqrt" and self.eta.min() <= 0) or (
            family.has_classes and self.mean.max() >= 1 and family.link == "log"
        ):
            return np.nan
        return float(problem.weight @ family.deviance(problem.y, self.mean, problem.exposure)) / 2

    @cached_property
    def gradient(self) -> Array:
        problem = self.likelihood
        if problem.on_gram:
            return problem.start_gradient + problem.gram @ (self.beta - problem.start.beta)
        excess = (self.mean - problem.y).T
        excess *= problem.weight
        if (leverage := problem.family.leverage(self.eta, self.mean, problem.exposure)) is not None:
            excess *= leverage
        return np.concatenate([problem.design.sums(row) for row in np.atleast_2d(excess)])

    def hessian(self, expected: bool = False) -> Array:
        problem = self.likelihood
        if problem.family.is_least_squares:
            return problem.gram
        if problem.rows == 1:
            curvature = problem.family.curvature(problem.y, self.eta, self.mean, problem.exposure, expected)
            return problem.design.gram(problem.weight * curvature)
        chance, classes = self.mean.T, range(problem.rows)
        cross = {
            (k, j): -problem.design.gram(problem.weight * chance[k] * chance[j])
            for k in classes
            for j in range(k)
        }
        blocks = [[cross.get((max(k, j), min(k, j)), 0) for j in classes] for k in classes]
        return np.block(
            [[-sum(row) if j == k else block for j, block in enumerate(row)] for k, row in enumerate(blocks)]
        )


class Likelihood:
    def __init__(self, records: Records, encoding: Encoding, family: Family) -> None:
        self.records, self.encoding, self.family = records, encoding, family
        design = encoding.design(records.inputs)
        # The negative binomial's variance depends on each record's own exposure.
        self.cells = cells = ONE_EACH if family.name == "negative_binomial" else find_cells(design.arrays())
        self.exposure = (
            records.inputs.exposure
            if family.name == "negative_binomial" and records.inputs.exposure is not None
            else 1.0
        )
        self.design = design.take(cells.example)
        self.centres, self.scales = self.design.standardize()
        self.weight, self.y = cells.sums(records.mass), cells.means(records.rate, records.mass)
        self.classes = np.arange(0)
        if family.name == "multinomial":  # the commonest class first, as the reference
            sizes = records.outcome.sum(axis=0)
            self.classes = np.array(sorted(np.flatnonzero(sizes), key=lambda k: k != sizes.argmax()))
            self.y = self.y[:, self.classes]
        self.rows = max(len(self.classes), 1)
        self.on_gram = False

    @classmethod
    def of(cls, records: Records, terms: Sequence[Term], family: Family) -> Self:
        family.check(records)
        return cls(
            records,
            Encoding.learn(terms, records, max(len(records.classes), 1) if records.outcome.ndim > 1 else 1),
            family,
        )

    def at(self, beta: Array) -> Position:
        return Position(self, beta)

    def set_theta(self, theta: float) -> None:
        self.family = replace(self.family, theta=theta)
        for stale in ("start", "null_deviance"):
            vars(self).pop(stale, None)

    def use_gram(self) -> None:
        """For least squares, stop going back to the records: every fit follows from one Gram matrix."""
        if self.family.is_least_squares and not self.on_gram:
            self.start_loss, self.start_gradient = self.start.loss, self.start.gradient
            self.on_gram = True

    @cached_property
    def start(self) -> Position:
        """The model with only an intercept."""
        mean = self.weight @ self.y / self.weight.sum()
        beta = np.zeros((self.rows, self.design.width))
        beta[:, 0] = np.log(mean / mean[0]) if self.rows > 1 else LINKS[self.family.link].of_mean(mean)
        return Position(proxy(self), beta.ravel())  # a cycle would keep the design in memory

    @cached_property
    def null_deviance(self) -> float:
        records = self.records
        mean = np.full(records.rate.shape, records.mean_rate())
        return float(records.mass @ self.family.deviance(records.rate, mean, self.exposure))

    @cached_property
    def scale(self) -> float:
        """The size against which changes in deviance are judged.

        It stays above zero if the outcome is constant.
        """
        mean = self.start.mean.reshape(-1)[:1] if self.family.has_dispersion else np.ones(1)
        level = abs(mean[0]) ** (2 - (self.family.power or 0))
        return self.null_deviance + 1e-10 * self.weight.sum() * (level or 1)

    def deviance(self, position: Position) -> float:
        """Over the records. It differs from that over the cells by a constant."""
        if self.cells is ONE_EACH:
            return max(2 * position.loss, 0)
        return max(self.null_deviance + 2 * (position.loss - self.start.loss), 0)

    def record_rates(self, position: Position) -> Array:
        return position.mean[self.cells.of_record]

    def pearson(self, position: Position) -> float:
        rate = self.record_rates(position)
        return float(
            self.records.mass @ ((self.records.rate - rate) ** 2 / self.family.variance(rate, self.exposure))
        )

    @cached_property
    def gram(self) -> Array:
        return self.design.gram(self.weight)

    def independent(self, wanted: Array) -> Array:
        """The wanted columns, without those that earlier ones explain. R keeps the same ones."""
        kept = wanted & (self.gram.diagonal() > 0)
        columns = np.flatnonzero(kept)
        norms = np.sqrt(self.gram.diagonal()[columns])
        left = self.gram[np.ix_(columns, columns)] / np.outer(norms, norms)
        try:
            if (np.linalg.cholesky(left).diagonal() ** 2 > ALIASED).all():
                return kept
        except np.linalg.LinAlgError:
            pass
        factor, rank = np.zeros_like(left), 0
        for j, column in enumerate(columns):
            rest = left[j, j:] - factor[:rank, j] @ factor[:rank, j:]
            if rest[0] > ALIASED:
                factor[rank, j:], rank = rest / np.sqrt(rest[0]), rank + 1
            else:
                kept[column] = False
        return kept

    def free(self, columns: Array) -> Array:
        """The coefficients to estimate. Those of the reference class stay at zero."""
        return np.concatenate([columns & (self.rows == 1), *[columns] * (self.rows - 1)])

    def unscaled(self, beta: Array) -> Array:
        """For the design as the encoding gives it: a row for each class, and any leading axes kept."""
        raw = beta.reshape(*beta.shape[:-1], self.rows, -1) / self.scales
        raw[..., 0] -= raw @ self.centres
        return raw
