"""Encodings that turn numbers into several columns. Each takes and gives one row for each column."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..cohort.records import Array
from .failure import Failure


@dataclass(frozen=True, eq=False)
class Polynomial:
    """Orthonormal over the fitting records, as R's `poly` is."""

    centres: Array
    norms: Array

    @classmethod
    def learn(cls, inputs: Array, degree: int) -> Self:
        (x,) = inputs
        centres, norms = [], [float(len(x))]
        before, current = np.zeros_like(x), np.full_like(x, len(x) ** -0.5)
        for _ in range(min(degree, len(np.unique(x)) - 1)):
            centres.append(float(x @ current**2))
            following = (x - centres[-1]) * current - norms[-1] * before
            norms.append(float(np.linalg.norm(following)))
            before, current = current, following / norms[-1]
        return cls(np.array(centres), np.array(norms))

    def apply(self, inputs: Array) -> Array:
        (x,) = inputs
        rows = [np.zeros_like(x), np.full_like(x, self.norms[0] ** -0.5)]
        for centre, last, norm in zip(self.centres, self.norms, self.norms[1:], strict=False):
            rows.append(((x - centre) * rows[-1] - last * rows[-2]) / norm)
        return np.array(rows[2:] or rows[:1])


@dataclass(frozen=True, eq=False)
class NaturalSpline:
    """The basis of R's `ns`: cubic between knots at quantiles, and straight beyond the ends."""

    knots: Array
    coefficients: Array

    @classmethod
    def learn(cls, inputs: Array, freedom: int) -> Self:
        from scipy.interpolate import BSpline

        distinct = np.unique(np.quantile(inputs[0], np.linspace(0, 1, freedom + 1)))
        if len(distinct) < 2:
            return cls(distinct, np.zeros((1, 1)))
        knots = np.concatenate([distinct[[0, 0, 0]], distinct, distinct[[-1, -1, -1]]])
        curvature = BSpline(knots, np.eye(len(knots) - 4), 3)(distinct[[0, -1]], nu=2)[:, 1:]
        straight_at_ends = np.linalg.qr(curvature.T, mode="complete")[0][:, 2:]
        return cls(knots, np.vstack([np.zeros(straight_at_ends.shape[1]), straight_at_ends]))

    def apply(self, inputs: Array) -> Array:
        from scipy.interpolate import BSpline

        if len(self.knots) < 2:
            return np.zeros_like(inputs)
        spline, inside = (
            BSpline(self.knots, self.coefficients, 3),
            np.clip(inputs[0], self.knots[0], self.knots[-1]),
        )
        basis, beyond = spline(inside), np.flatnonzero(inside != inputs[0])
        basis[beyond] += spline(inside[beyond], nu=1) * (inputs[0] - inside)[beyond, None]
        return np.ascontiguousarray(basis.T)


@dataclass(frozen=True, eq=False)
class Components:
    """Principal components of the standardized columns. Each has its largest loading positive."""

    centres: Array
    scales: Array
    loadings: Array  # a row for each component
    variance_shares: Array

    @classmethod
    def learn(cls, inputs: Array, count: int) -> Self:
        if inputs.shape[1] < 2:
            raise Failure("pca needs at least two fitting records")
        centres, scales = (
            inputs.mean(axis=1),
            np.where(np.ptp(inputs, axis=1) > 0, inputs.std(axis=1, ddof=1), np.inf),
        )
        standard = (inputs - centres[:, None]) / scales[:, None]
        variances, vectors = np.linalg.eigh(standard @ standard.T)
        variances, loadings = variances[::-1], vectors.T[::-1]
        loadings = (
            loadings * np.sign(loadings[np.arange(len(loadings)), np.abs(loadings).argmax(axis=1)])[:, None]
        )
        # A direction with no variance is rounding noise, and must not be fitted.
        loadings[variances <= 1e-12 * variances[0]] = 0
        return cls(centres, scales, loadings[:count], variances[:count] / (variances.sum() or 1))

    def apply(self, inputs: Array) -> Array:
        return (self.loadings / self.scales) @ (inputs - self.centres[:, None])


BASES: dict[str, type[Polynomial | NaturalSpline | Components]] = {
    "poly": Polynomial,
    "spline": NaturalSpline,
    "pca": Components,
}
