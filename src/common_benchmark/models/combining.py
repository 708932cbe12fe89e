"""Learners that weigh other learners' predictions. The runner fits no member twice."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.records import Array, Inputs, Records
from ..core.stored import Stored
from ..partitions.resample import Folds, Resample
from .base import Description, Fitted, Learner


@dataclass(frozen=True, eq=False)
class Weights(Stored):
    values: Array
    description: Description

    def mixed(self, predictions: Sequence[Array]) -> Array:
        return np.stack(predictions, axis=-1) @ self.values


@dataclass(frozen=True, eq=False)
class Mixture(Fitted):
    members: Mapping[str, Fitted]
    weights: Weights

    def rate(self, inputs: Inputs) -> Array:
        return self.weights.mixed([member.rate(inputs) for member in self.members.values()])

    def predict(self, inputs: Inputs) -> Array:
        return self.weights.mixed([member.predict(inputs) for member in self.members.values()])

    def models_inside(self) -> Iterable[Fitted]:
        return self.members.values()

    def describe(self) -> Description:
        return self.weights.description


@dataclass(frozen=True)
class Combiner(Learner):
    members: Mapping[str, Learner]

    @abstractmethod
    def held_out(self, resample: Resample) -> list[Resample]:
        """On which the members must predict, for the weights to be learned."""

    @abstractmethod
    def weights(self, held_out: Records, predictions: Sequence[Array]) -> Weights:
        """From each member's predictions there."""

    def inner(self) -> tuple[Learner, ...]:
        return tuple(self.members.values())

    def weights_from(
        self, records: Records, held_out: list[Resample], predictions: list[list[Array]]
    ) -> Weights:
        """`predictions` has, for each member, those for each resample."""
        scored = records.take(np.concatenate([np.arange(0), *(resample.score for resample in held_out)]))
        return self.weights(scored, [np.concatenate([scored.outcome[:0], *own]) for own in predictions])

    def fit(self, records: Records, folds: Folds) -> Fitted:
        def predicted(member: Learner, resample: Resample) -> Array:
            model = member.fit(records.take(resample.fit), resample.folds)
            return model.predict(records.inputs.take(resample.score))

        held_out = self.held_out(Resample(np.arange(len(records)), folds, np.arange(0)))
        predictions = [[predicted(member, resample) for resample in held_out] for member in self.inner()]
        members = {name: member.fit(records, folds) for name, member in self.members.items()}
        return Mixture(members, self.weights_from(records, held_out, predictions))
