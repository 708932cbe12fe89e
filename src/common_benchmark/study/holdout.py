"""The records on which candidates are scored."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from ..cohort.cohort import Cohort
from ..core.records import Array, Column, Records
from ..scoring.evidence import Evidence
from ..scoring.metric import Observed
from .study import Study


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

    def evidence(self, study: Study) -> Evidence:
        """Train's outcomes show the tails and the shocks better than these records do alone."""
        others = study.unsealed
        if self.place in ("validation", "out_of_fold"):
            others = others[~np.isin(others, self.rows, kind="table")]
        earlier, days = Observed.of(study.cohort.records).take(others), None
        if study.cohort.window and self.cohort.window:
            days = np.append(study.cohort.window[0][others], self.cohort.window[0][self.rows])
        return Evidence.of(self.observed, self.cohort.clusters[self.rows], earlier, days)

    def column(self, name: str) -> Column:
        """A segment, a protected column or a predictor."""
        return (
            self.cohort.side[name][self.rows]
            if name in self.cohort.side
            else self.records.inputs.columns[name]
        )
