"""A linear model's coefficients, tests and measures of fit, as R's `summary`, `Anova` and `vif` give them."""

from dataclasses import dataclass, field, replace
from functools import cache, cached_property

import numpy as np
from scipy import special

from ..core.failure import Failure
from ..core.json_form import NOT_IN_JSON
from ..core.parallel import each
from ..core.records import Array, Records
from ..core.words import natural_order
from ..features.factors import LevelFactor, NumberFactor
from ..features.functions.bases import Components
from ..models.linear.fitted import LinearFit
from ..models.linear.likelihood import Likelihood, Position
from ..models.linear.maximum import at_fixed_theta
from ..models.linear.quadratic import Penalty
from ..scoring.metric import defined
from .term_tables import Z

MANY_HELD_BACK = 50


@dataclass(frozen=True)
class Coefficient:
    term: str
    estimate: float
    standard_error: float | None = None
    statistic: float | None = None
    p_value: float | None = None
    relativity: float | None = None  # exp(estimate), under a log or logit link
    vif: float | None = None
    outcome_class: str | None = None
    is_level: bool = field(
        default=False, metadata=NOT_IN_JSON
    )  # if not, it is per unit, or of a basis column

    def interval(self) -> tuple[float | None, float | None]:
        """At 95%: of the relativity if there is one, and else of the estimate."""
        if self.standard_error is None:
            return None, None
        ends = self.estimate + np.array([-Z, Z]) * self.standard_error
        low, high = ends if self.relativity is None else np.exp(np.minimum(ends, 700))
        return float(low), float(high)


@dataclass(frozen=True)
class TermTest:
    term: str
    df: int
    statistic: float | None
    p_value: float | None
    gvif: float | None = None


