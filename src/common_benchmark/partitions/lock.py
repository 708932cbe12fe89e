"""The lock: which record is where, for which data and protocol, and every look at test."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..cohort.cohort import Cohort
from ..cohort.fingerprint import Change, Snapshot
from ..core.csv_text import csv_bytes
from ..core.problems import LockError, Problem
from ..core.records import Category
from ..core.words import folded
from ..protocol.types import Protocol
from ..sources.database import Database, Frame, literal
from . import store
from .split import NAMES, Split

FORMAT = 2
PARTITIONS_FILE, EXCLUDED_FILE, LEDGER_FILE = "partitions.csv", "excluded.csv", "ledger.jsonl"
GROUPS_FILE = "groups.csv"
LISTINGS = (PARTITIONS_FILE, EXCLUDED_FILE, GROUPS_FILE)
type LedgerLine = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Lock:
    folder: Path
    snapshot: Snapshot
    file_digest: str | None
    files: dict[str, bytes]
    inherited_looks: tuple[int, ...] = ()  # looks under earlier locks at records that are in test now
    untraced_looks: tuple[int, ...] = ()  # looks under other ids, which may have been at any record
    has_rounded_bounds: bool = False  # in its fingerprint, as it was made in format 1
    group_cuts: tuple[int, ...] = ()  # for a personal group: the hashes at which validation and test begin
    read_partitions: str = ""  # their checksum, in a lock that was read

    @classmethod
    def read(cls, folder: Path) -> Lock | None:
        if found := store.read_folder(folder, FORMAT):
            return cls.from_manifest(folder, *found)
        if not (folder / LEDGER_FILE).exists():
            return None
        if (folder / store.MANIFEST).exists():  # a first lock has just been written
            return cls.read(folder)
        cause = "this file is missing, and without it the ledger's looks at test would be lost"
        raise LockError(Problem(cause, store.RESTORE, str(folder / store.MANIFEST)))

    @classmethod
    def from_manifest(cls, folder: Path, manifest: Mapping[str, Any], files: dict[str, bytes]) -> Lock:
        if manifest["format"] == 1:
            manifest = {**manifest, "has_rounded_bounds": True, "group_cuts": ()}
        return cls(
            folder,
            Snapshot(manifest["parts"], manifest["values"], manifest["records"]),
            manifest["file_digest"],
            files,
            tuple(manifest["inherited_looks"]),
            tuple(manifest["untraced_looks"]),
            manifest["has_rounded_bounds"],
            tuple(int(cut, 16) for cut in manifest["group_cuts"]),
            manifest["files"][PARTITIONS_FILE],
        )

    @classmethod
    def of(cls, protocol: Protocol) -> Lock:
        if (lock := cls.read(protocol.lock_folder)) is None:
            fix = f"run `benchmark split {protocol.source.path}`"
            raise LockError(Problem("the partitions are not locked yet", fix, str(protocol.lock_folder)))
        return lock

    def without_listings(self) -> Lock:
        """For a study under way, which has its partitions as numbers. It cannot be written."""
        return replace(self, files={name: own for name, own in self.files.items() if name not in LISTINGS})

    def write(self) -> None:
        assert PARTITIONS_FILE in self.files
        manifest = {
            "format": FORMAT,
            "fingerprint": self.fingerprint,
            "fingerprints": self.snapshot.fingerprints(),
            **vars(self.snapshot),
            "file_digest": self.file_digest,
            "inherited_looks": self.inherited_looks,
            "untraced_looks": self.untraced_looks,
            "has_rounded_bounds": self.has_rounded_bounds,
            "group_cuts": [f"{cut:016x}" for cut in self.group_cuts],
        }
        store.commit(self.folder, manifest, self.files)

    @property
    def fingerprint(self) -> str:
        return self.snapshot.fingerprint

    @cached_property
    def ledger(self) -> list[LedgerLine]:
        lines = [json.loads(line) for line in self.files.get(LEDGER_FILE, b"").splitlines()]
        return _renumbered(lines) if any(line["event"] == "merge" for line in lines) else lines

    def noting(self, event: str, **details: Any) -> Lock:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        line = json.dumps({"event": event, "time": now, "fingerprint": self.fingerprint, **details}) + "\n"
        return replace(
            self, files=self.files | {LEDGER_FILE: self.files.get(LEDGER_FILE, b"") + line.encode()}
        )

    @cached_property
    def _locked_at(self) -> int:
        """A merged ledger may also have lines from another branch's lock."""
        own = (i for i, line in enumerate(self.ledger) if line["fingerprint"] == self.fingerprint)
        return max(i for i in own if self.ledger[i]["event"] == "lock")

    @property
    def moved_into_test(self) -> int:
        """How many test records had been outside test, as the last lock found."""
        return self.ledger[self._locked_at].get("moved_into_test") or 0

    def own_lines(self, event: str) -> dict[int, LedgerLine]:
        """Those under the last lock, by their position in the ledger."""
        return {
            i: line
            for i, line in enumerate(self.ledger)
            if i > self._locked_at and line["event"] == event and line["fingerprint"] == self.fingerprint
        }

    @property
    def own_looks(self) -> list[int]:
        return list(self.own_lines("look"))

    @property
    def signed(self) -> LedgerLine | None:
        """The result of the look whose model is in use: the last, unless a later line names another."""
        signings = [line for line in self.ledger if line["event"] in ("result", "sign")]
        if not signings:
            return None
        wanted = signings[-1].get("of") or _identity(signings[-1])
        return [line for line in signings if line["event"] == "result" and _identity(line) == wanted][-1]

    def signing(self, result: LedgerLine) -> Lock:
        """With the model of this earlier result in use again."""
        return (
            self if self.signed == result else self.noting("sign", look=result["look"], of=_identity(result))
        )

    @property
    def looks(self) -> list[int]:
        """Every look at records that are now in test."""
        return sorted({*self.inherited_looks, *self.untraced_looks, *self.own_looks})

    def verify(self, protocol: Protocol, snapshot: Snapshot) -> None:
        if snapshot.fingerprint == self.fingerprint:
            return
        fix = 'undo it, or accept it with `benchmark split --relock "reason"`'
        changes, as_written = [], {folded(name): name for name in protocol.columns}
        for part, found in snapshot.changes_from(self.snapshot).items():
            for change in found:
                # The line is that of the key, or of the column whose key it is; the message names the part.
                key = change.key.split(".")[0]
                place = (part, as_written.get(key, key)) if isinstance(change, Change) else (part,)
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
            f"SELECT CASE part {code} END::TINYINT AS part, coalesce(fold, 0)::SMALLINT AS fold FROM {source}"
        )
        frame = Frame(database, table)
        if frame.size != len(cohort.records):
            cause = f"it lists {frame.size:,} records, and {len(cohort.records):,} are eligible"
            raise LockError(Problem(cause, store.RESTORE, str(self.folder / PARTITIONS_FILE)))
        forward = self.snapshot.parts["partitions"]["method"] == "time"
        return Split(frame.array("part"), frame.array("fold"), cohort.window if forward else None)


