"""The settings that linear models and trees share: the family, and the directions of predictors."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, Self

from ..core.words import listed, suggestion
from ..protocol.types import Candidate, Protocol
from .base import Directions, Settings
from .kind import Context, Kind, SettingFault, unknown_predictors

DEFAULT_FAMILY = {"number": "gaussian", "count": "poisson", "binary": "binomial", "multiclass": "multinomial"}
# The first link of each family is its default.
POSITIVE_LINKS = ("log", "identity", "sqrt", "inverse")
FAMILY_LINKS = {
    "gaussian": ("identity", "log", "inverse", "sqrt"),
    "poisson": POSITIVE_LINKS[:3],
    "negative_binomial": POSITIVE_LINKS[:3],
    "gamma": POSITIVE_LINKS,
    "inverse_gaussian": POSITIVE_LINKS,
    "tweedie": POSITIVE_LINKS,
    "binomial": ("logit", "probit", "cloglog", "log"),
    "multinomial": ("logit",),
}


@dataclass(frozen=True, kw_only=True)
class FamilySettings(Kind):
    families_of_amounts: ClassVar[tuple[str, ...]] = tuple(FAMILY_LINKS)[:-2]

    family: str | None = None
    power: float | None = None

    @classmethod
    def at(cls, candidate: Candidate, point: Settings) -> Self:
        """Where families are tuned, the power is that of the tweedie among them."""
        settings = super().at(candidate, point)
        is_for_another = settings.family != "tweedie" and "tweedie" in candidate.tune.get("family", ())
        return replace(settings, power=None) if is_for_another else settings

    def family_name(self, context: Context) -> str:
        return self.family or context.default_family

    def faults(self, context: Context) -> Iterator[SettingFault]:
        family, task = self.family_name(context), context.protocol.task
        suitable = (DEFAULT_FAMILY[task.kind],) if task.has_classes else self.families_of_amounts
        if family not in suitable:
            cause = f"a {self.model} has no {family} family for an outcome of kind {task.kind}"
            yield ("family",), cause, f"use {listed(suitable, 'or')}"
        if family == "tweedie" and self.power is None:
            yield ("family",), "tweedie needs a power", "add power; 1.5 is usual for claim costs"
        if family != "tweedie" and self.power is not None:
            yield ("power",), "power applies to the tweedie family", "add family: tweedie, or remove power"


def predictor_faults(
    predictors: Collection[str] | None, monotone: Directions, protocol: Protocol
) -> Iterator[SettingFault]:
    """For a model that takes a list of predictors, or with none, all of them."""
    yield from unknown_predictors(predictors, protocol)
    yield from monotone_faults(monotone, predictors or protocol.predictors, protocol)


def monotone_faults(
    monotone: Directions, used: Collection[str], protocol: Protocol
) -> Iterator[SettingFault]:
    for name in monotone:
        if name not in used or name not in protocol.predictors:
            yield ("monotone",), f"{name!r} is not a predictor of this model", suggestion(name, used)
        elif protocol.columns[name].type == "category":
            yield ("monotone",), f"{name} is a category, which has no order", "remove it"
        elif protocol.task.kind == "multiclass":
            yield ("monotone",), "several classes have no one direction", "remove monotone"
