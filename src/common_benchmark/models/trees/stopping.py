"""Boost on some folds in step, and stop where their pooled error is lowest."""

from dataclasses import replace
from functools import partial

import numpy as np

from ...core.parallel import side_by_side
from ...core.records import Array, Records
from ...features.cells import find_cells
from ...scoring.metric import Observed
from ..balance import Balance, floor_of
from ..base import Fitted, Trial
from ..tuning import FoldScorer, held_out_share, make_trial, pooled
from .boosters import (
    current,
    dataset,
)
from .growing import MANY_RECORDS, SLOW_RATE, Binned, Booster, Growth

MOST_TREES = 5000
ENOUGH_HELD_OUT = 20_000
CLEAR_RISE = 0.02  # of the held-out error, after which a quarter of the patience will do


class FoldData:
    """One fold's records, encoded by what its fitting records alone have shown."""

    def __init__(self, learner: Growth, records: Records, scorer: FoldScorer, started: set[str]) -> None:
        fitting = records.only(learner.predictors).take(scorer.fold.fit)
        self.scorer, self.mean, self.floor = scorer, fitting.mean_rate(), floor_of(learner.family, fitting)
        self.binned = binned = Binned(learner, fitting, scorer.inner_folds, started)
        matrix = binned.ranking.matrix(scorer.held.inputs)
        self.held_cells = find_cells(list(matrix.T))
        matrix = matrix[self.held_cells.example]
        self.held = dataset(
            binned.ranking,
            matrix,
            np.ones(len(matrix)),
            init_score=binned.target.starts(matrix),
            reference=binned.dataset,
        )
        cell_of_record = np.arange(len(fitting))[binned.cells.of_record]
        self.fitting_cells = cell_of_record[np.searchsorted(scorer.fold.fit, scorer.fitting_rows)]


class Grower:
    """One fold's booster."""

    def __init__(self, learner: Growth, data: FoldData) -> None:
        self.data, self.family, self.checks = data, learner.family, 0
        self.booster = Booster(learner, data.binned)
        self.model = self.booster.model
        self.model.add_valid(data.held, "held")
        self.best_rates, self.least = np.full(data.scorer.held.rate.shape, data.mean), np.inf
        self.latest = np.zeros(0), np.zeros(0)  # the rates of the fitting cells, and of the held-out ones
        self.kept = 0, *self.latest

    def advance(self, rounds: int) -> tuple[float, float, float]:
        """The loss when held out, the same by a smooth measure, and loss on fitting records."""
        self.booster.grow_to(self.booster.rounds + rounds)
        data, scorer, target = self.data, self.data.scorer, self.data.binned.target
        self.latest = as_fitted, held = self.booster.rates(), target.rates_of_means(current(self.model, 1))
        balance = Balance.to_mean(self.family, data.mean, data.floor, as_fitted, data.binned.weight)
        rates = balance.apply(held)[data.held_cells.of_record]
        smooth = loss = scorer.held_out(rates)
        if scorer.metric.moves_in_jumps:
            smooth = self._deviance(rates)
        if smooth < self.least:
            self.best_rates, self.least = rates, smooth
        self.checks += 1
        if len(as_fitted) > ENOUGH_HELD_OUT and self.checks % 5:  # it is only for the eye
            return loss, smooth, np.nan
        return loss, smooth, scorer.on_fitting(balance.apply(as_fitted[data.fitting_cells]))

    def explained(self) -> float:
        at_start = self._deviance(np.full(self.best_rates.shape, self.data.mean))
        return 1 - self._deviance(self.best_rates) / at_start if 0 < at_start < np.inf else 0.0

    def _deviance(self, rates: Array) -> float:
        held = self.data.scorer.held
        return float(held.rate_weight @ self.family.deviance(held.rate, rates) / held.rate_weight.sum())

    def keep(self) -> None:
        """As the best so far."""
        self.kept = self.booster.rounds, *self.latest

    def fitted(self, records: Records) -> Fitted:
        """The trees that were kept, balanced on all the records: its own and those that it held out."""
        (rounds, as_fitted, held), data = self.kept, self.data
        rates = np.empty(records.rate.shape)
        rates[data.scorer.fold.fit] = as_fitted[data.binned.cells.of_record]
        rates[data.scorer.held_rows] = held[data.held_cells.of_record]
        return self.booster.fitted_at(rounds, records, rates)


def stopped(learner: Growth, records: Records, growers: list[Grower], follower: Booster | None) -> Trial:
    """`follower` grows to the best number so far, which never falls, and so it ends with just that many."""
    scorers = [grower.data.scorer for grower in growers]
    sizes, metric = [scorer.size for scorer in scorers], scorers[0].metric
    rounds: list[int] = []
    curve: list[Array] = []
    patience = int(np.clip(3 / (learner.learning_rate or SLOW_RATE), 10, 300))
    last_gain, lows, chosen, best, done = 0, np.full(2, np.inf), 0, 0, 0
    # A look at the error costs about as much as a round.
    fewest_rounds = 4 if len(records) >= MANY_RECORDS else 2 if len(growers) == 1 else 1
    while done < min(last_gain + patience, MOST_TREES):
        more = min(int(np.clip(done // 10, fewest_rounds, 10)), MOST_TREES - done)
        rounds.append(done := done + more)
        steps = [partial(grower.advance, more) for grower in growers]
        following = [partial(follower.grow_to, best)] if follower else []
        scores = np.array(side_by_side(*steps, *following)[: len(growers)])
        curve.append(np.array([pooled(sizes, column, metric) for column in scores.T]))
        # Progress is a new low in the metric, or in the family's own deviance, which is smooth.
        errors = curve[-1][:2]
        if (errors + 1e-6 * np.abs(errors) < lows).any():
            last_gain, lows = done, np.fmin(lows, errors)
        chosen = int(np.lexsort(np.array(curve).T[1::-1])[0])
        if (best := rounds[chosen]) == done:
            growers[0].keep()
        if done >= last_gain + patience / 4 and (errors > lows + CLEAR_RISE * np.abs(lows)).all():
            break
    if follower:
        follower.grow_to(best)
    held_out, _, fitting = np.array(curve).T
    ladder = [{"trees": count} for count in rounds]
    trial = make_trial(metric.on(Observed.of(records)), ladder, held_out, fitting, chosen)
    return replace(trial, share=held_out_share([scorer.fold for scorer in scorers], len(records)))
