"""A random forest. Each leaf predicts its records' weighted mean, under every family."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..cohort.records import Array, Records
from ..features.table import Table
from ..partitions.split import Folds
from ..scoring.metrics import Metric
from .boosters import Ensemble, Scale, TreeLearner, booster, current, dataset, grow, portable
from .parallel import each
from .tuning import Judge, Trial, first_enough, make_trial, observed_in, pooled

GROVES = 4  # grown side by side; a fixed number, so that the forest is the same on any machine
PILOT_TREES = 24
ENOUGH_HELD_OUT = 10_000
IN_BAG = 0.632  # the share of distinct records in a bootstrap sample
MOST_IN_BAG = 100_000  # LightGBM's time for a tree grows with the square of its leaves
FEATURES = 0.5  # the share of the predictors that each split may choose from
HISTOGRAM_MEGABYTES = 48  # left alone, LightGBM keeps a histogram for every leaf
LEAF_SIZES = (3000, 1000, 300, 100, 40, 20, 10, 5, 2, 1)


@dataclass(frozen=True, eq=False)
class Grown(Ensemble):
    grove_sizes: tuple[int, ...]
    prior: Array
    keeps_positive: bool

    def combine(self, outputs: list[Array]) -> Array:
        by_grove = np.array(outputs).reshape(len(self.grove_sizes), -1, len(outputs[0]))
        rates = self.scale.back(np.average(by_grove, axis=0, weights=self.grove_sizes)).T
        if self.keeps_positive:
            # The mean counts as one more tree, so that no rate or chance is exactly zero.
            rates = (self.trees * np.maximum(rates, 0) + self.prior) / (self.trees + 1)
        return rates[:, 0] if rates.shape[1] == 1 else rates / rates.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Forest(TreeLearner):
    trees: int = 200
    libraries = ("lightgbm",)

    @property
    def is_open(self) -> bool:
        return self.min_leaf is None

    def fit(self, records: Records, folds: Folds) -> Grown:
        return self._grow(_Binned(self, records), GROVES)

    def _grow(self, data: "_Binned", groves: int) -> Grown:
        size = len(data.records)
        sizes = [len(part) for part in np.array_split(np.arange(self.trees), min(groves, self.trees))]
        in_bag = min(IN_BAG, MOST_IN_BAG / size)
        leaves = self.leaves or int(np.clip(in_bag * size / (self.min_leaf or 1), 2, 131_072))

        def grow_grove(job: tuple[int, Any]) -> tuple[Any, Array]:
            grove, labelled = job
            model = booster(
                self,
                labelled,
                objective="regression",
                boosting="rf",
                bagging_freq=1,
                bagging_fraction=in_bag,
                feature_fraction_bynode=FEATURES,
                num_leaves=leaves,
                min_data_in_leaf=self.min_leaf,
                min_data_per_group=self.min_leaf,
                cat_l2=0,
                cat_smooth=min(10, self.min_leaf or 1),
                min_sum_hessian_in_leaf=1e-9,
                histogram_pool_size=HISTOGRAM_MEGABYTES,
                bagging_seed=(self.seed + 7919 * grove) % 2**30,
                feature_fraction_seed=(self.seed + 104_729 * grove) % 2**30,
            )
            grow(model, sizes[grove])
            own = current(model, 0)
            return portable(
                model, leaves * self.trees * len(data.datasets) if groves == GROVES else 10**9
            ), own

        jobs = [(grove, labelled) for grove in range(len(sizes)) for labelled in data.datasets]
        models, own = zip(*each(grow_grove, jobs), strict=True)
        prior = np.atleast_1d(data.records.mean_rate())
        forest = Grown(
            data.table,
            models,
            data.scale,
            self.trees,
            np.zeros(0),
            tuple(sizes),
            prior,
            self.family.name != "gaussian",
        )
        return replace(forest, own_rate=forest.combine(list(own)))

    def trial(self, records: Records, folds: Folds, metric: Metric) -> Trial:
        """Small forests with ever smaller leaves, until the held-out error turns up."""
        judges = [
            Judge(records, folds, position, metric) for position in first_enough(folds, ENOUGH_HELD_OUT, 1)
        ]
        binned = each(lambda judge: _Binned(self, records.take(judge.fold.fit)), judges)
        smallest = min(len(judge.fold.fit) for judge in judges)
        ladder, curve = [], []
        for size in [size for size in LEAF_SIZES if 12 * size <= smallest] or [1]:
            pilot = replace(self, min_leaf=size, trees=PILOT_TREES)
            scores = np.array(each(partial(pilot._judged, self.trees), zip(binned, judges, strict=True)))
            ladder.append({"min_leaf": size})
            curve.append([pooled([judge.size for judge in judges], column, metric) for column in scores.T])
            if len(curve) > 1 and curve[-1][0] > curve[-2][0]:
                break
        held_out, fitting = np.array(curve).T
        return make_trial(metric.on(observed_in(records)), ladder, held_out, fitting)

    def _judged(self, full_size: int, fold: "tuple[_Binned, Judge]") -> tuple[float, float]:
        """Excess error falls as one over a forest's size, so two halves show where a full one would be."""
        data, judge = fold
        forest = self._grow(data, 2)
        width = len(forest.models) // 2
        halves = [
            replace(forest, models=forest.models[i * width :][:width], grove_sizes=(1,)) for i in (0, 1)
        ]
        rates = [half.rate(judge.held.inputs) for half in halves]
        whole, half = (
            judge.held_out((rates[0] + rates[1]) / 2),
            np.mean([judge.held_out(own) for own in rates]),
        )
        expected = (
            whole - (half - whole) * (1 - self.trees / full_size)
            if judge.scorers[0].metric.base != "error_rate"
            else whole
        )
        return float(expected), judge.on_fitting(
            forest.own_rate[np.searchsorted(judge.fold.fit, judge.fitting_rows)]
        )


class _Binned:
    def __init__(self, learner: Forest, records: Records) -> None:
        learner.family.check(records)
        self.records, self.table = records, Table.learn(records.only(learner.predictors))
        self.scale = Scale() if learner.family.has_classes else Scale.standard(records)
        matrix, weight = self.table.matrix(records.inputs), records.mass / records.mass.mean()
        labels = np.ascontiguousarray(
            (records.rate.reshape(len(records), -1).T - self.scale.centre) / self.scale.unit
        )
        # Every split scans every bin, which is most of the time when there are many predictors and leaves.
        bins = 63 if len(self.table.names) > 10 and len(records) > 20_000 else 127
        self.datasets = [
            dataset(learner, self.table, matrix, label, weight, max_bin=bins) for label in labels
        ]
