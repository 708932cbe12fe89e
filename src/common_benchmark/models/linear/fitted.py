"""A fitted linear model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...core.records import Array, Inputs
from ...core.stored import Stored
from ...core.words import counted, listed
from ...features.encoding import Encoding
from ...features.factors import LevelFactor
from ...features.functions.catalog import libraries_of
from ...features.terms import Term
from ..base import Description, Fitted
from ..families import Family
from .maximum import PRIOR_SPREAD, THETA_RANGE, Maximum

SOLVER_LIBRARIES = ("scipy.linalg.lapack", "scipy.sparse", "scipy.special")


@dataclass(frozen=True)
class SearchStep(Stored):
    action: str  # start, add or drop
    term: str
    criterion: float | None


@dataclass(frozen=True, eq=False)
class LinearFit(Fitted):
    encoding: Encoding
    family: Family
    coefficients: Array  # a row for each class, or one row
    kept: Array  # the columns that were estimated
    classes: Array  # the outcome's column for each row of coefficients
    class_count: int
    prior: Array  # as a ridge on the standardized coefficients
    is_at_bound: bool
    notes: tuple[str, ...] = ()
    is_penalized: bool = False
    criterion: str = ""
    steps: tuple[SearchStep, ...] = ()
    covariance: Array | None = None  # of the coefficients, where they were fitted together with shapes
    formula: str = ""  # that a gam came to

    @classmethod
    def of(cls, maximum: Maximum, kept: Array, aliased: Array) -> LinearFit:
        likelihood = maximum.position.likelihood
        return cls(
            likelihood.encoding,
            likelihood.family,
            likelihood.unscaled(maximum.position.beta),
            kept,
            likelihood.classes,
            len(likelihood.records.classes),
            maximum.prior,
            maximum.is_at_bound,
            tuple(_notes(maximum, aliased)),
        )

    def predictors(self) -> set[str]:
        return self.encoding.predictors()

    @property
    def has_intervals(self) -> bool:
        """For its curves and its tariff."""
        return not (self.is_penalized or len(self.classes))

    def stand_ins(self, inputs: Inputs) -> dict[str, int]:
        axes = (axis for shape in self.encoding.shapes for axis in shape.axes)
        factors = (own for own in (*self.encoding.factors, *axes) if isinstance(own, LevelFactor))
        return {said: count for factor in factors for said, count in factor.stand_ins(inputs).items()}

    def rate(self, inputs: Inputs) -> Array:
        return self.rate_of(self.eta(inputs))

    def eta(self, inputs: Inputs) -> Array:
        eta, offset = self.encoding.design(inputs).times(self.coefficients), self.encoding.offset(inputs)
        return eta if offset is None else eta + offset

    def for_saving(self) -> Self:
        return replace(self, covariance=None)

    def rate_of(self, eta: Array) -> Array:
        if not len(self.classes):
            return self.family.mean(eta[0])
        chances = np.zeros((eta.shape[1], self.class_count))
        chances[:, self.classes] = self.family.mean(eta)
        return chances

    def describe(self) -> Description:
        count = (
            np.count_nonzero(self.coefficients)
            if self.is_penalized
            else self.kept.sum() * max(len(self.classes) - 1, 1)
        )
        freedom = sum(shape.freedom for shape in self.encoding.shapes)
        size = f"{count + freedom:,.0f} df" if self.encoding.shapes else counted(int(count), "coef")
        return Description(size, notes=self.notes)


def _notes(maximum: Maximum, aliased: Array) -> Iterator[str]:
    likelihood = maximum.position.likelihood
    encoding, family = likelihood.encoding, likelihood.family
    dropped = [encoding.names[column] for column in np.flatnonzero(aliased)]
    dropped += [term.label for term, width in zip(encoding.terms, encoding.widths, strict=True) if not width]
    if dropped:
        yield f"dropped {listed(dropped)}, for being constant or a combination of other columns"
    if maximum.prior.any():
        where = listed(_where_extreme(maximum), most=6)
        cause = (
            f"some outcomes follow with certainty from {where} (separation)"
            if family.has_classes
            else f"no outcome is above zero for {where}"
        )
        yield (
            f"{cause}, so the coefficients there would grow without limit. "
            f"A prior keeps them finite (normal, with standard deviation {PRIOR_SPREAD}). "
            "Their size is therefore only rough"
        )
    if maximum.is_at_bound:
        what, safe_link = ("probability", "logit") if family.has_classes else ("mean", "log")
        bound = "1" if family.has_classes else "infinity" if family.link == "inverse" else "0"
        yield (
            f"a fitted {what} reaches its bound of {bound}, so this is the best fit that stays inside it. "
            f"Other records may be predicted beyond the bound; the {safe_link} link has none"
        )
    if family.name == "negative_binomial" and family.theta >= THETA_RANGE[1]:
        yield (
            "the counts vary no more than Poisson counts do, "
            "so this is in effect a Poisson fit (theta is at its upper limit)"
        )


def _where_extreme(maximum: Maximum) -> Iterator[str]:
    """The columns with a prior.

    If a reference level is the cause, all its factor's run, so levels are checked.
    """
    likelihood = maximum.position.likelihood
    encoding, records = likelihood.encoding, likelihood.records
    columns = np.flatnonzero(maximum.prior.reshape(likelihood.rows, -1).any(axis=0))
    columns = columns[columns < len(encoding.names)]
    for position in np.unique(encoding.term_of_column[columns]):
        first, *others = (encoding.factors[i] for i in encoding.terms[position].factors)
        names = []
        if isinstance(first, LevelFactor) and not others and likelihood.rows == 1:
            codes = first.codes(records.inputs)
            share = np.bincount(codes, records.outcome > 0) / np.bincount(codes)
            is_extreme = (share == 0) | ((share == 1) & likelihood.family.has_classes)
            names = [first.names[level] for level in np.flatnonzero(is_extreme)]
        yield from names or (encoding.names[c] for c in columns if encoding.term_of_column[c] == position)


def linear_libraries(terms: Sequence[Term], family: Family) -> tuple[str, ...]:
    needed = list(SOLVER_LIBRARIES)
    if family.name == "negative_binomial":
        needed.append("scipy.optimize")
    return (*needed, *(name for term in terms for factor in term for name in libraries_of(factor)))
