"""Frequency times severity."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..cohort.records import Array, Inputs, Records
from ..features.failure import Failure, refuse_records
from ..partitions.resample import Folds
from .base import Description, Fitted, Learner
from .parallel import each


def _halves(records: Records, column: str) -> tuple[Records, Records, Array]:
    """The records as each part sees them, and the rows that have a claim."""
    count, ids = np.asarray(records.hindsight[column]), records.inputs.ids
    refuse_records(ids, ~(count >= 0), f"the count {column} is missing or negative in {{}}")
    refuse_records(
        ids,
        (count == 0) & (records.outcome != 0),
        f"the count {column} is zero in {{}} whose outcome is not; "
        "count the same claims that the outcome adds up",
    )
    rows = np.flatnonzero(count > 0)
    if not len(rows):
        raise Failure(f"the count {column} is zero in every fitting record")
    claims = records.take(rows)
    severity = Records(
        replace(claims.inputs, exposure=None), claims.outcome / count[rows], claims.weight * count[rows]
    )
    return Records(records.inputs, count, records.weight), severity, rows


@dataclass(frozen=True, eq=False)
class Product(Fitted):
    count: str
    frequency: Fitted
    severity: Fitted

    def rate(self, inputs: Inputs) -> Array:
        return self.frequency.rate(inputs) * self.severity.rate(inputs)

    def models_inside(self) -> Iterable[Fitted]:
        return self.frequency, self.severity

    def describe(self) -> Description:
        return self.frequency.describe().of_part("frequency") + self.severity.describe().of_part("severity")

    def parts(self, records: Records) -> Iterator[tuple[str, Fitted, Records]]:
        for name, half in zip(("frequency", "severity"), _halves(records, self.count), strict=False):
            for label, model, seen in getattr(self, name).parts(half):
                yield ", ".join(filter(None, (name, label))), model, seen


@dataclass(frozen=True)
class TwoPart(Learner):
    count: str
    frequency: Learner
    severity: Learner

    def inner(self) -> tuple[Learner, ...]:
        return self.frequency, self.severity

    def fit(self, records: Records, folds: Folds) -> Fitted:
        counts, sizes, rows = _halves(records, self.count)

        def fit_part(job: tuple[str, Records, Folds]) -> Fitted:
            try:
                return getattr(self, job[0]).fit(*job[1:])
            except Failure as failure:
                raise Failure(f"{job[0]}: {failure.reason}", failure.record) from None

        return Product(
            self.count,
            *each(fit_part, [("frequency", counts, folds), ("severity", sizes, folds.within(rows))]),
        )
