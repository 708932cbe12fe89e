"""Signs of a leak, a proxy, twins across partitions, or drift. Honest data must pass."""

from collections.abc import Iterator, Mapping

import numpy as np

from ..core.records import Array, Category, Column, Inputs, Records, is_missing
from ..core.words import counted
from ..features.cells import row_hashes
from .findings import Finding
from .sampling import sample_of, shuffled
from .skill import as_target, skill_alone, skill_together

FEWEST_RECORDS = 50
MOST_RECORDS = 100_000
# Shares of variance that one column explains. Claims and classes are mostly chance, so less is too much.
TOO_WELL_FOR_AMOUNTS, TOO_WELL_FOR_EVENTS, TOO_WELL_FOR_RARE_EVENTS = 0.9, 0.7, 0.6
TOO_WELL_BY_BEING_MISSING = 0.4
STANDS_IN = 0.4
TWINS_OVER_CHANCE, TWINS_SHARE, FEWEST_TWINS = 3, 0.02, 10
DRIFT = 0.25


def _folds(clusters: Array) -> Array:
    return (row_hashes([clusters + 1]) % np.uint64(5)).astype(int)


def _too_well(records: Records) -> float:
    zeros = float((records.outcome == 0).mean()) if records.outcome.ndim == 1 else 0
    is_binary = bool(records.classes and zeros)
    commonest = max(zeros, 1 - zeros) if is_binary else zeros
    if commonest > 0.8:
        return TOO_WELL_FOR_RARE_EVENTS
    return TOO_WELL_FOR_EVENTS if is_binary or zeros > 0.5 else TOO_WELL_FOR_AMOUNTS


def leaks(records: Records, clusters: Array) -> Iterator[Finding]:
    if len(records) < FEWEST_RECORDS:
        return
    rows = sample_of(len(records), MOST_RECORDS)
    records, fold = records.take(rows), _folds(clusters[rows])
    target, columns = as_target(records.outcome), records.inputs.columns
    limit = _too_well(records)
    alone = {name: skill_alone(column, target, fold) for name, column in columns.items()}
    gaps = {name: skill_alone(1.0 * is_missing(column), target, fold) for name, column in columns.items()}
    suspects = [name for name in columns if alone[name] >= limit or gaps[name] >= TOO_WELL_BY_BEING_MISSING]
    if not suspects:
        return
    # Without any of the suspects, so that two leaks cannot vouch for each other.
    others = skill_together(
        records.inputs.only(name for name in columns if name not in suspects), target, fold
    )
    for name in suspects:
        by_gap = gaps[name] >= TOO_WELL_BY_BEING_MISSING and gaps[name] >= 1.5 * others
        leaves_little = 3 * (1 - alone[name]) <= 1 - others  # a third of what the others leave unexplained
        if by_gap or leaves_little:
            subject, skill = (f"Whether {name} is missing", gaps[name]) if by_gap else (name, alone[name])
            yield Finding(
                "leak",
                name,
                f"{subject} explains {skill:.0%} of the outcome's variation alone, and the other predictors "
                f"together {others:.0%}. If it is not known at prediction time, withhold it as late.",
            )


def proxies(inputs: Inputs, protected: Mapping[str, Column], clusters: Array) -> Iterator[Finding]:
    for guarded, values in protected.items():
        rows = np.flatnonzero(~is_missing(values))
        if len(rows) < FEWEST_RECORDS:
            continue
        rows = rows[sample_of(len(rows), MOST_RECORDS)]
        target, fold = as_target(values[rows]), _folds(clusters[rows])
        for name, column in inputs.columns.items():
            # Telling one level from the rest is enough.
            skill = max((skill_alone(column[rows], level[None], fold) for level in target), default=0)
            if skill >= STANDS_IN:
                message = (
                    f"{name} stands in for the protected column {guarded}: "
                    f"alone it explains {skill:.0%} of it."
                )
                yield Finding("proxy", name, f"{message} Justify it, or remove it from predictors.")


