"""The result of the commands that write files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..analysis.findings.finding import Finding
from .elements import Bullets, Element, Table, Text
from .result import Result


@dataclass(frozen=True, kw_only=True)
class Written(Result):
    path: str
    message: str
    fingerprint: str | None = None
    files: Mapping[str, int] = field(default_factory=dict)  # the records in each
    notes: Sequence[str] = ()
    findings: Sequence[Finding] = ()
    failed: bool = False  # whether a candidate in it failed

    @property
    def exit_code(self) -> int:
        return 4 if self.failed else 0

    def elements(self) -> list[Element]:
        files = Table("files", f"Files in {self.path}", ["file", "records"], list(self.files.items()))
        return [*([files] if self.files else []), Text(self.message), Bullets(self.notes)]
