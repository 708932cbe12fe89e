"""A random forest. Each leaf predicts its records' weighted mean, under every family."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..cohort.records import Array, Records
from ..features.ranking import Ranking, learn_ranking
from ..features.weights import HEAVIEST, tempered
from ..partitions.folds import Folds
from ..scoring.metrics import Metric
from .base import Settings, Trial
from .boosters import (
    MOST_RANKS,
    Ensemble,
    Scale,
    TreeLearner,
    booster,
    current,
    dataset,
    grow,
    judges_for,
    portable,
    record_weights,
)
from .parallel import each
from .tuning import Judge, make_trial, observed_in, pooled

GROVES = 4  # grown side by side; a fixed number, so that the forest is the same on any machine
PILOT_TREES = 24
ENOUGH_HELD_OUT = 10_000
IN_BAG = 0.632  # the share of distinct records in a bootstrap sample
MOST_IN_BAG = 100_000  # LightGBM's time for a tree grows with the square of its leaves
LEAF_SIZES = (3000, 1000, 300, 100, 40, 20, 10, 5, 2, 1)


@dataclass(frozen=True, eq=False, kw_only=True)
class Grown(Ensemble):
    scales: tuple[Scale, ...]  # one, or one for each class
    grove_sizes: tuple[int, ...]
    keeps_positive: bool

    def rates_of(self, matrix: Array) -> Array:
        return self.combine(self.outputs(matrix))

    def outputs(self, matrix: Array) -> list[Array]:
        """Of each grove, for each class."""
        views = matrix, _mirrored(self.ranking, matrix)
        grove_of = np.arange(len(self.boosters)) // len(self.scales)
        return [
            model.predict(views[grove % 2], num_threads=1)
            for grove, model in zip(grove_of, self.boosters, strict=True)
        ]

    def combine(self, outputs: list[Array]) -> Array:
        by_grove = np.array(outputs).reshape(len(self.grove_sizes), len(self.scales), -1)
        means = np.average(by_grove, axis=0, weights=self.grove_sizes)
        rates = np.stack([scale.back(mean) for scale, mean in zip(self.scales, means, strict=True)], axis=1)
        if self.keeps_positive:
            # The mean counts as one more tree, so that no rate or chance is exactly zero.
            prior = [scale.centre for scale in self.scales]
            rates = (self.trees * np.maximum(rates, 0) + prior) / (self.trees + 1)
        return rates[:, 0] if rates.shape[1] == 1 else rates / rates.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Forest(TreeLearner):
    trees: int = 200
    predictor_share: float | None = None  # of which each split may choose
    libraries = ("lightgbm",)

    @property
    def is_open(self) -> bool:
        return self.min_leaf is None

    def fit(self, records: Records, folds: Folds) -> Grown:
        forest, as_fitted = self._grow(_Binned(self, records, folds), GROVES)
        return forest.balanced(self.family, records, as_fitted)

    def _grow(self, data: "_Binned", groves: int) -> tuple[Grown, Array]:
        """The forest, and its rates for the fitting records."""
        sizes = [len(part) for part in np.array_split(np.arange(self.trees), min(groves, self.trees))]
        in_bag, fewest = min(IN_BAG, MOST_IN_BAG / data.size), self.min_leaf or 1
        leaves = int(min(self.leaves or np.inf, in_bag * data.size / fewest))
        all_leaves = leaves * self.trees * len(data.scales) if groves == GROVES else 10**9

        def grow_grove(job: tuple[int, Any]) -> tuple[Any, Array]:
            grove, labelled = job
            model = booster(
                self,
                [-way if grove % 2 else way for way in self.directions(data.ranking)],
                labelled,
                leaves,
                objective="regression",
                boosting="rf",
                bagging_freq=1,
                bagging_fraction=in_bag,
                feature_fraction_bynode=self.predictor_share or data.usual_share,
                min_sum_hessian_in_leaf=fewest - 0.5,
                min_gain_to_split=1e-12,
                bagging_seed=(self.seed + 7919 * grove) % 2**30,
                feature_fraction_seed=(self.seed + 104_729 * grove) % 2**30,
            )
            grow(model, sizes[grove])
            as_fitted = current(model, 0)[: data.size]
            return portable(model, all_leaves), as_fitted

        jobs = [(grove, labelled) for grove in range(len(sizes)) for labelled in data.datasets[grove % 2]]
        models, outputs = zip(*each(grow_grove, jobs), strict=True)
        forest = Grown(
            ranking=data.ranking,
            models=models,
            trees=self.trees,
            scales=data.scales,
            grove_sizes=tuple(sizes),
            keeps_positive=self.family.name != "gaussian",
        )
        return forest, forest.combine(list(outputs))

    def trial(self, records: Records, folds: Folds, metric: Metric) -> Trial:
        """Small forests with ever smaller leaves, until the held-out error turns up. Then the other share."""
        judges = judges_for(records, folds, metric, ENOUGH_HELD_OUT, 1)
        binned = each(lambda judge: _Binned(self, records.take(judge.fold.fit), judge.inner_folds), judges)

        def errors(settings: Settings) -> list[Array]:
            pilot = replace(self, trees=PILOT_TREES, **settings)
            scores = np.array(each(partial(pilot._judged, self.trees), zip(binned, judges, strict=True)))
            return [pooled([judge.size for judge in judges], column, metric) for column in scores.T]

        smallest = min(data.size for data in binned)
        ladder, curve = [], []
        for size in [size for size in LEAF_SIZES if 12 * size <= smallest] or [1]:
            ladder.append({"min_leaf": size})
            curve.append(errors(ladder[-1]))
            # On few records the pilots are noisy and cheap, so one rise does not end the search.
            rises = np.diff([held_out for held_out, _ in curve]) > 1e-4 * abs(curve[0][0])
            if rises.sum() >= (2 if smallest < ENOUGH_HELD_OUT else 1):
                break
        held_out, fitting = np.array(curve).T
        trial = make_trial(metric.on(observed_in(records)), ladder, held_out, fitting)
        for share in {0.5, 1.0} - {binned[0].usual_share}:
            other = {"predictor_share": share}
            if (badness := float(errors(ladder[trial.chosen] | other)[0])) < trial.badness:
                return replace(trial, badness=badness, settings=other)
        return trial

    def _judged(self, full_size: int, fold: "tuple[_Binned, Judge]") -> tuple[float, float]:
        """Excess error falls as one over a forest's size, so two halves show where a full one would be."""
        data, judge = fold
        forest, as_fitted = self._grow(data, 2)
        width = len(data.scales)
        outputs = forest.outputs(data.ranking.matrix(judge.held.inputs))
        half = replace(forest, grove_sizes=(1,))
        rates = [half.combine(outputs[:width]), half.combine(outputs[width:])]
        expected = judge.held_out((rates[0] + rates[1]) / 2)
        if judge.scorers[0].metric.base != "error_rate":
            of_a_half = np.mean([judge.held_out(own) for own in rates])
            expected -= (of_a_half - expected) * (1 - self.trees / full_size)
        return float(expected), judge.on_fitting(
            as_fitted[np.searchsorted(judge.fold.fit, judge.fitting_rows)]
        )


