"""Frequency times severity."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...core.failure import Failure
from ...core.parallel import each
from ...core.records import Array, Inputs, Records, refuse_records
from ...partitions.resample import Folds
from ...protocol.types import Candidate
from ...scoring.amounts import deviance_per_exposure
from ..base import Description, Fitted, Learner
from ..families import Family
from ..kind import Context, Kind, SettingFault


def _halves(records: Records, column: str) -> tuple[Records, Records, Array]:
    """The records as each part sees them, and the rows that have a claim."""
    count, ids = np.asarray(records.hindsight[column]), records.inputs.ids
    refuse_records(
        ids, ~(count >= 0), lambda records: f"the count {column} is missing or negative in {records}"
    )
    refuse_records(
        ids,
        (count == 0) & (records.outcome != 0),
        lambda records: f"the count {column} is zero in {records} whose outcome is not",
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

    def private_values(self, records: Records, rows: Array) -> list[object]:
        return [np.asarray(records.hindsight[self.count])[rows]]

    def fit(self, records: Records, folds: Folds) -> Fitted:
        counts, sizes, rows = _halves(records, self.count)

        def fit_part(job: tuple[str, Records, Folds]) -> Fitted:
            try:
                return getattr(self, job[0]).fit(*job[1:])
            except Failure as failure:
                raise failure.within(f"{job[0]}:") from None

        return Product(
            self.count,
            *each(fit_part, [("frequency", counts, folds), ("severity", sizes, folds.within(rows))]),
        )


@dataclass(frozen=True, kw_only=True)
class TwoPartSettings(Kind):
    model, words = "frequency_severity", "a model of frequency times one of severity"
    can_be_part = False
    count: str
    frequency: Candidate
    severity: Candidate

    def _parts(self, context: Context) -> dict[str, tuple[Candidate, Context]]:
        return {
            "frequency": (self.frequency, replace(context, default_family="poisson")),
            "severity": (self.severity, replace(context, default_family="gamma")),
        }

    def faults(self, context: Context) -> Iterator[SettingFault]:
        if context.protocol.task.has_classes:
            yield (), "frequency times severity predicts an amount", "use it with kind: number"
            return
        for name, (part, inside) in self._parts(context).items():
            if context.kinds[part.model].can_be_part:
                yield from (((name, *key), cause, fix) for key, cause, fix in inside.faults(part))
            else:
                yield (name,), f"a {part.model} cannot be the {name}", "use a model that is fitted here"

    def learner(self, context: Context) -> Learner:
        return TwoPart(self.count, *(_tuned_by_deviance(*part) for part in self._parts(context).values()))


def _tuned_by_deviance(part: Candidate, context: Context) -> Learner:
    """The study's metric does not score a count or a claim size."""
    family = Family.named(
        part.settings.get("family", context.default_family), power=part.settings.get("power")
    )
    metric = deviance_per_exposure(1.0 if family.power is None else family.power)
    return replace(context, tuning_metric=metric).tuned(part)