def _renumbered(lines: list[LedgerLine]) -> list[LedgerLine]:
    """Each of two branches counted only its own looks. The one that was taken later gets the next number."""
    numbers: dict[tuple[str, str, int], int] = {}
    last: dict[str, int] = {}

    def key(line: LedgerLine) -> tuple[str, str, int]:
        return line["fingerprint"], line["signature"], line["look"]

    for look in sorted((line for line in lines if line["event"] == "look"), key=lambda line: line["time"]):
        number = max(look["look"], last.get(look["fingerprint"], 0) + 1)
        numbers[key(look)] = last[look["fingerprint"]] = number
    return [
        line | {"look": numbers.get(key(line), line["look"])} if "signature" in line else line
        for line in lines
    ]


def _identity(result: LedgerLine) -> dict[str, str]:
    return {key: result[key] for key in ("fingerprint", "signature", "time")}


def fold_texts(fold: np.ndarray) -> Category:
    return Category(fold, ("", *map(str, range(1, fold.max(initial=0) + 1))))


def listings(cohort: Cohort, split: Split) -> dict[str, bytes]:
    index, excluded = cohort.index, np.flatnonzero(cohort.reason >= 0)
    assigned = ("partition", Category(split.partition, NAMES)), ("fold", fold_texts(split.fold))
    reasons = "reason", Category(cohort.reason[excluded], tuple(cohort.reasons))
    return {
        PARTITIONS_FILE: csv_bytes(*index.ids_at(cohort.records.inputs.ids).items(), *assigned),
        EXCLUDED_FILE: csv_bytes(*index.ids_at(excluded).items(), reasons),
    }
