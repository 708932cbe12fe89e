"""Learners that weigh other learners' predictions. The runner fits no member twice."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.records import Array, Inputs, Records
from ..partitions.resample import Folds, Resample
from .base import Description, Fitted, Learner


@dataclass(frozen=True, eq=False)
class Weights:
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
    def trial_runs(self, resample: Resample) -> list[Resample]:
        """On which the members must predict, for the weights to be learned."""

    @abstractmethod
    def weights(self, held_out: Records, predictions: Sequence[Array]) -> Weights:
        """From each member's predictions in those runs."""

    def inner(self) -> tuple[Learner, ...]:
        return tuple(self.members.values())

    def weights_from(
        self, records: Records, trials: list[Resample], predict: Callable[[str, int], Array]
    ) -> Weights:
        """`predict` gives a member's predictions in the trial run at a position."""
        held_out = records.take(np.concatenate([np.arange(0), *(trial.score for trial in trials)]))
        predictions = [
            np.concatenate([held_out.outcome[:0], *(predict(name, i) for i in range(len(trials)))])
            for name in self.members
        ]
        return self.weights(held_out, predictions)

    def fit(self, records: Records, folds: Folds) -> Fitted:
        trials = self.trial_runs(Resample(np.arange(len(records)), folds, np.arange(0)))

        def predict(name: str, position: int) -> Array:
            trial = trials[position]
            model = self.members[name].fit(records.take(trial.fit), trial.folds)
            return model.predict(records.inputs.take(trial.score))

        members = {name: member.fit(records, folds) for name, member in self.members.items()}
        return Mixture(members, self.weights_from(records, trials, predict))
