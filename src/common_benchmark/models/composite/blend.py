"""A weighted mean of other candidates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...core.failure import Failure
from ...core.libraries import load
from ...core.records import Array, Records
from ...core.words import counted, suggestion
from ...partitions.resample import Resample
from ...protocol.types import BASELINE
from ...scoring.amounts import Mse
from ...scoring.metric import Metric, Observed, Scorer
from ..base import Description, Learner
from ..combining import Combiner, Weights
from ..kind import Context, Kind, SettingFault
from ..tuning import CANNOT_TUNE


@dataclass(frozen=True)
class Blend(Combiner):
    metric: Metric | None = None  # given: stack, with weights that do best by it out of fold

    @property
    def libraries(self) -> tuple[str, ...]:
        return ("scipy.optimize",) if self.metric else ()

    def held_out(self, resample: Resample) -> list[Resample]:
        return resample.out_of_fold() if self.metric else []

    def weights(self, held_out: Records, predictions: Sequence[Array]) -> Weights:
        size = counted(len(self.members), "model")
        if self.metric is None:
            return Weights(np.full(len(self.members), 1 / len(self.members)), Description(size))
        if not len(held_out):
            raise Failure(*CANNOT_TUNE)
        metric = Mse(per_exposure=True) if self.metric.moves_in_jumps else self.metric
        values = _best_weights(metric.on(Observed.of(held_out)), np.stack(predictions, axis=-1))
        tuned = {
            f"weight of {name}": round(float(own), 6) for name, own in zip(self.members, values, strict=True)
        }
        return Weights(values, Description(size, tuned))


def _best_weights(scorer: Scorer, predictions: Array) -> Array:
    """From 0 to 1, and adding to 1. The members run along the last axis."""
    count = predictions.shape[-1]
    corners = [np.full(count, 1 / count), *np.eye(count)]
    losses = np.array([scorer.loss(predictions @ weights) for weights in corners])
    if np.isnan(losses).all():
        raise Failure(
            f"{scorer.metric.name} is undefined for every member out of fold, so they cannot be stacked"
        )
    start, least = corners[int(np.nanargmin(losses))], np.nanmin(losses)
    unit = float(np.nanmax(losses) - least) or 1.0

    def excess(weights: Array) -> float:
        return float(
            np.nan_to_num((scorer.loss(predictions @ weights / weights.sum()) - least) / unit, nan=10)
        )

    adds_to_one = {"type": "eq", "fun": lambda weights: weights.sum() - 1}
    found = load("scipy.optimize").minimize(
        excess, start, method="SLSQP", bounds=[(0, 1)] * count, constraints=adds_to_one, tol=1e-9
    )
    weights = np.where(found.x > 1e-9, found.x, 0) if found.fun <= 0 else start
    return weights / weights.sum()


@dataclass(frozen=True, kw_only=True)
class BlendSettings(Kind):
    model, words = "blend", "a blend of other candidates"
    is_fitted_on_predictors = can_be_part = can_be_blended = False
    of: Sequence[str]
    combine: Literal["mean", "stack"] = "mean"

    def faults(self, context: Context) -> Iterator[SettingFault]:
        candidates = context.protocol.candidates
        for name in self.of:
            if name not in (BASELINE, *candidates):
                yield ("of",), f"{name!r} is not a candidate", suggestion(name, [BASELINE, *candidates])
            elif name != BASELINE and not context.kinds[candidates[name].model].can_be_blended:
                yield ("of",), f"{name!r} is a blend itself", "list its members instead"

    def learner(self, context: Context) -> Learner:
        members = {name: context.named(name) for name in self.of}
        return Blend(members, context.metric if self.combine == "stack" else None)
