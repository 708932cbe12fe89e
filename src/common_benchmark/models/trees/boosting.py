"""Gradient boosting, stopped early on the folds' pooled curve."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from ...core.parallel import each, side_by_side
from ...core.records import Array, Records
from ...features.cells import find_cells
from ...features.ranking import learn_ranking
from ...features.weights import tempered
from ...partitions.resample import Folds
from ...scoring.metric import Metric, Observed
from ..balance import Balance, floor_of
from ..base import Fitted, Settings, Trial
from ..linear.fitted import SOLVER_LIBRARIES
from ..tuning import FoldScorer, make_trial, on_folds, pooled
from .boosters import (
    FEW_RECORDS,
    MOST_RANKS,
    Ensemble,
    TreeLearner,
    booster,
    current,
    dataset,
    fold_scorers,
    grow,
    record_weights,
    storable,
)
from .head_start import MainEffects
from .target import Target

MOST_TREES = 5000
LARGER = {"leaves": 31, "min_leaf": 5}
ENOUGH_HELD_OUT, MANY_RECORDS = 20_000, 200_000
HEAD_START_FROM, ONE_FOLD_FROM = 20_000, 50_000
SLOW_RATE, FASTEST_RATE, FEW_TREES = 0.05, 0.3, 8
RATES = {50_000: 0.1, MANY_RECORDS: 0.15, 400_000: 0.2}  # from so many records
CLEAR_RISE = 0.02  # of the held-out error, after which a quarter of the patience will do
COSTLY, FEWER_RANKS = 200, 87  # predictors times classes; each split scans every rank of them all
STRONG_SIGNAL, LITTLE_NOISE = 0.3, 0.8  # shares of the held-out deviance that are explained


@dataclass(frozen=True, eq=False, kw_only=True)
class Boosted(Ensemble):
    target: Target

    def rates_of(self, matrix: Array) -> Array:
        return self.target.rates_of_sums(
            self.boosters[0].predict(matrix, raw_score=True, num_threads=1), matrix
        )


@dataclass(frozen=True)
class Boosting(TreeLearner):
    trees: int | None = None
    learning_rate: float | None = None
    cuts: Literal["best", "random"] = "best"  # where a split may cut each predictor
    start: Literal["mean", "effects"] | None = None
    libraries = ("lightgbm", *SOLVER_LIBRARIES)

    @property
    def is_open(self) -> bool:
        return self.trees is None

    def fit(self, records: Records, folds: Folds) -> Fitted:
        booster = _Booster(self, _Binned(self, records, folds, self._head_started(records, folds)))
        booster.grow_to(self.trees or 0)
        return booster.fitted(records)

    def trial(self, records: Records, folds: Folds, metric: Metric) -> Trial:
        return self._tried(records, folds, metric, False)[0]

    def trial_and_fit(self, records: Records, folds: Folds, metric: Metric) -> tuple[Trial, Fitted | None]:
        """Where one fold is enough to stop on, the fit on all the records grows beside it."""
        trial, whole = self._tried(records, folds, metric, len(records) >= ONE_FOLD_FROM)
        return trial, whole.fitted(records) if whole else None

    def _tried(
        self, records: Records, folds: Folds, metric: Metric, with_whole: bool
    ) -> tuple[Trial, "_Booster | None"]:
        wanted = (ENOUGH_HELD_OUT // 2, 1) if len(records) >= ONE_FOLD_FROM else (ENOUGH_HELD_OUT, 2)
        scorers, started = side_by_side(
            lambda: fold_scorers(records, folds, metric, *wanted), lambda: self._head_started(records, folds)
        )
        fold_data, binned = side_by_side(
            lambda: on_folds(lambda scorer: _FoldData(self, records, scorer, started), scorers),
            lambda: _Binned(self, records, folds, started) if with_whole else None,
        )
        usual = self._sized(usual_size(len(records)))
        found: list[tuple[Trial, _Booster | None]] = []

        def attempt(style: Settings) -> tuple[int, float]:
            learner = replace(usual, **style)
            whole = _Booster(learner, binned) if binned else None
            trial, explained = learner._stopped(records, fold_data, whole)
            how = {"start": "effects"} if started and not self.start else {}
            found.append((replace(trial, settings=style | how), whole))
            return trial.points[trial.chosen].settings["trees"], explained

        self._explore(len(records), bool(started), attempt)
        return min(found, key=lambda own: own[0].loss)

    def _head_started(self, records: Records, folds: Folds) -> set[str]:
        """The predictors whose main effects come before the trees."""
        rows = np.flatnonzero(folds.block) if folds else np.arange(len(records))
        is_left_to_us = (
            self.is_open and not (self.learning_rate or self.start) and len(rows) >= HEAD_START_FROM
        )
        if not (is_left_to_us or self.start == "effects") or self.family.name == "multinomial":
            return set()
        rows = rows[:: max(len(rows) // HEAD_START_FROM, 1)]
        free = [name for name in self.predictors if name not in self.monotone]
        sample = records.only(free).take(rows)
        if not np.ptp(sample.rate):
            return set()
        target, (ranking, matrix) = (
            Target.learn(self.family, sample),
            learn_ranking(sample, folds.within(rows), MOST_RANKS),
        )
        labelled = matrix, target.labels(sample), tempered(record_weights(sample))
        effects = MainEffects.fit(target.linked, ranking, free, labelled)
        return effects.smooth_predictors() if effects else set()

    def _explore(
        self, size: int, has_head_start: bool, attempt: Callable[[Settings], tuple[int, float]]
    ) -> None:
        """`attempt` tries a style, and gives its number of trees and the share of deviance explained."""
        larger = self._open_among(LARGER) if self._sized(LARGER) != self._sized(usual_size(size)) else {}
        if not self.learning_rate and (rate := usual_rate(size, has_head_start)) != SLOW_RATE:
            # Long steps do no harm in much noise. They do if noise is low, or a few of them are all it takes.
            trees, explained = attempt({"learning_rate": rate})
            if explained >= LITTLE_NOISE:
                attempt(larger | {"learning_rate": usual_rate(size, False) / 2})
            elif trees < FEW_TREES and not has_head_start:
                attempt({})
            return
        # Few records cannot say just where to cut, and cuts at random average to a smoother curve.
        styles: list[Settings] = [{"cuts": "random"}, {}] if size < FEW_RECORDS else [{}]
        # Cautious trees first. Where they find a strong signal, bolder ones may find more of it.
        for style in [*styles, larger] if larger else styles:
            if attempt(style)[1] < STRONG_SIGNAL:
                break

    def _open_among(self, size: Settings) -> Settings:
        """Those of the settings that the protocol leaves to us."""
        given = {"leaves": self.leaves or self.depth, "min_leaf": self.min_leaf}
        return {name: value for name, value in size.items() if not given[name]}

    def _sized(self, size: Settings) -> "Boosting":
        return replace(self, **self._open_among(size))

    def _stopped(
        self, records: Records, fold_data: list["_FoldData"], whole: "_Booster | None"
    ) -> tuple[Trial, float]:
        """Also gives the share of the held-out deviance that the best number of trees explains.

        `whole` follows the best number so far, which never falls, and so it ends with just that many.
        """
        growers = each(partial(_Grower, self), fold_data)
        sizes, metric = [data.scorer.size for data in fold_data], fold_data[0].scorer.metric
        rounds: list[int] = []
        curve: list[Array] = []
        patience = int(np.clip(3 / (self.learning_rate or SLOW_RATE), 10, 300))
        last_gain, lows, chosen, best = 0, np.full(2, np.inf), 0, 0
        least = (
            4 if len(records) >= MANY_RECORDS else 2 if len(records) >= ONE_FOLD_FROM else 1
        )  # rounds between looks, each of which costs one
        while not rounds or (rounds[-1] < min(last_gain + patience, MOST_TREES)):
            done = rounds[-1] if rounds else 0
            more = min(int(np.clip(done // 10, least, 10)), MOST_TREES - done)
            rounds.append(done + more)
            steps = [partial(grower.advance, more) for grower in growers]
            following = [partial(whole.grow_to, best)] if whole else []
            scores = np.array(side_by_side(*steps, *following)[: len(growers)])
            curve.append(np.array([pooled(sizes, column, metric) for column in scores.T]))
            # Progress is a new low in the metric, or in the family's own deviance, which is smooth.
            if (curve[-1][:2] + 1e-6 * np.abs(curve[-1][:2]) < lows).any():
                last_gain, lows = rounds[-1], np.fmin(lows, curve[-1][:2])
            chosen = int(np.lexsort(np.array(curve).T[1::-1])[0])
            best = rounds[chosen]
            if (
                rounds[-1] >= last_gain + patience / 4
                and (curve[-1][:2] > lows + CLEAR_RISE * np.abs(lows)).all()
            ):
                break
        if whole:
            whole.grow_to(best)
        held_out, _, fitting = np.array(curve).T
        ladder = [{"trees": count} for count in rounds]
        trial = make_trial(metric.on(Observed.of(records)), ladder, held_out, fitting, chosen)
        return trial, float(np.mean([grower.explained() for grower in growers]))


def usual_rate(records: int, has_head_start: bool) -> float:
    rate = max((rate for least, rate in RATES.items() if records >= least), default=SLOW_RATE)
    return min(2 * rate, FASTEST_RATE) if has_head_start and records >= HEAD_START_FROM else rate


def usual_size(records: int) -> Settings:
    leaves = 4 if records < FEW_RECORDS else 8 if records < 20_000 else 16 if records < MANY_RECORDS else 31
    return {"leaves": leaves, "min_leaf": int(np.clip(records // 200, 5, 100)) if records > 20 else 1}


class _Binned:
    """The records as LightGBM takes them. Identical rows are joined, which changes no sum that it uses."""

    def __init__(self, learner: Boosting, records: Records, folds: Folds, started: set[str]) -> None:
        family = learner.family
        family.check(records)
        self.size, self.target = len(records), Target.learn(family, records)
        is_costly = len(learner.predictors) * len(self.target.classes) > COSTLY
        ranks = FEWER_RANKS if is_costly else MOST_RANKS
        self.ranking, matrix = learn_ranking(records.only(learner.predictors), folds, ranks)
        label, weight = self.target.labels(records), record_weights(records)
        self.cells = cells = find_cells([*matrix.T, *([label] if family.has_classes else [])])
        label = label[cells.example] if family.has_classes else cells.means(label, weight)
        self.weight = cells.sums(weight)
        self.ordinary_weight = cells.sums(tempered(weight)) if family.has_classes else self.weight
        matrix = matrix[cells.example]
        labelled = matrix, label, self.weight
        if started and (effects := MainEffects.fit(self.target.linked, self.ranking, started, labelled)):
            self.target = replace(self.target, head_start=effects.start)
        starts = self.target.starts(matrix)
        self.dataset = dataset(self.ranking, matrix, label, weight=self.weight, init_score=starts)


class _Booster:
    def __init__(self, learner: Boosting, data: _Binned) -> None:
        sized = learner._sized(usual_size(data.size))
        self.data, self.fewest = data, sized.min_leaf or 1
        leaves = min(sized.leaves or 4096, data.size / self.fewest)
        settings = data.target.settings() | {"learning_rate": sized.learning_rate or SLOW_RATE}
        settings |= {"extra_trees": sized.cuts == "random", "extra_seed": sized.seed % 2**30}
        self.model = booster(sized, sized.directions(data.ranking), data.dataset, leaves, **settings)
        self.rounds, self.information = 0, np.inf

    def fitted(self, records: Records) -> Fitted:
        data, model = self.data, self.model
        as_fitted = data.target.rates_of_means(current(model, 0))[data.cells.of_record]
        text = storable(model, model.num_trees() * model.params["num_leaves"])
        boosted = Boosted(
            ranking=data.ranking, models=(text,), trees=model.current_iteration(), target=data.target
        )
        return boosted.balanced(data.target.family, records, as_fitted)

    def grow_to(self, rounds: int) -> None:
        while self.rounds < rounds:
            if not self.rounds or (self.data.target.family.has_classes and self.rounds % 10 == 0):
                self._limit_leaves()
            self.rounds += 1
            grow(self.model, 1)

    def _limit_leaves(self) -> None:
        """As classes are told apart each record holds less information, and the limit must follow."""
        information = self.data.target.information(current(self.model, 0), self.data.ordinary_weight)
        # With no feature to split on, LightGBM refuses any change of settings.
        if information < 0.8 * self.information and self.data.ranking.features:
            self.information = max(information, 1e-9)
            limit = (self.fewest - 0.01) * self.information
            self.model.reset_parameter({"min_sum_hessian_in_leaf": limit})


class _FoldData:
    """One fold's records, encoded by what its fitting records alone have shown."""

    def __init__(self, learner: Boosting, records: Records, scorer: FoldScorer, started: set[str]) -> None:
        fitting = records.only(learner.predictors).take(scorer.fold.fit)
        self.scorer, self.mean, self.floor = scorer, fitting.mean_rate(), floor_of(learner.family, fitting)
        self.binned = binned = _Binned(learner, fitting, scorer.inner_folds, started)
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


class _Grower:
    """One fold's booster."""

    def __init__(self, learner: Boosting, data: _FoldData) -> None:
        self.data, self.family, self.checks = data, learner.family, 0
        self.booster = _Booster(learner, data.binned)
        self.model = self.booster.model
        self.model.add_valid(data.held, "held")
        self.best_rates, self.least = np.full(data.scorer.held.rate.shape, data.mean), np.inf

    def advance(self, rounds: int) -> tuple[float, float, float]:
        """The loss when held out, the same by a smooth measure, and loss on fitting records."""
        self.booster.grow_to(self.booster.rounds + rounds)
        data, scorer, target = self.data, self.data.scorer, self.data.binned.target
        as_fitted = target.rates_of_means(current(self.model, 0))
        balance = Balance.to_mean(self.family, data.mean, data.floor, as_fitted, data.binned.weight)
        rates = balance.apply(target.rates_of_means(current(self.model, 1)))[data.held_cells.of_record]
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
