"""What boosting and forests share: LightGBM's data, its settings, and its fitted trees."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from threading import local
from typing import Any

import numpy as np

from ..cohort.records import Array, Inputs, Records
from ..features.cells import find_cells
from ..features.table import Table, as_matrix
from ..protocol.words import counted
from .base import Description, Fitted, Learner
from .families import Family
from .libraries import load
from .parallel import each

ROWS_AT_ONCE = 4000
MOST_STORED_LEAVES = 100_000  # beyond this, writing the trees down costs more than it saves
_this_thread = local()
DIRECTIONS = {"increasing": 1, "decreasing": -1}
# One thread for each booster gives the same trees on any machine. Several run side by side instead.
FIXED = {
    "num_threads": 1,
    "deterministic": True,
    "force_row_wise": True,
    "verbose": -1,
    "metric": "None",
    "feature_pre_filter": False,
}


@dataclass(frozen=True)
class TreeLearner(Learner):
    family: Family
    predictors: tuple[str, ...]
    seed: int = 0
    depth: int | None = None
    leaves: int | None = None
    min_leaf: int | None = None
    monotone: Mapping[str, str] = field(default_factory=dict)

    def check(self, records: Records) -> None:
        self.family.check(records)

    def directions(self) -> list[int]:
        return [DIRECTIONS.get(self.monotone.get(name, ""), 0) for name in self.predictors] or [0]


@dataclass(frozen=True)
class Scale:
    """LightGBM's limits are absolute and its labels single precision, so outcomes go in at a natural size."""

    centre: float = 0.0
    unit: float = 1.0

    @classmethod
    def standard(cls, records: Records) -> "Scale":
        centre = float(records.mean_rate())
        return cls(
            centre, float(records.mass @ (records.rate - centre) ** 2 / records.mass.sum()) ** 0.5 or 1.0
        )

    def back(self, values: Array) -> Array:
        return values * self.unit + self.centre


def hush() -> None:
    """LightGBM prints to standard output on each thread until a call on that thread has told it not to."""
    if not hasattr(_this_thread, "is_hushed"):
        _this_thread.is_hushed = True
        load("lightgbm").Dataset(np.zeros((1, 1)), params=FIXED).construct()


def grow(model: Any, rounds: int) -> None:
    hush()
    for _ in range(rounds):
        if model.update():  # no split is left to make
            break


def dataset(
    learner: TreeLearner, table: Table, matrix: Array, label: Array, weight: Array, **settings: Any
) -> Any:
    levels = [i for i, name in enumerate(table.names) if name in table.levels]
    settings = (
        FIXED | {"seed": learner.seed % 2**31, "min_data_in_bin": 1 if len(label) < 10_000 else 3} | settings
    )
    return (
        load("lightgbm")
        .Dataset(matrix, label, weight=weight, categorical_feature=levels, params=settings)
        .construct()
    )


def booster(learner: TreeLearner, data: Any, **settings: Any) -> Any:
    settings |= {"max_depth": learner.depth or -1}
    if learner.monotone:
        settings["monotone_constraints"] = learner.directions()
    return load("lightgbm").Booster(data.params | {"categorical_column": None} | settings, data)


def current(model: Any, which: int) -> Array:
    """The predictions that LightGBM keeps as it grows: 0 for the fitting data, 1 for the held-out."""
    found: list[Array] = []

    def keep(predictions: Array, _: object) -> tuple[str, float, bool]:
        found.append(predictions)
        return "", 0.0, False

    (model.eval_valid if which else model.eval_train)(keep)
    return found[0].copy()


def portable(model: Any, leaves: int) -> Any:
    return model.model_to_string() if leaves <= MOST_STORED_LEAVES else model.free_dataset()


@dataclass(frozen=True, eq=False)
class Ensemble(Fitted):
    table: Table
    models: tuple[Any, ...]  # LightGBM's text for each booster, or the booster itself
    scale: Scale
    trees: int
    own_rate: Array

    @cached_property
    def boosters(self) -> list[Any]:
        return [load("lightgbm").Booster(model_str=m) if isinstance(m, str) else m for m in self.models]

    @abstractmethod
    def combine(self, outputs: list[Array]) -> Array:
        """Rates, from each booster's output."""

    def rate(self, inputs: Inputs) -> Array:
        columns = self.table.columns(inputs)
        cells = find_cells(columns)
        matrix = np.ascontiguousarray(as_matrix(columns, len(inputs))[cells.example])
        chunks = np.array_split(matrix, 1 + len(matrix) // ROWS_AT_ONCE)
        boosters = self.boosters
        parts = each(
            lambda chunk: self.combine([model.predict(chunk, num_threads=1) for model in boosters]), chunks
        )
        return np.concatenate(parts)[cells.of_record]

    def fitted_rate(self, inputs: Inputs) -> Array:
        return self.own_rate

    def describe(self) -> Description:
        return Description(counted(self.trees, "tree"))
