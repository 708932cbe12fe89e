"""What each level adds to the outcome beside the other predictors, shrunk by how little evidence it has."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..core.records import Array

PASSES, PLENTY = 3, 200_000  # from so many records one pass will do
SURE, OWN_SAY = 0.8, 0.25


@dataclass(frozen=True, eq=False)
class Grouping:
    """Records in levels, with each level's weight."""

    codes: Array
    weight: Array
    level_weight: Array

    @classmethod
    def of(cls, codes: Array, weight: Array) -> Self:
        return cls(codes, weight, np.bincount(codes, weight))

    def sums(self, values: Array) -> Array:
        return np.bincount(self.codes, self.weight * values, len(self.level_weight))

    def half_credible_weight(self, values: Array, sums: Array) -> float:
        """Bühlmann and Straub's k: the variance within levels over that between them."""
        present = self.level_weight > 0
        weights, total = self.level_weight[present], self.level_weight.sum()
        spare_records = len(self.codes) - len(weights)
        if len(weights) < 2 or not spare_records:
            return np.inf
        explained = sums[present] ** 2 @ (1 / weights)
        within = max((self.weight * values) @ values - explained, 0) / spare_records
        excess = explained - sums.sum() ** 2 / total - (len(weights) - 1) * within
        if excess <= 0:
            return np.inf
        return max(within * (total - weights @ weights / total) / excess, 1e-9 * weights.min())

    def effects(self, values: Array) -> Array:
        """Each level's mean of values that are centred on zero, shrunk towards zero."""
        sums = self.sums(values)
        return sums / (self.level_weight + self.half_credible_weight(values, sums))

    def cross_fitted(self, values: Array, block: Array) -> Array:
        """For each record, its level's effect as the other blocks of records give it."""
        sums, blocks = self.sums(values), block.max() + 1
        cell, size = self.codes * blocks + block, len(sums) * blocks
        other_sums = sums[self.codes] - np.bincount(cell, self.weight * values, size)[cell]
        other_weight = self.level_weight[self.codes] - np.bincount(cell, self.weight, size)[cell]
        return other_sums / (other_weight + self.half_credible_weight(values, sums))

    def sign_of_agreement(self, effects: Array, values: Array) -> float:
        """By how many standard errors cross-fitted effects go with the values."""
        agreement = self.weight * effects * values
        return float(agreement.sum() / (np.linalg.norm(agreement) or 1))

    def is_sure(self, values: Array) -> bool:
        """Whether most records' levels are credible, and owe little to any one record."""
        evidence = self.level_weight + self.half_credible_weight(values, self.sums(values))
        credibility = np.average(self.level_weight / evidence, weights=self.level_weight)
        own_say = np.average(self.weight / evidence[self.codes], weights=self.weight)
        return bool(credibility > SURE and own_say < OWN_SAY)

    def main_directions(self, values: Array, most: int) -> Array:
        """With a row of values for each class: the mixtures of classes in which the levels differ most."""
        if len(values) == 1:
            return values
        scaled_means = np.array([self.sums(row) for row in values]) / np.sqrt(self.level_weight)
        axes = np.linalg.svd(scaled_means, full_matrices=False)[0].T[: min(most, len(values) - 1)]
        signs = np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])
        return (axes * signs[:, None]) @ values


def partial_residuals(outcomes: Array, groupings: Sequence[Grouping]) -> Iterator[Array]:
    """For each grouping, what the outcomes leave once all the others' effects are taken off.

    `outcomes` has one row, or a row for each class. A level's plain mean would carry the luck of its mix of
    other predictors.
    """
    weight = groupings[0].weight
    residuals = outcomes - (outcomes @ weight / weight.sum())[:, None]
    residuals /= np.abs(residuals).max() or 1
    effects = [np.zeros((len(outcomes), len(grouping.level_weight))) for grouping in groupings]
    passes = PASSES if len(weight) < PLENTY else 1
    for _ in range(passes if len(groupings) > 1 else 0):
        for grouping, own in zip(groupings, effects, strict=True):
            for residual, effect in zip(residuals, own, strict=True):
                residual += effect[grouping.codes]
                effect[:] = grouping.effects(residual)
                residual -= effect[grouping.codes]
    for grouping, own in zip(groupings, effects, strict=True):
        yield residuals + own[:, grouping.codes]
