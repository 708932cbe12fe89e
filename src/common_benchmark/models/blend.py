"""A weighted mean of other candidates. It is put together from their runs, so none is fitted twice."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..cohort.libraries import load
from ..cohort.records import Array, Inputs, Records
from ..features.failure import Failure
from ..scoring.metrics import Metric
from .base import Description, Fitted, Learner
from .tuning import observed_in


@dataclass(frozen=True)
class Blend:
    members: Mapping[str, Learner]
    metric: Metric | None = None  # given: stack, with weights that do best by it out of fold

    def stacked(self, records: Records, out_of_fold: Sequence[Array]) -> Array:
        """Weights from 0 to 1 that add to 1. A metric that moves in jumps gives way to squared error."""
        assert self.metric
        smooth = (
            self.metric
            if self.metric.is_loss and self.metric.base != "error_rate"
            else Metric("mse", None, True)
        )
        scorer, predictions = smooth.on(observed_in(records)), np.stack(out_of_fold, axis=-1)
        corners = [np.full(len(out_of_fold), 1 / len(out_of_fold)), *np.eye(len(out_of_fold))]
        scores = np.array([scorer.badness(predictions @ weights) for weights in corners])
        if np.isnan(scores).all():
            raise Failure(
                f"{smooth.base} is undefined for every member out of fold, so they cannot be stacked"
            )
        start, unit = corners[int(np.nanargmin(scores))], float(np.nanmax(scores) - np.nanmin(scores)) or 1.0

        def badness(weights: Array) -> float:
            return float(
                np.nan_to_num(
                    (scorer.badness(predictions @ weights / weights.sum()) - np.nanmin(scores)) / unit, nan=10
                )
            )

        adds_to_one = {"type": "eq", "fun": lambda weights: weights.sum() - 1}
        found = load("scipy.optimize").minimize(
            badness, start, method="SLSQP", bounds=[(0, 1)] * len(start), constraints=adds_to_one, tol=1e-9
        )
        weights = np.where(found.x > 1e-9, found.x, 0) if found.fun <= 0 else start
        return weights / weights.sum()


def mixed(weights: Array, predictions: Sequence[Array]) -> Array:
    return np.stack(predictions, axis=-1) @ weights


@dataclass(frozen=True, eq=False)
class Mixture(Fitted):
    members: Mapping[str, Fitted]
    weights: Array
    description: Description

    def rate(self, inputs: Inputs) -> Array:
        return mixed(self.weights, [member.rate(inputs) for member in self.members.values()])

    def predict(self, inputs: Inputs) -> Array:
        return mixed(self.weights, [member.predict(inputs) for member in self.members.values()])

    def models_inside(self) -> Iterable[Fitted]:
        return self.members.values()

    def describe(self) -> Description:
        return self.description
