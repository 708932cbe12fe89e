"""Functions that make a whole term: one with its coefficient fixed, or with a penalty of its own."""

from collections.abc import Sequence

from ...core.records import Records
from ..factors import NumberFactor
from ..terms import Call
from .function import Function, LearnedFactor, numbers_in


def _offset(call: Call, inputs: Sequence[LearnedFactor], _: Records) -> NumberFactor:
    return NumberFactor(str(call), numbers_in(inputs))


OFFSET = Function("offset", ("number",), "offset", "offset(x), or offset(log(x))", _offset)
SMOOTH = Function(
    "smooth", ("number", "category"), "shape", "smooth(x), or smooth(a, b) for a pair", None, most_inputs=2
)
CREDIBILITY = Function("credibility", ("category", "number"), "shape", "credibility(x)", None)
