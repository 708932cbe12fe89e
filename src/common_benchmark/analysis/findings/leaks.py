"""Predictors that give the outcome away, alone or together. Honest data must pass."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ...core.records import Array, Category, Column, Records, is_missing
from ...core.words import listed
from ...scoring.ranks import Auc
from ..sampling import sample_of
from .finding import Finding
from .skill import (
    FEWEST_RECORDS,
    MOST_RECORDS,
    WeightedSum,
    as_target,
    blocks_of,
    explained,
    skill_alone,
    skill_together,
)

# Shares of variance that one column explains. Claims and classes are mostly chance, so less is too much.
TOO_WELL_FOR_AMOUNTS, TOO_WELL_FOR_EVENTS, TOO_WELL_FOR_RARE_EVENTS = 0.9, 0.7, 0.6
TOO_WELL_BY_BEING_MISSING = 0.4
TOO_WELL_TOGETHER, TOO_WELL_ORDERED = 0.985, 0.998  # the share of an amount's variance; the AUC of classes
MOST_TOGETHER, RECORDS_TOGETHER, FEWEST_OF_A_CLASS = 100, 20_000, 10


def _too_well(records: Records) -> float:
    zeros = float((records.outcome == 0).mean()) if records.outcome.ndim == 1 else 0
    is_binary = bool(records.classes and zeros)
    commonest = max(zeros, 1 - zeros) if is_binary else zeros
    if commonest > 0.8:
        return TOO_WELL_FOR_RARE_EVENTS
    return TOO_WELL_FOR_EVENTS if is_binary or zeros > 0.5 else TOO_WELL_FOR_AMOUNTS


def leaks(records: Records, clusters: Array) -> Iterator[Finding]:
    if len(records) < FEWEST_RECORDS:
        return
    rows = sample_of(len(records), MOST_RECORDS)
    records, fold = records.take(rows), blocks_of(clusters[rows])
    target, columns = as_target(records.outcome), records.inputs.columns
    limit = _too_well(records)
    alone = {name: skill_alone(column, target, fold) for name, column in columns.items()}
    gaps = {name: skill_alone(1.0 * is_missing(column), target, fold) for name, column in columns.items()}
    suspects = [name for name in columns if alone[name] >= limit or gaps[name] >= TOO_WELL_BY_BEING_MISSING]
    if not suspects:
        return
    # Without any of the suspects, so that two leaks cannot vouch for each other.
    others = skill_together(
        records.inputs.only(name for name in columns if name not in suspects), target, fold
    )
    for name in suspects:
        by_gap = gaps[name] >= TOO_WELL_BY_BEING_MISSING and gaps[name] >= 1.5 * others
        leaves_little = 3 * (1 - alone[name]) <= 1 - others  # a third of what the others leave unexplained
        if by_gap or leaves_little:
            subject, skill = (f"Whether {name} is missing", gaps[name]) if by_gap else (name, alone[name])
            yield Finding(
                "leak",
                name,
                f"{subject} explains {skill:.0%} of the outcome's variation alone, and the other predictors "
                f"together {others:.0%}. If it is not known at prediction time, withhold it as late.",
            )


def joint_leak(records: Records, clusters: Array) -> Iterator[Finding]:
    """An outcome that is all but a sum or a product of its predictors, or a class that such a sum decides."""
    if len(records) < FEWEST_RECORDS:
        return
    rows = sample_of(len(records), RECORDS_TOGETHER)
    records, block = records.take(rows), blocks_of(clusters[rows])
    outcome, columns = records.outcome.reshape(len(rows), -1).T, dict(records.inputs.columns)
    if len(columns) > (most := min(MOST_TOGETHER, len(rows) // 10)):
        target = as_target(records.outcome)
        strongest = sorted(columns, key=lambda name: -skill_alone(columns[name], target, block))
        columns = {name: columns[name] for name in strongest[:most]}
    scales = [(outcome, columns)]
    if not records.classes and outcome.min() > 0:
        scales.append((np.log(outcome), {name: _logged(column) for name, column in columns.items()}))
    if not records.classes and records.inputs.exposure is not None:
        scales.append((records.rate[None], columns))
    for target, inputs in scales:
        if names := _fewest_that_give(target, inputs, block, bool(records.classes)):
            subject = f"{listed(names)} together give" if len(names) > 1 else f"{names[0]} gives"
            yield Finding(
                "leak",
                names[0],
                f"{subject} the outcome almost exactly, as in a formula. "
                "Withhold as late any that is not known at prediction time.",
            )
            return


def _logged(column: Column) -> Column:
    return column if isinstance(column, Category) or np.fmin.reduce(column) <= 0 else np.log(column)


def _fewest_that_give(
    target: Array, columns: Mapping[str, Column], block: Array, are_classes: bool
) -> list[str]:
    def suffice(names: Sequence[str]) -> bool:
        return is_all_but_exact(target, fit.predicted(names), are_classes)

    fit = WeightedSum(columns, target, block)
    if not (columns and suffice(names := fit.strongest_first())):
        return []
    return next(names[:count] for count in range(1, len(names) + 1) if suffice(names[:count]))


def is_all_but_exact(target: Array, predicted: Array, are_classes: bool) -> bool:
    if are_classes:
        return _order_of_classes(target, predicted) >= TOO_WELL_ORDERED
    return explained(*_tamed(target, predicted)) >= TOO_WELL_TOGETHER


def _tamed(target: Array, predicted: Array) -> tuple[Array, Array]:
    """So that one huge record, well predicted, does not vouch for the rest."""
    centre = np.median(target)
    distances = np.abs(target - centre)
    scale = np.median(distances[distances > 0]) if distances.any() else 1.0
    return np.arcsinh((target - centre) / scale), np.arcsinh((predicted - centre) / scale)


def _order_of_classes(target: Array, predicted: Array) -> float:
    """The lowest AUC among the classes that are common enough to tell."""
    counts, weight = target.sum(axis=1), np.ones(target.shape[1])
    common = np.flatnonzero(np.minimum(counts, len(weight) - counts) >= FEWEST_OF_A_CLASS)
    return min((float(Auc().jackknifed(target[k], predicted[k], weight)[0]) for k in common), default=0)
