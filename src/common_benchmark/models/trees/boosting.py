"""Gradient boosting, stopped early on the folds' pooled curve."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from ...core.parallel import each, side_by_side
from ...core.records import Records
from ...features.ranking import learn_ranking
from ...features.weights import tempered
from ...partitions.resample import Folds
from ...scoring.metric import Metric
from ..base import Fitted, Settings, Trial
from ..linear.fitted import SOLVER_LIBRARIES
from ..tuning import on_folds
from .boosters import (
    FEW_RECORDS,
    MOST_RANKS,
    fold_scorers,
    record_weights,
)
from .growing import MANY_RECORDS, SLOW_RATE, Binned, Booster, Growth, usual_size
from .head_start import MainEffects
from .stopping import ENOUGH_HELD_OUT, FoldData, Grower, stopped
from .target import Target

LARGER = {"leaves": 31, "min_leaf": 5}
HEAD_START_FROM, ONE_FOLD_FROM, NO_REFIT_FROM = 20_000, 50_000, 2_000_000  # records
RATES = {50_000: 0.1, MANY_RECORDS: 0.15, 400_000: 0.2}  # from so many records
FASTEST_RATE, FEW_TREES = 0.3, 8
STRONG_SIGNAL, LITTLE_NOISE = 0.3, 0.8  # shares of the held-out deviance that are explained


@dataclass(frozen=True)
class Boosting(Growth):
    trees: int | None = None
    start: Literal["mean", "effects"] | None = None
    libraries = ("lightgbm", *SOLVER_LIBRARIES)

    @property
    def is_open(self) -> bool:
        return self.trees is None

    def fit(self, records: Records, folds: Folds) -> Fitted:
        booster = Booster(self, Binned(self, records, folds, self._head_started(records, folds)))
        booster.grow_to(self.trees or 0)
        return booster.fitted(records)

    def trial(self, records: Records, folds: Folds, metric: Metric) -> Trial:
        return self._tried(records, folds, metric, wants_model=False)[0]

    def trial_and_fit(self, records: Records, folds: Folds, metric: Metric) -> tuple[Trial, Fitted | None]:
        """Where one fold is enough to stop on, the fit on all the records grows beside it.

        On millions, the stopping fit is as good as that one would be, and is the model.
        """
        trial, grown = self._tried(records, folds, metric, wants_model=len(records) >= ONE_FOLD_FROM)
        return trial, grown.fitted(records) if grown else None

    def _tried(
        self, records: Records, folds: Folds, metric: Metric, wants_model: bool
    ) -> tuple[Trial, Booster | Grower | None]:
        wanted = (ENOUGH_HELD_OUT // 2, 1) if len(records) >= ONE_FOLD_FROM else (ENOUGH_HELD_OUT, 2)
        scorers, started = side_by_side(
            lambda: fold_scorers(records, folds, metric, *wanted), lambda: self._head_started(records, folds)
        )
        has_all = len(scorers) == 1 and len(scorers[0].fold.fit) + len(scorers[0].held_rows) == len(records)
        has_most = has_all and len(scorers[0].fold.fit) >= 0.75 * len(records)
        is_refitted = wants_model and not (has_most and len(records) >= NO_REFIT_FROM)
        fold_data, binned = side_by_side(
            lambda: on_folds(lambda scorer: FoldData(self, records, scorer, started), scorers),
            lambda: Binned(self, records, folds, started) if is_refitted else None,
        )
        usual = self.sized(usual_size(len(records)))
        found: list[tuple[Trial, Booster | Grower | None]] = []

        def attempt(style: Settings) -> tuple[int, float]:
            learner = replace(usual, **style)
            growers, whole = (
                each(partial(Grower, learner), fold_data),
                Booster(learner, binned) if binned else None,
            )
            trial = stopped(learner, records, growers, whole)
            how = {"start": "effects"} if started and not self.start else {}
            found.append(
                (replace(trial, settings=style | how), (whole or growers[0]) if wants_model else None)
            )
            explained = float(np.mean([grower.explained() for grower in growers]))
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
        target = Target.learn(self.family, sample)
        ranking, matrix = learn_ranking(sample, folds.within(rows), MOST_RANKS)
        labelled = matrix, target.labels(sample), tempered(record_weights(sample))
        effects = MainEffects.fit(target.linked, ranking, free, labelled)
        return effects.smooth_predictors() if effects else set()

    def _explore(
        self, size: int, has_head_start: bool, attempt: Callable[[Settings], tuple[int, float]]
    ) -> None:
        """`attempt` tries a style, and gives its number of trees and the share of deviance explained."""
        larger = self.open_among(LARGER) if self.sized(LARGER) != self.sized(usual_size(size)) else {}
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


def usual_rate(records: int, has_head_start: bool) -> float:
    rate = max((rate for least, rate in RATES.items() if records >= least), default=SLOW_RATE)
    return min(2 * rate, FASTEST_RATE) if has_head_start and records >= HEAD_START_FROM else rate
