"""What any model does with each predictor, found by changing its inputs."""

from dataclasses import dataclass

import numpy as np

from ..core.parallel import each
from ..core.records import Array, Category, Column, Records
from ..models.base import Fitted
from ..scoring.catalog import primary_metric
from ..scoring.metric import Metric, Observed, defined
from ..study.study import Study
from .sampling import sample_of, shuffled

IMPORTANCE_RECORDS = 20_000
DEPENDENCE_RECORDS = 200
GRID = 12


@dataclass(frozen=True)
class Importance:
    predictor: str
    worsening: float | None  # of the metric, when this predictor is shuffled


@dataclass(frozen=True, eq=False)
class Dependence:
    grid: Array | tuple[str, ...]
    rates: Array


def permutation_importance(model: Fitted, held_out: Records, metric: Metric) -> list[Importance]:
    records = held_out.take(sample_of(len(held_out), IMPORTANCE_RECORDS))
    scorer, inputs = metric.on(Observed.of(records)), records.inputs
    intact, sign = scorer.score(model.predict(inputs)), -1 if metric.higher_is_better else 1
    # Few records are shuffled several times, to the same precision.
    orders = [shuffled(len(records), salt) for salt in range(int(np.clip(5000 // len(records), 1, 10)))]
    repeated = inputs.take(np.tile(np.arange(len(records)), len(orders)))

    def importance(name: str) -> Importance:
        predictions = model.predict(
            repeated.with_columns({name: inputs.columns[name][np.concatenate(orders)]})
        )
        return Importance(
            name,
            defined(
                sign * (np.mean([scorer.score(part) for part in np.split(predictions, len(orders))]) - intact)
            ),
        )

    return sorted(each(importance, inputs.columns), key=lambda found: -(found.worsening or 0))


def partial_dependence(model: Fitted, train: Records, name: str) -> Dependence:
    """The mean predicted rate if every record had each value of one predictor."""
    column, rows = train.inputs.columns[name], sample_of(len(train), DEPENDENCE_RECORDS)
    values: Column
    grid: Array | tuple[str, ...]
    if isinstance(column, Category):
        counts = column.counts()
        commonest = np.sort(np.argsort(-counts, kind="stable")[: min(GRID, np.count_nonzero(counts))])
        values, grid = Category(commonest, column.levels), tuple(column.levels[code] for code in commonest)
    else:
        given = column[sample_of(len(column), IMPORTANCE_RECORDS)]
        given = given[~np.isnan(given)] if not np.isnan(given).all() else np.ones(1)
        values = grid = np.unique(np.quantile(given, np.linspace(0.01, 0.99, GRID + 4), method="nearest"))
    inputs = train.inputs.take(np.tile(rows, len(grid))).with_columns(
        {name: values[np.repeat(np.arange(len(grid)), len(rows))]}
    )
    rates = model.rate(inputs)
    return Dependence(
        grid,
        np.average(
            rates.reshape(len(grid), len(rows), *rates.shape[1:]), axis=1, weights=train.rate_weight[rows]
        ),
    )


def importances(study: Study, name: str) -> list[Importance]:
    """On validation, or with none, on the last fold under the model that has not seen it."""
    if not study.resamples.compared:
        return []
    resample = study.resamples.compared[-1]
    held_out = study.runner.records.take(resample.score)
    return permutation_importance(study.fitted(name, resample), held_out, primary_metric(study.protocol))
