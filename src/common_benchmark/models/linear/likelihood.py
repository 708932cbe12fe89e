"""What the solver minimizes: half the deviance of a linear model, summed over cells."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np

from ...core.records import Array, Records
from ...features.cells import ONE_EACH, Cells, find_cells
from ...features.design import ColumnGroup, Design
from ...features.encoding import Encoding
from ..families import LINKS, Family

CERTAIN = 1e-12
ALIASED = 1e-11  # the share of a column's square that others must leave unexplained


@dataclass(frozen=True, eq=False)
class Position:
    """Coefficients, with what follows from them. With several classes, they come one class after another."""

    likelihood: Likelihood
    beta: Array

    @cached_property
    def eta(self) -> Array:
        problem = self.likelihood
        eta = problem.design.times(self.beta.reshape(problem.rows, -1) if problem.rows > 1 else self.beta)
        if problem.offset is not None:
            eta += problem.offset.reshape(eta.shape)
        return eta

    @cached_property
    def mean(self) -> Array:
        return self.likelihood.family.mean(self.eta)

    @cached_property
    def room(self) -> float:
        """How far the nearest linear predictor is from the end of its valid range."""
        side = self.likelihood.family.valid_side
        return float((side * self.eta).min() / self.likelihood.eta_unit) if side else np.inf

    @property
    def has_certainties(self) -> bool:
        """Whether some outcome is all but ruled out for some record."""
        family, mean = self.likelihood.family, self.mean
        if not family.is_unbounded:
            return False
        if family.has_classes:
            return bool(min(mean.min(), 1 - mean.max()) < CERTAIN)
        return bool(mean.min() < CERTAIN * np.median(mean))

    @cached_property
    def loss(self) -> float:
        problem = self.likelihood
        if not self.room > 0:
            return np.nan
        losses = problem.family.deviance(problem.y, self.mean, problem.exposure)
        if problem.barrier:
            losses = losses - 2 * problem.barrier * np.log(np.abs(self.eta) / problem.eta_unit)
        return float(problem.weight @ losses) / 2

    @cached_property
    def slopes(self) -> Array:
        """Of the loss in each linear predictor, with a row for each class, or one row."""
        problem = self.likelihood
        excess = (self.mean - problem.y).T
        excess *= problem.weight
        if (leverage := problem.family.leverage(self.eta, self.mean, problem.exposure)) is not None:
            excess *= leverage
        if problem.barrier:
            excess -= problem.weight * problem.barrier / self.eta
        return np.atleast_2d(excess)

    @cached_property
    def gradient(self) -> Array:
        return np.concatenate([self.likelihood.design.sums(row) for row in self.slopes])

    @cached_property
    def information(self) -> Array:
        """Expected, in each linear predictor alone. It has the shape of `slopes`."""
        if self.likelihood.rows > 1:
            return self.mean.T * (1 - self.mean.T) * self.likelihood.weight
        return self._curvature(expected=True)[None]

    def hessian(self, expected: bool = False) -> Array:
        """Observed information converges faster, and is used wherever it curves the right way."""
        problem = self.likelihood
        if problem.family.is_least_squares:
            return problem.gram
        if problem.rows > 1:
            return self._hessian_of_classes()
        curvature = self._curvature(expected)
        if curvature.min() >= 0:
            return problem.design.gram(curvature)
        upward, downward = (problem.design.gram(np.maximum(sign * curvature, 0)) for sign in (1, -1))
        if _is_positive(upward - downward, upward.diagonal()):
            return upward - downward
        return problem.design.gram(np.maximum(curvature, self._curvature(expected=True)))

    def _curvature(self, expected: bool) -> Array:
        problem = self.likelihood
        curvature = problem.family.curvature(problem.y, self.eta, self.mean, problem.exposure, expected)
        return problem.weight * (curvature + problem.barrier / self.eta**2 if problem.barrier else curvature)

    def hessian_among(self, wanted: Array) -> Array:
        """With several classes, of whose coefficients few are `wanted`. The others get only a diagonal."""
        problem = self.likelihood
        mean_weight = problem.weight.mean()
        roots = (self.mean.T * np.sqrt(problem.weight / mean_weight)).astype(np.float32)
        informations = (self.information / mean_weight).astype(np.float32)
        hessian = np.diag(np.concatenate(informations @ problem.squares.T).astype(float))
        pieces = [problem.columns[own] for own in wanted.reshape(problem.rows, -1)]
        shared = np.concatenate([piece * root for piece, root in zip(pieces, roots, strict=True)])
        inner, first = -(shared @ shared.T), 0
        for piece, information in zip(pieces, informations, strict=True):
            own, piece = slice(first, first + len(piece)), piece * np.sqrt(information)
            inner[own, own], first = piece @ piece.T, own.stop
        hessian[np.ix_(wanted, wanted)] = inner
        return hessian * mean_weight

    def _hessian_of_classes(self) -> Array:
        problem, chance = self.likelihood, self.mean.T
        width = problem.design.width
        blocks = np.zeros((problem.rows, width, problem.rows, width))
        for first, second in combinations(range(problem.rows), 2):
            shared = problem.design.gram(problem.weight * chance[first] * chance[second])
            blocks[first, :, second] = blocks[second, :, first] = -shared
            blocks[first, :, first] += shared
            blocks[second, :, second] += shared
        return blocks.reshape(len(self.beta), -1)


@dataclass(frozen=True, eq=False)
class SquaresPosition(Position):
    """For least squares, all follows from one Gram matrix, with no pass over the records."""

    likelihood: Squares

    @cached_property
    def loss(self) -> float:
        problem = self.likelihood
        step = self.beta - problem.start_beta
        return problem.start_loss + step @ (problem.start_gradient + self.gradient) / 2

    @cached_property
    def gradient(self) -> Array:
        problem = self.likelihood
        return problem.start_gradient + problem.gram @ (self.beta - problem.start_beta)


def _is_positive(matrix: Array, diagonal_size: Array) -> bool:
    """Aliased columns do not count against it."""
    try:
        np.linalg.cholesky(matrix + np.diag(1e-10 * diagonal_size + 1e-300))
    except np.linalg.LinAlgError:
        return False
    return True


@dataclass(frozen=True, eq=False)
class Likelihood:
    records: Records
    encoding: Encoding
    family: Family
    cells: Cells
    design: Design  # standardized, with a row for each cell
    centres: Array
    scales: Array
    weight: Array
    y: Array
    exposure: Array | float
    classes: Array  # those that occur, with the commonest first as the reference
    barrier: float = 0.0  # how hard each linear predictor is pushed from the end of its valid range
    offset: Array | None = None  # with a row for each class, or one row

    @classmethod
    def encoded(
        cls, records: Records, encoding: Encoding, family: Family, more: Sequence[ColumnGroup] | None = None
    ) -> Self:
        """With `more`, the design goes on with those columns, and has a row for each record."""
        inputs, exposure = records.inputs, records.inputs.exposure
        design, offset = (
            Design.of([*encoding.groups(inputs), *(more or ())], len(inputs), for_fitting=True),
            encoding.offset(inputs),
        )
        # The negative binomial's variance depends on each record's own exposure.
        by_record = family.name == "negative_binomial"
        cells = (
            ONE_EACH
            if by_record or more is not None
            else find_cells([*design.arrays(), *(() if offset is None else offset)])
        )
        design = design.take(cells.example)
        centres, scales = design.standardize()
        y, classes = cells.means(records.rate, records.rate_weight), np.arange(0)
        if family.name == "multinomial":
            sizes = records.outcome.sum(axis=0)
            classes = np.array(sorted(np.flatnonzero(sizes), key=lambda k: k != sizes.argmax()))
            y = y[:, classes]
        return cls(
            records,
            encoding,
            family,
            cells,
            design,
            centres,
            scales,
            weight=cells.sums(records.rate_weight),
            y=y,
            exposure=exposure if by_record and exposure is not None else 1.0,
            classes=classes,
            offset=None if offset is None else offset[:, cells.example],
        )

    @property
    def rows(self) -> int:
        return max(len(self.classes), 1)

    def at(self, beta: Array) -> Position:
        return Position(self, beta)

    def with_theta(self, theta: float) -> Self:
        return replace(self, family=replace(self.family, theta=theta))

    def with_offset(self, offset: Array) -> Self:
        """What was computed from the design alone is kept, and so is the scale."""
        moved = replace(self, offset=offset)
        steering = ("_eta_of_mean", "eta_unit", "typical_sizes", "gram", "scale")
        vars(moved).update({name: value for name, value in vars(self).items() if name in steering})
        return moved

    def take(self, rows: Array) -> Self:
        """For one that has a row for each record. The columns keep their centres and scales."""
        return replace(
            self,
            records=self.records.only(()).take(rows),
            design=self.design.take(rows),
            weight=self.weight[rows],
            y=self.y[rows],
            exposure=self.exposure[rows] if isinstance(self.exposure, np.ndarray) else self.exposure,
            offset=None if self.offset is None else self.offset[:, rows],
        )

    def for_many_fits(self) -> Likelihood:
        """Quicker for least squares, at the cost of a few digits."""
        if not self.family.is_least_squares:
            return self
        return Squares(**{field.name: getattr(self, field.name) for field in fields(self)})

    @cached_property
    def _eta_of_mean(self) -> Array:
        mean = self.weight @ self.y / self.weight.sum()
        return np.log(mean / mean[0]) if self.rows > 1 else np.array([LINKS[self.family.link].of_mean(mean)])

    @cached_property
    def start_beta(self) -> Array:
        beta = np.zeros((self.rows, self.design.width))
        beta[:, 0] = self._eta_of_mean
        if self.offset is not None:
            self._fit_intercept(beta, self.offset)
        return beta.ravel()

    def _fit_intercept(self, beta: Array, offset: Array) -> None:
        """Beside an offset it has no formula. It starts where every mean is valid, and takes short steps."""
        side = self.family.valid_side
        beta[:, 0] -= side * (side * offset).min() if side else offset @ self.weight / self.weight.sum()
        if self.rows > 1:
            beta[:, 0] -= beta[0, 0]
        with np.errstate(all="ignore"):
            for _ in range(50):
                here = Position(self, beta.ravel().copy())
                step = -here.slopes.sum(axis=1) / here.information.sum(axis=1) / min(self.rows, 2)
                longest = min(here.room / 2, 2 if self.family.is_unbounded else np.inf) * self.eta_unit
                if not np.abs(step).max() > 1e-10 * self.eta_unit:
                    return
                beta[:, 0] += np.clip(step - (step[0] if self.rows > 1 else 0), -longest, longest)

    @property
    def start(self) -> Position:
        """The model with only an intercept, and any offset."""
        return self.at(self.start_beta)

    @cached_property
    def start_loss(self) -> float:
        return Position(self, self.start_beta).loss

    @cached_property
    def eta_unit(self) -> float:
        """A large change in the linear predictor. Under some links it has the outcome's unit."""
        has_unit = self.family.link in ("identity", "sqrt", "inverse")
        return (has_unit and abs(float(self._eta_of_mean[0]))) or 1.0

    @cached_property
    def columns(self) -> Array:
        """The whole design, with a row for each of its columns, precise enough to steer by."""
        return np.ascontiguousarray(self.design.matrix().T, dtype=np.float32)

    @cached_property
    def squares(self) -> Array:
        return self.columns**2

    @cached_property
    def typical_sizes(self) -> Array:
        return self.design.typical_sizes()

    @cached_property
    def null_deviance(self) -> float:
        records = self.records
        outcome, mean = records.rate, np.full(records.rate.shape, records.mean_rate())
        if self.offset is not None:
            outcome = outcome[:, self.classes] if self.rows > 1 else outcome
            mean = self.record_rates(Position(self, self.start_beta))
        return float(records.rate_weight @ self.family.deviance(outcome, mean, self.exposure))

    @cached_property
    def scale(self) -> float:
        """The size against which changes in deviance are judged.

        It stays above zero if the outcome is constant.
        """
        mean = float(self.records.mean_rate()) if self.family.has_dispersion else 1.0
        level = abs(mean) ** (2 - (self.family.power or 0))
        return self.null_deviance + 1e-10 * self.weight.sum() * (level or 1)

    def deviance(self, position: Position) -> float:
        """Over the records. It differs from that over the cells by a constant."""
        if self.cells is ONE_EACH:
            return max(2 * position.loss, 0)
        return max(self.null_deviance + 2 * (position.loss - self.start_loss), 0)

    def record_rates(self, position: Position) -> Array:
        return position.mean[self.cells.of_record]

    def pearson(self, position: Position) -> float:
        rate = self.record_rates(position)
        return float(
            self.records.rate_weight
            @ ((self.records.rate - rate) ** 2 / self.family.variance(rate, self.exposure))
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


@dataclass(frozen=True, eq=False)
class Squares(Likelihood):
    def at(self, beta: Array) -> Position:
        return SquaresPosition(self, beta)

    @cached_property
    def start_gradient(self) -> Array:
        return Position(self, self.start_beta).gradient
