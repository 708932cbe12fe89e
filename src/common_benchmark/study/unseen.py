"""Warnings about scored records that are unlike any that the fit saw."""

from collections import Counter
from collections.abc import Mapping

from ..core.records import Category, Inputs
from ..core.words import counted


def unseen_levels(fitted_on: Inputs, scored: Inputs) -> Counter[str]:
    """For each category, how many scored records have a level that the fit has not seen."""
    counts: Counter[str] = Counter()
    for name, column in scored.columns.items():
        known = fitted_on.columns[name]
        if isinstance(column, Category) and isinstance(known, Category) and len(known):
            seen = set(known.present().levels)
            counts[name] = int(
                sum(
                    count
                    for level, count in zip(column.levels, column.counts(), strict=True)
                    if level not in seen
                )
            )
    return +counts


def unseen_warnings(counts: Counter[str]) -> list[str]:
    return [
        f"{name} has a level not seen in the fit in {counted(count, 'record')}. "
        "A model that uses it takes such a level as its pooled, reference or average level."
        for name, count in counts.items()
    ]


def stand_in_notes(stand_ins: Mapping[str, int]) -> list[str]:
    return [f"{said} in {counted(count, 'record')}" for said, count in stand_ins.items()]
