"""The result of `audit`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from ..analysis.findings.audit import audit_study
from ..analysis.findings.finding import Finding, FindingKind
from ..core.words import counted, listed
from ..study.study import Study
from .elements import Bullets, Element, Table, Text
from .result import Result

IN_A_FEW_WORDS: dict[FindingKind, str] = {
    "leak": "Likely leak",
    "proxy": "Stand-in for a protected column",
    "twins": "Copies of training records",
    "repeats": "Same customers on both sides",
    "drift": "Drift",
    "balance": "Total missed",
    "calibration": "Poor calibration",
    "wild": "Wild predictions",
    "below_baseline": "Worse than no model",
    "level": "Lead from the total alone",
    "few_records": "Thin evidence",
    "looks": "Test seen before",
    "changed": "Model changed since test",
    "unstable": "Unstable winner",
}


def finding_list(lead: str, findings: Sequence[Finding], in_words: bool = False) -> list[Element]:
    """Each led by its kind, as the manual lists it; or `in_words`, for a reader with no manual."""
    items = [
        f"{IN_A_FEW_WORDS[own.kind] + '.' if in_words else own.kind + ':'} {own.message}" for own in findings
    ]
    return [Text(lead, leads_in=True), Bullets(items)] if items else []


@dataclass(frozen=True, kw_only=True)
class Audit(Result):
    fingerprint: str
    findings: Sequence[Finding]
    checked: Sequence[str]

    @classmethod
    def of(cls, study: Study) -> Self:
        found, warnings = audit_study(study), study.cohort.warnings
        return cls(
            fingerprint=study.lock.fingerprint,
            findings=found.findings,
            checked=found.checked,
            warnings=warnings,
        )

    @property
    def exit_code(self) -> int:
        return int(bool(self.findings))

    def main_table(self) -> Table:
        rows = [[f.kind, f.column, f.message] for f in self.findings]
        return Table("findings", "Findings", ["kind", "column", "message"], rows)

    def elements(self, in_words: bool = False) -> list[Element]:
        lead = f"The audit has {counted(len(self.findings), 'finding')}:"
        found = finding_list(lead, self.findings, in_words)
        return [
            *(found or [Text("The audit found nothing.")]),
            Text(f"It looked for {listed(self.checked)}. It used no test outcome."),
        ]
