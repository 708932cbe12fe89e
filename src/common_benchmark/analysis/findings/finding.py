"""Something that should change a reader's mind about a result."""

from dataclasses import dataclass
from typing import Literal

from ...core.stored import Stored

type FindingKind = Literal[
    "leak", "proxy", "twins", "repeats", "drift",
    "balance", "calibration", "wild", "below_baseline", "level",
    "few_records", "looks", "changed", "unstable",
]  # fmt: skip


@dataclass(frozen=True)
class Finding(Stored):
    kind: FindingKind
    column: str | None
    message: str
    candidate: str | None = None  # None: it is about the data or the study

    def bears_on(self, name: str | None) -> bool:
        return self.candidate in (None, name)
