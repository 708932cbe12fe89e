"""The one solver of all linear models: proximal Newton, reusing its Hessian while steps shrink."""

import numpy as np

from ...core.failure import Failure
from ...core.records import Array
from .likelihood import Position, Squares
from .quadratic import Bordered, Expansion, Penalty, Quadratic

TIGHT = 1e-19  # the gain still to be had, as a share of the null deviance
FLAT = 1e-12
AS_R_STOPS = 1e-8  # good enough, once the steps have run out
MOST_STEPS = 300
SLOW_STEPS, FAR = 25, 30.0
GENTLE = 0.3  # so small a change in the linear predictor cannot overshoot
BOLD = 3.0
AT_THE_BOUND = 1e-9
MANY_LEVELS = 150
WIDE, MOST_VALUES = 50, 1 << 22


class Stuck(Failure):
    """The steps found no maximum."""

    def __init__(self) -> None:
        super().__init__("the fit did not converge; try another link, fewer terms, or a ridge penalty")


class Runaway(Stuck):
    """Long steps for no gain: some coefficients may be on their way to infinity."""


class Creeping(Stuck):
    """Many long steps, which part the classes record by record, and could go on for hundreds more."""


class Newton:
    """Keeps its last position and Hessian, so that each solve along a path starts warm."""

    def __init__(self, position: Position, quadratic: Expansion | None = None) -> None:
        self.position, self.quadratic = position, quadratic
        self.likelihood = position.likelihood

    def solve(self, penalty: Penalty, tolerance: float = TIGHT, may_run_away: bool = True) -> Array:
        """Raises Stuck, and leaves `position` where it got to."""
        with np.errstate(all="ignore"):
            return self._solve(penalty, tolerance * self.likelihood.scale, may_run_away)

    def step(self, penalty: Penalty) -> float:
        """Just one, with the Hessian that it has. Gives the fall in the deviance that it aimed at."""
        assert self.quadratic
        step = (
            self.quadratic.minimum(self.position.beta, self.position.gradient, penalty) - self.position.beta
        )
        gain = float(step @ (self.quadratic.times(step) + penalty.l2 * step))
        with np.errstate(all="ignore"):
            self._advance(step, gain, penalty)
        return gain

    def _solve(self, penalty: Penalty, enough: float, may_run_away: bool) -> Array:
        likelihood = self.likelihood
        last_gain, last_reach, fresh = np.inf, 0.0, False
        flat = FLAT * likelihood.scale
        may_run_away &= not likelihood.family.is_least_squares
        for turn in range(MOST_STEPS):
            if self.quadratic is None:
                self.quadratic, fresh = self._expanded(penalty), True
            beta = self.position.beta
            target = self.quadratic.minimum(beta, self.position.gradient, penalty)
            step = target - beta
            gain = step @ (self.quadratic.times(step) + penalty.l2 * step)
            if not np.isfinite(gain):
                raise Stuck
            if isinstance(likelihood, Squares):
                self.position = likelihood.at(target)
                return target
            if gain <= enough and likelihood.at(target).room > 0:
                return target
            if gain > 0.02 * last_gain and not fresh:
                self.quadratic = None
                continue
            if may_run_away and 0.02 * last_gain < gain < flat and last_reach > 0.01:
                raise Runaway
            if may_run_away and turn > SLOW_STEPS and last_reach > FAR and self.position.has_certainties:
                raise Creeping
            if last_gain <= gain < flat and likelihood.at(target).room > 0:  # only rounding errors are left
                return target
            last_reach = self._advance(step, gain, penalty)
            last_gain, fresh = gain, False
        if last_gain < AS_R_STOPS * likelihood.scale:
            return self.position.beta
        raise Stuck

    def _expanded(self, penalty: Penalty) -> Expansion:
        design, here = self.likelihood.design, self.position
        if self.likelihood.rows > 2 and design.width > WIDE and design.width * design.size <= MOST_VALUES:
            # Under a lasso most coefficients are zero, and have too little pull to leave it soon.
            wanted = penalty.free & ((here.beta != 0) | (np.abs(here.gradient) >= 0.7 * penalty.l1))
            if wanted.mean() < 0.5:
                return Quadratic(here.hessian_among(wanted))
        hessian, levels = here.hessian(), design.most_levels()
        if self.likelihood.rows == 1 and len(levels) >= max(MANY_LEVELS, 0.6 * design.width):
            return Bordered(hessian, levels)
        return Quadratic(hessian)

    def _leaps(self, beta: Array) -> bool:
        """A rare level can overshoot to where its curvature vanishes, even while the total loss falls."""
        sizes = np.tile(self.likelihood.typical_sizes, self.likelihood.rows)
        now = self.position.beta * sizes
        return bool((np.abs(beta * sizes - now) > np.maximum(BOLD, np.abs(now))).any())

    def _advance(self, step: Array, gain: float, penalty: Penalty) -> float:
        """Take as much of the step as helps. Gives the largest change in a linear predictor."""
        here, likelihood, family = self.position, self.likelihood, self.likelihood.family
        for halvings in range(60):
            there = likelihood.at(here.beta + step / 2**halvings)
            change = there.eta - here.eta
            reach = max(change.max(), -change.min()) / likelihood.eta_unit
            if family.is_unbounded and reach > BOLD and self._leaps(there.beta):
                continue
            is_gentle = family.is_unbounded and reach < GENTLE and family.power in (None, 1)
            if not (family.is_least_squares or is_gentle):
                before = here.loss + penalty.of(here.beta)
                wanted = before - 1e-4 * gain / 2**halvings + 1e-13 * (abs(before) + likelihood.scale)
                if not there.loss + penalty.of(there.beta) <= wanted:
                    continue
            self.position = there
            if halvings and there.room < AT_THE_BOUND and not likelihood.barrier:
                break
            if halvings or (family.is_unbounded and reach > 1) or there.room < 0.1:
                self.quadratic = None
            return float(reach)
        raise Stuck
