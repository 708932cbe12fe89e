"""Trees as arrays of nodes, which can be stored and predicted from without the library that grew them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ...core.records import Array
from ...core.stored import Stored


@dataclass(frozen=True, eq=False)
class Nodes(Stored):
    """A child always comes after its parent, and a leaf has -1 for children."""

    children: Array
    feature: Array
    threshold: Array  # the highest rank that goes left

    def __post_init__(self) -> None:
        if not (self.is_leaf | (self.children.min(axis=1) > np.arange(len(self.children)))).all():
            raise ValueError("a tree leads back to an earlier node")

    @classmethod
    def of(cls, tree: Any) -> Self:
        """From scikit-learn's `tree_`."""
        children = np.stack([tree.children_left, tree.children_right], axis=1)
        return cls(children, tree.feature.copy(), np.floor(tree.threshold))

    @property
    def is_leaf(self) -> Array:
        return self.children[:, 0] < 0

    def leaf_of(self, matrix: Array) -> Array:
        node, splits = np.zeros(len(matrix), dtype=int), ~self.is_leaf
        moving = np.flatnonzero(splits[node])
        while len(moving):
            at = node[moving]
            goes_right = matrix[moving, self.feature[at]] > self.threshold[at]
            node[moving] = self.children[at, goes_right.astype(int)]
            moving = moving[splits[node[moving]]]
        return node


@dataclass(frozen=True, eq=False)
class JointTrees(Stored):
    """Trees whose every split serves all classes at once."""

    trees: tuple[Nodes, ...]
    shares: tuple[Array, ...]  # for each tree: a row for each node, and a column for each class

    @classmethod
    def of(cls, forest: Any, class_count: int) -> Self:
        """From scikit-learn's fitted forest."""
        trees = [estimator.tree_ for estimator in forest.estimators_]
        every_class = np.eye(class_count)[forest.classes_]
        return cls(tuple(map(Nodes.of, trees)), tuple(tree.value[:, 0] @ every_class for tree in trees))

    def chances(self, matrix: Array) -> Array:
        total = np.zeros((len(matrix), self.shares[0].shape[1]))
        for tree, shares in zip(self.trees, self.shares, strict=True):
            total += shares[tree.leaf_of(matrix)]
        return total / len(self.trees)
