"""Functions that turn a number into another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.records import Array, Records, refuse_records
from ..factors import NumberFactor, NumberStep
from ..terms import Call
from .function import Argument, Function, LearnedFactor, numbers_in


def _stepped(call: Call, inputs: Sequence[LearnedFactor], step: NumberStep) -> NumberFactor:
    (source,) = numbers_in(inputs)
    return NumberFactor(str(call), (replace(source, steps=(*source.steps, step)),))


def _refuse(function: str, inner: str, ids: Array, outside: Array, limit: str) -> None:
    refuse_records(
        ids,
        outside,
        lambda records: f"{function}({inner}) is undefined for {records} at {limit}",
        "use sqrt, bin or a shifted sql column",
    )


@dataclass(frozen=True)
class Log(NumberStep):
    def label(self, inner: str) -> str:
        return f"log({inner})"

    def apply(self, x: Array, inner: str, ids: Array) -> Array:
        _refuse("log", inner, ids, x <= 0, "zero or below")
        return np.log(x)


@dataclass(frozen=True)
class Root(NumberStep):
    def label(self, inner: str) -> str:
        return f"sqrt({inner})"

    def apply(self, x: Array, inner: str, ids: Array) -> Array:
        _refuse("sqrt", inner, ids, x < 0, "below zero")
        return np.sqrt(x)


@dataclass(frozen=True)
class Hinge(NumberStep):
    knot: float

    def label(self, inner: str) -> str:
        return f"hinge({inner}, {self.knot:.12g})"

    def apply(self, x: Array, inner: str, ids: Array) -> Array:
        return np.maximum(x - self.knot, 0)


@dataclass(frozen=True)
class AtMost(NumberStep):
    limit: float

    def label(self, inner: str) -> str:
        return f"pmin({inner}, {self.limit:.12g})"

    def apply(self, x: Array, inner: str, ids: Array) -> Array:
        return np.minimum(x, self.limit)


@dataclass(frozen=True)
class AtLeast(NumberStep):
    limit: float

    def label(self, inner: str) -> str:
        return f"pmax({inner}, {self.limit:.12g})"

    def apply(self, x: Array, inner: str, ids: Array) -> Array:
        return np.maximum(x, self.limit)


def elementwise(
    name: str, usage: str, step: Callable[..., NumberStep], argument: Argument | None = None
) -> Function:
    def learn(call: Call, inputs: Sequence[LearnedFactor], _: Records) -> NumberFactor:
        return _stepped(call, inputs, step(call.number) if argument else step())

    return Function(name, ("number",), "number", usage, learn, argument)


LOG = elementwise("log", "log(x)", Log)
SQRT = elementwise("sqrt", "sqrt(x)", Root)
HINGE = elementwise("hinge", "hinge(x, 25)", Hinge, Argument())
PMIN = elementwise("pmin", "pmin(x, 100)", AtMost, Argument())
PMAX = elementwise("pmax", "pmax(x, 0)", AtLeast, Argument())
