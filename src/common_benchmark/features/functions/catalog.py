"""The functions that a formula may call."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from ...core.records import Category, Records
from ..factors import LevelFactor, Number, NumberFactor, median_of
from ..levels import Levels
from ..terms import Call, Factor, Term, columns_of
from .bases import PCA, POLY, SPLINE
from .function import LearnedFactor, Type
from .of_levels import BIN, FACTOR, MERGE, POOL, RELEVEL
from .of_numbers import HINGE, LOG, PMAX, PMIN, SQRT
from .whole_terms import CREDIBILITY, OFFSET, SMOOTH

_FUNCTIONS = (
    LOG,
    SQRT,
    HINGE,
    PMIN,
    PMAX,
    POLY,
    SPLINE,
    PCA,
    BIN,
    FACTOR,
    POOL,
    MERGE,
    RELEVEL,
    OFFSET,
    SMOOTH,
    CREDIBILITY,
)
FUNCTIONS = {function.name: function for function in _FUNCTIONS}


def calls_giving(type_: Type, terms: Iterable[Term]) -> list[Call]:
    calls = (factor for term in terms for factor in term if isinstance(factor, Call))
    return [call for call in calls if FUNCTIONS[call.function].gives == type_]


def learn_factor(factor: Factor, records: Records) -> LearnedFactor:
    if isinstance(factor, Call):
        learn = FUNCTIONS[factor.function].learn
        assert learn
        return learn(factor, [learn_factor(inner, records) for inner in factor.inputs], records)
    column = records.inputs.columns[factor]
    if isinstance(column, Category):
        return LevelFactor(factor, factor, Levels.learn(column))
    return NumberFactor(factor, (Number(factor, median_of(column)),))


def libraries_of(factor: Factor) -> list[str]:
    if isinstance(factor, str):
        return []
    return [
        *FUNCTIONS[factor.function].libraries,
        *(name for inner in factor.inputs for name in libraries_of(inner)),
    ]


def without(factor: Factor, dropped: Collection[str]) -> Factor | None:
    """What is left once some predictors are dropped. Principal components go on with the other columns."""
    if not set(columns_of(factor)) & set(dropped):
        return factor
    if isinstance(factor, str):
        return None
    argument = FUNCTIONS[factor.function].argument
    inputs = tuple(inner for inner in factor.inputs if without(inner, dropped) == inner)
    if not (inputs and argument and argument.count and argument.count[1] is None):
        return None
    return replace(factor, inputs=inputs, setting=min(factor.number, len(inputs)))
