"""Gradient boosting, stopped early on the folds' pooled curve."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..cohort.records import Array, Records
from ..features.cells import find_cells
from ..features.table import Table, as_matrix
from ..partitions.split import Folds
from ..scoring.metrics import Metric
from .base import Fitted
from .boosters import Ensemble, Scale, TreeLearner, booster, current, dataset, grow, portable
from .parallel import each
from .tuning import Judge, Trial, first_enough, make_trial, observed_in, pooled

MOST_TREES = 5000
ENOUGH_HELD_OUT = 20_000
OBJECTIVES = {"gaussian": "regression", "binomial": "binary", "multinomial": "multiclass"}
# Metrics that move in jumps can stand still while the model still learns.
STEPPED = ("error_rate", "auc", "gini")


@dataclass(frozen=True, eq=False)
class Boosted(Ensemble):
    def combine(self, outputs: list[Array]) -> Array:
        return self.scale.back(outputs[0])


@dataclass(frozen=True)
class Boosting(TreeLearner):
    trees: int | None = None
    learning_rate: float = 0.05
    libraries = ("lightgbm",)

    @property
    def is_open(self) -> bool:
        return self.trees is None

    def fit(self, records: Records, folds: Folds) -> Fitted:
        data = _Binned(self, records, ())
        model = data.booster(data.dataset)
        grow(model, self.trees or 0)
        own = data.scale.back(current(model, 0))[data.cells.of_record]
        leaves = model.num_trees() * (self.leaves or 31)
        return Boosted(data.table, (portable(model, leaves),), data.scale, model.current_iteration(), own)

    def trial(self, records: Records, folds: Folds, metric: Metric) -> Trial:
        judges = [
            Judge(records, folds, position, metric) for position in first_enough(folds, ENOUGH_HELD_OUT, 2)
        ]
        data = _Binned(self, records, judges)
        growers = each(lambda judge: _Grower(data, judge), judges)
        rounds: list[int] = []
        curve: list[Array] = []
        patience, last_gain = int(np.clip(3 / self.learning_rate, 10, 300)), 0
        while not rounds or (rounds[-1] < min(last_gain + patience, MOST_TREES)):
            done = rounds[-1] if rounds else 0
            more = int(np.clip(done // 10, 1, 10))
            rounds.append(done + more)
            scores = np.array(each(partial(_Grower.advance, rounds=more), growers))
            curve.append(
                np.array([pooled([judge.size for judge in judges], column, metric) for column in scores.T])
            )
            # Progress is a new low in the metric, or in the family's own deviance, which is smooth.
            lows = np.nan_to_num(np.array(curve)[:, :2], nan=np.inf)
            if (
                len(curve) == 1
                or (lows[-1] < lows[:-1].min(axis=0) - 1e-9 * np.abs(np.minimum(lows[-1], 1e300))).any()
            ):
                last_gain = rounds[-1]
        held_out, smooth, fitting = np.array(curve).T
        chosen = int(np.lexsort((smooth, held_out))[0])
        return make_trial(
            metric.on(observed_in(records)), [{"trees": count} for count in rounds], held_out, fitting, chosen
        )


class _Binned:
    """The records as LightGBM takes them: binned once for all folds, with identical rows as one."""

    def __init__(self, learner: Boosting, records: Records, judges: "list[Judge] | tuple[()]") -> None:
        learner.family.check(records)
        self.learner, self.records, family = learner, records, learner.family
        self.table = Table.learn(records.only(learner.predictors))
        columns = self.table.columns(records.inputs)
        self.scale = (
            Scale() if family.has_classes else Scale(0, float(records.weight.sum() / records.mass.sum()))
        )
        if family.name == "gaussian":
            self.scale = Scale.standard(records)
        label = (
            records.outcome.argmax(axis=1)
            if records.outcome.ndim > 1
            else (records.rate - self.scale.centre) / self.scale.unit
        )
        role = np.zeros((len(judges), len(records)), dtype=np.int8)
        for own, judge in zip(role, judges, strict=True):
            own[judge.fold.fit], own[judge.fold.held] = 1, 2
        self.cells = cells = find_cells([*columns, *role, *([label] if family.has_classes else [])])
        self.cell_of = np.arange(len(records)) if isinstance(cells.of_record, slice) else cells.of_record
        weight = records.mass / records.mass.mean()
        label = label[cells.example] if family.has_classes else cells.means(label, weight)
        matrix = as_matrix([column[cells.example] for column in columns], len(label))
        self.dataset = dataset(learner, self.table, matrix, label, cells.sums(weight))

    def booster(self, data: Any) -> Any:
        learner, family, size = self.learner, self.learner.family, len(self.records)
        cells_per_record = self.dataset.num_data() / size
        settings = {
            "objective": OBJECTIVES.get(family.name, family.name),
            "learning_rate": learner.learning_rate,
            "num_leaves": learner.leaves
            or (min(2 ** min(learner.depth, 12), 4096) if learner.depth else usual_leaves(size)),
            "min_data_in_leaf": max(round((learner.min_leaf or usual_min_leaf(size)) * cells_per_record), 1),
            "min_data_per_group": max(round(min(100, size / 20) * cells_per_record), 1),
        }
        if family.name == "tweedie":
            settings["tweedie_variance_power"] = family.power
        if family.name == "multinomial":
            settings["num_class"] = len(self.records.classes)
        return booster(learner, data, **settings)


def usual_leaves(records: int) -> int:
    return 4 if records < 2000 else 8 if records < 20_000 else 16 if records < 200_000 else 31


def usual_min_leaf(records: int) -> int:
    return int(np.clip(records // 200, 5, 100)) if records > 20 else 1


class _Grower:
    """One fold's booster."""

    def __init__(self, data: _Binned, judge: Judge) -> None:
        self.data, self.judge, self.checks = data, judge, 0
        data.learner.family.check(data.records.only(()).take(judge.fold.fit))
        fit, held = (
            np.flatnonzero(np.bincount(data.cell_of[rows])) for rows in (judge.fold.fit, judge.fold.held)
        )
        self.held_cells = np.searchsorted(held, data.cell_of[judge.held_rows])
        self.fitting_cells = np.searchsorted(fit, data.cell_of[judge.fitting_rows])
        self.model = data.booster(data.dataset.subset(fit.tolist()))
        self.model.add_valid(data.dataset.subset(held.tolist()), "held")

    def advance(self, rounds: int) -> tuple[float, float, float]:
        """Badness when held out, the same by a smooth measure, and badness on fitting records."""
        grow(self.model, rounds)
        judge, scale = self.judge, self.data.scale
        rates = scale.back(current(self.model, 1)[self.held_cells])
        smooth = badness = judge.held_out(rates)
        if judge.scorers[0].metric.base in STEPPED:
            smooth = float(
                judge.held.mass
                @ self.data.learner.family.deviance(judge.held.rate, rates)
                / judge.held.mass.sum()
            )
        self.checks += 1
        if len(self.data.records) > ENOUGH_HELD_OUT and self.checks % 5:  # it is only for the eye
            return badness, smooth, np.nan
        return badness, smooth, judge.on_fitting(scale.back(current(self.model, 0)[self.fitting_cells]))
