"""Ridge, lasso and elastic net, with glmnet's objective and scale."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Literal

import numpy as np

from ...core.records import Array, Inputs, Records
from ...features.terms import Term
from ...partitions.resample import Folds
from ...scoring.metric import Metric
from ..additive.fitting import likelihood_of
from ..base import Fitted, Learner, Settings, Trial
from ..families import Family
from ..tuning import Ladder, LadderRates, climb, first_enough
from .fitted import LinearFit, linear_libraries
from .likelihood import ALIASED
from .maximum import BARRIERS, Maximum, at_fixed_theta, maximize, with_barrier
from .newton import TIGHT, Newton, Stuck
from .quadratic import Penalty

STEPS = 100
# The last step, taken without another pass over the records, leaves a small share of this.
ON_PATH = 1e-6
MOST_RESCUES = 4  # then the path stands still, as glmnet's ends early
FURTHER, WORTH_GOING_ON = np.geomspace(0.1, 1e-8, 8), 0.01
ENOUGH_HELD_OUT = 500_000
COSTLY = 500  # coefficients, with which the far end of a path takes most of its time
VALUES_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Penalized(Learner):
    terms: tuple[Term, ...]
    family: Family
    alpha: float
    lambdas: tuple[float, ...] = ()  # empty: a path from where the first coefficient enters
    rule: Literal["min", "1se"] = "min"

    @property
    def libraries(self) -> tuple[str, ...]:
        return linear_libraries(self.terms, self.family)

    @property
    def is_open(self) -> bool:
        return len(self.lambdas) != 1

    def check(self, records: Records) -> None:
        self.family.check(records)

    def settled(self, step: Settings) -> Learner:
        return replace(self, lambdas=(step["lambda"],))

    def fit(self, records: Records, folds: Folds) -> Fitted:
        problem = _Problem(self, records)
        return problem.fitted(
            at_fixed_theta(problem.likelihood.start, problem.penalty(self.lambdas[0]), TIGHT)
        )

    def trial(self, records: Records, folds: Folds, metric: Metric) -> Trial:
        path, width = (self.lambdas, 0) if self.lambdas else _Problem(self, records).lambdas()
        lambdas = [float(value) for value in path]

        if self.rule == "min":
            folds = folds.keeping(np.isin(np.arange(len(folds)), first_enough(folds, ENOUGH_HELD_OUT, 1)))

        def tried(values: list[float]) -> Trial:
            steps = [{"lambda": value} for value in values]
            ladder = Ladder(metric, steps, partial(self._path, values), may_end_early=width >= COSTLY)
            return climb(records, folds, ladder, self.rule == "1se")

        trial = tried(lambdas)
        if self.lambdas or trial.chosen < len(lambdas) - 1:
            return trial
        # Far-off values inflate a column's spread, and with it its penalty, so the path can end too soon.
        further = tried((lambdas[-1] * FURTHER).tolist())
        if not further.loss < trial.loss - WORTH_GOING_ON * abs(trial.loss):
            return trial
        return replace(further, points=trial.points + further.points, chosen=len(lambdas) + further.chosen)

    def _path(self, lambdas: list[float], records: Records, _: Folds) -> LadderRates:
        problem = _Problem(self, records)
        likelihood, to_come, coefficients = problem.likelihood, problem.along(lambdas), list[Array]()
        model = problem.fitted(Maximum(likelihood.start, np.zeros_like(likelihood.start_beta)))

        def solved(step: int) -> Array:
            coefficients.extend(
                map(likelihood.unscaled, islice(to_come, max(step + 1 - len(coefficients), 0)))
            )
            return coefficients[step]

        def rates(inputs: Inputs, steps: Sequence[int]) -> Iterator[Array]:
            design, offset = model.encoding.design(inputs), model.encoding.offset(inputs)
            # Many dense columns are read once for a batch of steps; a few are faster in the cache.
            batch = max(
                1, min(len(design.dense) // 2, 8 * VALUES_AT_ONCE // len(inputs), 10 // likelihood.rows)
            )
            for first in range(0, len(steps), batch):
                chosen = np.array([solved(step) for step in steps[first : first + batch]])
                eta = design.times(chosen.reshape(-1, design.width))
                eta = eta.reshape(len(chosen), -1, len(inputs))
                yield from map(model.rate_of, eta if offset is None else eta + offset)

        return rates


class _Problem:
    def __init__(self, learner: Penalized, records: Records) -> None:
        self.alpha = learner.alpha
        self.likelihood = likelihood = likelihood_of(records, learner.terms, learner.family, {})
        # An exposure that acts as an offset weights neither the columns' spread nor the mean deviance.
        as_offset = learner.family.counts_events and records.inputs.exposure is not None
        gram = likelihood.design.gram(likelihood.cells.sums(records.weight)) if as_offset else likelihood.gram
        self.total = gram[0, 0]
        covariance = (gram - np.outer(gram[0], gram[0]) / self.total) / self.total
        self.kept = covariance.diagonal() > ALIASED * gram.diagonal() / self.total
        spread = np.sqrt(np.where(self.kept, covariance.diagonal(), 0))
        # Other aliases stay, as the penalty settles them. An exact copy would only halve its column's
        # penalty.
        copies = np.triu(covariance**2 > (1 - ALIASED) * np.outer(spread, spread) ** 2, 1)
        self.kept &= ~copies[self.kept].any(axis=0)
        self.kept[0] = True
        self.spread = np.tile(spread, likelihood.rows)
        # As in glmnet, every class has coefficients. One intercept is held, since only differences count.
        self.free = np.tile(self.kept, likelihood.rows)
        self.free[0] = likelihood.rows == 1
        self.outcome_spread = 1.0
        if learner.family.is_least_squares:
            self.outcome_spread = (likelihood.null_deviance / self.total) ** 0.5 or 1.0
        if learner.family.name == "negative_binomial":  # theta comes from a fit with next to no penalty
            slight = Penalty(self.free, 0 * self.spread, 1e-8 * self.total * self.spread**2)
            self.likelihood = maximize(likelihood.start, slight, 1e-14, steady=False).position.likelihood

    def along(self, strengths: list[float]) -> Iterator[Array]:
        """The coefficients at each strength, each solved from the last."""
        likelihood = self.likelihood.for_many_fits()
        newton, beta, rescues = Newton(likelihood.start), likelihood.start_beta, 0
        for strength in strengths:
            penalty, tolerance = self.penalty(strength), ON_PATH if strength else TIGHT
            try:
                beta = newton.solve(penalty, tolerance) if rescues < MOST_RESCUES else beta
            except Stuck:
                beta, rescues = (
                    at_fixed_theta(likelihood.start, penalty, tolerance).position.beta,
                    rescues + 1,
                )
                # A mean that has reached its bound would stop every later step too.
                newton = Newton(with_barrier(likelihood, BARRIERS[1]).at(beta))
            yield beta

    def penalty(self, strength: float) -> Penalty:
        size = strength * self.total * self.spread
        return Penalty(
            self.free, self.alpha * size, (1 - self.alpha) * size * self.spread / self.outcome_spread
        )

    def lambdas(self) -> tuple[Array, int]:
        """glmnet's path, and how many coefficients it shrinks.

        Near ridge, it ends where the lasso's would.
        """
        shrunk = self.free & (self.spread > 0)
        pull = np.abs(self.likelihood.start.gradient[shrunk]) / self.spread[shrunk] / self.total
        first, share = float(pull.max(initial=0)) or 1.0, max(self.alpha, 1e-3)
        step = (1e-4 if len(self.likelihood.records) > shrunk.sum() else 1e-2) ** (1 / (STEPS - 1))
        further = int(np.log(share) / np.log(step)) if share < 0.05 else 0
        return first / share * step ** np.arange(STEPS + further), int(shrunk.sum())

    def fitted(self, maximum: Maximum) -> LinearFit:
        fitted = LinearFit.of(maximum, self.kept, ~self.kept)
        if self.likelihood.rows > 1:
            fitted.coefficients[:, 0] -= fitted.coefficients[:, 0].mean()
        return replace(fitted, is_penalized=True)
