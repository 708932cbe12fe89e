"""Functions that turn numbers into several columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from ...core.failure import Failure
from ...core.libraries import load
from ...core.records import Array, Records
from ..factors import Basis, NumberFactor
from ..terms import Call
from .function import Argument, Function, LearnedFactor, numbers_in


@dataclass(frozen=True, eq=False)
class Polynomial(Basis):
    """Orthonormal over the fitting records, as R's `poly` is."""

    centres: Array
    norms: Array
    degree: int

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
        return cls(np.array(centres), np.array(norms), degree)

    def apply(self, inputs: Array) -> Array:
        (x,) = inputs
        rows = [np.zeros_like(x), np.full_like(x, self.norms[0] ** -0.5)]
        for centre, last, norm in zip(self.centres, self.norms, self.norms[1:], strict=False):
            rows.append(((x - centre) * rows[-1] - last * rows[-2]) / norm)
        # With too few values the last columns are zero, so that the fit drops and names them.
        return np.array(rows[2:] + rows[:1] * (self.degree - len(self.centres)))


@dataclass(frozen=True, eq=False)
class NaturalSpline(Basis):
    """The basis of R's `ns`: cubic between knots at quantiles, and straight beyond the ends."""

    knots: Array
    coefficients: Array

    @classmethod
    def learn(cls, inputs: Array, freedom: int) -> Self:
        """R's knots and columns wherever they keep every column. Else the same curves, or other knots."""
        distinct = np.unique(inputs[0])
        if len(distinct) < 2:
            return cls(distinct, np.zeros((1, freedom)))
        quantiles = np.quantile(inputs[0], np.linspace(0, 1, freedom + 1))
        near_quantiles = distinct[np.searchsorted(distinct, np.quantile(inputs[0], np.linspace(0, 1, 999)))]
        probes = np.union1d(_spread_through(distinct, 1000), near_quantiles)
        if quantiles[0] < quantiles[1] and quantiles[-2] < quantiles[-1]:
            knots = _padded(quantiles)
            for combination in (_as_in_r, _of_neighbours):
                if (spline := cls(knots, combination(knots)))._keeps_every_column(probes):
                    return spline
        knots = _padded(_spread_through(distinct, freedom + 1))
        coefficients = _of_neighbours(knots)
        # With too few values the last columns are zero, so that the fit drops and names them.
        return cls(knots, np.pad(coefficients, ((0, 0), (0, freedom - coefficients.shape[1]))))

    @classmethod
    def at_knots(cls, inputs: Array, inner: Sequence[float]) -> Self:
        """A knot outside the values adds nothing. Its column is zero, so that the fit drops and names it."""
        low, high = inputs[0].min(), inputs[0].max()
        if low == high:
            return cls(np.array([low]), np.zeros((1, len(inner) + 1)))
        knots = _padded(np.array([low, *(knot for knot in inner if low < knot < high), high]))
        is_sound = cls(knots, _as_in_r(knots))._keeps_every_column(
            _spread_through(np.unique(inputs[0]), 1000)
        )
        coefficients = _as_in_r(knots) if is_sound else _of_neighbours(knots)
        return cls(knots, np.pad(coefficients, ((0, 0), (0, len(inner) + 1 - coefficients.shape[1]))))

    def _keeps_every_column(self, probes: Array) -> bool:
        columns = np.vstack([np.ones(len(probes)), self.apply(probes[None])])
        norms = np.linalg.norm(columns, axis=1, keepdims=True)
        if len(probes) < len(columns) or not (norms > 0).all():
            return False
        return bool(np.linalg.svd(columns / norms, compute_uv=False)[-1] > 1e-4)

    def apply(self, inputs: Array) -> Array:
        if len(self.knots) < 2:
            return np.zeros((self.coefficients.shape[1], inputs.shape[1]))
        spline, inside = _cubic(self.knots, self.coefficients), np.clip(inputs[0], *self.knots[[0, -1]])
        basis, beyond = spline(inside), np.flatnonzero(inside != inputs[0])
        basis[beyond] += spline(inside[beyond], nu=1) * (inputs[0] - inside)[beyond, None]
        return np.ascontiguousarray(basis.T)


def _cubic(knots: Array, coefficients: Array) -> Any:
    return load("scipy.interpolate").BSpline(knots, coefficients, 3)


def _spread_through(distinct: Array, count: int) -> Array:
    return distinct[np.unique(np.linspace(0, len(distinct) - 1, count).round().astype(int))]


def _padded(knots: Array) -> Array:
    return np.pad(knots, 3, mode="edge")


def _as_in_r(knots: Array) -> Array:
    """How R combines the B-splines into curves that are straight at the ends."""
    unit_knots = (knots - knots[0]) / (knots[-1] - knots[0])
    curvature = np.nan_to_num(_cubic(unit_knots, np.eye(len(knots) - 4))([0, 1], nu=2)[:, 1:])
    straight_at_ends = np.linalg.qr(curvature.T, mode="complete")[0][:, 2:]
    return np.vstack([np.zeros(straight_at_ends.shape[1]), straight_at_ends])


def _of_neighbours(knots: Array) -> Array:
    """The same curves, each of neighbouring B-splines alone, so that a huge one cannot swamp a tiny one."""
    count = len(knots) - 4
    if count == 4:
        return np.linspace(0, 1, 4)[:, None]
    weights = np.zeros((count, count - 2))
    weights[1:-1] = np.eye(count - 2)
    for own, ends in ((weights, knots[3:6]), (weights[::-1, ::-1], knots[-4:-7:-1])):
        near, far = np.abs(ends[1:] - ends[0])
        own[0, 0], own[1, :2] = 1, np.array([far, near]) / (near + far)
    return weights[:, 1:]


@dataclass(frozen=True, eq=False)
class Components(Basis):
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


def _expanded(
    kind: type[Polynomial | NaturalSpline | Components],
    call: Call,
    inputs: Sequence[LearnedFactor],
    records: Records,
) -> NumberFactor:
    sources = numbers_in(inputs)
    columns = np.array([source.values(records.inputs) for source in sources])
    basis = (
        NaturalSpline.at_knots(columns, call.setting)
        if isinstance(call.setting, tuple)
        else kind.learn(columns, int(call.number))
    )
    label = str(call) if len(sources) < 4 else f"{call.function}({call.inputs[0]}, ..., {call.inputs[-1]})"
    return NumberFactor(label, sources, basis, len(basis.apply(columns[:, :1])))


POLY = Function(
    "poly",
    ("number",),
    "matrix",
    "poly(x, 2), with a degree up to 20",
    partial(_expanded, Polynomial),
    Argument(count=(1, 20)),
)
SPLINE = Function(
    "spline",
    ("number",),
    "matrix",
    "spline(x, 4), with up to 100 degrees of freedom, or spline(x, [30, 50]) with rising knots",
    partial(_expanded, NaturalSpline),
    Argument(count=(1, 100), may_be_list=True, misleading_keywords=("knots", "degree")),
    libraries=("scipy.interpolate",),
)
PCA = Function(
    "pca",
    ("number",),
    "matrix",
    "pca(x1, x2, x3, k=2), with k at most the number of columns",
    partial(_expanded, Components),
    Argument(count=(1, None), keyword="k"),
    most_inputs=np.inf,
)
