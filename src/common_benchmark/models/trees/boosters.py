"""What boosting and forests share: LightGBM's data, its settings, and its fitted trees."""

import re
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import local
from typing import Any, Self

import numpy as np

from ...core.libraries import load
from ...core.parallel import each
from ...core.records import Array, Inputs, Records
from ...core.stored import Stored
from ...core.words import counted
from ...features.cells import find_cells
from ...features.ranking import RankedNumber, Ranking
from ...features.weights import tempered
from ...partitions.resample import MOST_INNER_FOLDS, Folds
from ...scoring.metric import Metric
from ..balance import Balance
from ..base import DIRECTIONS, Description, Fitted, Learner
from ..families import Family
from ..tuning import FoldScorer, first_enough

ROWS_AT_ONCE, ROWS_FOR_BINS = 4000, 20_000
MOST_STORED_LEAVES = 100_000  # beyond this, writing the trees down costs more than it saves
HISTOGRAM_MEGABYTES = 48  # left alone, LightGBM keeps a histogram for every leaf
MOST_RANKS = 255
FEW_RECORDS = 2000
# In LightGBM's text: what the trees keep of the fitting records, and the sizes that change without it.
NOT_FOR_PREDICTING = re.compile(
    r"^(tree_sizes|split_gain|leaf_weight|leaf_count|internal_\w+)=.*\n", re.MULTILINE
)
_this_thread = local()
FIXED = {
    # One thread for each booster gives the same trees on any machine. Several run side by side instead.
    "num_threads": 1,
    "deterministic": True,
    "force_row_wise": True,
    "verbose": -1,
    "metric": "None",
    "feature_pre_filter": False,
    "histogram_pool_size": HISTOGRAM_MEGABYTES,
    "boost_from_average": False,
    # Every rank keeps a bin of its own.
    "max_bin": MOST_RANKS + 1,
    "min_data_in_bin": 1,
    "use_missing": False,
    # LightGBM guesses a leaf's rows from its share of the weight, which fails on uneven weights and on
    # joined rows. So leaves are limited by weight alone, and levels are split one against the rest.
    "min_data_in_leaf": 0,
    "max_cat_to_onehot": 2 * MOST_RANKS,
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

    effort = 10

    def check(self, records: Records) -> None:
        self.family.check(records)

    def directions(self, ranking: Ranking) -> list[int]:
        return [
            DIRECTIONS[self.monotone[feature.predictor]]
            if isinstance(feature, RankedNumber) and feature.predictor in self.monotone
            else 0
            for feature in ranking.features
        ] or [0]


def for_scoring(records: Records) -> Records:
    """One very heavy record would choose the size of the trees by its own error."""
    return replace(records, weight=records.weight * tempered(records.rate_weight) / records.rate_weight)


def fold_scorers(
    records: Records, folds: Folds, metric: Metric, held_out: int, least: int
) -> list[FoldScorer]:
    """The folds are grown side by side, so they are kept few."""
    few, scored = folds.at_most(MOST_INNER_FOLDS), for_scoring(records)
    return [FoldScorer(scored, few, position, metric) for position in first_enough(few, held_out, least)]


def record_weights(records: Records) -> Array:
    """In units of an ordinary record's weight."""
    return records.rate_weight / tempered(records.rate_weight).mean()


@dataclass(frozen=True)
class Scale(Stored):
    """LightGBM's limits are absolute and its labels single precision, so outcomes go in at a natural size."""

    centre: float = 0.0
    unit: float = 1.0

    @classmethod
    def standard(cls, rate: Array, weight: Array) -> Self:
        centre = float(np.average(rate, weights=weight))
        return cls(centre, float(np.average((rate - centre) ** 2, weights=weight)) ** 0.5 or 1.0)

    def forth(self, rates: Array) -> Array:
        return (rates - self.centre) / self.unit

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
        model.update()


def dataset(ranking: Ranking, matrix: Array, label: Array, **more: Any) -> Any:
    if "reference" not in more and len(matrix) > 2 * ROWS_FOR_BINS:
        # To find bins, LightGBM sorts every column. A sample of its own choosing would lose a rare flag.
        lowest, highest = matrix.min(axis=0), matrix.max(axis=0)
        every_rank = np.clip(np.arange(highest.max() + 1, dtype=matrix.dtype)[:, None], lowest, highest)
        sample = np.vstack([matrix[:: len(matrix) // ROWS_FOR_BINS], every_rank])
        more["reference"] = _constructed(ranking, sample, np.zeros(len(sample)))
    found = _constructed(ranking, matrix, label, **more)
    found.label = found.weight = found.init_score = None  # Python's copies of what LightGBM now holds
    return found


def _constructed(ranking: Ranking, matrix: Array, label: Array, **more: Any) -> Any:
    settings = (
        more["reference"].params if "reference" in more else FIXED | {"bin_construct_sample_cnt": len(label)}
    )
    lightgbm = load("lightgbm")
    return lightgbm.Dataset(
        matrix, label, categorical_feature=ranking.unordered, params=settings, **more
    ).construct()


def booster(learner: TreeLearner, directions: list[int], data: Any, leaves: float, **settings: Any) -> Any:
    """LightGBM takes memory for every leaf that it may grow, so `leaves` is cut to what is possible."""
    possible = min(data.num_data(), 2 ** min(learner.depth or 17, 17))
    settings |= {"max_depth": learner.depth or -1, "num_leaves": max(int(min(leaves, possible)), 2)}
    if any(directions):
        settings["monotone_constraints"] = directions
    return load("lightgbm").Booster(data.params | {"categorical_column": None} | settings, data)


def current(model: Any, which: int) -> Array:
    """The predictions that LightGBM keeps as it grows: 0 for the fitting data, 1 for the held-out."""
    found: list[Array] = []

    def keep(predictions: Array, _: object) -> tuple[str, float, bool]:
        found.append(predictions)
        return "", 0.0, False

    (model.eval_valid if which else model.eval_train)(keep)
    return found[0].copy()


def storable(model: Any, leaves: int) -> Any:
    return model.model_to_string() if leaves <= MOST_STORED_LEAVES else model.free_dataset()


@dataclass(frozen=True, eq=False, kw_only=True)
class Ensemble(Fitted):
    ranking: Ranking
    models: tuple[Any, ...]  # LightGBM's text for each booster, or the booster itself
    trees: int
    balance: Balance | None = None
    own_rate: Array | None = None

    @cached_property
    def boosters(self) -> list[Any]:
        hush()
        return [load("lightgbm").Booster(model_str=m) if isinstance(m, str) else m for m in self.models]

    @abstractmethod
    def rates_of(self, matrix: Array) -> Array:
        """Before they are balanced."""

    def balanced(self, family: Family, records: Records, as_fitted: Array) -> Self:
        """`as_fitted` are the rates of the fitting records, as the trees saw them."""
        rates = self.rate(records.inputs) if self.ranking.is_cross_fitted else as_fitted
        balance = Balance.learn(family, records, rates)
        return replace(self, balance=balance, own_rate=balance.apply(rates))

    def rate(self, inputs: Inputs) -> Array:
        matrix = self.ranking.matrix(inputs)
        cells = find_cells(list(matrix.T))
        distinct = np.ascontiguousarray(matrix[cells.example])
        self.boosters  # noqa: B018
        rates = np.concatenate(
            each(self.rates_of, np.array_split(distinct, 1 + len(distinct) // ROWS_AT_ONCE))
        )
        return (self.balance.apply(rates) if self.balance else rates)[cells.of_record]

    def fitted_rate(self, inputs: Inputs) -> Array:
        return self.rate(inputs) if self.own_rate is None else self.own_rate

    def predictors(self) -> set[str]:
        return {feature.predictor for feature in self.ranking.features}

    def for_saving(self) -> Self:
        texts = (model if isinstance(model, str) else model.model_to_string() for model in self.models)
        return replace(self, models=tuple(NOT_FOR_PREDICTING.sub("", text) for text in texts), own_rate=None)

    def describe(self) -> Description:
        return Description(counted(self.trees, "tree"))
