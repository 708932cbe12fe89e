"""The result of `split`: the flow of records, late values and the sizes of the partitions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..cohort.cohort import Cohort
from ..cohort.eligibility import Step
from ..partitions.split import NAMES, Split
from ..protocol.words import counted
from .blocks import Block, Result, Table, Text

OUTCOMES = {
    "written": "Locked in {folder}, with fingerprint {fingerprint}. Commit that folder.",
    "relocked": "Relocked in {folder}, with fingerprint {fingerprint}. Commit that folder.",
    "unchanged": "The lock in {folder} matches, with fingerprint {fingerprint}. Nothing was written.",
}
TREATMENTS = {"mask": "made missing", "drop": "column dropped", "estimate": "estimated"}


def counts_of(cohort: Cohort, split: Split) -> dict[str, int]:
    return {"read": len(cohort.index), "eligible": len(cohort.records), **split.counts()}


@dataclass(frozen=True, kw_only=True)
class Partitioning(Result):
    fingerprint: str
    counts: Mapping[str, int]
    groups: Mapping[str, int]  # in each partition; empty with no group
    folds: int
    steps: Sequence[Step]
    late: Mapping[str, int]
    when_late: Mapping[str, str]
    lock: str  # written, relocked or unchanged
    folder: str
    moved_into_test: int | None = None  # after a relock: test records that were outside test before

    def tables_only(self) -> list[Block]:
        flow = [
            ["read", None, None, self.counts["read"]],
            *([s.name, s.excluded, s.unknown or None, s.remaining] for s in self.steps),
        ]
        note = (
            "Unknown: of those excluded, the records for which the condition gave null."
            if any(step.unknown for step in self.steps)
            else ""
        )
        blocks: list[Block] = [
            Table("flow", "Flow of records", ["step", "excluded", "unknown", "remaining"], flow, note)
        ]
        if self.late:
            rows = [
                [name, count, TREATMENTS[self.when_late[name]] if count else ""]
                for name, count in self.late.items()
            ]
            blocks.append(
                Table("late", "Values not known at prediction time", ["predictor", "late", "treatment"], rows)
            )
        sizes = [
            [
                name,
                self.counts[name],
                self.groups.get(name),
                f"{self.counts[name] / self.counts['eligible']:.1%}",
            ]
            for name in NAMES
            if self.counts[name]
        ]
        note = f"Train has {counted(self.folds, 'fold')}." if self.folds else ""
        note += (
            " The gap is not used: its records would overlap a later partition." if self.counts["gap"] else ""
        )
        return [
            *blocks,
            Table(
                "partitions", "Partitions", ["partition", "records", "groups", "share"], sizes, note.strip()
            ),
        ]

    def blocks(self) -> list[Block]:
        said = OUTCOMES[self.lock].format(folder=self.folder, fingerprint=self.fingerprint)
        if self.lock == "relocked" and self.moved_into_test is not None:
            said += f" Test records that were outside test before: {self.moved_into_test:,}."
        return [*self.tables_only(), Text(said)]