def twins(
    inputs: Inputs, earlier: Array, later: Array, names: tuple[str, str], keys: Mapping[str, Array]
) -> Iterator[Finding]:
    """Later records with the same predictors as an earlier one, in greater number than chance gives.

    Chance is measured by shuffling a few columns among the later records. That parts true twins, while
    matches between common combinations of levels are about as frequent as before.
    """
    codes = [
        c.codes if isinstance(c, Category) else np.unique(c, return_inverse=True)[1]
        for c in inputs.columns.values()
    ]
    if not codes or not len(earlier) or not len(later):
        return
    known, first = np.unique(row_hashes([column[earlier] for column in codes]), return_index=True)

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
    by_chance = max(len(matches(bundle)[0]) for bundle in _bundles(codes))
    if len(found) >= TWINS_OVER_CHANCE * by_chance + FEWEST_TWINS:
        shared = [name for name, values in keys.items() if (values[found] == values[partners]).mean() > 0.8]
        message = (
            f"{counted(len(found), 'record')} in {names[1]} ({len(found) / len(later):.0%}) have the same "
            f"predictors as one in {names[0]}, where chance gives about {by_chance:,}. They are likely the "
            "same risks, which flatters flexible models. Keep them together with group: "
            f"[{', '.join(shared[:1] or inputs.columns)}] under partitions."
        )
        yield Finding("twins", None, message)


def _bundles(codes: list[Array]) -> list[list[int]]:
    """Sets of columns on which two records taken at random agree less than one time in ten."""
    bundles: list[list[int]] = [[]]
    for i in range(len(codes)):
        bundles[-1].append(i)
        shares = np.unique(row_hashes([codes[j] for j in bundles[-1]]), return_counts=True)[1] / len(codes[0])
        if shares @ shares < 0.1:
            bundles.append([])
    return bundles[:-1] or bundles


def drift(before: Inputs, after: Inputs, name: str, evidence: float) -> Iterator[Finding]:
    """By the population stability index. `evidence` is the number of clusters on the smaller side."""
    for predictor, column in before.columns.items():
        counts = _shared_counts(column, after.columns[predictor]) + 0.5
        first, second = counts / counts.sum(axis=1, keepdims=True)
        index = float((second - first) @ np.log(second / first))
        # Between two samples of one population, the index is a chi-square over the sample size.
        by_chance = (len(first) + 6 * np.sqrt(2 * len(first))) * 2 / evidence
        if index > max(DRIFT, by_chance):
            message = (
                f"{predictor} is distributed differently in {name} than in train (stability index "
                f"{index:.2f}; over {DRIFT} is large)."
            )
            yield Finding("drift", predictor, f"{message} Check that it is recorded the same way.")


def _shared_counts(before: Column, after: Column) -> Array:
    """Two rows of counts, in bands that `before` sets."""
    if isinstance(before, Category) and isinstance(after, Category):
        return _level_counts(before, after)
    old, new = (np.asarray(column)[:: len(column) // MOST_RECORDS + 1] for column in (before, after))
    return _decile_counts(old, new)


def _level_counts(before: Category, after: Category) -> Array:
    """The rare and the new levels are counted together."""
    tallies = [dict(zip(column.levels, column.counts(), strict=True)) for column in (before, after)]
    common = [level for level, count in tallies[0].items() if count >= 0.01 * len(before)]
    counts = np.array([[tally.get(level, 0) for level in common] for tally in tallies]).reshape(2, -1)
    return np.column_stack([counts, [len(before), len(after)] - counts.sum(axis=1)])


def _decile_counts(before: Array, after: Array) -> Array:
    """Missing is a band of its own, and so is a value that many records share."""
    given = before[~np.isnan(before)]
    cuts = np.unique(np.quantile(given, np.arange(1, 10) / 10, method="lower")) if len(given) else given
    common = [cut for cut in cuts if (given == cut).mean() > 0.05]

    def counted_in_bands(x: Array) -> Array:
        band = np.where(np.isnan(x), 0, 1 + 2 * np.searchsorted(cuts, x) + np.isin(x, common))
        return np.bincount(band, minlength=2 * len(cuts) + 3)

    counts = np.array([counted_in_bands(before), counted_in_bands(after)])
    return counts[:, counts.any(axis=0)]
