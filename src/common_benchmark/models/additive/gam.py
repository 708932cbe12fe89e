"""The GLM in which every number is a smooth and every category a credibility, with the pairs that earn a
place.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from ...core.records import Category, Records
from ...features.functions.whole_terms import CREDIBILITY, SMOOTH
from ...features.terms import Call
from ...partitions.resample import Folds
from ..base import Directions, Fitted, Learner
from ..families import Family
from ..family_settings import monotone_faults
from ..kind import Context, SettingFault, unknown_predictors
from ..linear.fitted import linear_libraries
from ..linear.settings import LinearSettings
from .fitting import settled_fit
from .pairs import add_pairs

MOST_PAIRS = 15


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
        columns = records.inputs.columns
        functions = {
            name: CREDIBILITY if isinstance(columns[name], Category) else SMOOTH for name in self.predictors
        }
        terms = [(Call(function.name, (name,)),) for name, function in functions.items()]
        fit = settled_fit(records, terms, self.family, self.monotone)
        add_pairs(fit, self.predictors, self.pairs)
        model = fit.fitted()
        return replace(model, formula=" + ".join(shape.label for shape in model.encoding.shapes) or "1")


@dataclass(frozen=True, kw_only=True)
class GamSettings(LinearSettings):
    model = "gam"
    predictors: tuple[str, ...] | None = None
    monotone: Directions = field(default_factory=dict)
    pairs: int | Literal["auto"] = "auto"

    def faults(self, context: Context) -> Iterator[SettingFault]:
        protocol = context.protocol
        yield from unknown_predictors(self.predictors, protocol)
        yield from monotone_faults(self.monotone, self.predictors or protocol.predictors, protocol)
        yield from super().faults(context)

    def learner(self, context: Context) -> Learner:
        most = MOST_PAIRS if self.pairs == "auto" else int(self.pairs)
        return Gam(context.kept(self.predictors), self.linked_family(context), self.monotone, most)
