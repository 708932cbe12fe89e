"""Where two candidates' predictions differ, and which is nearer the outcomes there: the double lift."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ..cohort.strata import banded
from ..core.records import Array, Category, Records

CUTS = np.array([0.8, 0.9, 0.95, 1.05, 1.1, 1.2])
LABELS = (
    "over 20% lower",
    "10 to 20% lower",
    "5 to 10% lower",
    "within 5%",
    "5 to 10% higher",
    "10 to 20% higher",
    "over 20% higher",
)


@dataclass(frozen=True)
class Move:
    band: str  # of the candidate's prediction against the other's
    outcome_class: str | None
    records: int
    exposure: float
    actual: float
    expected: Mapping[str, float]  # by candidate
    nearer: str | None  # None: neither, beyond chance


def moves_between(records: Records, predictions: Mapping[str, Array]) -> Iterator[Move]:
    if records.outcome.ndim == 1:
        yield from _moves(records, records.outcome, predictions, None)
        return
    for k, name in enumerate(records.classes):
        yield from _moves(
            records, records.outcome[:, k], {own: found[:, k] for own, found in predictions.items()}, name
        )


def _bands(first: Array, second: Array) -> Category:
    """By the ratio, or if a prediction is not above zero, by the difference."""
    if min(first.min(), second.min()) > 0:
        return Category(np.searchsorted(CUTS, first / second, side="right"), LABELS).present()
    return banded(first - second, most=len(LABELS))


def _moves(
    records: Records, outcome: Array, predictions: Mapping[str, Array], outcome_class: str | None
) -> Iterator[Move]:
    first, second = predictions.values()
    bands, weight = _bands(first, second), records.weight
    counts, exposures, actuals = (
        bands.counts(),
        bands.counts(records.rate_weight),
        bands.counts(weight * outcome),
    )
    expected = {name: bands.counts(weight * own) for name, own in predictions.items()}
    chance = np.sqrt(bands.counts((weight * (outcome - (first + second) / 2)) ** 2))
    for code, label in enumerate(bands.levels):
        totals = {name: float(own[code]) for name, own in expected.items()}
        (nearer, near), (_, far) = sorted(
            ((name, abs(own - actuals[code])) for name, own in totals.items()), key=lambda pair: pair[1]
        )
        # The farther must miss by more than chance, and by clearly more than the nearer.
        is_clear = far > 2 * chance[code] and far - near > chance[code]
        yield Move(
            label,
            outcome_class,
            int(counts[code]),
            float(exposures[code]),
            float(actuals[code]),
            totals,
            nearer if is_clear else None,
        )
