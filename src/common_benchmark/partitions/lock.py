"""The lock: which record is where, for which data and protocol, and every look at test."""

import json
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..cohort.cohort import Cohort
from ..cohort.fingerprint import Change, Snapshot
from ..core.csv_text import csv_text
from ..core.problems import LockError, Problem
from ..core.records import Category
from ..protocol.types import Protocol
from ..sources.database import Database, Frame, literal
from . import store
from .split import NAMES, Split

FORMAT = 1
PARTITIONS_FILE, EXCLUDED_FILE, LEDGER_FILE = "partitions.csv", "excluded.csv", "ledger.jsonl"
LedgerLine = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Lock:
    folder: Path
    snapshot: Snapshot
    file_digest: str | None
    files: dict[str, bytes]
    inherited_looks: tuple[int, ...] = ()  # looks under earlier locks at records that are in test now
    untraced_looks: tuple[int, ...] = ()  # looks under other ids, which may have been at any record

    @classmethod
    def read(cls, folder: Path) -> "Lock | None":
        if (found := store.read_folder(folder, FORMAT)) is None:
            return None
        manifest, files = found
        snapshot = Snapshot(manifest["parts"], manifest["values"], manifest["records"])
        looks = tuple(manifest["inherited_looks"]), tuple(manifest["untraced_looks"])
        return cls(folder, snapshot, manifest["file_digest"], files, *looks)

    @classmethod
    def of(cls, protocol: Protocol) -> "Lock":
        if (lock := cls.read(protocol.lock_folder)) is None:
            fix = f"run `benchmark split {protocol.source.path}`"
            raise LockError(Problem("the partitions are not locked yet", fix, str(protocol.lock_folder)))
        return lock

    def write(self) -> None:
        manifest = {
            "format": FORMAT,
            "fingerprint": self.fingerprint,
            "fingerprints": self.snapshot.fingerprints(),
            **vars(self.snapshot),
            "file_digest": self.file_digest,
            "inherited_looks": self.inherited_looks,
            "untraced_looks": self.untraced_looks,
        }
        store.commit(self.folder, manifest, self.files)

    @property
    def fingerprint(self) -> str:
        return self.snapshot.fingerprint

    @cached_property
    def ledger(self) -> list[LedgerLine]:
        return [json.loads(line) for line in self.files.get(LEDGER_FILE, b"").splitlines()]

    def noting(self, event: str, **details: Any) -> "Lock":
        now = datetime.now(UTC).isoformat(timespec="seconds")
        line = json.dumps({"event": event, "time": now, "fingerprint": self.fingerprint, **details}) + "\n"
        return replace(
            self, files=self.files | {LEDGER_FILE: self.files.get(LEDGER_FILE, b"") + line.encode()}
        )

    @property
    def moved_into_test(self) -> int:
        """How many test records had been outside test, as the last lock found."""
        return (
            next(line for line in reversed(self.ledger) if line["event"] == "lock").get("moved_into_test")
            or 0
        )

    @property
    def own_looks(self) -> list[int]:
        """Looks since the last lock, each as its position in the ledger."""
        since = max(i for i, line in enumerate(self.ledger) if line["event"] == "lock")
        return [i for i, line in enumerate(self.ledger) if i > since and line["event"] == "look"]

    @property
    def looks(self) -> list[int]:
        """Every look at records that are now in test."""
        return sorted({*self.inherited_looks, *self.untraced_looks, *self.own_looks})

    def verify(self, protocol: Protocol, snapshot: Snapshot) -> None:
        if snapshot.fingerprint == self.fingerprint:
            return
        fix = 'undo it, or accept it with `benchmark split --relock "reason"`'
        changes = []
        for part, found in snapshot.changes_from(self.snapshot).items():
            for change in found:
                # The line is that of the key, or of the column whose key it is; the message names the part.
                place = (part, change.key.split(".")[0]) if isinstance(change, Change) else (part,)
                problem = protocol.problem(place, f"{change} since the lock")
                changes.append(replace(problem, key=(part,)))
        raise LockError(*changes[:-1], replace(changes[-1], fix=fix))

    def split(self, database: Database, cohort: Cohort) -> Split:
        """The locked assignment. Its rows are in the order of the ids, as the cohort's are."""
        copy = database.folder / PARTITIONS_FILE
        copy.write_bytes(self.files[PARTITIONS_FILE])
        ids = {f"id{i}": "VARCHAR" for i in range(len(cohort.index.ids))}
        columns = ids | {"part": "VARCHAR", "fold": "INTEGER"}
        source = f"read_csv({literal(copy)}, columns = {columns}, header = true, auto_detect = false)"
        code = " ".join(f"WHEN '{name}' THEN {i}" for i, name in enumerate(NAMES))
        table = database.store(
            f"SELECT CASE part {code} END AS part, coalesce(fold, 0) AS fold FROM {source}"
        )
        frame = Frame(database, table)
        if frame.size != len(cohort.records):
            cause = f"it lists {frame.size:,} records, and {len(cohort.records):,} are eligible"
            raise LockError(Problem(cause, store.RESTORE, str(self.folder / PARTITIONS_FILE)))
        forward = self.snapshot.parts["partitions"]["method"] == "time"
        return Split(frame.array("part"), frame.array("fold"), cohort.window if forward else None)


def fold_texts(fold: np.ndarray) -> Category:
    return Category(fold, ("", *map(str, range(1, fold.max(initial=0) + 1))))


def listings(cohort: Cohort, split: Split) -> dict[str, bytes]:
    index, excluded = cohort.index, np.flatnonzero(cohort.reason >= 0)
    assigned = ("partition", Category(split.partition, NAMES)), ("fold", fold_texts(split.fold))
    reasons = "reason", Category(cohort.reason[excluded], tuple(cohort.reasons))
    return {
        PARTITIONS_FILE: csv_text(*index.ids_at(cohort.records.inputs.ids).items(), *assigned).encode(),
        EXCLUDED_FILE: csv_text(*index.ids_at(excluded).items(), reasons).encode(),
    }
