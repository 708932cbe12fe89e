"""The maximum of a likelihood, and what stands in for it where there is none.

Coefficients can run to infinity, as when a level has no claims. Or a mean can reach the end of its range, as
a probability can under a log link.
"""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ...core.failure import Failure
from ...core.libraries import load
from ...core.records import Array
from ...features.weights import tempered
from .likelihood import Likelihood, Position
from .newton import TIGHT, Creeping, Newton, Runaway, Stuck
from .quadratic import Penalty, Quadratic

PRIOR_SPREAD = 2.5  # on the scale of the link, for a typical change in the column
FAINT = 1e-6  # of that prior: enough for a maximum to exist, and too little to move the deviance
WEAK = 1e-3  # of it too: enough to stop the creeping, and too little to hide which coefficients run
MANY_RUN = 1 / 3
# The share of the null deviance that each barrier may cost.
BARRIERS = (1e-2, 1e-4, 1e-6, 1e-8)
THETA_RANGE = (1e-4, 1e6)


@dataclass(frozen=True, eq=False)
class Maximum:
    position: Position
    prior: Array  # the ridge on each coefficient that would run to infinity without one, else 0
    is_at_bound: bool = False


def maximize(start: Position, penalty: Penalty, tolerance: float = TIGHT, steady: bool = True) -> Maximum:
    """A negative binomial's theta is estimated too. Without `steady`, runaways are left far out."""
    for _ in range(200):
        found = at_fixed_theta(start, penalty, tolerance, steady=steady)
        likelihood = found.position.likelihood
        if likelihood.family.name != "negative_binomial":
            return found
        theta = best_theta(found.position)
        start = likelihood.with_theta(theta).at(found.position.beta)
        if abs(1 / theta - 1 / likelihood.family.theta) < max(tolerance**0.5, _slack(found)) * (
            1 + 1 / theta
        ):
            return replace(found, position=start)
    raise Failure("theta did not converge; use the poisson family")


def _slack(found: Maximum) -> float:
    return 1e-6 if found.is_at_bound or found.prior.any() else 0.0


def at_fixed_theta(
    start: Position, penalty: Penalty, tolerance: float, hessian: Array | None = None, steady: bool = True
) -> Maximum:
    """Each round that ends in a runaway puts a prior on more coefficients, and starts again."""
    likelihood, prior = start.likelihood, np.zeros(len(start.beta))
    crept, newton = False, Newton(start, None if hessian is None else Quadratic(hessian))
    while True:
        held = replace(penalty, l2=penalty.l2 + prior)
        try:
            far_out = likelihood.at(newton.solve(held, tolerance))
            # Steps can also end because every record that pulled has reached certainty.
            if (
                not steady
                or penalty.l1.any()
                or penalty.l2[penalty.free][1:].all()
                or not far_out.has_certainties
            ):
                return Maximum(far_out, prior)
        except Runaway:
            far_out = newton.position
        except Creeping:
            far_out, crept = _near_the_top(likelihood, held, max(tolerance, WEAK**2), (WEAK,))[0], True
        except Stuck:
            far_out, is_at_bound = _near_the_top(likelihood, held, tolerance)
            if is_at_bound and not _runaways(far_out, held, prior).any():
                return Maximum(far_out, prior, is_at_bound=True)
        running = _runaways(far_out, held, prior)
        if not running.any():
            far_out = _finished(far_out, held, tolerance)
            running = _runaways(far_out, held, prior)
        if not (steady and running.any()):
            return Maximum(far_out, prior)
        if crept and running.sum() > MANY_RUN * penalty.free.sum():  # the others would take their place
            running = penalty.free
        prior = np.where(running, normal_prior(likelihood, _dispersion(far_out)), prior)
        newton = Newton(likelihood.start)


def _finished(position: Position, penalty: Penalty, tolerance: float) -> Position:
    """From a position at which nothing runs away after all."""
    with suppress(Stuck):
        return position.likelihood.at(Newton(position).solve(penalty, tolerance, may_run_away=False))
    return position


def _near_the_top(
    likelihood: Likelihood, penalty: Penalty, tolerance: float, shares: tuple[float, ...] = BARRIERS
) -> tuple[Position, bool]:
    """By a safer way than plain steps. Also says whether the end of the means' range is what stopped them."""
    prior = normal_prior(likelihood, _dispersion(likelihood.start))
    # At the inverse link's bound the mean is infinite, so the fit keeps well away.
    near = 0.1 if likelihood.family.link == "inverse" else 1e-3
    position = likelihood.start
    for share in shares:
        faint = replace(penalty, l2=penalty.l2 + prior * max(share, FAINT))
        newton = Newton(with_barrier(likelihood, share).at(position.beta))
        try:
            position = likelihood.at(newton.solve(faint, max(tolerance, 1e-14), may_run_away=False))
        except Stuck:
            if share == shares[0]:
                raise
            break
        if position.room < near**2:
            break
    return position, position.room < near


def with_barrier(likelihood: Likelihood, share: float) -> Likelihood:
    if not likelihood.family.valid_side:
        return likelihood
    return replace(likelihood, barrier=share * likelihood.scale / likelihood.weight.sum())


def normal_prior(likelihood: Likelihood, dispersion: float) -> Array:
    """The ridge that a normal prior is, on every coefficient but the intercepts."""
    spread = PRIOR_SPREAD * likelihood.eta_unit / likelihood.typical_sizes
    spread[0] = np.inf
    return np.tile(dispersion / spread**2, likelihood.rows)


def _dispersion(position: Position) -> float:
    """It gives the prior the same force in any unit of the outcome or the weights."""
    likelihood = position.likelihood
    records = likelihood.records
    if likelihood.family.has_classes:
        return float(tempered(records.rate_weight).mean())
    with np.errstate(all="ignore"):
        pearson = np.nan_to_num(likelihood.pearson(position), posinf=0)
    return float(np.clip(pearson, 1e-6 * likelihood.scale, 10 * likelihood.scale)) / len(records)


def _runaways(position: Position, penalty: Penalty, prior: Array) -> Array:
    """The coefficients on which the records have lost all hold, though they had some at the start."""
    likelihood = position.likelihood
    usual = normal_prior(likelihood, _dispersion(position))
    free = penalty.free & ((position.beta != 0) | (penalty.l1 == 0))

    def variances(at: Position) -> Array:
        with np.errstate(all="ignore"):
            information = at.hessian(expected=True)[np.ix_(free, free)]
        information = information + np.diag((penalty.l2 + FAINT**2 * usual)[free])
        norms = np.sqrt(information.diagonal() + 1e-300)
        steadied = information / np.outer(norms, norms) + 1e-14 * np.eye(len(norms))
        return np.abs(np.linalg.inv(steadied).diagonal()) / norms**2

    now, running = variances(position), np.zeros(len(free), dtype=bool)
    running[free] = (now > 1e3 * variances(likelihood.start)) & (now * usual[free] > 100)
    return running & (prior == 0)


def best_theta(position: Position) -> float:
    digamma, records = load("scipy.special").digamma, position.likelihood.records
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
    return float(np.exp(load("scipy.optimize").brentq(score, low, high, xtol=1e-13)))
