"""The GLM in which every number is a smooth and every category a credibility, with the pairs that earn a
place.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import partial
from typing import Literal

import numpy as np

from ...core.failure import Failure
from ...core.parallel import each
from ...core.records import Array, Category, Records
from ...features.functions.whole_terms import CREDIBILITY, SMOOTH
from ...features.terms import Call
from ...features.weights import tempered
from ...partitions.folding import USUAL_FOLDS
from ...partitions.resample import Fold, Folds
from ..base import Directions, Fitted, Learner
from ..families import Family
from ..family_settings import predictor_faults
from ..kind import Context, SettingFault
from ..linear.fitted import linear_libraries
from ..linear.settings import LinearSettings
from .fitting import FINE, ROUGH, Additive, settled_fit
from .pairs import add_pairs

MOST_PAIRS = 15
CHECKED_BELOW = 40_000  # records


class Reach(IntEnum):
    LINES, BENDS, PAIRS = range(3)


@dataclass(frozen=True)
class Gam(Learner):
    predictors: tuple[str, ...]
    family: Family
    monotone: Directions
    pairs: int = MOST_PAIRS
    effort = 3

    @property
    def libraries(self) -> tuple[str, ...]:
        return linear_libraries((), self.family)

    def check(self, records: Records) -> None:
        self.family.check(records)

    def fit(self, records: Records, folds: Folds) -> Fitted:
        self.check(records)
        is_checked = bool(folds) and len(records) < CHECKED_BELOW
        reach = self._reach_on(records, folds.at_most(USUAL_FOLDS)) if is_checked else Reach.PAIRS
        fit = self._settled(records, may_bend=reach > Reach.LINES)
        add_pairs(fit, self.predictors, self.pairs if reach is Reach.PAIRS else 0)
        model = fit.fitted()
        return replace(model, formula=" + ".join(shape.label for shape in model.encoding.shapes) or "1")

    def _settled(self, records: Records, may_bend: bool, slack: float = FINE) -> Additive:
        columns = records.inputs.columns
        functions = {
            name: CREDIBILITY if isinstance(columns[name], Category) else SMOOTH for name in self.predictors
        }
        terms = [(Call(function.name, (name,)),) for name, function in functions.items()]
        return settled_fit(records, terms, self.family, self.monotone, may_bend, slack)

    def _reach_on(self, records: Records, folds: Folds) -> Reach:
        """Repeated customers and a few huge losses can pass for evidence.

        The folds keep groups whole, and see through it.
        """
        try:
            losses = np.hstack(each(partial(self._held_out_losses, records), folds))
        except Failure:
            return Reach.LINES
        losses, reach = losses[:, np.isfinite(losses).any(axis=0)], Reach.LINES
        losses = np.nan_to_num(
            losses / (np.abs(losses[np.isfinite(losses)]).max(initial=0) or 1), nan=1, posinf=1
        )
        for further in (Reach.BENDS, Reach.PAIRS):
            gains = losses[reach] - losses[further]
            if gains.sum() >= np.linalg.norm(gains - gains.mean()) * (1 if reach is Reach.LINES else 0.5):
                reach = further
        return reach

    def _held_out_losses(self, records: Records, fold: Fold) -> Array:
        """A row for each reach."""
        fitting, held = records.take(fold.fit), records.take(fold.held)
        self.check(fitting)
        bent = self._settled(fitting, may_bend=True, slack=ROUGH)
        models = [self._settled(fitting, may_bend=False, slack=ROUGH).fitted(), bent.fitted()]
        models.append(bent.fitted() if add_pairs(bent, self.predictors, self.pairs) else models[-1])
        family, weight = models[0].family, tempered(records.rate_weight)[fold.held]
        exposure = 1.0 if held.inputs.exposure is None else held.inputs.exposure
        return np.array(
            [weight * family.deviance(held.rate, model.rate(held.inputs), exposure) for model in models]
        )


@dataclass(frozen=True, kw_only=True)
class GamSettings(LinearSettings):
    model, words = "gam", "a generalized additive model"
    predictors: tuple[str, ...] | None = None
    monotone: Directions = field(default_factory=dict)
    pairs: int | Literal["auto"] = "auto"

    def faults(self, context: Context) -> Iterator[SettingFault]:
        yield from predictor_faults(self.predictors, self.monotone, context.protocol)
        yield from super().faults(context)

    def learner(self, context: Context) -> Learner:
        most = MOST_PAIRS if self.pairs == "auto" else int(self.pairs)
        return Gam(context.kept(self.predictors), self.linked_family(context), self.monotone, most)
