"""The solver's inner problem: a quadratic with lasso and ridge penalties, minimized exactly.

With the signs of the coefficients known it is one linear solve. Along a path they rarely change, so an
active set needs a few solves where coordinate descent needs many sweeps.
"""

from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ...core.failure import Failure
from ...core.libraries import load
from ...core.records import Array


@dataclass(frozen=True, eq=False)
class Penalty:
    """sum(l1 * |b|) + sum(l2 * b^2) / 2, with every coefficient that is not `free` held at zero."""

    free: Array
    l1: Array
    l2: Array
    sides: Array | None = None  # 1 or -1 for a coefficient that may lie only on that side of zero

    @classmethod
    def none(cls, free: Array) -> Penalty:
        return cls(free, np.zeros(len(free)), np.zeros(len(free)))

    def of(self, beta: Array) -> float:
        return float(self.l1 @ np.abs(beta) + self.l2 @ beta**2 / 2)


class Expansion(ABC):
    """A likelihood near one position, as a quadratic. Its subclasses differ in how they solve it."""

    @abstractmethod
    def times(self, step: Array) -> Array:
        """The Hessian times a step."""

    @abstractmethod
    def _solve(self, active: Array, right: Array, penalty: Penalty) -> Array: ...

    def minimum(self, beta: Array, gradient: Array, penalty: Penalty) -> Array:
        """Of the expansion around `beta`, plus the penalty."""
        l1, x = penalty.l1, beta * penalty.free
        sides = np.zeros(len(x)) if penalty.sides is None else penalty.sides
        shrunk, least_pull = (l1 > 0) | (sides != 0), 1e-10 * np.abs(gradient).max()
        active, sign, settled = penalty.free & ((x != 0) | ~shrunk), np.sign(x), True
        for turn in range(100 + 20 * len(x)):
            slope = gradient + self.times(x - beta) + penalty.l2 * x
            if settled:
                pull = np.where(
                    penalty.free & ~active, np.abs(slope) / np.where(l1 > 0, l1, least_pull or 1), 0
                )
                pull[sides * slope > 0] = 0
                entering = np.flatnonzero(pull > 1 + 1e-9)
                if turn and not len(entering):
                    break
                entering = entering[np.argsort(-pull[entering])[: max(10, active.sum() // 2)]]
                active[entering], sign[entering] = True, -np.sign(slope[entering])
            step = -self._solve(active, slope + l1 * sign, penalty)
            crossing = np.flatnonzero(active & shrunk & ((x + step) * sign <= 0))
            settled = not len(crossing)
            if settled:
                x = x + step
                continue
            # Go as far as the first coefficient that reaches zero, and let it leave.
            reach = np.divide(
                -x[crossing], step[crossing], out=np.zeros(len(crossing)), where=x[crossing] != 0
            )
            x, leaving = x + reach.min() * step, crossing[reach <= reach.min()]
            x[leaving], active[leaving] = 0, False
        return x


class Quadratic(Expansion):
    """One Hessian, with the Cholesky factor of its last active set kept for the next solve."""

    def __init__(self, hessian: Array) -> None:
        self.hessian, self._lapack = hessian, load("scipy.linalg.lapack")
        self._order, self._l2, self._factor = np.arange(0), np.zeros(0), np.zeros((0, 0))

    def times(self, step: Array) -> Array:
        return self.hessian @ step

    def inverse_root(self) -> tuple[Array, Array]:
        """The coefficients that the last minimum moved, and R whose R'R inverts their penalized Hessian."""
        return self._order, self._lapack.dtrtri(self._factor.T)[0].T

    def _solve(self, active: Array, right: Array, penalty: Penalty) -> Array:
        if not np.array_equal(penalty.l2, self._l2):
            self._order, self._l2 = np.arange(0), penalty.l2
        # The factor holds as far as the first column that has left.
        stays = int(np.append(active[self._order], False).argmin())
        joining = active.copy()
        joining[self._order[:stays]] = False
        if stays < len(self._order) or joining.any():
            self._extend(stays, np.flatnonzero(joining), penalty)
        solution = np.zeros(len(right))
        solution[self._order] = self._lapack.dpotrs(self._factor.T, right[self._order])[0]
        return solution

    def _extend(self, stays: int, new: Array, penalty: Penalty) -> None:
        old, factor = self._order[:stays], np.zeros((stays + len(new),) * 2)
        corner = self.hessian[new[:, None], new]
        diagonal = corner.diagonal() + penalty.l2[new]
        factor[:stays, :stays] = self._factor[:stays, :stays]
        if stays and len(new):
            below = self._lapack.dtrtrs(factor[:stays, :stays].T, self.hessian[old[:, None], new], trans=1)[
                0
            ].T
            factor[stays:, :stays] = below
            corner, explained = corner - below @ below.T, (below**2).sum(axis=1)
        else:
            explained = np.zeros(len(new))
        factor[stays:, stays:] = _root(corner, diagonal, explained)
        self._order, self._factor = np.append(old, new), factor


class Bordered(Expansion):
    """For a Hessian that is diagonal in most of its columns, as it is in the levels of one category.

    Those are eliminated first, so a solve takes time in step with their number, and not with its cube.
    """

    def __init__(self, hessian: Array, levels: Array) -> None:
        self._lapack = load("scipy.linalg.lapack")
        self._levels, self._rest = levels, np.setdiff1d(np.arange(len(hessian)), levels)
        self._diagonal = hessian.diagonal()[levels]
        self._border, self._corner = hessian[self._rest][:, levels], hessian[np.ix_(self._rest, self._rest)]

    def times(self, step: Array) -> Array:
        product, levels, rest = np.empty(len(step)), step[self._levels], step[self._rest]
        product[self._levels] = self._diagonal * levels + rest @ self._border
        product[self._rest] = self._corner @ rest + self._border @ levels
        return product

    def _solve(self, active: Array, right: Array, penalty: Penalty) -> Array:
        is_in, levels = active[self._rest], self._levels
        rest, border = self._rest[is_in], self._border[is_in]
        inverse = active[levels] / (self._diagonal + penalty.l2[levels] + 1e-300)
        scaled, solution = border * inverse, np.zeros(len(right))
        if len(rest):
            corner, explained = self._corner[np.ix_(is_in, is_in)], scaled @ border.T
            root = _root(corner - explained, corner.diagonal() + penalty.l2[rest], explained.diagonal())
            solution[rest] = self._lapack.dpotrs(root.T, right[rest] - scaled @ right[levels])[0]
        solution[levels] = inverse * (right[levels] - solution[rest] @ border)
        return solution


def _root(corner: Array, diagonal: Array, explained: Array) -> Array:
    """A little damping keeps a singular Hessian solvable. The next Newton step undoes its effect."""
    for damping in (1e-14, 1e-11, 1e-8, 1e-4, 1):
        np.fill_diagonal(corner, diagonal * (1 + damping) - explained + 1e-300)
        with suppress(np.linalg.LinAlgError):
            return np.linalg.cholesky(corner)
    raise Failure(
        "the fit did not converge: its curvature is not finite; try another link, or rescale the outcome"
    )
