"""A single tree: grown by scikit-learn, and pruned by the family's deviance."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..cohort.records import Array, Inputs, Records
from ..features.factors import median_of
from ..features.table import Table
from ..partitions.split import Folds
from ..protocol.words import counted, listed
from .base import Description, Fitted, Path, Settings
from .boosters import TreeLearner
from .libraries import load

USUAL_LEAVES = 256
# As rpart's cp: the share of the root's deviance that each further leaf must remove.
COMPLEXITIES = [1.0, *(float(f"{value:.2g}") for value in np.geomspace(0.3, 1e-6, 34))]


@dataclass(frozen=True, eq=False)
class GrownTree(Fitted):
    """Nodes in arrays. A child always comes after its parent, and a leaf has -1 for children."""

    table: Table
    fill: Array  # for missing values; NaN where the tree places them itself
    children: Array
    feature: Array
    threshold: Array
    missing_left: Array
    value: Array
    records: Array
    gain: Array
    splits: Array  # the nodes that pruning left standing

    def leaf_of(self, inputs: Inputs) -> Array:
        matrix, node = _filled(self.table.matrix(inputs), self.fill), np.zeros(len(inputs), dtype=int)
        moving = np.flatnonzero(self.splits[node])
        while len(moving):
            at = node[moving]
            x = matrix[moving, self.feature[at]]
            node[moving] = self.children[
                at, np.where(np.isnan(x), ~self.missing_left[at], x > self.threshold[at]) * 1
            ]
            moving = moving[self.splits[node[moving]]]
        return node

    def rate(self, inputs: Inputs) -> Array:
        return self.value[self.leaf_of(inputs)]

    def worthwhile(self, complexities: Array) -> Array:
        """For each node and complexity: whether the best subtree there pays for its leaves."""
        worth = np.zeros((len(self.gain), len(complexities)))
        for node in np.flatnonzero(self.splits)[::-1]:
            worth[node] = np.maximum(
                self.gain[node] - complexities + worth[self.children[node]].sum(axis=0), 0
            )
        return worth > 0

    def homes(self, splits: Array) -> Array:
        """For each node, the leaf that takes its place once only `splits` stand."""
        home = np.tile(np.arange(len(splits))[:, None], splits.shape[1])
        for node in np.flatnonzero(self.splits):
            stands = splits[node] & (home[node] == node)
            home[self.children[node]] = np.where(stands, self.children[node][:, None], home[node])
        return home

    def rules(self) -> Iterator[tuple[tuple[str, ...], int]]:
        """Each leaf, with the conditions on the way to it."""
        waiting: list[tuple[int, dict[str, tuple[float, float, bool]]]] = [(0, {})]
        while waiting:
            node, ranges = waiting.pop()
            if not self.splits[node]:
                yield tuple(self._condition(name, *span) for name, span in ranges.items()), node
                continue
            name, cut = self.table.names[self.feature[node]], float(self.threshold[node])
            low, high, missing = ranges.get(
                name, (-np.inf, np.inf, bool(np.isnan(self.fill[self.feature[node]])))
            )
            left = bool(self.missing_left[node])
            waiting.append((self.children[node, 1], ranges | {name: (cut, high, missing and not left)}))
            waiting.append((self.children[node, 0], ranges | {name: (low, cut, missing and left)}))

    def _condition(self, name: str, low: float, high: float, missing: bool) -> str:
        if name in self.table.levels:
            levels = (level for i, level in enumerate(self.table.levels[name].labels) if low < i <= high)
            return f"{name} is {listed(sorted(levels), 'or')}"
        ends = [
            f"{sign} {self.table.decoded(name, end):.6g}"
            for sign, end in ((">", low), ("<=", high))
            if np.isfinite(end)
        ]
        if not ends:
            return f"{name} is missing" if missing else f"{name} is given"
        return f"{name} {' and '.join(ends)}" + (" or missing" if missing else "")

    def describe(self) -> Description:
        return Description(counted(sum(1 for _ in self.rules()), "leaf", "leaves"))


def _filled(matrix: Array, fill: Array) -> Array:
    return np.where(np.isnan(matrix), fill.astype(np.float32), matrix)


@dataclass(frozen=True)
class Tree(TreeLearner):
    complexity: float | None = None
    libraries = ("sklearn.tree",)

    @property
    def is_open(self) -> bool:
        return self.complexity is None

    def ladder(self, records: Records) -> list[Settings]:
        return [{"complexity": value} for value in COMPLEXITIES]

    def fit(self, records: Records, folds: Folds) -> Fitted:
        tree = self._grow(records)
        return replace(tree, splits=tree.worthwhile(np.array([self.complexity]))[:, 0])

    def path(self, records: Records, ladder: list[Settings]) -> Path:
        tree = self._grow(records)
        homes = tree.homes(tree.worthwhile(np.array([step["complexity"] for step in ladder])))

        def rates(inputs: Inputs, steps: Sequence[int]) -> Iterator[Array]:
            leaf = tree.leaf_of(inputs)
            return (tree.value[homes[:, step]][leaf] for step in steps)

        return rates

    def _grow(self, records: Records) -> GrownTree:
        family, trees = self.family, load("sklearn.tree")
        family.check(records)
        table = Table.learn(records.only(self.predictors), by_outcome=True)
        matrix = table.matrix(records.inputs)
        # scikit-learn cannot place missing values under a monotone constraint.
        placed = [np.isnan(column).any() and not self.monotone for column in matrix.T]
        fill = np.array(
            [np.nan if own else median_of(column) for own, column in zip(placed, matrix.T, strict=True)]
        )
        settings = {
            "max_depth": self.depth,
            "max_leaf_nodes": self.leaves or USUAL_LEAVES,
            "random_state": self.seed % 2**31,
            "min_samples_leaf": self.min_leaf or int(np.clip(len(records) // 100, 5, 50)),
            "monotonic_cst": self.directions() if self.monotone else None,
        }
        mean, weight = records.mean_rate(), records.mass / records.mass.mean()
        if family.has_classes:
            label = (
                records.outcome.argmax(axis=1) if records.outcome.ndim > 1 else records.outcome.astype(int)
            )
            model = trees.DecisionTreeClassifier(criterion="log_loss", **settings).fit(
                _filled(matrix, fill), label, weight
            )
            value = np.zeros((model.tree_.node_count, len(records.classes)))
            value[:, model.classes_] = model.tree_.value[:, 0]
            value = value if records.outcome.ndim > 1 else value[:, 1]
            # One record's worth of the overall shares keeps a pure leaf from claiming certainty.
            count = len(records) if self.monotone else model.tree_.n_node_samples
            value = mean + ((value - mean).T * count / (count + 1)).T
        else:
            centre, unit = (mean, records.rate.std() or 1) if family.name == "gaussian" else (0, mean)
            model = trees.DecisionTreeRegressor(
                criterion="squared_error" if family.name == "gaussian" else "poisson", **settings
            )
            value = (
                model.fit(_filled(matrix, fill), (records.rate - centre) / unit, weight).tree_.value[:, 0, 0]
                * unit
                + centre
            )
        nodes = model.tree_
        children = np.stack([nodes.children_left, nodes.children_right], axis=1)
        root = weight @ family.deviance(records.rate, np.full(records.rate.shape, mean))
        gain = sum(
            nodes.weighted_n_node_samples[side] * family.deviance(value[side], value) for side in children.T
        ) / (root or 1)
        arrays = (
            nodes.feature.copy(),
            nodes.threshold.copy(),
            nodes.missing_go_to_left > 0,
            value,
            nodes.n_node_samples.copy(),
        )
        return GrownTree(table, fill, children, *arrays, np.asarray(gain), children[:, 0] >= 0)
