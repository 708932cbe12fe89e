"""Generalized linear models, with or without a search among their terms."""

from dataclasses import dataclass, replace

import numpy as np

from ..cohort.records import Records
from ..partitions.resample import Folds
from ..protocol.formula import Term
from .base import Fitted, Learner
from .families import Family
from .likelihood import Likelihood
from .linear import LinearFit, linear_libraries
from .maximum import maximize
from .quadratic import Penalty
from .search import Search, Searcher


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
