"""Make a lock, carrying over what earlier ones knew about each record and group."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from ..cohort.fingerprint import Snapshot, starts_with
from ..core.csv_text import csv_rows, csv_text
from ..core.parallel import side_by_side
from ..core.problems import LockError
from ..protocol.types import PARTITIONS
from .assign import Assigner, Kept
from .dealing import UNDEALT
from .groups import Place, group_cuts, group_keys, groups_file, remembered_groups
from .lock import LEDGER_FILE, PARTITIONS_FILE, Lock, listings
from .split import NAMES, TEST, Split
from .units import Units

HISTORY_FILE = "history.csv"
type Id = tuple[str, ...]


@dataclass(slots=True)
class Past:
    """What earlier locks knew of one record."""

    partition: str  # empty once the plan that gave it has changed
    fold: str
    was_outside_test: bool = False
    looks: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Locked:
    lock: Lock
    split: Split
    moved_into_test: int | None = 0  # None: the ids changed, so it cannot be told


def first_lock(assigner: Assigner, snapshot_of: Callable[[], Snapshot], file_digest: str | None) -> Locked:
    units = assigner.units

    def listed() -> tuple[Split, dict[str, bytes]]:
        split = assigner.split()
        return split, listings(units.cohort, split) | groups_file(units, split, {})

    (split, files), snapshot = side_by_side(listed, snapshot_of)
    lock = Lock(units.protocol.lock_folder, snapshot, file_digest, files, group_cuts=group_cuts(units))
    return Locked(lock.noting("lock", counts=split.counts()), split)


def relock(assigner: Assigner, snapshot: Snapshot, file_digest: str | None, old: Lock, reason: str) -> Locked:
    units, cohort = assigner.units, assigner.units.cohort
    same_ids = snapshot.parts["data"] == old.snapshot.parts["data"]
    if same_ids and not units.protocol.data.id:
        _check_only_appended(units, old)
    changes = snapshot.changes_from(old.snapshot)
    changed_settings = {change.key for change in changes.get("partitions", ())}
    ids = cohort.index.keys_at(cohort.records.inputs.ids)
    pasts, groups = _pasts(old) if same_ids else {}, remembered_groups(old)
    kept = _kept(units, [pasts.get(key) for key in ids], groups)
    cuts = old.group_cuts if units.are_personal else ()
    stands = _assignment_stands(units, changed_settings, kept)
    if stands and cuts and not units.settings.by_count:
        by_cuts = np.searchsorted(np.array(cuts, dtype=np.uint64), units.hashes, side="right")
        kept = replace(kept, partition=np.where(kept.partition == UNDEALT, by_cuts, kept.partition))
    if not stands:
        kept, groups, cuts = Kept.nothing(units), {}, ()
        pasts = {key: Past("", "", past.was_outside_test, past.looks) for key, past in pasts.items()}
    elif "folds" in changed_settings:
        kept = replace(Kept.nothing(units), partition=kept.partition)
    split = assigner.split(kept)

    in_test = [pasts[ids[row]] for row in split.rows(TEST) if ids[row] in pasts]
    moved = sum(past.was_outside_test for past in in_test) if same_ids else None
    every_look = tuple(i for i, line in enumerate(old.ledger) if line["event"] == "look")
    files = {
        **listings(cohort, split),
        **groups_file(units, split, groups),
        HISTORY_FILE: _history_file(list(cohort.index.ids), pasts, ids, split),
        LEDGER_FILE: old.files[LEDGER_FILE],
    }
    inherited_looks = tuple(sorted({look for past in in_test for look in past.looks}))
    untraced_looks = old.untraced_looks if same_ids else every_look
    lock = Lock(
        old.folder,
        snapshot,
        file_digest,
        files,
        inherited_looks,
        untraced_looks,
        group_cuts=cuts or group_cuts(units),
    )
    lock = lock.noting(
        "lock", counts=split.counts(), reason=reason, changed=list(changes), moved_into_test=moved
    )
    return Locked(lock, split, moved)


def _check_only_appended(units: Units, old: Lock) -> None:
    if not starts_with(units.reading, old.snapshot):
        cause = (
            "with no id, records are known by their row, and the locked rows have been edited, "
            "moved or removed"
        )
        fix = "restore those rows and only append new ones, or add data.id"
        raise LockError(units.protocol.problem(("data",), cause, fix))


def ids_in_history(lock: Lock) -> set[Id]:
    """They include the records of earlier locks that have left the data."""
    return {tuple(key) for *key, _, _, _, _ in csv_rows(lock.files.get(HISTORY_FILE, b""))}


def _pasts(old: Lock) -> dict[Id, Past]:
    pasts = {
        tuple(key): Past(partition, fold, outside == "yes", list(map(int, looks.split())))
        for *key, partition, fold, outside, looks in csv_rows(old.files.get(HISTORY_FILE, b""))
    }
    own_looks = old.own_looks
    for *key, partition, fold in csv_rows(old.files[PARTITIONS_FILE]):
        past = pasts.setdefault(tuple(key), Past(partition, fold))
        past.partition, past.fold = partition, fold
        if partition == "test":
            past.looks += own_looks
        else:
            past.was_outside_test = True
    return pasts


def _kept(units: Units, pasts: list[Past | None], groups: dict[str, Place]) -> Kept:
    """Where a correction joins records of two partitions, the earlier wins: nothing moves towards test."""
    claims: list[tuple[int, Past | Place]] = [
        (unit, past) for unit, past in zip(units.of_record.tolist(), pasts, strict=True) if past
    ]
    if groups:
        claims += [
            (unit, groups[key]) for unit, key in enumerate(group_keys(units).strings()) if key in groups
        ]
    coded = [
        (unit, NAMES.index(place.partition), int(place.fold) - 1 if place.fold else UNDEALT)
        for unit, place in claims
        if place.partition in PARTITIONS
    ]
    unit, partition, fold = np.array(coded, dtype=int).reshape(-1, 3).T
    earliest_first = np.lexsort((fold, partition))
    claimed, first = np.unique(unit[earliest_first], return_index=True)
    winner, kept = earliest_first[first], Kept.nothing(units)
    kept.partition[claimed], kept.fold[claimed] = partition[winner], fold[winner]
    return kept


def _assignment_stands(units: Units, changed_settings: set[str], kept: Kept) -> bool:
    """Whether records keep their partitions. Only a random split has a choice."""
    settings, harmless = units.settings, {"folds"}
    # Whole numbers of groups have to rise when the data grows, and that is still the same plan.
    held = np.bincount(kept.partition[kept.partition != UNDEALT], minlength=len(PARTITIONS))
    if settings.by_count and all(held <= [settings.sizes.get(name, 0) for name in PARTITIONS]):
        harmless |= set(PARTITIONS)
    return settings.is_random and changed_settings <= harmless


def _history_file(id_names: list[str], pasts: dict[Id, Past], ids: list[Id], split: Split) -> bytes:
    """Only what the new partitions.csv does not say."""
    now = dict(zip(ids, split.partition.tolist(), strict=True))
    rows = []
    for key, past in sorted(pasts.items()):
        if key not in now or past.looks or (past.was_outside_test and now[key] == TEST):
            outside, looks = "yes" if past.was_outside_test else "no", " ".join(map(str, past.looks))
            rows.append((*key, past.partition, past.fold, outside, looks))
    header = [*id_names, "partition", "fold", "was_outside_test", "looks"]
    return csv_text(*((name, [row[i] for row in rows]) for i, name in enumerate(header))).encode()
