"""A fitted linear model, and the maximum-likelihood fit that GLMs, searches and tests share."""

from dataclasses import dataclass

import numpy as np

from ..cohort.records import Array, Inputs
from ..features.encoding import Encoding
from ..features.failure import Failure
from ..protocol.words import counted, listed
from .base import Description, Fitted
from .families import Family
from .likelihood import Likelihood, Position
from .newton import TIGHT, Newton
from .quadratic import Penalty

THETA_RANGE = (1e-4, 1e6)


@dataclass(frozen=True)
class SearchStep:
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
    notes: tuple[str, ...] = ()
    is_penalized: bool = False
    criterion: str = ""
    steps: tuple[SearchStep, ...] = ()

    @classmethod
    def of(
        cls, likelihood: Likelihood, beta: Array, kept: Array, aliased: Array, diverging: Array | None = None
    ) -> "LinearFit":
        encoding, family, notes = likelihood.encoding, likelihood.family, []
        dropped = [encoding.names[column] for column in np.flatnonzero(aliased)]
        dropped += [
            term.label for term, width in zip(encoding.terms, encoding.widths, strict=True) if not width
        ]
        if dropped:
            notes.append(f"dropped {listed(dropped)}: constant, or a combination of other columns")
        if (
            diverging is not None
            and (columns := np.flatnonzero(diverging.reshape(likelihood.rows, -1).sum(axis=0)[1:]) + 1).size
        ):
            what = (
                "the classes are separated" if family.has_classes else "some records' outcomes are all zero"
            )
            names = listed((encoding.names[column] for column in columns), most=6)
            notes.append(f"coefficients run to extremes for {names}, as {what} there; use pool, or a ridge")
        if family.name == "negative_binomial" and family.theta >= THETA_RANGE[1]:
            notes.append("the counts vary no more than Poisson counts do, so theta is at its upper limit")
        classes = likelihood.classes, len(likelihood.records.classes)
        return cls(encoding, family, likelihood.unscaled(beta), kept, *classes, tuple(notes))

    def rate(self, inputs: Inputs) -> Array:
        return self.rate_of(self.encoding.design(inputs).times(self.coefficients))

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
        return Description(counted(int(count), "coef"), notes=self.notes)


def maximize(newton: Newton, penalty: Penalty, tolerance: float = TIGHT) -> tuple[Array, Array]:
    """The coefficients, and which of them diverge. A negative binomial's theta is estimated with them."""
    likelihood = newton.likelihood
    for _ in range(100):
        beta = newton.solve(penalty, tolerance)
        if likelihood.family.name != "negative_binomial":
            break
        theta, before = _best_theta(likelihood.at(beta)), likelihood.family.theta
        likelihood.set_theta(theta)
        if abs(1 / theta - 1 / before) < tolerance**0.5 * (1 + 1 / theta):
            break
        newton = Newton(likelihood.at(beta))
    else:
        raise Failure("theta did not converge; use the poisson family")
    return beta, newton.diverging


def _best_theta(position: Position) -> float:
    from scipy.optimize import brentq
    from scipy.special import digamma

    records = position.likelihood.records
    count, mean = records.outcome, position.mean * position.likelihood.exposure
    counts, index = np.unique(count, return_inverse=True)
    frequencies = np.bincount(index, records.weight)

    def score(log_theta: float) -> float:
        theta = np.exp(log_theta)
        rest = (mean - count) / (mean + theta) - np.log1p(mean / theta)
        return theta * (frequencies @ (digamma(counts + theta) - digamma(theta)) + records.weight @ rest)

    # Beyond ten thousand the score is lost in rounding, and the model is Poisson for all purposes.
    low, high = np.log(THETA_RANGE[0]), np.log(1e4)
    if score(high) >= 0 or score(low) <= 0:
        return THETA_RANGE[1] if score(high) >= 0 else THETA_RANGE[0]
    return float(np.exp(brentq(score, low, high, xtol=1e-13)))
