"""A random forest. Each leaf predicts its records' weighted mean, under every family."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from ...core.libraries import load
from ...core.parallel import each
from ...core.records import Array, Records
from ...features.ranking import Ranking, learn_ranking
from ...features.weights import HEAVIEST, tempered
from ...partitions.resample import Folds
from ...scoring.decisions import AtThreshold
from ...scoring.metric import Metric, Observed
from ..balance import Balance
from ..base import Settings, Trial
from ..tuning import FoldScorer, held_out_share, make_trial, on_folds, pooled
from .boosters import (
    FEW_RECORDS,
    MOST_RANKS,
    Ensemble,
    Scale,
    TreeLearner,
    booster,
    current,
    dataset,
    fold_scorers,
    grow,
    record_weights,
    storable,
)
from .nodes import JointTrees

GROVES = 4  # grown side by side; a fixed number, so that the forest is the same on any machine
ENOUGH_HELD_OUT = 10_000
IN_BAG = 0.632  # the share of distinct records in a bootstrap sample
MOST_IN_BAG = 100_000  # LightGBM's time for a tree grows with the square of its leaves
MANY_RECORDS = 20_000
MANY_LEAVES = 600  # beyond which a tree gets a third of those possible, and its weakest splits go unmade
STRETCHES = (1.0, 1.05, 1.1, 1.2, 1.35, 1.5)
LEAF_SIZES = (3000, 1000, 300, 100, 40, 20, 10, 5, 2, 1)


@dataclass(frozen=True, eq=False, kw_only=True)
class Grown(Ensemble):
    scales: tuple[Scale, ...]  # one, or one for each class
    grove_sizes: tuple[int, ...]
    is_binary: bool
    keeps_positive: bool
    outcome_range: tuple[float, float]
    stretch: float
    joint: tuple[JointTrees, ...]  # none, or some for each grove

    def rates_of(self, matrix: Array) -> Array:
        return self.combine(self.outputs(matrix))

    def outputs(self, matrix: Array) -> list[Array]:
        """Of each grove, for each class."""
        views = matrix, _mirrored(self.ranking, matrix)
        grove_of = np.arange(len(self.boosters)) // len(self.scales)
        outputs = [
            model.predict(views[grove % 2], num_threads=1)
            for grove, model in zip(grove_of, self.boosters, strict=True)
        ]
        return self.with_joint(outputs, matrix)

    def with_joint(self, outputs: Sequence[Array], matrix: Array) -> list[Array]:
        if not self.joint:
            return list(outputs)
        others = [
            scale.forth(chances)
            for grove in self.joint
            for scale, chances in zip(self.scales, grove.chances(matrix).T, strict=True)
        ]
        return [(own + other) / 2 for own, other in zip(outputs, others, strict=True)]

    def combine(self, outputs: list[Array]) -> Array:
        by_grove = np.array(outputs).reshape(len(self.grove_sizes), len(self.scales), -1)
        means = np.average(by_grove, axis=0, weights=self.grove_sizes)
        rates = np.stack([scale.back(mean) for scale, mean in zip(self.scales, means, strict=True)], axis=1)
        overall = np.array([scale.centre for scale in self.scales])
        if not self.keeps_positive:
            return np.clip(overall + self.stretch * (rates - overall), *self.outcome_range)[:, 0]
        rates = np.clip(rates, *self.outcome_range)
        if self.stretch != 1:
            rates = self._stretched_ratios(rates, overall)
        if self.outcome_range[0] == 0:  # the mean counts as one more tree, so that nothing is ruled out
            rates = (self.trees * rates + overall) / (self.trees + 1)
        return rates[:, 0] if rates.shape[1] == 1 else rates / rates.sum(axis=1, keepdims=True)

    def _stretched_ratios(self, rates: Array, overall: Array) -> Array:
        def stretched(values: Array, mean: Array) -> Array:
            return mean * (values / np.where(mean > 0, mean, 1)) ** self.stretch

        found = stretched(rates, overall)
        if self.is_binary:
            return found / (found + stretched(1 - rates, 1 - overall))
        return found if len(overall) == 1 else found / np.maximum(found.sum(axis=1, keepdims=True), 1e-300)


@dataclass(frozen=True)
class Forest(TreeLearner):
    trees: int = 200
    predictor_share: float | None = None  # of which each split may choose
    stretch: float = 1.0  # of the predictions away from their mean, towards which averaging pulls them

    @property
    def libraries(self) -> tuple[str, ...]:
        return ("lightgbm", "sklearn.ensemble") if self.family.name == "multinomial" else ("lightgbm",)

    @property
    def is_open(self) -> bool:
        return self.min_leaf is None

    def fit(self, records: Records, folds: Folds) -> Grown:
        forest, as_fitted = self._grow(_Binned(self, records, folds), GROVES)
        return forest.balanced(self.family, records, as_fitted)

    def _grow(self, data: _Binned, groves: int) -> tuple[Grown, Array]:
        """The forest, and its rates for the fitting records."""
        sizes = [len(part) for part in np.array_split(np.arange(self.trees), min(groves, self.trees))]
        in_bag, fewest = min(IN_BAG, MOST_IN_BAG / data.size), self.min_leaf or 1
        possible = in_bag * data.size / fewest
        leaves = int(min(self.leaves or max(possible / 3, MANY_LEAVES), possible))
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
                # With equal weights this is the same limit, and spares the search in leaves too small to
                # split.
                min_data_in_leaf=fewest if data.size > MANY_RECORDS and not np.ptp(data.weight) else 0,
                min_gain_to_split=1e-12,
                bagging_seed=(self.seed + 7919 * grove) % 2**30,
                feature_fraction_seed=(self.seed + 104_729 * grove) % 2**30,
            )
            grow(model, sizes[grove])
            as_fitted = _as_fitted(model, data.views[grove % 2])[: data.size]
            return storable(model, all_leaves), as_fitted

        jobs = [(grove, labelled) for grove in range(len(sizes)) for labelled in data.datasets[grove % 2]]
        models, outputs = zip(*each(grow_grove, jobs), strict=True)
        forest = Grown(
            ranking=data.ranking,
            models=models,
            trees=self.trees,
            scales=data.scales,
            grove_sizes=tuple(sizes),
            is_binary=self.family.name == "binomial",
            outcome_range=data.outcome_range,
            stretch=self.stretch,
            keeps_positive=self.family.name != "gaussian",
            joint=self._joint_trees(data, sizes),
        )
        return forest, forest.combine(forest.with_joint(outputs, data.matrix))

    def _joint_trees(self, data: _Binned, sizes: list[int]) -> tuple[JointTrees, ...]:
        """LightGBM grows trees for one class at a time, and a rare class gains from the others' splits."""
        if self.family.name != "multinomial" or data.size >= FEW_RECORDS:
            return ()

        def grow_grove(grove: int) -> JointTrees:
            forest = load("sklearn.ensemble").RandomForestClassifier(
                sizes[grove],
                max_depth=self.depth,
                max_leaf_nodes=self.leaves and min(self.leaves, FEW_RECORDS),
                min_samples_leaf=self.min_leaf or 1,
                max_features=self.predictor_share or data.usual_share,
                random_state=(self.seed + grove) % 2**31,
            )
            forest.fit(data.matrix, data.outcome.argmax(axis=1), data.weight)
            return JointTrees.of(forest, len(data.scales))

        return tuple(map(grow_grove, range(len(sizes))))

    def trial(self, records: Records, folds: Folds, metric: Metric) -> Trial:
        """Small forests with ever smaller leaves, until the error turns up. Then the other settings."""
        scorers = fold_scorers(records, folds, metric, ENOUGH_HELD_OUT, 1)
        binned = on_folds(
            lambda scorer: _Binned(self, records.take(scorer.fold.fit), scorer.inner_folds), scorers
        )
        sizes, smallest = [scorer.size for scorer in scorers], min(data.size for data in binned)

        def piloted(settings: Settings) -> list[_Pilot]:
            return each(
                lambda fold: _Pilot(replace(self, **settings), *fold), zip(binned, scorers, strict=True)
            )

        def error(pilots: list[_Pilot], stretch: float = 1.0) -> float:
            return float(pooled(sizes, np.array([pilot.held_out(stretch) for pilot in pilots]), metric))

        ladder: list[Settings] = []
        rungs, held_out, fitting = [], [], []
        for size in [size for size in LEAF_SIZES if 12 * size <= smallest] or [1]:
            ladder.append({"min_leaf": size})
            rungs.append(piloted(ladder[-1]))
            held_out.append(error(rungs[-1]))
            fitting.append(pooled(sizes, np.array([pilot.on_fitting for pilot in rungs[-1]]), metric))
            # On few records the pilots are noisy and cheap, so one rise does not end the search.
            rises = np.count_nonzero(np.diff(held_out) > 1e-4 * abs(held_out[0]))
            if rises >= (2 if smallest < ENOUGH_HELD_OUT else 1):
                break
        trial = make_trial(metric.on(Observed.of(records)), ladder, np.array(held_out), np.array(fitting))
        trial = replace(trial, share=held_out_share([scorer.fold for scorer in scorers], len(records)))
        by_fold = np.array([[pilot.held_out(1) for pilot in pilots] for pilots in rungs])
        if np.isfinite(by_fold).all() and len(scorers) > 2:
            chosen = _finest_as_good(by_fold, trial.chosen)
            trial = replace(trial, chosen=chosen, loss=held_out[chosen])
        other_share = {"predictor_share": 1.0 if binned[0].usual_share < 1 else 0.5}
        shares: tuple[tuple[Settings, list[_Pilot]], ...]
        shares = ({}, rungs[trial.chosen]), (other_share, piloted(ladder[trial.chosen] | other_share))
        for (share, pilots), stretch in product(shares, STRETCHES):
            if (loss := error(pilots, stretch)) < trial.loss - 1e-9 * abs(trial.loss):
                settings = share | ({"stretch": stretch} if stretch > 1 else {})
                trial = replace(trial, loss=loss, settings=settings)
        return trial


