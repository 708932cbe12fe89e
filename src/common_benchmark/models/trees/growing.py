"""One run of boosting: its records as LightGBM takes them, its booster, and the model that it gives."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from ...core.records import Array, Records
from ...features.cells import find_cells
from ...features.ranking import learn_ranking
from ...features.weights import tempered
from ...partitions.resample import Folds
from ..base import Fitted, Settings
from .boosters import (
    FEW_RECORDS,
    MOST_RANKS,
    Ensemble,
    TreeLearner,
    booster,
    current,
    dataset,
    grow,
    record_weights,
    storable,
)
from .head_start import MainEffects
from .target import Target

SLOW_RATE, MANY_RECORDS = 0.05, 200_000
COSTLY, FEWER_RANKS = 200, 87  # predictors times classes; each split scans every rank of them all


@dataclass(frozen=True, eq=False, kw_only=True)
class Boosted(Ensemble):
    target: Target

    def rates_of(self, matrix: Array) -> Array:
        return self.target.rates_of_sums(
            self.boosters[0].predict(matrix, raw_score=True, num_threads=1), matrix
        )


@dataclass(frozen=True)
class Growth(TreeLearner):
    learning_rate: float | None = None
    cuts: Literal["best", "random"] = "best"  # where a split may cut each predictor

    def open_among(self, size: Settings) -> Settings:
        """Those of the settings that the protocol leaves to us."""
        given = {"leaves": self.leaves or self.depth, "min_leaf": self.min_leaf}
        return {name: value for name, value in size.items() if not given[name]}

    def sized(self, size: Settings) -> Self:
        return replace(self, **self.open_among(size))


def usual_size(records: int) -> Settings:
    leaves = 4 if records < FEW_RECORDS else 8 if records < 20_000 else 16 if records < MANY_RECORDS else 31
    return {"leaves": leaves, "min_leaf": int(np.clip(records // 200, 5, 100)) if records > 20 else 1}


class Binned:
    """The records as LightGBM takes them. Identical rows are joined, which changes no sum that it uses."""

    def __init__(self, learner: Growth, records: Records, folds: Folds, started: set[str]) -> None:
        family = learner.family
        family.check(records)
        self.size, self.target = len(records), Target.learn(family, records)
        is_costly = len(learner.predictors) * len(self.target.classes) > COSTLY
        ranks = FEWER_RANKS if is_costly else MOST_RANKS
        self.ranking, matrix = learn_ranking(records.only(learner.predictors), folds, ranks)
        label, weight = self.target.labels(records), record_weights(records)
        self.cells = cells = find_cells([*matrix.T, *([label] if family.has_classes else [])])
        label = label[cells.example] if family.has_classes else cells.means(label, weight)
        self.weight = cells.sums(weight)
        self.ordinary_weight = cells.sums(tempered(weight)) if family.has_classes else self.weight
        matrix = matrix[cells.example]
        labelled = matrix, label, self.weight
        if started and (effects := MainEffects.fit(self.target.linked, self.ranking, started, labelled)):
            self.target = replace(self.target, head_start=effects.start)
        starts = self.target.starts(matrix)
        self.dataset = dataset(self.ranking, matrix, label, weight=self.weight, init_score=starts)


class Booster:
    def __init__(self, learner: Growth, data: Binned) -> None:
        sized = learner.sized(usual_size(data.size))
        self.data, self.fewest = data, sized.min_leaf or 1
        leaves = min(sized.leaves or 4096, data.size / self.fewest)
        settings = data.target.settings() | {"learning_rate": sized.learning_rate or SLOW_RATE}
        settings |= {"extra_trees": sized.cuts == "random", "extra_seed": sized.seed % 2**30}
        self.model = booster(sized, sized.directions(data.ranking), data.dataset, leaves, **settings)
        self.rounds, self.information = 0, np.inf

    def rates(self) -> Array:
        """For each cell of the fitting records, as the trees so far give them."""
        return self.data.target.rates_of_means(current(self.model, 0))

    def fitted(self, records: Records) -> Fitted:
        return self.fitted_at(self.rounds, records, self.rates()[self.data.cells.of_record])

    def fitted_at(self, rounds: int, records: Records, rates: Array) -> Fitted:
        """`rates` are those of these records after so many rounds."""
        data, model = self.data, self.model
        trees = min(rounds, model.current_iteration())
        model.best_iteration = trees  # which is as far as it then predicts, and is written down
        text = storable(model, model.num_trees() * model.params["num_leaves"])
        boosted = Boosted(ranking=data.ranking, models=(text,), trees=trees, target=data.target)
        return boosted.balanced(data.target.family, records, rates)

    def grow_to(self, rounds: int) -> None:
        while self.rounds < rounds:
            if not self.rounds or (self.data.target.family.has_classes and self.rounds % 10 == 0):
                self._limit_leaves()
            self.rounds += 1
            grow(self.model, 1)

    def _limit_leaves(self) -> None:
        """As classes are told apart each record holds less information, and the limit must follow."""
        information = self.data.target.information(current(self.model, 0), self.data.ordinary_weight)
        # With no feature to split on, LightGBM refuses any change of settings.
        if information < 0.8 * self.information and self.data.ranking.features:
            self.information = max(information, 1e-9)
            limit = (self.fewest - 0.01) * self.information
            self.model.reset_parameter({"min_sum_hessian_in_leaf": limit})
