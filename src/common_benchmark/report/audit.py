"""The result of `audit`."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..analysis.audit import Finding
from ..protocol.words import counted, listed
from .blocks import Block, Bullets, Table, Text
from .result import Result


@dataclass(frozen=True, kw_only=True)
class Audit(Result):
    fingerprint: str
    findings: Sequence[Finding]
    checked: Sequence[str]

    @property
    def exit_code(self) -> int:
        return int(bool(self.findings))

    def main_table(self) -> Table:
        rows = [[f.kind, f.column, f.message] for f in self.findings]
        return Table("findings", "Findings", ["kind", "column", "message"], rows)

    def blocks(self) -> list[Block]:
        found = Text("The audit found nothing.")
        if self.findings:
            found = Text(f"The audit has {counted(len(self.findings), 'finding')}:", leads_in=True)
        return [
            found,
            Bullets([f"{f.kind}: {f.message}" for f in self.findings]),
            Text(f"It looked for {listed(self.checked)}. It used no test outcome."),
        ]
