"""Generalized linear models, with or without a search among their terms."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from ...core.problems import Fault
from ...core.records import Records
from ...features.functions.catalog import calls_giving
from ...features.functions.whole_terms import SMOOTH
from ...features.terms import Term, as_written, columns_of
from ...partitions.resample import Folds
from ..additive.fitting import has_shapes, likelihood_of, settled_fit
from ..base import Directions, Fitted, Learner
from ..composite.transformed import Transform, Transformed
from ..families import Family
from ..family_settings import monotone_faults
from ..kind import Context, SettingFault
from .fitted import LinearFit, linear_libraries
from .maximum import maximize
from .quadratic import Penalty
from .search import Direction, Search, Searcher
from .settings import FormulaSettings


@dataclass(frozen=True)
class Glm(Learner):
    terms: tuple[Term, ...]
    family: Family
    search: Search | None = None
    monotone: Directions = field(default_factory=dict)

    @property
    def libraries(self) -> tuple[str, ...]:
        return linear_libraries(self.terms, self.family)

    def check(self, records: Records) -> None:
        self.family.check(records)

    def fit(self, records: Records, folds: Folds) -> Fitted:
        if has_shapes(self.terms) and not self.search:
            self.check(records)
            return settled_fit(records, self.terms, self.family, self.monotone).fitted()
        likelihood = likelihood_of(records, self.terms, self.family, self.monotone)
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
    model, words = "glm", "a generalized linear model"
    transform: Literal["log", "sqrt"] | None = None
    shift: float | None = None
    search: Direction | None = None
    criterion: Literal["aic", "bic"] | None = None
    by: Literal["term", "level"] | None = None
    monotone: Directions = field(default_factory=dict)

    def family_name(self, context: Context) -> str:
        return self.family or ("gaussian" if self.transform else context.default_family)

    def faults(self, context: Context) -> Iterator[SettingFault]:
        yield from super().faults(context)
        yield from monotone_faults(self.monotone, context.protocol.predictors, context.protocol)
        with suppress(Fault):
            yield from self._not_held_to_direction(context)
        for setting, needed in (("shift", "transform"), ("criterion", "search"), ("by", "search")):
            if getattr(self, setting) is not None and getattr(self, needed) is None:
                yield (
                    (setting,),
                    f"{setting} does nothing without {needed}",
                    f"add {needed}, or remove {setting}",
                )
        if self.transform and not self.linked_family(context).is_least_squares:
            yield ("transform",), "a transformed outcome is fitted by least squares", "remove family and link"

    def _not_held_to_direction(self, context: Context) -> Iterator[SettingFault]:
        for name in self.monotone.keys() & set(context.protocol.predictors):
            own = [term for term in self.terms(context) if any(name in columns_of(factor) for factor in term)]
            smooths = [
                call
                for call in calls_giving("shape", own)
                if call.function == SMOOTH.name and name in call.inputs
            ]
            if not smooths or len(smooths) < len(own):
                cause = f"monotone holds for smooth terms, and {name} is in {'another' if own else 'none'}"
                yield ("monotone",), cause, f"use it only as smooth({as_written(name)}), alone or in pairs"

    def learner(self, context: Context) -> Learner:
        search = Search(self.search, self.criterion or "aic", self.by or "term") if self.search else None
        glm = Glm(self.terms(context), self.linked_family(context), search, self.monotone)
        return Transformed(glm, Transform(self.transform, float(self.shift or 0))) if self.transform else glm