def _finest_as_good(errors: Array, best: int) -> int:
    """Small leaves are a forest's strength, so larger ones must win by more than the folds' own noise."""
    excess = (errors - errors[best]) / (np.abs(errors).max() or 1)
    noise = excess.std(axis=1, ddof=1) / errors.shape[1] ** 0.5
    return int(np.flatnonzero(excess.mean(axis=1) <= noise)[-1])


class _Pilot:
    """A small forest on one fold, which stands in for the full one."""

    def __init__(self, learner: Forest, data: _Binned, scorer: FoldScorer) -> None:
        self.family, self.trees = learner.family, 2 * int(np.clip(15_000 // data.size, 12, 40))
        forest, as_fitted = replace(learner, trees=self.trees)._grow(data, 2)
        outputs, width = forest.outputs(data.ranking.matrix(scorer.held.inputs)), len(data.scales)
        self.scorer, self.halves = scorer, (outputs[:width], outputs[width:])
        self.forest = replace(forest, models=(), trees=learner.trees)
        self.on_fitting = scorer.on_fitting(as_fitted[np.searchsorted(scorer.fold.fit, scorer.fitting_rows)])

    def held_out(self, stretch: float) -> float:
        """Excess error falls as one over a forest's size, so two halves show where a full one would be."""
        error = self._error([*self.halves[0], *self.halves[1]], stretch)
        if isinstance(self.scorer.metric, AtThreshold):
            return error
        of_a_half = float(np.mean([self._error(half, stretch) for half in self.halves]))
        return error - (of_a_half - error) * max(1 - self.trees / self.forest.trees, 0)

    def _error(self, outputs: list[Array], stretch: float) -> float:
        groves = replace(self.forest, grove_sizes=(1,) * (len(outputs) // len(self.forest.scales)))
        rates = groves.combine(outputs)
        if stretch != 1:  # which must not move the total
            stretched, weight = (
                replace(groves, stretch=stretch).combine(outputs),
                self.scorer.held.rate_weight,
            )
            floor = 0 if groves.keeps_positive else groves.outcome_range[0]
            balance = Balance.to_mean(self.family, weight @ rates / weight.sum(), floor, stretched, weight)
            rates = balance.apply(stretched)
        return self.scorer.held_out(rates)


class _Binned:
    def __init__(self, learner: Forest, records: Records, folds: Folds) -> None:
        learner.family.check(records)
        self.size, self.outcome_range = len(records), (float(records.rate.min()), float(records.rate.max()))
        # Every split scans every rank, which is most of the time when there are many predictors and leaves.
        ranks = 127 if self.size <= MANY_RECORDS else 87 if len(learner.predictors) > 10 else MOST_RANKS
        self.ranking, matrix = learn_ranking(records.only(learner.predictors), folds, ranks)
        # LightGBM stops at a node where none of the features that it drew can be split.
        is_rich = np.count_nonzero(matrix.max(axis=0) > 2) > 5
        self.usual_share = (0.35 if learner.family.has_classes else 0.5) if is_rich else 1.0
        # LightGBM's tree without a split predicts zero, so zero must be the mean.
        outcomes = records.rate.reshape(self.size, -1).T
        self.scales = tuple(Scale.standard(outcome, tempered(records.rate_weight)) for outcome in outcomes)
        self.matrix, self.outcome, self.weight = matrix, records.outcome, record_weights(records)
        rows, weight = _with_copies(self.weight)
        matrix = matrix[rows] if len(rows) > self.size else matrix
        labels = [scale.forth(outcome)[rows] for scale, outcome in zip(self.scales, outcomes, strict=True)]
        self.views = matrix, _mirrored(self.ranking, matrix)
        self.datasets = [
            [dataset(self.ranking, view, label, weight=weight) for label in labels] for view in self.views
        ]


def _as_fitted(model: Any, matrix: Array) -> Array:
    """The mean that LightGBM keeps as it grows is free, but goes wrong after a tree with no split."""
    kept, probes = current(model, 0), slice(0, None, 1 + len(matrix) // 50)
    is_right = np.allclose(kept[probes], model.predict(matrix[probes], num_threads=1), rtol=1e-9, atol=1e-12)
    return kept if is_right else model.predict(matrix, num_threads=1)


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
