"""Functions whose result is a category."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.records import Records
from ..factors import LevelFactor, as_levels, median_of
from ..levels import Levels, binned, quantile_cuts
from ..terms import Call
from .function import Argument, Function, LearnedFactor, levels_in, numbers_in


def _bin(call: Call, inputs: Sequence[LearnedFactor], records: Records) -> LevelFactor:
    (source,) = numbers_in(inputs)
    values = source.values(records.inputs, fill=False)
    cuts = (
        np.array(call.setting) if isinstance(call.setting, tuple) else quantile_cuts(values, int(call.number))
    )
    bands, median_band = binned(values, cuts), int(np.searchsorted(cuts, median_of(values), side="right"))
    levels = Levels.learn(bands).with_neighbours(bands, median_band)
    empty = tuple(np.flatnonzero(bands.counts()[:-1] == 0).tolist())
    return LevelFactor(f"bin({call.inputs[0]})", source, levels, cuts, empty)


def as_category(call: Call, inputs: Sequence[LearnedFactor], records: Records) -> LevelFactor:
    if isinstance(inputs[0], LevelFactor):
        return inputs[0]
    (source,) = numbers_in(inputs)
    return LevelFactor(str(call), source, Levels.learn(as_levels(source.values(records.inputs, fill=False))))


def _pool(call: Call, inputs: Sequence[LearnedFactor], records: Records) -> LevelFactor:
    inner = levels_in(inputs)
    return replace(inner, levels=inner.levels.pooled(inner.category(records.inputs), call.number))


def _merge(call: Call, inputs: Sequence[LearnedFactor], records: Records) -> LevelFactor:
    inner = levels_in(inputs)
    levels = inner.levels.merged(inner.category(records.inputs), records, int(call.number))
    has_merged = len(levels.labels) < len(inner.levels.labels)
    return replace(inner, levels=levels, is_from_outcome=inner.is_from_outcome or has_merged)


def _relevel(call: Call, inputs: Sequence[LearnedFactor], records: Records) -> LevelFactor:
    inner = levels_in(inputs)
    return replace(inner, levels=inner.levels.releveled(str(call.setting)))


BIN = Function(
    "bin",
    ("number",),
    "category",
    "bin(x, 5) for 2 to 1000 bins, or bin(x, [20, 40]) with rising cuts",
    _bin,
    Argument(count=(2, 1000), may_be_list=True),
)
FACTOR = Function("factor", ("number", "category"), "category", "factor(x)", as_category)
POOL = Function("pool", ("category",), "category", "pool(x, 50)", _pool, Argument(count=(1, 10**9)))
MERGE = Function("merge", ("category",), "category", "merge(x, 4)", _merge, Argument(count=(2, 5000)))
RELEVEL = Function(
    "relevel", ("category",), "category", "relevel(x, 'level')", _relevel, Argument(is_level=True)
)
