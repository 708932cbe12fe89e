"""The one solver of all linear models: proximal Newton, reusing its Hessian while steps shrink."""

import numpy as np

from ..cohort.records import Array
from ..features.failure import Failure
from .likelihood import Position
from .quadratic import Penalty, Quadratic

TIGHT = 1e-19  # the gain still to be had, as a share of the null deviance
FLAT = 1e-12
MOST_STEPS = 300
GENTLE = 0.3  # so small a change in the linear predictor cannot overshoot
CURES = "try another link, fewer terms, or a ridge penalty"


class Newton:
    """Keeps its last position and Hessian, so that each solve along a path starts warm."""

    def __init__(self, position: Position, quadratic: Quadratic | None = None) -> None:
        self.position, self.quadratic = position, quadratic
        self.likelihood = position.likelihood
        self.diverging = np.zeros(len(position.beta), dtype=bool)

    def solve(self, penalty: Penalty, tolerance: float = TIGHT) -> Array:
        with np.errstate(all="ignore"):
            return self._solve(penalty, tolerance * self.likelihood.scale)

    def _solve(self, penalty: Penalty, enough: float) -> Array:
        likelihood = self.likelihood
        last_gain, last_reach, fresh = np.inf, 0.0, False
        for _ in range(MOST_STEPS):
            if self.quadratic is None:
                self.quadratic, fresh = Quadratic(self.position.hessian()), True
            beta = self.position.beta
            target = self.quadratic.minimum(beta, self.position.gradient, penalty)
            step = target - beta
            gain = step @ (self.quadratic.hessian @ step + penalty.l2 * step)
            if not np.isfinite(gain):
                break
            if gain <= enough or likelihood.on_gram:
                self.position = likelihood.at(target) if likelihood.on_gram else self.position
                return target
            if gain > 0.02 * last_gain and not fresh:
                self.quadratic = None
                continue
            if gain < FLAT * likelihood.scale:
                # Long steps for no gain: some coefficients are on their way to infinity.
                if likelihood.family.is_unbounded and last_reach > 0.01 and gain > 0.02 * last_gain:
                    self.diverging = np.abs(step) > 0.01 * np.abs(step).max()
                    return target
                if gain >= last_gain:  # only rounding errors are left
                    return target
            last_reach = self._advance(step, gain, penalty)
            last_gain, fresh = gain, False
        raise Failure(f"the fit did not converge in {MOST_STEPS} steps; {CURES}")

    def _advance(self, step: Array, gain: float, penalty: Penalty) -> float:
        """Take as much of the step as helps. Gives the largest change in a linear predictor."""
        here, family = self.position, self.likelihood.family
        for halvings in range(60):
            there = self.likelihood.at(here.beta + step / 2**halvings)
            change = there.eta - here.eta
            reach = max(change.max(), -change.min())
            if not (
                family.is_least_squares
                or (family.is_unbounded and reach < GENTLE and family.power in (None, 1))
            ):
                before = here.loss + penalty.of(here.beta)
                wanted = before - 1e-4 * gain / 2**halvings + 1e-13 * (abs(before) + self.likelihood.scale)
                if not there.loss + penalty.of(there.beta) <= wanted:
                    continue
            self.position = there
            if halvings or (family.is_unbounded and reach > 1):
                self.quadratic = None
            return float(reach)
        raise Failure(
            f"the fit did not converge: no step keeps the means in the {family.name} family's range; {CURES}"
        )
