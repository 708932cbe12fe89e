"""The outcome as LightGBM's boosting takes it, and the way back."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...core.records import Array, Records
from ...core.stored import Stored
from ...features.weights import tempered
from ..base import Settings
from ..families import EPSILON, Family
from .boosters import Scale
from .head_start import HeadStart

OBJECTIVES = {"gaussian": "regression", "binomial": "binary", "multinomial": "multiclass"}
LONGEST_STEP = 3.0  # on the scale of the link; a leaf with next to no information would leap


@dataclass(frozen=True, eq=False)
class Target(Stored):
    family: Family
    scale: Scale
    start: Array  # where the linear predictor begins; with several classes, for each that occurs
    classes: Array  # those that occur
    class_count: int
    head_start: HeadStart | None = None  # in place of `start`

    @classmethod
    def learn(cls, family: Family, records: Records) -> Self:
        weight = tempered(records.rate_weight)
        mean = weight @ records.rate / weight.sum()
        scale, start, classes = Scale(), np.zeros(()), np.arange(0)
        if family.name == "multinomial":
            classes = np.flatnonzero(mean)
            start = np.log(mean[classes])
        elif family.name == "binomial":
            start = np.log(mean / (1 - mean))
        else:
            scale = (
                Scale.standard(records.rate, weight) if family.name == "gaussian" else Scale(0, float(mean))
            )
        return cls(family, scale, np.asarray(start), classes, len(records.classes))

    def labels(self, records: Records) -> Array:
        if self.family.name == "multinomial":
            return records.outcome[:, self.classes].argmax(axis=1)
        return self.scale.forth(records.rate)

    @property
    def linked(self) -> Family:
        link = "logit" if self.family.has_classes else "identity" if self.family.name == "gaussian" else "log"
        return replace(self.family, link=link)

    def starts(self, matrix: Array) -> Array:
        if self.head_start:
            return self.head_start.of(matrix)
        return np.full((len(matrix), *self.start.shape), self.start)

    def information(self, chances: Array, weight: Array) -> float:
        """What an ordinary record adds to LightGBM's Hessian. With classes, it is the least of theirs."""
        if self.family.has_classes:
            return float(np.min(weight @ (chances * (1 - chances))) / weight.sum())
        return float(np.exp(0.7)) if self.family.name == "poisson" else 1.0  # LightGBM inflates it so

    def settings(self) -> Settings:
        family = self.family
        settings: Settings = {"objective": OBJECTIVES.get(family.name, family.name)}
        if family.name != "gaussian":
            settings["max_delta_step"] = LONGEST_STEP
        if family.name == "tweedie":
            settings["tweedie_variance_power"] = family.power
        if family.name == "multinomial":
            settings["num_class"] = len(self.classes)
        return settings

    def rates_of_sums(self, sums: Array, matrix: Array) -> Array:
        """From the sums of the trees."""
        return self.rates_of_means(self.linked.mean((sums + self.starts(matrix)).T))

    def rates_of_means(self, means: Array) -> Array:
        if not self.family.has_classes:
            return self.scale.back(means)
        chances = np.clip(means, EPSILON, 1 - EPSILON)
        if chances.ndim == 1:
            return chances
        every_class = np.zeros((len(chances), self.class_count))
        every_class[:, self.classes] = chances
        return every_class
