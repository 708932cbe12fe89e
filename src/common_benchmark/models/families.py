"""Links and families: the few formulas that tell one linear model from another."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..core.failure import Failure
from ..core.libraries import load
from ..core.records import Array, Records, refuse_records
from ..core.stored import Stored
from ..scoring.deviance import class_deviance, negative_binomial_deviance, tweedie_deviance

EPSILON = float(np.finfo(float).eps)
POWERS = {"gaussian": 0.0, "poisson": 1.0, "gamma": 2.0, "inverse_gaussian": 3.0}
CANONICAL = {("gaussian", "identity"), ("poisson", "log"), ("binomial", "logit")}


@dataclass(frozen=True)
class Link:
    of_mean: Callable[[Array], Array]
    mean: Callable[[Array], Array]
    slope: Callable[[Array, Array], Array]  # of the mean, given the linear predictor and the mean
    bend: Callable[[Array, Array], Array | float]  # the slope's own slope, over the slope


def _chance(chance: Array) -> Array:
    """As in R, a fitted probability stays a rounding error away from 0 and 1."""
    return np.clip(chance, EPSILON, 1 - EPSILON)


LINKS = {
    "identity": Link(lambda mean: mean, lambda eta: eta, lambda eta, _: np.ones_like(eta), lambda *_: 0.0),
    "log": Link(np.log, np.exp, lambda _, mean: mean, lambda *_: 1.0),
    "inverse": Link(np.reciprocal, np.reciprocal, lambda _, mean: -(mean**2), lambda _, mean: -2 * mean),
    "sqrt": Link(np.sqrt, np.square, lambda eta, _: 2 * eta, lambda eta, _: 1 / eta),
    "logit": Link(
        lambda p: np.log(p / (1 - p)),
        lambda eta: _chance(1 / (1 + np.exp(-eta))),
        lambda _, p: p * (1 - p),
        lambda _, p: 1 - 2 * p,
    ),
    "probit": Link(
        lambda p: load("scipy.special").ndtri(p),
        lambda eta: _chance(load("scipy.special").ndtr(eta)),
        lambda eta, _: np.maximum(np.exp(-(eta**2) / 2) / np.sqrt(2 * np.pi), EPSILON),
        lambda eta, _: -np.clip(eta, -9, 9),  # beyond that the chance is held at its limit
    ),
    "cloglog": Link(
        lambda p: np.log(-np.log1p(-p)),
        lambda eta: _chance(-np.expm1(-np.exp(eta))),
        lambda eta, _: np.maximum(np.exp(eta - np.exp(np.minimum(eta, 700))), EPSILON),
        lambda eta, _: 1 - np.exp(np.minimum(eta, 4)),
    ),
}


@dataclass(frozen=True)
class Family(Stored):
    """Outcomes are rates here, weighted by exposure. For a log link that equals an offset."""

    name: str
    link: str = ""
    power: float | None = None  # None: the variance is not a power of the mean
    theta: float = 1e6

    @classmethod
    def named(cls, name: str, link: str = "", power: float | None = None) -> Family:
        return cls(name, link, float(power) if power and name == "tweedie" else POWERS.get(name))

    @property
    def is_least_squares(self) -> bool:
        return (self.name, self.link) == ("gaussian", "identity")

    @property
    def counts_events(self) -> bool:
        return self.name in ("poisson", "negative_binomial")

    @property
    def has_classes(self) -> bool:
        return self.name in ("binomial", "multinomial")

    @property
    def has_dispersion(self) -> bool:
        return not (self.counts_events or self.has_classes)

    @property
    def is_unbounded(self) -> bool:
        """Whether every linear predictor gives a valid mean, and a unit of it is a modest change."""
        return self.link in ("logit", "probit", "cloglog") or (self.link == "log" and not self.has_classes)

    @property
    def valid_side(self) -> int:
        """The sign that the linear predictor must have for a valid mean, or 0 if any will do."""
        if self.link == "log":
            return -1 if self.has_classes else 0
        return int(self.link == "sqrt" or (self.link in ("identity", "inverse") and self.name != "gaussian"))

    def check(self, records: Records) -> None:
        y, ids = records.outcome, records.inputs.ids
        if self.has_classes:
            if (y == y[0]).all():
                raise Failure(f"the {self.name} family needs two classes, and the fitting records have one")
        elif (self.power or 0) >= 2:
            refuse_records(
                ids,
                y <= 0,
                lambda count: (
                    f"the {self.name} family needs outcomes above zero, and it is zero or below in {count}"
                ),
                "use tweedie with a power below 2, or exclude them by a rule",
            )
        elif self.name != "gaussian":
            refuse_records(
                ids,
                y < 0,
                lambda count: (
                    f"the {self.name} family takes no negative outcome, and it is negative in {count}"
                ),
                "use gaussian, or floor the outcome with greatest() in a sql column",
            )
            if not y.any():
                raise Failure(
                    f"the {self.name} family needs an outcome above zero, and the fitting records have none"
                )
        elif self.link not in ("", "identity") and records.mean_rate() <= 0:
            raise Failure(f"the {self.link} link needs a mean outcome above zero; use the identity link")

    def mean(self, eta: Array) -> Array:
        """With several classes, `eta` has a row for each, and the result a column for each."""
        if self.name == "multinomial":
            odds = np.exp(np.maximum(eta - eta.max(axis=0), np.log(EPSILON)))
            return (odds / odds.sum(axis=0)).T
        with np.errstate(over="ignore", divide="ignore"):
            return LINKS[self.link].mean(eta)

    def variance(self, mean: Array, exposure: Array | float = 1.0) -> Array:
        if self.power is not None:
            return mean * np.sqrt(mean) if self.power == 1.5 else mean**self.power
        return mean * (1 - mean) if self.has_classes else mean + mean**2 * exposure / self.theta

    def deviance(self, y: Array, mean: Array, exposure: Array | float = 1.0) -> Array:
        if self.power is not None:
            return tweedie_deviance(y, mean, self.power)
        if self.has_classes:
            return class_deviance(y, mean)
        return negative_binomial_deviance(y, mean, self.theta / exposure)

    def leverage(self, eta: Array, mean: Array, exposure: Array | float) -> Array | None:
        """What turns a residual into a gradient. None stands for 1, as under a canonical link."""
        if (self.name, self.link) in CANONICAL or self.name == "multinomial":
            return None
        return LINKS[self.link].slope(eta, mean) / self.variance(mean, exposure)

    def curvature(self, y: Array, eta: Array, mean: Array, exposure: Array | float, expected: bool) -> Array:
        """Each record's expected or observed information. Only the observed can be negative."""
        link, leverage = LINKS[self.link], self.leverage(eta, mean, exposure)
        slope = link.slope(eta, mean)
        if leverage is None:
            return slope
        if expected:
            return leverage * slope
        if self.link == "log" and self.power:  # in this form, rounding cannot turn it negative
            return leverage * ((2 - self.power) * mean + (self.power - 1) * y)
        leverage_growth = link.bend(eta, mean) - slope * self._variance_growth(mean, exposure)
        return leverage * (slope + (mean - y) * leverage_growth)

    def _variance_growth(self, mean: Array, exposure: Array | float) -> Array | float:
        """The slope of the variance, over the variance."""
        if self.power is not None:
            return self.power / mean if self.power else 0.0
        slope = 1 - 2 * mean if self.has_classes else 1 + 2 * mean * exposure / self.theta
        return slope / self.variance(mean, exposure)

    def log_likelihood(self, records: Records, rate: Array, deviance: float) -> float | None:
        """As R's `logLik` has it. There is none for Tweedie."""
        gammaln, xlogy = load("scipy.special").gammaln, load("scipy.special").xlogy
        y, weight = records.rate, records.rate_weight
        if self.has_classes:
            return -deviance / 2
        if self.counts_events:
            count, mean, theta = records.outcome, rate * weight / records.weight, self.theta
            kernel = -mean
            if self.name == "negative_binomial":
                kernel = (
                    gammaln(count + theta)
                    - gammaln(theta)
                    - count * np.log(theta)
                    - (count + theta) * np.log1p(mean / theta)
                )
            return float(records.weight @ (xlogy(count, mean) - gammaln(count + 1) + kernel))
        if self.name == "tweedie" or deviance <= 0:
            return None
        if self.name == "gaussian":
            return float(np.log(weight).sum() - len(y) * (1 + np.log(2 * np.pi * deviance / len(y)))) / 2
        shape = weight.sum() / deviance
        if self.name == "gamma":
            return float(
                weight @ (shape * (np.log(shape * y / rate) - y / rate) - np.log(y) - gammaln(shape))
            )
        return float(-weight.sum() * (1 + np.log(2 * np.pi / shape)) - 3 * weight @ np.log(y)) / 2
