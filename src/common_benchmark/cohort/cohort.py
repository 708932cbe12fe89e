"""The eligible records of a study, with all that later steps need to know about them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..protocol.problems import Problem
from .eligibility import Step
from .files import Origin
from .records import Array, Column, Records

ROW_ID = "row"


@dataclass(frozen=True, eq=False)
class RecordIndex:
    """Every record that was read, sorted by id. `Inputs.ids` are positions here."""

    origin: Origin
    ids: Mapping[str, Array]
    file_rows: Array

    def __len__(self) -> int:
        return len(self.file_rows)

    def ids_at(self, positions: Array) -> dict[str, Array]:
        return {name: texts[positions] for name, texts in self.ids.items()}

    def keys_at(self, positions: Array) -> list[tuple[str, ...]]:
        return list(zip(*self.ids_at(positions).values(), strict=True))

    def problem(self, position: int, cause: str, fix: str) -> Problem:
        return self.origin.problem(int(self.file_rows[position]), cause, fix)


@dataclass(frozen=True, eq=False)
class Cohort:
    index: RecordIndex
    records: Records
    steps: list[Step]
    reasons: list[str]
    reason: Array  # for each record in the index: a position in `reasons`, or -1 if it is eligible
    late: dict[str, int]
    dropped: tuple[str, ...]
    # These have an entry for each eligible record, and no candidate sees them.
    clusters: Array
    window: tuple[Array, Array] | None  # start and end, in days since 1970
    side: Mapping[str, Column]  # segments, protected columns, and those that partitions read
    warnings: list[str]

    def cluster_count(self, rows: Array) -> int:
        return int(np.count_nonzero(np.diff(np.sort(self.clusters[rows])))) + bool(len(rows))
