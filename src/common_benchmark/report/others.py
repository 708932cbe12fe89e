"""The results of `audit`, `diff` and `predict`, and of the commands that write files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..analysis.audit import Finding
from ..cohort.csv_text import csv_text
from ..cohort.records import Array
from ..protocol.words import counted, listed
from .blocks import Block, Bullets, Heading, Result, Table, Text
from .comparison import Comparison


@dataclass(frozen=True, kw_only=True)
class Audit(Result):
    fingerprint: str
    findings: Sequence[Finding]
    checked: Sequence[str]

    @property
    def exit_code(self) -> int:
        return int(bool(self.findings))

    def main_table(self) -> Table:
        return Table(
            "findings",
            "Findings",
            ["kind", "column", "message"],
            [[f.kind, f.column, f.message] for f in self.findings],
        )

    def blocks(self) -> list[Block]:
        found = (
            f"The audit has {counted(len(self.findings), 'finding')}:"
            if self.findings
            else "The audit found nothing."
        )
        return [
            Text(found),
            Bullets([f"{f.kind}: {f.message}" for f in self.findings]),
            Text(f"It looked for {listed(self.checked)}. It used no test outcome."),
        ]


@dataclass(frozen=True, kw_only=True)
class Difference(Result):
    protocols: Sequence[str]
    comparable: bool
    differs: Sequence[str]
    changes: Mapping[str, Sequence[str]]
    records: Mapping[
        str, Mapping[str, int | None]
    ]  # for the eligible and each partition: in A, in B and in common
    joint: Comparison | None = None

    @property
    def exit_code(self) -> int:
        return int(not self.comparable)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"joint": self.joint and self.joint.to_json()}

    def main_table(self) -> Table | None:
        return self.joint.main_table() if self.joint else super().main_table()

    def blocks(self) -> list[Block]:
        both = f"The scores of {listed(self.protocols)}"
        said = f"{both} can be compared: the data and all five parts are the same."
        blocks: list[Block] = [
            Text(
                said
                if self.comparable
                else f"{both} are not comparable: they differ in {listed(self.differs)}."
            )
        ]
        for part, changes in self.changes.items():
            blocks += [Heading(part.capitalize()), Bullets(changes)]
        rows = [[name, *counts.values()] for name, counts in self.records.items()]
        blocks.append(Table("records", "Records", ["set", *self.protocols, "in common"], rows))
        if self.joint:
            return [*blocks, *self.joint.score_tables()[:1]]
        return blocks + [Text("Run `benchmark compare` on both to get one joint table.")] * self.comparable


@dataclass(frozen=True, kw_only=True, eq=False)
class Predictions(Result):
    candidate: str
    fingerprint: str
    columns: Sequence[tuple[str, Array]]  # the ids, then the prediction, or one for each class

    def csv(self) -> str:
        return csv_text(*self.columns)

    def main_table(self) -> Table:
        rows = list(zip(*(values.tolist() for _, values in self.columns), strict=True))
        return Table(
            "predictions",
            f"Predictions of {self.candidate}",
            [name for name, _ in self.columns],
            rows,
            digits=6,
        )

    def to_json(self) -> dict[str, Any]:
        table = self.main_table()
        rows = [dict(zip(table.header, row, strict=True)) for row in table.rows]
        return {
            "candidate": self.candidate,
            "fingerprint": self.fingerprint,
            "predictions": rows,
            "warnings": list(self.warnings),
        }

    def blocks(self) -> list[Block]:
        return [self.main_table()]


@dataclass(frozen=True, kw_only=True)
class Written(Result):
    path: str
    message: str
    fingerprint: str | None = None
    files: Mapping[str, int] = field(default_factory=dict)  # the records in each
    notes: Sequence[str] = ()
    failed: bool = False  # whether a candidate in it failed

    @property
    def exit_code(self) -> int:
        return 4 * self.failed

    def blocks(self) -> list[Block]:
        files = Table("files", f"Files in {self.path}", ["file", "records"], list(self.files.items()))
        return [*([files] if self.files else []), Text(self.message), Bullets(self.notes)]
