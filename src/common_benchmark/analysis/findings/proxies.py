"""Predictors that stand in for a protected column."""

from collections.abc import Iterator, Mapping

import numpy as np

from ...core.records import Array, Column, Inputs, is_missing
from ..sampling import sample_of
from .finding import Finding
from .skill import FEWEST_RECORDS, MOST_RECORDS, as_target, blocks_of, skill_alone

STANDS_IN = 0.4


def proxies(inputs: Inputs, protected: Mapping[str, Column], clusters: Array) -> Iterator[Finding]:
    for guarded, values in protected.items():
        rows = np.flatnonzero(~is_missing(values))
        if len(rows) < FEWEST_RECORDS:
            continue
        rows = rows[sample_of(len(rows), MOST_RECORDS)]
        target, fold = as_target(values[rows]), blocks_of(clusters[rows])
        for name, column in inputs.columns.items():
            # Telling one level from the rest is enough.
            skill = max((skill_alone(column[rows], level[None], fold) for level in target), default=0)
            if skill >= STANDS_IN:
                message = (
                    f"{name} stands in for the protected column {guarded}: "
                    f"alone it explains {skill:.0%} of it."
                )
                yield Finding("proxy", name, f"{message} Justify it, or remove it from predictors.")
