"""A single tree: grown by scikit-learn, and pruned by the family's deviance."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core.libraries import load
from ...core.records import Array, Inputs, Records
from ...core.words import counted, listed
from ...features.ranking import Feature, IsMissing, RankedLevels, RankedNumber, Ranking, learn_ranking
from ...features.weights import tempered
from ...partitions.resample import Folds
from ...scoring.metric import Metric
from ..balance import Balance
from ..base import Description, Fitted, Settings, Trial
from ..tuning import Ladder, LadderRates, climb
from .boosters import Scale, TreeLearner, for_scoring, record_weights
from .nodes import Nodes

MOST_RANKS = 2**20  # whole numbers that single precision holds, with the halves between them
USUAL_LEAVES = 256
SMALL_LEAF = 5
MANY_RECORDS = 20_000
# As rpart's cp: the share of the root's deviance that each further leaf must remove.
COMPLEXITIES = [1.0, *(float(f"{value:.2g}") for value in np.geomspace(0.3, 1e-6, 34)), 1e-7, 1e-8, 1e-10]
type Ranges = dict[Feature, tuple[int, int]]  # the lowest and the highest rank
EVERY_RANK = (0, MOST_RANKS)


@dataclass(frozen=True, eq=False)
class GrownTree(Fitted):
    ranking: Ranking
    nodes: Nodes
    value: Array
    records: Array
    gain: Array

    @property
    def splits(self) -> Array:
        return ~self.nodes.is_leaf

    def leaf_of(self, inputs: Inputs) -> Array:
        return self.nodes.leaf_of(self.ranking.matrix(inputs))

    def rate(self, inputs: Inputs) -> Array:
        return self.value[self.leaf_of(inputs)]

    def worthwhile(self, complexities: Array) -> Array:
        """For each node and complexity: whether the best subtree there pays for its leaves."""
        worth = np.zeros((len(self.gain), len(complexities)))
        for node in np.flatnonzero(self.splits)[::-1]:
            worth[node] = np.maximum(
                self.gain[node] - complexities + worth[self.nodes.children[node]].sum(axis=0), 0
            )
        return worth > 0

    def homes(self, splits: Array) -> Array:
        """For each node, the leaf that takes its place once only `splits` stand."""
        home = np.tile(np.arange(len(splits))[:, None], splits.shape[1])
        for node in np.flatnonzero(self.splits):
            stands = splits[node] & (home[node] == node)
            home[self.nodes.children[node]] = np.where(stands, self.nodes.children[node][:, None], home[node])
        return home

    def pruned(self, splits: Array) -> GrownTree:
        """With only these splits. The other nodes and cuts go, as they could tell of single records."""
        stands = self.homes(splits[:, None])[:, 0] == np.arange(len(splits))
        splits, feature, threshold = splits[stands], self.nodes.feature[stands], self.nodes.threshold[stands]
        children = np.where(splits[:, None], (np.cumsum(stands) - 1)[self.nodes.children[stands]], -1)
        features = list(self.ranking.features)
        for position, own in enumerate(features):
            if isinstance(own, RankedNumber):
                on_it = splits & (feature == position)
                used, threshold[on_it] = np.unique(threshold[on_it].astype(int), return_inverse=True)
                features[position] = replace(own, cuts=own.cuts[used])
        ranking, nodes = replace(self.ranking, features=tuple(features)), Nodes(children, feature, threshold)
        return GrownTree(ranking, nodes, self.value[stands], self.records[stands], self.gain[stands])

    def rules(self) -> Iterator[tuple[tuple[str, ...], int]]:
        """Each leaf, with the conditions on the way to it."""
        waiting: list[tuple[int, Ranges]] = [(0, {})]
        while waiting:
            node, ranges = waiting.pop()
            if not self.splits[node]:
                yield _conditions(ranges), node
                continue
            feature, cut = self.ranking.features[self.nodes.feature[node]], int(self.nodes.threshold[node])
            lowest, highest = ranges.get(feature, EVERY_RANK)
            waiting.append((self.nodes.children[node, 1], ranges | {feature: (cut + 1, highest)}))
            waiting.append((self.nodes.children[node, 0], ranges | {feature: (lowest, cut)}))

    def predictors(self) -> set[str]:
        return {feature.predictor for feature in self.ranking.features}

    def describe(self) -> Description:
        return Description(counted(self.nodes.is_leaf.sum(), "leaf", "leaves"))


def _conditions(ranges: Ranges) -> tuple[str, ...]:
    by_predictor: dict[str, Ranges] = {}
    for feature, span in ranges.items():
        by_predictor.setdefault(feature.predictor, {})[feature] = span
    return tuple(_condition(name, own) for name, own in by_predictor.items())


def _condition(name: str, ranges: Ranges) -> str:
    """What the ranges of one predictor's features say in its own values."""
    allowed: list[set[str]] = []
    ends, may_be_missing = [], True
    for feature, (lowest, highest) in ranges.items():
        match feature:
            case RankedLevels(levels=levels, rank_of_level=ranks):
                allowed.append(
                    {levels.labels[i] for i in np.flatnonzero((ranks >= lowest) & (ranks <= highest))}
                )
            case IsMissing() if lowest:
                return f"{name} is missing"
            case IsMissing():
                may_be_missing = False
            case RankedNumber(cuts=cuts):
                ends += [f"> {cuts[lowest - 1]:.6g}"] if lowest else []
                ends += [f"<= {cuts[highest]:.6g}"] if highest < len(cuts) else []
                holds_median = lowest <= np.searchsorted(cuts, feature.median) <= highest
                may_be_missing &= bool(feature.had_blanks and holds_median)
    if allowed:
        return (
            f"{name} is {listed(sorted(set.intersection(*allowed)), 'or') or 'a level not seen in the fit'}"
        )
    if not ends:
        return f"{name} is given"
    return f"{name} {' and '.join(ends)}" + (" or missing" if may_be_missing else "")


