"""The extreme outcomes that the scored records may happen to lack.

Without its share of huge losses or rare events, a sample flatters the candidate that predicts low, and its
own spread does not show that.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..core.records import Array

NEAREST_RECORDS = 20
UNLIKE = 2.5
HEAVIEST = 0.9  # at 1 the mean is infinite
PRIOR_HEAVINESS, PRIOR_RECORDS = 0.5, 2


@dataclass(frozen=True, eq=False)
class Extreme:
    centre: Array
    outcome: Array
    rows: Array  # the scored records that came nearest to it, and so show whom it would favour
    times: float  # how many such records to allow for

    def outcomes(self, scored: Array, predictions: Sequence[Array]) -> Array:
        """For `rows`. Large outcomes that a candidate foresees, as of large risks, are no matter of luck."""
        own = scored[self.rows]
        if own.ndim > 1 or not (beyond := float((own - self.centre).sum())):
            return np.full(own.shape, self.outcome)
        unforeseen = min(float((own - predicted[self.rows]).sum()) / beyond for predicted in predictions)
        # An outcome far beyond all that were scored is of a kind that they say nothing about.
        unlike = 1 - UNLIKE * float(np.abs(own - self.centre).max() / np.abs(self.outcome - self.centre))
        return own + np.clip(max(unforeseen, unlike), 0, 1) * (self.outcome - own)


@dataclass(frozen=True, eq=False)
class Tail:
    """One side of all the outcomes that may be looked at: those of train and those that are scored."""

    centre: Array
    direction: Array  # 1 or -1; with several classes, 1 for the rarest
    distances: Array  # from the centre, the largest first
    records: int

    @classmethod
    def both_of(cls, outcomes: Array) -> list[Self]:
        if outcomes.ndim > 1:
            counts = outcomes.sum(axis=0)
            rarest = int(np.where(counts > 0, counts, np.inf).argmin())
            one_class, distances = np.eye(len(counts))[rarest], np.ones(int(counts[rarest]))
            return (
                [cls(0 * one_class, one_class, distances, len(outcomes))]
                if counts.max() < len(outcomes)
                else []
            )
        ordered = np.sort(outcomes)
        centre = ordered[len(ordered) // 2]
        sides = {1: ordered[ordered > centre][::-1] - centre, -1: centre - ordered[ordered < centre]}
        return [
            cls(centre, np.array(direction), distances, len(ordered))
            for direction, distances in sides.items()
            if len(distances)
        ]

    @property
    def heaviness(self) -> float:
        """Hill's estimate of one over the Pareto index. A handful of amounts is taken to be heavy."""
        distances = self.distances
        if distances[0] == distances[-1]:
            return 0.0
        count = min(math.isqrt(self.records), len(distances) // 2)
        logs = float(np.log(distances[:count] / distances[count]).sum())
        return min((logs + PRIOR_HEAVINESS * PRIOR_RECORDS) / (count + PRIOR_RECORDS), HEAVIEST)

    def extreme_for(self, scored: Array, withstood: bool) -> Extreme:
        """The largest outcome to expect among so many records. `withstood`: its size makes no odds."""
        distance = self.distances[: max(self.records // len(scored), 1)].mean()
        own = np.dot(scored - self.centre, self.direction)
        least = 0.0
        if len(beyond := own[own > 0]):
            least = np.partition(beyond, place := max(len(beyond) - NEAREST_RECORDS, 0))[place]
        least = min(least, own.max())
        # The fewer records train adds, the more must be left to the tail's shape. `make coverage` set the
        # figures.
        heaviness = 0.0 if withstood else self.heaviness
        times = 1.25 + len(scored) / self.records * (0.4 + 1.7 * heaviness / (1 - heaviness))
        if self.distances[0] == self.distances[-1]:
            times = 2.0  # events, as in Agresti and Coull's interval
        return Extreme(
            self.centre, self.centre + self.direction * distance, np.flatnonzero(own >= least), times
        )
