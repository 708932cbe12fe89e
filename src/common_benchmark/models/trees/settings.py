"""A tree, a forest and boosting as kinds of candidate."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from ..base import Directions, Learner, Settings
from ..families import Family
from ..family_settings import FamilySettings, predictor_faults
from ..kind import Context, SettingFault
from .boosting import Boosting
from .forest import Forest
from .tree import Tree


@dataclass(frozen=True, kw_only=True)
class TreeSettings(FamilySettings):
    model, words = "tree", "a single decision tree"
    families_of_amounts = ("gaussian", "poisson", "gamma", "tweedie")
    predictors: tuple[str, ...] | None = None
    depth: int | None = None
    leaves: int | None = None
    min_leaf: int | None = None
    monotone: Directions = field(default_factory=dict)

    def faults(self, context: Context) -> Iterator[SettingFault]:
        yield from predictor_faults(self.predictors, self.monotone, context.protocol)
        yield from super().faults(context)

    def shared(self, context: Context) -> Settings:
        """The fields of a `TreeLearner`."""
        return {
            "family": Family.named(self.family_name(context), power=self.power),
            "predictors": context.kept(self.predictors),
            "seed": context.protocol.partitions.seed,
            "depth": self.depth,
            "leaves": self.leaves,
            "min_leaf": self.min_leaf,
            "monotone": self.monotone,
        }

    def learner(self, context: Context) -> Learner:
        return Tree(**self.shared(context))


@dataclass(frozen=True, kw_only=True)
class ForestSettings(TreeSettings):
    model, words = "forest", "a random forest"
    trees: int = Forest.trees

    def learner(self, context: Context) -> Learner:
        return Forest(**self.shared(context), trees=self.trees)


@dataclass(frozen=True, kw_only=True)
class BoostingSettings(TreeSettings):
    model, words = "boosting", "a model of boosted trees"
    trees: int | None = None
    learning_rate: float | None = None
    start: Literal["mean", "effects"] | None = None

    def faults(self, context: Context) -> Iterator[SettingFault]:
        yield from super().faults(context)
        if (self.power or 0) >= 2:
            yield ("power",), "boosting takes a power below 2", "use family: gamma for a power of 2"
        if self.start == "effects" and self.family_name(context) == "multinomial":
            yield ("start",), "with several classes, boosting starts from their shares", "remove start"

    def learner(self, context: Context) -> Learner:
        return Boosting(
            **self.shared(context), trees=self.trees, learning_rate=self.learning_rate, start=self.start
        )