def _usual_min_leaf(records: int) -> int:
    return int(np.clip(records // 100, SMALL_LEAF, 50))


@dataclass(frozen=True)
class Tree(TreeLearner):
    complexity: float | None = None
    libraries = ("sklearn.tree",)

    @property
    def is_open(self) -> bool:
        return self.complexity is None

    def trial(self, records: Records, folds: Folds, metric: Metric) -> Trial:
        """Large leaves withstand noise, and small ones can follow a clean signal."""
        steps = [{"complexity": value} for value in COMPLEXITIES]

        def tried(size: Settings) -> Trial:
            found = climb(records, folds, Ladder(metric, steps, replace(self, **size)._path, for_scoring))
            return replace(found, settings=size)

        trials = [tried({})]
        root, best = trials[0].points[0].held_out or 0, trials[0].points[trials[0].chosen].held_out or 0
        is_clean = abs(best - root) > 0.15 * abs(root)
        if self.min_leaf is None:
            if _usual_min_leaf(len(records)) > SMALL_LEAF and (is_clean or len(records) < MANY_RECORDS):
                trials.append(tried({"min_leaf": SMALL_LEAF}))
            if abs(best - root) > 0.4 * abs(root):
                trials.append(tried({"min_leaf": 1} | ({} if self.leaves else {"leaves": 8 * USUAL_LEAVES})))
        return min(trials, key=lambda trial: trial.loss)

    def fit(self, records: Records, folds: Folds) -> Fitted:
        grown = self._grow(records, folds)
        tree = grown.pruned(grown.worthwhile(np.array([self.complexity]))[:, 0])
        leaf = tree.leaf_of(records.inputs)
        balance = Balance.learn(self.family, records, tree.value[leaf])
        return replace(
            tree, value=balance.apply(tree.value), records=np.bincount(leaf, minlength=len(tree.value))
        )

    def _path(self, records: Records, folds: Folds) -> LadderRates:
        tree = self._grow(records, folds)
        homes = tree.homes(tree.worthwhile(np.array(COMPLEXITIES)))

        def rates(inputs: Inputs, steps: Sequence[int]) -> Iterator[Array]:
            leaf = tree.leaf_of(inputs)
            return (tree.value[homes[:, step]][leaf] for step in steps)

        return rates

    def _grow(self, records: Records, folds: Folds) -> GrownTree:
        family = self.family
        family.check(records)
        ranking, matrix = learn_ranking(records.only(self.predictors), folds, MOST_RANKS)
        settings = {
            "max_depth": self.depth,
            "max_leaf_nodes": max(min(self.leaves or USUAL_LEAVES, len(records)), 2),
            "random_state": self.seed % 2**31,
            "min_samples_leaf": self.min_leaf or _usual_min_leaf(len(records)),
            "monotonic_cst": self.directions(ranking) if self.monotone else None,
        }
        grower = self._classify if family.has_classes else self._regress
        weight = record_weights(records)
        grown, value = grower(records, matrix, weight, settings)
        nodes = Nodes.of(grown)
        usual = tempered(weight)
        mean = np.full(records.rate.shape, usual @ records.rate / usual.sum())
        root = usual @ family.deviance(records.rate, mean)
        gain = sum(
            grown.weighted_n_node_samples[side] * family.deviance(value[side], value)
            for side in nodes.children.T
        )
        return GrownTree(
            ranking,
            nodes,
            value,
            grown.n_node_samples.copy(),
            gain=np.asarray(gain / (root or 1)),
        )

    def _classify(
        self, records: Records, matrix: Array, weight: Array, settings: Settings
    ) -> tuple[Any, Array]:
        """scikit-learn's nodes, and what each predicts."""
        is_binary = records.outcome.ndim == 1
        label = records.outcome.astype(int) if is_binary else records.outcome.argmax(axis=1)
        model = load("sklearn.tree").DecisionTreeClassifier(criterion="log_loss", **settings)
        nodes = model.fit(matrix, label, weight).tree_
        shares = np.zeros((nodes.node_count, len(records.classes)))
        shares[:, model.classes_] = nodes.value[:, 0]
        shares, overall = shares[:, 1] if is_binary else shares, records.mean_rate()
        # One record's worth of the overall shares keeps a pure leaf from claiming certainty.
        count = (
            len(records) if self.monotone else np.maximum(nodes.n_node_samples, nodes.weighted_n_node_samples)
        )
        return nodes, overall + ((shares - overall).T * count / (count + 1)).T

    def _regress(
        self, records: Records, matrix: Array, weight: Array, settings: Settings
    ) -> tuple[Any, Array]:
        criterion, scale = "poisson", Scale(0, float(records.mean_rate()))
        if self.family.name == "gaussian":
            criterion, scale = "squared_error", Scale.standard(records.rate, weight)
        model = load("sklearn.tree").DecisionTreeRegressor(criterion=criterion, **settings)
        # In single precision, outcomes and weights are the same in any unit, and so ties fall the same way.
        label, weight = (values.astype(np.float32) for values in (scale.forth(records.rate), weight))
        nodes = model.fit(matrix, label, weight).tree_
        return nodes, scale.back(nodes.value[:, 0, 0])