class _Binned:
    def __init__(self, learner: Forest, records: Records, folds: Folds) -> None:
        learner.family.check(records)
        self.size = len(records)
        # Every split scans every rank, which is most of the time when there are many predictors and leaves.
        ranks = 87 if len(learner.predictors) > 10 and self.size > 20_000 else 127
        self.ranking, matrix = learn_ranking(records.only(learner.predictors), folds, ranks, True)
        # LightGBM stops at a node where none of the features that it drew can be split.
        self.usual_share = 0.5 if np.count_nonzero(matrix.max(axis=0) > 8) > 5 else 1.0
        # LightGBM's tree without a split predicts zero, so zero must be the mean.
        outcomes = records.rate.reshape(self.size, -1).T
        self.scales = tuple(Scale.standard(outcome, tempered(records.mass)) for outcome in outcomes)
        rows, weight = _with_copies(record_weights(records))
        matrix = matrix[rows] if len(rows) > self.size else matrix
        labels = [scale.forth(outcome)[rows] for scale, outcome in zip(self.scales, outcomes, strict=True)]
        self.datasets = [
            [dataset(self.ranking, view, label, weight=weight) for label in labels]
            for view in (matrix, _mirrored(self.ranking, matrix))
        ]


def _mirrored(ranking: Ranking, matrix: Array) -> Array:
    """LightGBM cuts a gap between records at its upper end, so every other grove sees the ranks reversed."""
    mirrored = MOST_RANKS - matrix
    mirrored[:, ranking.unordered] = matrix[:, ranking.unordered]
    return mirrored


def _with_copies(weight: Array) -> tuple[Array, Array]:
    """A very heavy record is shared among several rows, so that every tree draws some of it."""
    copies = np.minimum(np.ceil(weight / HEAVIEST), 20).astype(int)
    rows = np.append(np.arange(len(weight)), np.repeat(np.arange(len(weight)), copies - 1))
    return rows, (weight / copies)[rows]
