"""The settings that all linear models share."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from ...core.problems import Fault
from ...core.words import listed
from ...features.formula import parse_formula
from ...features.functions.catalog import calls_giving, without
from ...features.terms import Term
from ..families import Family
from ..family_settings import FAMILY_LINKS, FamilySettings
from ..kind import Context, SettingFault


@dataclass(frozen=True, kw_only=True)
class LinearSettings(FamilySettings):
    link: str | None = None

    def faults(self, context: Context) -> Iterator[SettingFault]:
        yield from super().faults(context)
        family = self.family_name(context)
        if self.link and self.link not in FAMILY_LINKS[family]:
            fix = f"use {listed(FAMILY_LINKS[family], 'or')}"
            yield ("link",), f"the {family} family has no {self.link} link", fix

    def linked_family(self, context: Context) -> Family:
        name = self.family_name(context)
        return Family.named(name, self.link or FAMILY_LINKS[name][0], self.power)


@dataclass(frozen=True, kw_only=True)
class FormulaSettings(LinearSettings):
    formula: str = "."

    def faults(self, context: Context) -> Iterator[SettingFault]:
        try:
            if calls_giving("offset", self.terms(context)) and context.protocol.task.kind == "multiclass":
                raise Fault("several classes have no one offset", "remove it, or use it as a plain term")
        except Fault as fault:
            yield ("formula",), fault.cause, fault.fix
        yield from super().faults(context)

    def terms(self, context: Context) -> tuple[Term, ...]:
        """Without those that use a predictor which is dropped for being late."""
        protocol = context.protocol
        types = tuple((name, protocol.columns[name].type) for name in protocol.predictors)
        reduced = [
            [without(factor, context.dropped) for factor in term] for term in _parsed(self.formula, types)
        ]
        return tuple(tuple(filter(None, term)) for term in reduced if all(term))


@lru_cache(maxsize=64)
def _parsed(formula: str, types: tuple[tuple[str, str], ...]) -> tuple[Term, ...]:
    """Every point of a grid asks."""
    return parse_formula(formula, dict(types))
