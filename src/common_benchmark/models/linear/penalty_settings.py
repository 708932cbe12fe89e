"""Ridge, lasso and elastic net as kinds of candidate."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from ...protocol.types import Candidate
from ..base import Learner, Settings
from ..kind import Context
from .penalized import Penalized
from .settings import FormulaSettings


@dataclass(frozen=True, kw_only=True)
class ElasticNetSettings(FormulaSettings):
    model, words = "elastic_net", "a linear model with an elastic net penalty"
    alpha: float = 0.5
    lambda_: tuple[float, ...] = ()
    lambda_rule: Literal["min", "1se"] = "min"

    @classmethod
    def grid(cls, candidate: Candidate) -> list[tuple[Settings, Self]]:
        """The values of lambda are one path, not separate fits."""
        settings, tune = dict(candidate.settings), dict(candidate.tune)
        lambdas = tune.pop("lambda", [settings["lambda"]] if "lambda" in settings else [])
        settings["lambda"] = tuple(sorted(map(float, lambdas), reverse=True))
        return super().grid(replace(candidate, settings=settings, tune=tune))

    def learner(self, context: Context) -> Learner:
        terms, family = self.terms(context), self.linked_family(context)
        return Penalized(terms, family, float(self.alpha), self.lambda_, self.lambda_rule)


@dataclass(frozen=True, kw_only=True)
class RidgeSettings(ElasticNetSettings):
    model, words = "ridge", "a linear model with a ridge penalty"
    alpha: float = 0.0


@dataclass(frozen=True, kw_only=True)
class LassoSettings(ElasticNetSettings):
    model, words = "lasso", "a linear model with a lasso penalty"
    alpha: float = 1.0