class Inference:
    def __init__(self, model: LinearFit, records: Records) -> None:
        self.model, self.records, self.family = model, records, model.family
        self.likelihood = likelihood = Likelihood.encoded(records, model.encoding, model.family)
        scaled = model.coefficients * likelihood.scales
        scaled[:, 0] += model.coefficients @ likelihood.centres
        self.position = likelihood.at(scaled.ravel())
        self.free = likelihood.free(model.kept)
        self.size = int(np.count_nonzero(model.coefficients) if model.is_penalized else self.free.sum())
        self.size += round(sum(shape.freedom for shape in model.encoding.shapes))
        self.residual_df = len(records) - self.size
        self.rates = likelihood.record_rates(self.position)
        self.deviance = max(self._deviance_of(self.rates), 0.0)

    def _deviance_of(self, rates: Array) -> float:
        outcome = self.records.rate[:, self.model.classes] if len(self.model.classes) else self.records.rate
        return float(
            self.records.rate_weight @ self.family.deviance(outcome, rates, self.likelihood.exposure)
        )

    @cached_property
    def pearson_ratio(self) -> float:
        return self.likelihood.pearson(self.position) / self.residual_df if self.residual_df > 0 else np.nan

    @property
    def dispersion(self) -> float:
        return self.pearson_ratio if self.family.has_dispersion else 1.0

    @property
    def test_name(self) -> str:
        return "F" if self.family.has_dispersion else "likelihood ratio"

    @cached_property
    def covariance(self) -> Array:
        """For the standardized design, at dispersion 1, from the expected information."""
        inner = np.ix_(self.free, self.free)
        information = (self.position.hessian(expected=True) + np.diag(self.model.prior))[inner]
        norms = np.sqrt(information.diagonal())
        covariance = np.zeros((len(self.free),) * 2)
        try:
            covariance[inner] = np.linalg.inv(information / np.outer(norms, norms)) / np.outer(norms, norms)
        except np.linalg.LinAlgError:
            covariance[inner] = np.nan
        return covariance

    @cached_property
    def raw_covariance(self) -> Array:
        """Of the coefficients as they are reported."""
        if self.model.covariance is not None:
            return self.model.covariance
        unscaling = self.likelihood.unscaled(np.eye(len(self.free))).reshape(len(self.free), -1)
        return unscaling.T @ self.covariance @ unscaling * self.dispersion

    def standard_errors(self) -> Array:
        if self.model.covariance is not None:
            variances = self.model.covariance.diagonal().reshape(self.model.coefficients.shape)
            return np.sqrt(np.where(variances > 0, variances, np.nan))
        likelihood, width = self.likelihood, self.likelihood.design.width
        variances = (self.covariance.diagonal().reshape(-1, width) / likelihood.scales**2).copy()
        intercept = np.append(1, -(likelihood.centres / likelihood.scales)[1:])
        for row, start in zip(variances, range(0, len(self.free), width), strict=True):
            row[0] = intercept @ self.covariance[start : start + width, start : start + width] @ intercept
        return np.sqrt(np.where(variances * self.dispersion > 0, variances * self.dispersion, np.nan))

    @cached_property
    def _correlations(self) -> tuple[Array, Array] | None:
        """The slopes' columns, and the correlations of their estimates."""
        columns = np.flatnonzero(self.model.kept)[1:]
        if (
            self.model.is_penalized
            or self.model.encoding.shapes
            or self.likelihood.rows > 1
            or not (self.covariance.diagonal()[columns] > 0).all()
        ):
            return None
        spread = np.sqrt(self.covariance.diagonal()[columns])
        return columns, self.covariance[np.ix_(columns, columns)] / np.outer(spread, spread)

    @cached_property
    def _precision(self) -> Array:
        assert self._correlations
        return np.linalg.pinv(self._correlations[1], rcond=1e-15, hermitian=True)

    def _inflation(self, columns: Array) -> float | None:
        """Fox and Monette's generalized variance inflation, which for one column is the usual one."""
        if (
            not self._correlations
            or not (own := np.flatnonzero(np.isin(self._correlations[0], columns))).size
        ):
            return None
        inner = np.ix_(own, own)
        return defined(
            np.exp(
                min(
                    sum(np.linalg.slogdet(m[inner])[1] for m in (self._correlations[1], self._precision)), 700
                )
            )
        )

    def _in_reading_order(self, columns: Array) -> list[int]:
        """A category's levels come as its records have them."""
        encoding, place = self.model.encoding, dict[str, int]()
        for factor in encoding.factors:
            if isinstance(factor, LevelFactor):
                known = factor.category(self.records.inputs.take(np.arange(0))).levels
                labels = [*known, *sorted(set(factor.levels.labels) - set(known), key=natural_order)]
                place |= {f"{factor.label}[{label}]": i for i, label in enumerate(labels)}
        return sorted(
            columns, key=lambda own: (encoding.term_of_column[own], place.get(encoding.names[own], 0))
        )

    def coefficients(self) -> list[Coefficient]:
        model, found = self.model, []
        errors = np.full(model.coefficients.shape, np.nan) if model.is_penalized else self.standard_errors()
        if learned := model.encoding.terms_from_outcome:  # the intercept is their reference level
            errors[:, np.isin(model.encoding.term_of_column, [-1, *learned])] = np.nan
        ratios = model.coefficients / errors
        tails = (
            special.stdtr(self.residual_df, -np.abs(ratios))
            if self.family.has_dispersion
            else special.ndtr(-np.abs(ratios))
        )
        # Under a penalty every class has coefficients, so none is a ratio to a reference class.
        has_ratios = self.family.link in ("log", "logit") and not (model.is_penalized and len(model.classes))
        with np.errstate(over="ignore"):
            relativities = np.exp(model.coefficients) if has_ratios else np.nan * ratios
        for row in range(int(len(model.classes) > 0 and not model.is_penalized), len(model.coefficients)):
            name = self.records.classes[model.classes[row]] if len(model.classes) else None
            for column in self._in_reading_order(np.flatnonzero(model.kept)):
                error, ratio, p_value, relativity = (
                    defined(x[row, column]) for x in (errors, ratios, 2 * tails, relativities)
                )
                term, estimate = model.encoding.names[column], float(model.coefficients[row, column])
                inflation = self._inflation(np.array([column]))
                relativity = None if model.encoding.is_of_basis(int(column)) else relativity
                is_level = model.encoding.is_level(int(column))
                found.append(
                    Coefficient(term, estimate, error, ratio, p_value, relativity, inflation, name, is_level)
                )
        return found

    def implied_coefficients(self) -> list[Coefficient]:
        """A model with principal components, written out in the columns that they are made of."""
        encoding, beta = self.model.encoding, self.model.coefficients[0]
        implied, has_components = {encoding.names[0]: float(beta[0])}, False
        for position, term in enumerate(encoding.terms):
            factor, columns = (
                encoding.factors[term.factors[0]],
                np.flatnonzero(encoding.term_of_column == position),
            )
            pairs = [(encoding.names[column], beta[column]) for column in columns]
            if (
                isinstance(factor, NumberFactor)
                and isinstance(factor.basis, Components)
                and len(term.factors) == 1
            ):
                slopes, has_components = beta[columns] @ factor.basis.loadings / factor.basis.scales, True
                pairs = [
                    *zip((source.label for source in factor.sources), slopes, strict=True),
                    (encoding.names[0], -slopes @ factor.basis.centres),
                ]
            for name, value in pairs:
                implied[name] = implied.get(name, 0.0) + float(value)
        return (
            [Coefficient(*pair) for pair in implied.items()]
            if has_components and not len(self.model.classes)
            else []
        )

    def _test(self, name: str, gain: float, df: int, gvif: float | None = None) -> TermTest:
        if not self.family.has_dispersion:
            return TermTest(name, df, defined(gain), defined(special.chdtrc(df, max(gain, 0))), gvif)
        ratio = gain / df / self.dispersion if self.dispersion > 0 else np.nan
        return TermTest(
            name, df, defined(ratio), defined(special.fdtrc(df, self.residual_df, max(ratio, 0))), gvif
        )

    def whole_test(self) -> TermTest | None:
        df = self.size - max(self.likelihood.rows - 1, 1)
        gain = self.likelihood.null_deviance - self.deviance
        encoding = self.model.encoding
        is_fixed = not (self.model.is_penalized or encoding.shapes or encoding.terms_from_outcome)
        return self._test("whole model", gain, df) if df > 0 and is_fixed else None

    @property
    def is_all_held_back(self) -> bool:
        """By a prior, in a model so large that it parts the classes with almost any of its terms."""
        held_back = np.count_nonzero(self.model.prior)
        return bool(held_back >= max(MANY_HELD_BACK, self.free.sum() - self.likelihood.rows))

    def _start_among(self, free: Array) -> Position:
        """The fitted coefficients that are left, if they fit better than none."""
        start, rest = self.likelihood.start, self.likelihood.at(self.position.beta * free)
        with np.errstate(all="ignore"):
            return rest if not self.model.prior.any() and rest.loss < start.loss else start

    def term_tests(self) -> list[TermTest]:
        """Type II: each term against the model with all others but the interactions that contain it."""
        encoding, kept, likelihood = self.model.encoding, self.model.kept, self.likelihood
        owner = encoding.term_of_column

        @cache
        def loss_without(*terms: int) -> float:
            """Tests compare the likelihoods' upper limits, so no prior has a part in them."""
            if not terms and not self.model.prior.any():
                return self.position.loss
            penalty = Penalty.none(likelihood.free(kept & ~np.isin(owner, terms)))
            try:
                return at_fixed_theta(
                    self._start_among(penalty.free), penalty, 1e-14, steady=False
                ).position.loss
            except Failure:
                return np.nan

        def test(term: int) -> TermTest:
            outer = [other for other in present if encoding.contains(other, term)]
            columns = np.flatnonzero(kept & (owner == term))
            df = len(columns) * max(likelihood.rows - 1, 1)
            if term in encoding.terms_from_outcome:
                return TermTest(encoding.terms[term].label, df, None, None, self._inflation(columns))
            return self._test(
                encoding.terms[term].label,
                2 * (loss_without(term, *outer) - loss_without(*outer)),
                df,
                self._inflation(columns),
            )

        # A test would need the shapes learned again without each term.
        has_none = self.model.is_penalized or encoding.shapes or self.is_all_held_back
        present = [] if has_none else np.unique(owner[kept])[1:].tolist()
        return each(test, present)

    def measures(self) -> dict[str, float | int | None]:
        count, null, family = len(self.records), self.likelihood.null_deviance, self.family
        if self.model.encoding.shapes:
            null = Likelihood.encoded(
                self.records, replace(self.model.encoding, shapes=()), family
            ).null_deviance
        explained = 1 - self.deviance / null if null > 0 else np.nan
        found: dict[str, float] = {
            "deviance": self.deviance,
            "null_deviance": null,
            "dispersion": self.dispersion,
        }
        if family.name == "gaussian":
            adjusted = (
                1 - (1 - explained) * (count - 1) / self.residual_df if self.residual_df > 0 else np.nan
            )
            found |= {"rss": self.deviance, "r2": explained, "adjusted_r2": adjusted}
        else:
            found["deviance_explained"] = explained
        if family.name == "negative_binomial":
            found["theta"] = family.theta
        log_likelihood = family.log_likelihood(self.records, self.rates, self.deviance)
        found["log_likelihood"] = np.nan if log_likelihood is None else log_likelihood
        size = np.nan if self.model.is_penalized else self.size
        found |= {
            "aic": 2 * size - 2 * found["log_likelihood"],
            "bic": np.log(count) * size - 2 * found["log_likelihood"],
        }
        counts = {"records": count, "coefficients": self.size, "residual_df": self.residual_df}
        return counts | {name: defined(value) for name, value in found.items()}
