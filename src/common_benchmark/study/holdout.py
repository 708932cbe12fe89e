"""The records on which candidates are scored."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from ..cohort.cohort import Cohort
from ..cohort.strata import display_bands
from ..core.records import Array, Category, Records
from ..protocol.types import Protocol
from ..scoring.metric import Observed

MOST_SEGMENTS = 50


@dataclass(frozen=True, eq=False)
class Holdout:
    place: Literal["validation", "out_of_fold", "test", "new"]
    cohort: Cohort
    rows: Array
    folds: Array | None = None

    @cached_property
    def records(self) -> Records:
        return self.cohort.records.take(self.rows)

    @property
    def observed(self) -> Observed:
        return replace(Observed.of(self.records), folds=self.folds)

    def segments(self, protocol: Protocol) -> dict[str, Category]:
        return {
            name: display_bands(self.cohort.side[name][self.rows], protocol.type_of(name), MOST_SEGMENTS)
            for name in protocol.evaluation.segments
        }
