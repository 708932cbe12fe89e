"""Generalized linear models, with or without a search among their terms."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ...core.records import Records
from ...features.terms import Term
from ...partitions.resample import Folds
from ..base import Fitted, Learner
from ..composite.transformed import Transform, Transformed
from ..families import Family
from ..kind import Context, SettingFault
from .fitted import LinearFit, linear_libraries
from .likelihood import Likelihood
from .maximum import maximize
from .quadratic import Penalty
from .search import Direction, Search, Searcher
from .settings import FormulaSettings


@dataclass(frozen=True)
class Glm(Learner):
    terms: tuple[Term, ...]
    family: Family
    search: Search | None = None

    @property
    def libraries(self) -> tuple[str, ...]:
        return linear_libraries(self.terms, self.family)

    def check(self, records: Records) -> None:
        self.family.check(records)

    def fit(self, records: Records, folds: Folds) -> Fitted:
        likelihood = Likelihood.of(records, self.terms, self.family)
        kept = likelihood.independent(np.ones(likelihood.design.width, dtype=bool))
        aliased, start = ~kept, likelihood.start_beta
        if self.search:
            wanted, start, steps = Searcher(likelihood, self.search).run()
            kept = likelihood.independent(wanted)
        maximum = maximize(likelihood.at(start), Penalty.none(likelihood.free(kept)))
        fitted = LinearFit.of(maximum, kept, aliased & ~kept)
        return replace(fitted, steps=steps, criterion=self.search.criterion) if self.search else fitted


@dataclass(frozen=True, kw_only=True)
class GlmSettings(FormulaSettings):
    model = "glm"
    transform: Literal["log", "sqrt"] | None = None
    shift: float | None = None
    search: Direction | None = None
    criterion: Literal["aic", "bic"] | None = None
    by: Literal["term", "level"] | None = None

    def family_name(self, context: Context) -> str:
        return self.family or ("gaussian" if self.transform else context.default_family)

    def faults(self, context: Context) -> Iterator[SettingFault]:
        yield from super().faults(context)
        for setting, needed in (("shift", "transform"), ("criterion", "search"), ("by", "search")):
            if getattr(self, setting) is not None and getattr(self, needed) is None:
                yield (
                    (setting,),
                    f"{setting} does nothing without {needed}",
                    f"add {needed}, or remove {setting}",
                )
        if self.transform and not self.linked_family(context).is_least_squares:
            yield ("transform",), "a transformed outcome is fitted by least squares", "remove family and link"

    def learner(self, context: Context) -> Learner:
        search = Search(self.search, self.criterion or "aic", self.by or "term") if self.search else None
        glm = Glm(self.terms(context), self.linked_family(context), search)
        return Transformed(glm, Transform(self.transform, float(self.shift or 0))) if self.transform else glm
