"""Held-out records that are training records over again."""

from collections.abc import Iterator, Mapping

import numpy as np

from ...core.hashing import rising_order, row_hashes
from ...core.records import Array, Category, Inputs
from ...core.texts import Texts
from ...core.words import counted
from ..sampling import sample_of, shuffled
from .finding import Finding
from .skill import MOST_RECORDS

TWINS_OVER_CHANCE, TWINS_SHARE, FEWEST_TWINS = 3, 0.02, 10


def twins(
    inputs: Inputs, earlier: Array, later: Array, names: tuple[str, str], keys: Mapping[str, Texts]
) -> Iterator[Finding]:
    """Later records with the same predictors as an earlier one, in greater number than chance gives.

    Chance is measured by shuffling a few columns among the later records. That parts true twins, while
    matches between common combinations of levels are about as frequent as before.
    """
    codes = [own.codes if isinstance(own, Category) else _one_way(own) for own in inputs.columns.values()]
    if not codes or not len(earlier) or not len(later):
        return
    total, later = len(later), later[sample_of(len(later), MOST_RECORDS)]
    hashes = row_hashes(codes)[earlier]
    first = rising_order(hashes)
    known = hashes[first]

    def matches(bundle: list[int]) -> tuple[Array, Array]:
        """With these columns shuffled: the later rows that match, and their earlier partners."""
        mixed = later[shuffled(len(later))]
        hashes = row_hashes([column[mixed if i in bundle else later] for i, column in enumerate(codes)])
        at = np.minimum(np.searchsorted(known, hashes), len(known) - 1)
        is_match = known[at] == hashes
        return later[is_match], earlier[first[at[is_match]]]

    found, partners = matches([])
    if len(found) < max(FEWEST_TWINS, TWINS_SHARE * len(later)):
        return
    by_chance = max(len(matches(bundle)[0]) for bundle in _bundles([own[later] for own in codes]))
    if len(found) >= TWINS_OVER_CHANCE * by_chance + FEWEST_TWINS:
        shared = [
            name for name, values in keys.items() if values[found].equals(values[partners]).mean() > 0.8
        ]
        message = (
            f"Of the {counted(total, 'record')} in {names[1]}, {len(found) / len(later):.0%} have the same "
            f"predictors as one in {names[0]}, "
            f"where chance gives {by_chance / len(later):.0%}. They are likely the "
            "same risks, which flatters flexible models. Keep them together with group: "
            f"[{', '.join(shared[:1] or inputs.columns)}] under partitions."
        )
        yield Finding("twins", None, message)


def _one_way(numbers: Array) -> Array:
    """Zero and NaN each have more than one pattern of bits."""
    has_others = (np.isnan(numbers) | (np.signbit(numbers) & (numbers == 0))).any()
    return np.nan_to_num(numbers + 0.0, nan=np.inf) if has_others else numbers


def _bundles(codes: list[Array]) -> list[list[int]]:
    """Sets of columns on which two records taken at random agree less than one time in ten."""
    bundles: list[list[int]] = [[]]
    for i in range(len(codes)):
        bundles[-1].append(i)
        shares = np.unique(row_hashes([codes[j] for j in bundles[-1]]), return_counts=True)[1] / len(codes[0])
        if shares @ shares < 0.1:
            bundles.append([])
    return bundles[:-1] or bundles
