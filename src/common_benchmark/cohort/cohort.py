"""The eligible records of a study, with all that later steps need to know about them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..core.records import Array, Column, Records
from ..core.stored import Stored
from ..sources.layout import Layouts
from .eligibility import Step
from .index import RecordIndex


@dataclass(frozen=True, eq=False)
class Cohort(Stored):
    index: RecordIndex
    records: Records
    steps: list[Step]
    reasons: list[str]
    reason: Array  # for each record in the index: a position in `reasons`, or -1 if it is eligible
    late: dict[str, int]
    dropped: tuple[str, ...]
    history: tuple[str, ...]  # the inputs that look back in time
    layouts: Layouts
    # These have an entry for each eligible record, and no candidate sees them.
    clusters: Array
    window: tuple[Array, Array] | None  # start and end, in days since 1970
    side: Mapping[str, Column]  # segments and protected columns
    warnings: list[str]

    def cluster_count(self, rows: Array) -> int:
        return int(np.count_nonzero(np.diff(np.sort(self.clusters[rows])))) + bool(len(rows))

    def take(self, rows: Array) -> Cohort:
        """As if no other record were eligible."""
        return replace(
            self,
            records=self.records.take(rows),
            clusters=self.clusters[rows],
            window=self.window and (self.window[0][rows], self.window[1][rows]),
            side={name: column[rows] for name, column in self.side.items()},
        )
