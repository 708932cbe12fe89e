"""What any model does with each predictor, found by changing its inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.parallel import each
from ..core.records import Array, Category, Column, Inputs, Records
from ..models.base import Fitted
from ..partitions.resample import Resample
from ..scoring.catalog import primary_metric
from ..scoring.evidence import Clusters, Spread
from ..scoring.intervals import MISS
from ..scoring.metric import Metric, Observed, defined
from ..study.study import Study
from .sampling import sample_of, shuffled

CELLS, FEWEST_ROWS, MOST_ROWS = 400_000, 5000, 45_000  # to shuffle, for all predictors and for each
MOST_SHUFFLES, BLOCKS = 20, 25
QUANTILE_RECORDS = 20_000
DEPENDENCE_RECORDS, CHOSEN_AMONG = 200, 10_000
GRID, MOST_LEVELS = 12, 30


@dataclass(frozen=True)
class Importance:
    predictor: str
    worsening: float | None  # of the metric, when this predictor is shuffled
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True, eq=False)
class Dependence:
    grid: Array | tuple[str, ...]
    rates: Array
    levels_left_out: int = 0


def _weighed_rows(records: Records, budget: int) -> tuple[Array, Array]:
    """Rows to shuffle, and what each stands for.

    A few large losses or rare events decide a score, so they come many times, and ordinary records less
    often.
    """
    outcome = records.outcome.reshape(len(records), -1)
    surprise = np.abs(outcome - outcome.mean(axis=0)).sum(axis=1)
    sizes = records.weight * (surprise + (surprise.mean() or 1))
    times = sizes * min(budget, MOST_SHUFFLES * len(records)) / sizes.sum()
    times = np.where(times >= 1, np.round(times), times)
    rows = np.searchsorted(np.cumsum(times), np.arange(0.5, times.sum()))
    return rows, 1 / times[rows]


def permutation_importance(
    models: Sequence[Fitted], model_of: Array, held_out: Records, clusters: Array, metric: Metric
) -> list[Importance]:
    """`model_of` says which of the models predicts each record.

    The interval is a jackknife over blocks of clusters, so it covers the luck of records and shuffles.
    """
    names = list(held_out.inputs.columns)
    rows, share = _weighed_rows(held_out, int(np.clip(CELLS // max(len(names), 1), FEWEST_ROWS, MOST_ROWS)))
    records, donors = (
        held_out.take(rows),
        shuffled(max(len(rows), len(held_out)))[: len(rows)] % len(held_out),
    )
    observed = replace(Observed.of(records), weight=records.weight * share)
    block = Clusters(clusters[rows]).blocks % BLOCKS
    subsets = [np.flatnonzero(block != left_out) for left_out in (-1, *np.unique(block))]
    scorers = [(metric.on(observed.take(own)), own) for own in subsets if len(own)]

    by_model = {own: np.flatnonzero(model_of[rows] == own) for own in np.unique(model_of[rows])}
    places = np.argsort(np.concatenate(list(by_model.values())))

    def scores(inputs: Inputs) -> Array:
        parts = [models[own].predict(inputs.take(at)) for own, at in by_model.items()]
        predicted = np.concatenate(parts)[places]
        return np.array([scorer.score(predicted[own]) for scorer, own in scorers])

    intact, sign = scores(records.inputs), -1 if metric.higher_is_better else 1

    def importance(name: str) -> Importance:
        mixed = records.inputs.with_columns({name: held_out.inputs.columns[name][donors]})
        worsening, *without_each = sign * (scores(mixed) - intact)
        reach = np.nan
        if len(without_each) > 1:
            reach = Spread.of_jackknife(np.array(without_each) - np.mean(without_each)).reach(MISS / 2)
        return Importance(name, defined(worsening), defined(worsening - reach), defined(worsening + reach))

    return sorted(each(importance, names), key=lambda found: -(found.worsening or 0))


def partial_dependence(model: Fitted, train: Records, name: str) -> Dependence:
    """The mean predicted rate if every record had each value of one predictor."""
    column = train.inputs.columns[name]
    values: Column
    grid: Array | tuple[str, ...]
    if isinstance(column, Category):
        counts = column.counts()
        commonest = np.sort(np.argsort(-counts, kind="stable")[: min(MOST_LEVELS, np.count_nonzero(counts))])
        values, grid = Category(commonest, column.levels), tuple(column.levels[code] for code in commonest)
    else:
        given = column[sample_of(len(column), QUANTILE_RECORDS)]
        given = given[~np.isnan(given)] if not np.isnan(given).all() else np.ones(1)
        values = grid = np.unique(np.quantile(given, np.linspace(0.01, 0.99, GRID + 4), method="nearest"))

    def rates_at(places: Array, rows: Array) -> Array:
        changed = {name: values[np.repeat(places, len(rows))]}
        rates = model.rate(train.inputs.take(np.tile(rows, len(places))).with_columns(changed))
        return rates.reshape(len(places), len(rows), *rates.shape[1:])

    rows = sample_of(len(train), CHOSEN_AMONG)
    weights = train.rate_weight[rows]
    if len(rows) > DEPENDENCE_RECORDS:
        chosen, weights = _representatives(rates_at(np.array([len(grid) // 2]), rows)[0], weights)
        rows = rows[chosen]
    return Dependence(
        grid,
        np.average(rates_at(np.arange(len(grid)), rows), axis=1, weights=weights),
        int(np.count_nonzero(column.counts())) - len(grid) if isinstance(column, Category) else 0,
    )


def _representatives(rates: Array, weights: Array) -> tuple[Array, Array]:
    """Positions from the lowest rate to the highest, in smaller steps among the high, and their weights.

    A small random sample has too many high risks or too few, so that its mean can be half the true one.
    """
    risks = rates if rates.ndim == 1 else rates.argmax(axis=1) + rates.max(axis=1)
    order, stress = np.argsort(risks, kind="stable"), np.abs(risks) + (np.abs(risks).mean() or 1)
    passed = np.cumsum((weights * stress)[order])
    steps = (np.arange(DEPENDENCE_RECORDS) + 0.5) / DEPENDENCE_RECORDS
    chosen = order[np.searchsorted(passed, steps * passed[-1])]
    return chosen, 1 / stress[chosen]


def importances(study: Study, name: str) -> list[Importance]:
    """On validation, or with none, on enough of the last folds, each under the model that has not seen it."""
    resamples: list[Resample] = []
    for resample in reversed(study.resamples.compared):
        if sum(len(own.score) for own in resamples) < MOST_ROWS:
            resamples.append(resample)
    if not resamples:
        return []
    rows = np.concatenate([own.score for own in resamples])
    model_of = np.repeat(np.arange(len(resamples)), [len(own.score) for own in resamples])
    order = np.argsort(rows, kind="stable")
    return permutation_importance(
        [study.fitted(name, own) for own in resamples],
        model_of[order],
        study.runner.records.take(rows[order]),
        study.cohort.clusters[rows[order]],
        primary_metric(study.protocol),
    )
