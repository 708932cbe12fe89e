"""Signs of a leak, a proxy, twins across partitions, or drift. Honest data must pass."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ..cohort.records import Array, Category, Column, Inputs, Records, is_missing
from ..features.cells import row_hashes
from ..protocol.words import counted
from .sampling import sample_of, shuffled
from .skill import as_target, skill_alone, skill_together

FEWEST_RECORDS = 50
MOST_RECORDS = 100_000
# Shares of variance explained. Claims and classes are mostly chance, so less is already too much.
TOO_WELL = {"amounts": 0.9, "events": 0.7, "rare events": 0.6, "by being missing": 0.4}
STANDS_IN = 0.4
TWINS_OVER_CHANCE, TWINS_SHARE, FEWEST_TWINS = 3, 0.02, 10
DRIFT = 0.25


@dataclass(frozen=True)
class Finding:
    kind: str  # leak, proxy, twins or drift
    column: str | None
    message: str


def _blocks(clusters: Array) -> Array:
    return (row_hashes([clusters + 1]) % np.uint64(5)).astype(int)


def leaks(records: Records, clusters: Array) -> Iterator[Finding]:
    if len(records) < FEWEST_RECORDS:
        return
    rows = sample_of(len(records), MOST_RECORDS)
    records, block = records.take(rows), _blocks(clusters[rows])
    target, columns = as_target(records.outcome), records.inputs.columns
    zeros = float((records.outcome == 0).mean()) if records.outcome.ndim == 1 else 0
    rare = max(zeros, 1 - zeros if records.classes and zeros else 0) > 0.8
    limit = TOO_WELL[
        "rare events" if rare else "events" if zeros > 0.5 or (records.classes and zeros) else "amounts"
    ]
    alone = {name: skill_alone(column, target, block) for name, column in columns.items()}
    gaps = {name: skill_alone(1.0 * is_missing(column), target, block) for name, column in columns.items()}
    suspects = [
        name for name in columns if alone[name] >= limit or gaps[name] >= TOO_WELL["by being missing"]
    ]
    if not suspects:
        return
    # Without any of the suspects, so that two leaks cannot vouch for each other.
    others = skill_together(
        records.inputs.only(name for name in columns if name not in suspects), target, block
    )
    for name in suspects:
        by_gap = gaps[name] >= TOO_WELL["by being missing"] and gaps[name] >= 1.5 * others
        if by_gap or 3 * (1 - alone[name]) <= 1 - others:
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
        target, block = as_target(values[rows]), _blocks(clusters[rows])
        for name, column in inputs.columns.items():
            if (
                skill := max((skill_alone(column[rows], row[None], block) for row in target), default=0)
            ) >= STANDS_IN:
                message = (
                    f"{name} stands in for the protected column {guarded}: "
                    f"alone it explains {skill:.0%} of it."
                )
                yield Finding("proxy", name, f"{message} Justify it, or remove it from predictors.")


def twins(
    inputs: Inputs, earlier: Array, later: Array, names: tuple[str, str], keys: Mapping[str, Array]
) -> Iterator[Finding]:
    """Twins agree in every column, so shuffling any one parts them.

    Matches by chance survive some shuffle.
    """
    codes = [
        c.codes if isinstance(c, Category) else np.unique(c, return_inverse=True)[1]
        for c in inputs.columns.values()
    ]
    if not codes or not len(earlier) or not len(later):
        return
    known, first = np.unique(row_hashes([column[earlier] for column in codes]), return_index=True)

    def matches(bundle: list[int]) -> tuple[Array, Array]:
        mixed = later[shuffled(len(later))]
        hashes = row_hashes([column[mixed if i in bundle else later] for i, column in enumerate(codes)])
        at = np.minimum(np.searchsorted(known, hashes), len(known) - 1)
        return later[known[at] == hashes], earlier[first[at[known[at] == hashes]]]

    found, partners = matches([])
    if len(found) < max(FEWEST_TWINS, TWINS_SHARE * len(later)):
        return
    by_chance = max(len(matches(bundle)[0]) for bundle in _bundles(codes))
    if len(found) >= TWINS_OVER_CHANCE * by_chance + FEWEST_TWINS:
        shared = [name for name, values in keys.items() if (values[found] == values[partners]).mean() > 0.8]
        yield Finding(
            "twins",
            None,
            f"{counted(len(found), 'record')} in {names[1]} ({len(found) / len(later):.0%}) have the "
            "same predictors as one in "
            f"{names[0]}, where chance gives about {by_chance:,}. They are likely the same risks, "
            "which flatters flexible "
            "models. Keep them together with group: "
            f"[{', '.join(shared[:1] or inputs.columns)}] under partitions.",
        )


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
    if isinstance(before, Category) and isinstance(after, Category):
        tallies = [dict(zip(column.levels, column.counts(), strict=True)) for column in (before, after)]
        common = [level for level, count in tallies[0].items() if count >= 0.01 * len(before)]
        counts = np.array([[tally.get(level, 0) for level in common] for tally in tallies]).reshape(2, -1)
        return np.column_stack([counts, [len(before), len(after)] - counts.sum(axis=1)])
    old, new = (np.asarray(column)[:: len(column) // MOST_RECORDS + 1] for column in (before, after))
    given = old[~np.isnan(old)]
    cuts = np.unique(np.quantile(given, np.arange(1, 10) / 10, method="lower")) if len(given) else given
    # A value that many records share is a band of its own.
    bands = [
        np.where(
            np.isnan(x),
            0,
            1 + np.searchsorted(cuts, x) * 2 + np.isin(x, [c for c in cuts if (given == c).mean() > 0.05]),
        )
        for x in (old, new)
    ]
    counts = np.array([np.bincount(band, minlength=2 * len(cuts) + 3) for band in bands])
    return counts[:, counts.any(axis=0)]
