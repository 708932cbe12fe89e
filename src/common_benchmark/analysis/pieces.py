"""A linear model taken apart by the predictors that its terms read, so that each piece can be tabulated."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..core.records import Array, Inputs
from ..features.encoding import Learned
from ..features.factors import LevelFactor, MissingFlag, Number, NumberFactor
from ..features.shapes import Bands, Shape
from ..models.linear.fitted import LinearFit


@dataclass(frozen=True, eq=False)
class Effects:
    """On the scale of the link, for some made-up records."""

    values: Array  # a row for each class, or one row
    root: Array  # of their covariance, with a row for each record
    own_variance: Array  # what each has beyond that

    def __add__(self, other: Effects) -> Effects:
        return Effects(
            self.values + other.values,
            np.hstack([self.root, other.root]),
            self.own_variance + other.own_variance,
        )

    def errors_against(self, base: int | None) -> Array:
        if base is None:
            return np.sqrt((self.root**2).sum(axis=1) + self.own_variance)
        variances = (
            ((self.root - self.root[base]) ** 2).sum(axis=1) + self.own_variance + self.own_variance[base]
        )
        return np.sqrt(np.where(np.arange(len(variances)) == base, 0, variances))


@dataclass(frozen=True, eq=False)
class Piece:
    labels: tuple[str, ...]
    columns: tuple[str, ...]
    cuts: Mapping[str, Array]  # for each number on whose bands it is constant
    effects: Callable[[Inputs], Effects]
    shape: Shape | None = None
    as_levels: frozenset[str] = frozenset()  # the numbers whose values it takes as levels
    is_curve: bool = False  # whether its coefficients, if it has any, do not tell its story


def pieces_of(model: LinearFit, covariance: Array | None) -> Iterator[Piece]:
    """`covariance` is that of the coefficients. With none, there are no intervals."""
    encoding, by_columns = model.encoding, dict[tuple[str, ...], list[int]]()
    for position, term in enumerate(encoding.terms):
        if not model.coefficients[:, encoding.term_of_column == position].any():
            continue
        columns = tuple(sorted({name for i in term.factors for name in encoding.factors[i].predictors()}))
        # A single factor of several columns is principal components, which add up column by column.
        for own in [(name,) for name in columns] if len(term.factors) == 1 else [columns]:
            by_columns.setdefault(own, []).append(position)
    for columns, positions in by_columns.items():
        factors = [encoding.factors[i] for position in positions for i in encoding.terms[position].factors]
        labels = tuple(encoding.terms[position].label for position in positions)
        cuts = _cuts_of(columns, factors)
        is_curve = any(
            isinstance(own, NumberFactor) and own.basis and len(own.sources) == 1 for own in factors
        )
        # Beside a shape of the same predictors, its errors would cancel by an amount that is not kept.
        is_alone = all(set(shape.predictors()) != set(columns) for shape in encoding.shapes)
        is_given = set(positions).isdisjoint(encoding.terms_from_outcome)
        effects = partial(_of_terms, model, positions, covariance if is_alone and is_given else None)
        yield Piece(labels, columns, cuts, effects, as_levels=_as_levels(factors), is_curve=is_curve)
    for offset in encoding.offsets:
        yield Piece((offset.label,), tuple(offset.predictors()), {}, partial(_of_offset, offset))
    for shape in encoding.shapes:
        cuts = _cuts_of(shape.predictors(), shape.axes)
        yield Piece(
            (shape.label,),
            tuple(shape.predictors()),
            cuts,
            partial(_of_shape, shape),
            shape,
            _as_levels(shape.axes),
            is_curve=True,
        )


def _cuts_of(columns: Iterable[str], factors: Sequence[Learned | Bands]) -> dict[str, Array]:
    return {name: cuts for name in columns if (cuts := _constant_between(name, factors)) is not None}


def _as_levels(factors: Sequence[Learned | Bands]) -> frozenset[str]:
    as_levels, otherwise = set[str](), set[str]()
    for factor in factors:
        is_levels = isinstance(factor, LevelFactor) and factor.is_number_as_levels
        (as_levels if is_levels else otherwise).update(factor.predictors())
    return frozenset(as_levels - otherwise)


def _constant_between(column: str, factors: Iterable[Learned | Bands]) -> Array | None:
    """The cuts, in the column's own values, between which all these factors stay the same.

    None if they do not.
    """
    cuts = np.zeros(0)
    for factor in (factor for factor in factors if column in factor.predictors()):
        match factor:
            case MissingFlag():
                pass
            case Bands(cuts=own) | LevelFactor(source=Number(steps=()), cuts=np.ndarray() as own):
                cuts = np.union1d(cuts, own)
            case _:
                return None
    return cuts


def _of_terms(model: LinearFit, positions: list[int], covariance: Array | None, inputs: Inputs) -> Effects:
    encoding = model.encoding
    columns = np.flatnonzero(np.isin(encoding.term_of_column, positions))
    matrix = (
        replace(encoding, terms=tuple(encoding.terms[i] for i in positions)).design(inputs).matrix()[:, 1:]
    )
    root, unknown = np.zeros((len(columns), 0)), np.nan
    if covariance is not None and np.isfinite(own := covariance[np.ix_(columns, columns)]).all():
        unknown = 0.0
        spread = np.sqrt(np.maximum(own.diagonal(), 1e-300))
        sizes, directions = np.linalg.eigh(own / np.outer(spread, spread))
        root = spread[:, None] * directions * np.sqrt(np.maximum(sizes, 0))
    return Effects(model.coefficients[:, columns] @ matrix.T, matrix @ root, np.full(len(inputs), unknown))


def _of_offset(offset: NumberFactor, inputs: Inputs) -> Effects:
    return Effects(np.array(offset.values(inputs)), np.zeros((len(inputs), 0)), np.zeros(len(inputs)))


def _of_shape(shape: Shape, inputs: Inputs) -> Effects:
    cells = shape.cells(inputs)
    root = np.zeros((len(cells), 0)) if shape.root is None else shape.root[cells]
    if shape.errors is not None:
        return Effects(shape.values(inputs), root, shape.errors[cells] ** 2)
    return Effects(shape.values(inputs), root, np.full(len(cells), np.nan if shape.root is None else 0.0))
