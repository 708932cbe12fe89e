"""The result of `split`: the flow of records, late values and the sizes of the partitions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..cohort.cohort import Cohort
from ..cohort.eligibility import Step
from ..core.records import Array
from ..core.stored import Stored
from ..core.words import counted
from ..partitions.lock import Lock
from ..partitions.split import NAMES, TRAIN, Split
from ..protocol.types import Protocol
from .elements import Element, Table, Text
from .formatting import Shown
from .result import Result

LOCK_MESSAGES = {
    "written": "Locked in {folder}, with fingerprint {fingerprint}. Commit that folder.",
    "relocked": "Relocked in {folder}, with fingerprint {fingerprint}. Commit that folder.",
    "merged": "The lock in {folder} now has the looks of both branches. Commit that folder.",
    "mended": (
        "The lock in {folder} matches, with fingerprint {fingerprint}, and was tidied. Commit that folder."
    ),
    "unchanged": "The lock in {folder} matches, with fingerprint {fingerprint}. Nothing was written.",
}
TREATMENTS = {"mask": "made missing", "drop": "column dropped", "estimate": "estimated"}


def counts_of(cohort: Cohort, split: Split) -> dict[str, int]:
    return {"read": len(cohort.index), "eligible": len(cohort.records), **split.counts()}


@dataclass(frozen=True, kw_only=True)
class Partitioning(Result, Stored):
    fingerprint: str
    counts: Mapping[str, int]
    groups: Mapping[str, int]  # in each partition; empty with no group
    folds: int
    steps: Sequence[Step]
    late: Mapping[str, int]
    when_late: Mapping[str, str]
    lock: Literal["written", "relocked", "merged", "mended", "unchanged"]
    folder: str
    moved_into_test: int | None = None  # after a relock: test records that were outside test before

    def tables_only(self) -> list[Element]:
        return [self._flow(), *([self._late()] if self.late else []), self._sizes()]

    def _flow(self) -> Table:
        rows = [["read", None, None, self.counts["read"]]]
        rows += [[step.name, step.excluded, step.unknown or None, step.remaining] for step in self.steps]
        note = ""
        if any(step.unknown for step in self.steps):
            note = "Unknown: those of the excluded for which the rule had no answer, as with a blank."
        return Table("flow", "Flow of records", ["step", "excluded", "unknown", "remaining"], rows, note)

    def _late(self) -> Table:
        rows = [
            [name, count, TREATMENTS[self.when_late[name]] if count else ""]
            for name, count in self.late.items()
        ]
        return Table("late", "Values not known at prediction time", ["predictor", "late", "treatment"], rows)

    def _sizes(self) -> Table:
        rows = [
            [name, count, self.groups.get(name), f"{count / self.counts['eligible']:.1%}"]
            for name in NAMES
            if (count := self.counts[name])
        ]
        notes = [f"Train has {counted(self.folds, 'fold')}."] if self.folds else []
        if self.counts["gap"]:
            notes.append(
                "The gap holds the records that are left out to keep the partitions apart: "
                "their outcome runs into the next partition's time, or their group is in an earlier one."
            )
        header = ["partition", "records", "groups", "share"]
        return Table(
            "partitions", "Partitions", header, rows, " ".join(notes), shown={"share": Shown.AS_NUMBER}
        )

    def elements(self) -> list[Element]:
        said = LOCK_MESSAGES[self.lock].format(folder=self.folder, fingerprint=self.fingerprint)
        if self.lock == "relocked" and self.moved_into_test is not None:
            moved = f"{self.moved_into_test:,}" if self.moved_into_test else "None"
            said += f" {moved} of the test records had been outside test before."
            said += (
                " Earlier choices may be fitted to those, which weakens the test."
                if self.moved_into_test
                else ""
            )
        return [*self.tables_only(), Text(said)]


def partitioning(
    protocol: Protocol, cohort: Cohort, split: Split, lock: Lock, unit: Array | None = None
) -> Partitioning:
    groups = {}
    if protocol.partitions.group and unit is not None:
        occurs = np.zeros((len(NAMES), unit.max() + 1), dtype=bool)
        occurs[split.partition, unit] = True
        groups = dict(zip(NAMES, np.count_nonzero(occurs, axis=1).tolist(), strict=True))
    return Partitioning(
        fingerprint=lock.fingerprint,
        counts=counts_of(cohort, split),
        groups=groups,
        folds=int(split.fold.max()),
        steps=cohort.steps,
        late=cohort.late,
        when_late={name: protocol.columns[name].when_late for name in cohort.late},
        lock="unchanged",
        folder=str(lock.folder),
        warnings=cohort.warnings + fold_warnings(split),
    )


def fold_warnings(split: Split) -> list[str]:
    if split.folds or not (split.partition == TRAIN).any():
        return []
    return [
        "Train is too small or too short in time for any fold, "
        "so candidates that tune or stop early will fail."
    ]
