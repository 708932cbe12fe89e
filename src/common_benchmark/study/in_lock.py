"""Which records of a newer file are the study's own.

Scored as new, they would open the seal, and flatter the model.
"""

import zlib
from collections.abc import Iterator

import numpy as np

from ..cohort.cohort import Cohort
from ..cohort.fingerprint import starts_with
from ..cohort.reading import Reading
from ..core.hashing import row_hashes
from ..core.problems import InvalidInput
from ..core.records import Array, Category, Column, Inputs, Records
from ..partitions.relock import ids_in_history
from ..sources.limits import loose_spelling
from .study import Study

UNLIKELY = np.log(1e-4)
NEARLY_ALL = 0.9


def rows_not_in_lock(study: Study, locked: Cohort, new: Reading, cohort: Cohort) -> Array:
    """Positions among the new eligible records. `locked` is the study's cohort, with all its outcomes."""
    then, now = (
        _contents(own.records.inputs, locked, own.records.inputs.exposure, own.window and own.window[0])
        for own in (locked, cohort)
    )
    positions, rows = (
        cohort.records.inputs.ids,
        np.flatnonzero(~are_in_lock(study, new, cohort.records.inputs)[0]),
    )
    copies = _copies(then, _outcomes(locked.records), now[rows], _outcomes(cohort.records)[rows])
    if len(copies):
        cause = (
            "this record repeats one in the lock, "
            f"in every predictor and the outcome, as do {len(copies) - 1:,} more; "
            "they cannot be told from it by " + ("their ids" if study.protocol.data.id else "their rows")
        )
        fix = "give only the newer records" + (
            ", or restore the ids" if study.protocol.data.id else ", or add data.id"
        )
        raise InvalidInput(cohort.index.problem(int(positions[rows[copies[0]]]), cause, fix))
    return rows


def are_in_lock(study: Study, new: Reading, inputs: Inputs) -> tuple[Array, Array]:
    """By their ids; and by their predictors too.

    With those, an id may have lost its zeros or changed its case.
    """
    locked, then = study.cohort, study.cohort.records.inputs
    if not study.protocol.data.id:  # the locked records can then be the first rows of a file that has grown
        is_same = np.isin(inputs.ids, then.ids) & starts_with(new, study.lock.snapshot)
        return is_same, is_same

    def loosely(keys: list[tuple[str, ...]], own: Inputs) -> Iterator[tuple[object, ...]]:
        for key, content in zip(keys, _contents(own, locked).tolist(), strict=True):
            yield content, *(part.casefold().removesuffix(".0").lstrip("0") for part in key)

    old, now = locked.index.keys_at(then.ids), new.index.keys_at(inputs.ids)
    exact, loose = set(old) | ids_in_history(study.lock), set(loosely(old, then))
    is_same = np.array([alike in loose for alike in loosely(now, inputs)], dtype=bool)
    return is_same | np.array([key in exact for key in now], dtype=bool), is_same


def _comparable(column: Column) -> Array:
    """The same in any file, and after a spreadsheet has dropped the last digits."""
    if isinstance(column, Category):
        return np.array([zlib.crc32(loose_spelling(level).encode()) for level in column.levels])[column.codes]
    fraction, exponent = np.frexp(np.nan_to_num(column, nan=np.pi))
    return np.round(fraction * 2**30).astype(np.int64) * 4096 + exponent


def _contents(inputs: Inputs, locked: Cohort, *others: Array | None) -> Array:
    """A hash of each record's predictors and other values. History is left out, as it depends on the file."""
    columns = [inputs.columns[name] for name in locked.records.inputs.columns if name not in locked.history]
    columns += [np.zeros(len(inputs)), *(own for own in others if own is not None)]
    return row_hashes([_comparable(column) for column in columns])


def _outcomes(records: Records) -> Array:
    return _comparable(records.written_outcome())


def _copies(then: Array, outcomes_then: Array, now: Array, outcomes_now: Array) -> Array:
    """The new rows that match locked ones too well for chance.

    A renewal repeats the predictors, and often an outcome of no claim. Only a copy repeats the rare outcomes
    too.
    """
    _, outcome, counts = np.unique(outcomes_then, return_inverse=True, return_counts=True)
    telling = (outcome != counts.argmax()) & _occurs_at_most(then, 1)
    rows = np.flatnonzero(np.isin(now, then[telling]) & _occurs_at_most(now, 2))
    old_pairs, new_pairs = row_hashes([then, outcomes_then]), row_hashes([now, outcomes_now])
    is_met, is_repeated = (
        telling & np.isin(own, other[rows]) for own, other in ((then, now), (old_pairs, new_pairs))
    )
    surprise = np.log(counts[outcome[is_repeated]] / len(then)).sum()
    is_copy = is_repeated.sum() >= NEARLY_ALL * is_met.sum() and surprise < UNLIKELY
    return np.flatnonzero(np.isin(new_pairs, old_pairs) & is_copy)


def _occurs_at_most(values: Array, times: int) -> Array:
    _, position, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[position] <= times
