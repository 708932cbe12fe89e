"""A column that names whose record it is, such as a customer's number, when the split ignores it."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ...core.problems import BenchmarkError, Fault
from ...core.records import Array, Category, Records, is_missing
from ...core.words import folded
from ...scoring.evidence import Clusters
from ...sources.database import Database
from ...sources.formats.base import Wanted
from ...sources.text_table import load_table
from ...study.study import Study
from ..keys import DATE_LIKE, correlation_within, rows_with_labels
from ..names import is_named_as_id
from .finding import Finding
from .skill import FEWEST_RECORDS, WeightedSum, as_target, blocks_of

FEWEST_VALUES, FEWEST_VALUES_IF_NAMED = 30, 10
MOST_RECORDS_EACH, MOST_RECORDS_EACH_LEVEL = 30, 10  # on average; a category is meant to repeat
MOST_OTHER_COLUMNS = 50
CROSSING = 0.05  # of the later records
SHARED, BEYOND_CHANCE = 0.03, 4.0  # a share of the outcome's variance, and standard errors


@dataclass(frozen=True, eq=False)
class Labels:
    column: str
    values: Array  # for each eligible record: a whole number, or NaN
    is_named: bool  # as an id
    most_each: int = MOST_RECORDS_EACH


def repeats(study: Study, earlier: Array, later: Array, names: tuple[str, str]) -> Iterator[Finding]:
    """The column whose values best carry the outcome from the earlier records to the later ones."""
    rows = np.concatenate([earlier, later])
    if len(rows) < FEWEST_RECORDS or not len(later):
        return
    is_later, shares = np.arange(len(rows)) >= len(earlier), {}
    # Records that the split keeps together may share what they like.
    units = study.cohort.clusters[rows] if study.protocol.partitions.group else rows
    for labels in _labels_in(study):
        values = labels.values[rows]
        kept = rows_with_labels(values)
        codes = np.unique(values[kept], return_inverse=True)[1]
        if len(kept) and _look_like_ids(codes, labels) and _cross(codes, is_later[kept]):
            records = study.cohort.records.take(rows[kept])
            shares[labels.column] = _shared_variation(records, labels.column, codes, units[kept])
    if shares and shares[name := max(shares, key=shares.__getitem__)] >= SHARED:
        yield Finding(
            "repeats",
            name,
            f"Records with the same {name} lie in both {names[0]} and {names[1]}, "
            f"and share {min(shares[name], 1):.0%} of "
            "the variation that other columns leave unexplained. "
            "A flexible model can recognize them, which flatters it, and the "
            f"intervals are too narrow. Keep them together with group: {name} under partitions. "
            "Or use method: time, if the model is for later periods of these same ones.",
        )


def _look_like_ids(codes: Array, labels: Labels) -> bool:
    counts = np.bincount(codes)
    if counts.max() > len(codes) / 5 or counts[counts > 1].sum() < len(codes) / 10:
        return False
    if labels.is_named:
        return len(counts) >= FEWEST_VALUES_IF_NAMED
    return len(counts) >= FEWEST_VALUES and float(counts.mean()) <= labels.most_each


def _cross(codes: Array, is_later: Array) -> bool:
    return bool(np.isin(codes[is_later], codes[~is_later]).sum() > CROSSING * is_later.sum())


def _shared_variation(records: Records, column: str, codes: Array, units: Array) -> float:
    """Of what the other predictors leave, or 0 if it could be chance."""
    target, unit = as_target(records.outcome if records.classes else records.rate), Clusters(units).index
    share, error = correlation_within(target - target.mean(axis=1, keepdims=True), codes, unit)
    if not share > error:  # which spares a fit for most columns
        return 0.0
    others = {name: own for name, own in records.inputs.columns.items() if name != column}
    if records.inputs.exposure is not None:
        others[column] = records.inputs.exposure
    others = dict(list(others.items())[: len(records) // 10])
    residuals = target - WeightedSum(others, target, blocks_of(unit)).predicted(list(others))
    share, error = correlation_within(residuals, codes, unit)
    return share if share > BEYOND_CHANCE * error else 0.0


def _labels_in(study: Study) -> Iterator[Labels]:
    cohort = study.cohort
    for name, column in cohort.records.inputs.columns.items():
        if isinstance(column, Category):
            values = np.where(is_missing(column), np.nan, column.codes)
            yield Labels(name, values, is_named_as_id(name), MOST_RECORDS_EACH_LEVEL)
        elif study.protocol.type_of(name) == "number" and name not in cohort.history:
            yield Labels(name, column, is_named_as_id(name))
    # The audit is no reason to stop for a column that the study does not read.
    with suppress(BenchmarkError, Fault):
        yield from _labels_beside(study)


def _labels_beside(study: Study) -> list[Labels]:
    """From the file's columns that have no part in the study, which must be read for this."""
    protocol, index = study.protocol, study.cohort.index
    if not (names := _idle_columns(study)):
        return []
    with Database() as database:
        table = load_table(database, protocol.data.file, Wanted(names))
        if table.frame.size != len(index):
            return []
        rows, found = index.file_rows[study.cohort.records.inputs.ids], []
        for name, text in table.texts.items():
            is_label = f"{text} <> 'NA' AND NOT regexp_full_match({text}, '{DATE_LIKE}')"
            as_number = f"coalesce(TRY_CAST(replace({text}, ',', '.') AS DOUBLE), hash({text}) >> 11)"
            values = table.frame.numbers(f"CASE WHEN {is_label} THEN {as_number} END")[rows]
            found.append(Labels(name, np.where(np.isfinite(values), values, np.nan), is_named_as_id(name)))
    return found


def _idle_columns(study: Study) -> list[str]:
    protocol, header = study.protocol, study.cohort.index.origin.header.names
    task, partitions, ids = protocol.task, protocol.partitions, protocol.data.id
    with_a_part = [
        *protocol.predictors,
        *(name for name, why in protocol.withheld.items() if why != "personal"),
        *(task.outcome, task.exposure, task.weight, task.prediction_time, task.outcome_end),
        *(partitions.column, partitions.folds, *partitions.group),
        *(own.settings.get(key) for own in protocol.candidates.values() for key in ("column", "count")),
        *(ids if len(ids) == 1 else ()),
    ]
    taken = {folded(name) for name in with_a_part if isinstance(name, str)}
    times = Counter(map(folded, header))
    idle = [name for name in header if name and folded(name) not in taken and times[folded(name)] == 1]
    return sorted(idle, key=lambda name: not is_named_as_id(name))[:MOST_OTHER_COLUMNS]
