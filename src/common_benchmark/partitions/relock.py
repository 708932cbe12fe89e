"""Make a lock, carrying over what earlier ones knew about each record and group."""

from dataclasses import dataclass, field, replace

import numpy as np

from ..cohort.csv_text import csv_rows, csv_text
from ..cohort.fingerprint import Snapshot, starts_with
from ..cohort.records import Array, Category
from ..protocol.problems import LockError
from ..protocol.types import PARTITIONS
from .assign import Assigner
from .dealing import UNDEALT
from .lock import LEDGER_FILE, PARTITIONS_FILE, Lock, fold_texts, listings
from .split import NAMES, TEST, Split

HISTORY_FILE, GROUPS_FILE = "history.csv", "groups.csv"
Id = tuple[str, ...]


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


def first_lock(assigner: Assigner, snapshot: Snapshot, file_digest: str | None) -> Locked:
    split = assigner.split()
    files = listings(assigner.cohort, split) | _groups_file(assigner, split, {})
    lock = Lock(assigner.protocol.lock_folder, snapshot, file_digest, files)
    return Locked(lock.noting("lock", counts=split.counts()), split)


def relock(assigner: Assigner, snapshot: Snapshot, file_digest: str | None, old: Lock, reason: str) -> Locked:
    cohort = assigner.cohort
    traced = snapshot.parts["data"] == old.snapshot.parts["data"]
    if traced and not assigner.protocol.data.id:
        _check_only_appended(assigner, old)
    ids = cohort.index.keys_at(cohort.records.inputs.ids)
    pasts = _pasts(old) if traced else {}
    groups = {key: (name, fold) for key, name, fold in csv_rows(old.files.get(GROUPS_FILE, b""))}
    kept = _kept(assigner, [pasts.get(key) for key in ids], groups)
    if not _plan_stands(assigner, snapshot, old, kept[0]):
        kept, groups = (np.full(len(assigner.hashes), UNDEALT),) * 2, {}
        for past in pasts.values():
            past.partition = past.fold = ""
    elif snapshot.parts["partitions"].get("folds") != old.snapshot.parts["partitions"].get("folds"):
        kept = kept[0], np.full(len(assigner.hashes), UNDEALT)
    split = assigner.split(kept)
    in_test = [pasts[ids[row]] for row in split.rows(TEST) if ids[row] in pasts]
    moved = sum(past.was_outside_test for past in in_test) if traced else None
    files = listings(cohort, split) | _groups_file(assigner, split, groups)
    files |= {
        HISTORY_FILE: _history_file(list(cohort.index.ids), pasts, ids, split),
        LEDGER_FILE: old.files[LEDGER_FILE],
    }
    every_look = tuple(i for i, entry in enumerate(old.ledger) if entry["event"] == "look")
    lock = replace(
        old, snapshot=snapshot, file_digest=file_digest, files=files,
        inherited_looks=tuple(sorted({look for past in in_test for look in past.looks})),
        untraced_looks=old.untraced_looks if traced else every_look,
    )  # fmt: skip
    changed = list(snapshot.changes_from(old.snapshot))
    lock = lock.noting("lock", counts=split.counts(), reason=reason, changed=changed, moved_into_test=moved)
    return Locked(lock, split, moved)


def _check_only_appended(assigner: Assigner, old: Lock) -> None:
    if not starts_with(assigner.reading, old.snapshot):
        cause = (
            "with no id, records are known by their row, and the locked rows have been edited, "
            "moved or removed"
        )
        fix = "restore those rows and only append new ones, or add data.id"
        raise LockError(assigner.protocol.problem(("data",), cause, fix))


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


def _group_keys(assigner: Assigner) -> list[str]:
    return assigner.hashes.astype(">u8").tobytes().hex(" ", 8).split()


def _kept(
    assigner: Assigner, pasts: list[Past | None], groups: dict[str, tuple[str, str]]
) -> tuple[Array, Array]:
    """Where a correction joins records of two partitions, the earlier wins: nothing moves towards test."""
    claims = [
        (unit, past.partition, past.fold)
        for unit, past in zip(assigner.unit.tolist(), pasts, strict=True)
        if past
    ]
    claims += [
        (unit, *groups[key])
        for unit, key in enumerate(_group_keys(assigner) if groups else ())
        if key in groups
    ]
    known = [
        (unit, NAMES.index(name), int(fold or 0) - 1) for unit, name, fold in claims if name in PARTITIONS
    ]
    unit, partition, fold = np.array(known, dtype=int).reshape(-1, 3).T
    kept = np.full((2, len(assigner.hashes)), UNDEALT)
    earliest_first = np.lexsort((fold, partition))
    units, first = np.unique(unit[earliest_first], return_index=True)
    kept[:, units] = partition[earliest_first[first]], fold[earliest_first[first]]
    return kept[0], kept[1]


def _plan_stands(assigner: Assigner, snapshot: Snapshot, old: Lock, kept: Array) -> bool:
    plan = assigner.plan
    changed = {change.key for change in snapshot.changes_from(old.snapshot).get("partitions", ())} - {"folds"}
    # Whole numbers of groups have to rise when the data grows, and that is still the same plan.
    held = np.bincount(kept[kept != UNDEALT], minlength=len(PARTITIONS))
    if plan.by_count and all(held <= [plan.sizes.get(name, 0) for name in PARTITIONS]):
        changed -= set(PARTITIONS)
    return plan.method == "random" and not changed


def _groups_file(
    assigner: Assigner, split: Split, remembered: dict[str, tuple[str, str]]
) -> dict[str, bytes]:
    """Groups by their hashes, so that one which leaves the data and comes back is known again."""
    if assigner.plan.method != "random" or not assigner.plan.group:
        return {}
    keys, member = _group_keys(assigner), np.empty(len(assigner.hashes), dtype=int)
    member[assigner.unit] = np.arange(len(assigner.unit))
    absent = sorted(remembered.keys() - set(keys)) if remembered else []
    partition = np.append(
        split.partition[member], [NAMES.index(remembered[key][0]) for key in absent]
    ).astype(int)
    fold = np.append(split.fold[member], [int(remembered[key][1] or 0) for key in absent]).astype(int)
    text = csv_text(
        ("group", keys + absent), ("partition", Category(partition, NAMES)), ("fold", fold_texts(fold))
    )
    return {GROUPS_FILE: text.encode()}


def _history_file(id_names: list[str], pasts: dict[Id, Past], ids: list[Id], split: Split) -> bytes:
    """Only what the new partitions.csv does not say."""
    now = dict(zip(ids, split.partition.tolist(), strict=True))
    rows = [
        (
            *key,
            past.partition,
            past.fold,
            "yes" if past.was_outside_test else "no",
            " ".join(map(str, past.looks)),
        )
        for key, past in sorted(pasts.items())
        if key not in now or past.looks or (past.was_outside_test and now[key] == TEST)
    ]
    header = [*id_names, "partition", "fold", "was_outside_test", "looks"]
    return csv_text(*((name, [row[i] for row in rows]) for i, name in enumerate(header))).encode()
