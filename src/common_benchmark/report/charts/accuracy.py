"""Charts of predictions against outcomes, on the records that were scored."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ...analysis.curves import confusion, equal_bands, gains
from ...analysis.explore import means_by
from ...core.records import Array, Category, Records
from ...protocol.types import BASELINE
from ..comparison import Comparison
from ..elements import Element, Table
from .chart import Chart, Series
from .estimates import without_wild


def differences(comparison: Comparison) -> Iterator[Chart]:
    gaps = {c.name: c.difference for c in comparison.candidates if c.difference}
    if len(gaps) > 1:
        values, lows, highs = (
            [getattr(gap, end) for gap in gaps.values()] for end in ("value", "low", "high")
        )
        reading = (
            "Further right is worse. If a candidate's line crosses zero, the difference could be chance."
        )
        series = Series("", range(len(gaps)), values, "points", lows, highs)
        yield Chart(
            f"Difference from {comparison.best}, with 95% intervals",
            reading,
            f"{comparison.primary} worse than the best",
            "",
            [series],
            ticks=list(gaps),
            sideways=True,
            guide_x=0,
        )


@dataclass(frozen=True, eq=False)
class Accuracy:
    """One amount, or the chance of one class, as each candidate predicts it."""

    records: Records
    outcome: Array
    totals: Mapping[str, Array]  # the leading candidate first
    unit: str
    baseline: Array | None
    of_class: int | None = None  # with several classes, the commonest

    @classmethod
    def of(
        cls, comparison: Comparison, records: Records, predictions: Mapping[str, Array], unit: str
    ) -> Accuracy:
        def rank(name: str) -> tuple[bool, float]:
            gap = comparison[name].difference
            return name != comparison.selected, gap.value if gap else np.inf

        ranked = sorted((name for name in predictions if name != BASELINE), key=rank)
        outcome, commonest = records.outcome, None
        if outcome.ndim > 1:
            commonest = int(outcome.sum(axis=0).argmax())
            predictions = {name: own[:, commonest] for name, own in predictions.items()}
            outcome, unit = outcome[:, commonest], f"share of {records.classes[commonest]}"
        totals = {name: predictions[name] for name in ranked or predictions}
        return cls(records, outcome, totals, unit, predictions.get(BASELINE), commonest)

    def _rate(self, name: str) -> Array:
        return self.totals[name] * self.records.weight / self.records.rate_weight

    def _means(self, bands: Category, totals: Array) -> Array:
        return means_by(bands, self.records, totals)[:, 0]

    def _bands(self, values: Array) -> Category:
        return equal_bands(values, self.records.rate_weight, int(np.clip(len(values) // 15, 2, 10)))

    def overall(self, required: tuple[str, str] | None) -> Iterator[Chart]:
        """`required` are the candidate that must win and the one that it must beat."""
        bands = {name: self._bands(self._rate(name)) for name in self.totals}
        yield self._calibration(bands)
        yield self._lift(bands)
        known = {**self.totals, **({} if self.baseline is None else {BASELINE: self.baseline})}
        pairs = [required] if required and len(known.keys() & set(required)) == 2 else []
        if len(self.totals) > 1 and not (pairs and BASELINE not in pairs[0]):
            first, second, *_ = self.totals
            pairs.append((first, second))
        for pair in pairs:
            yield self._double_lift({name: known[name] for name in pair})
        if not self.records.classes and self.outcome.min() >= 0:
            yield self._lorenz()

    def _calibration(self, bands: Mapping[str, Category]) -> Chart:
        series = [
            Series(name, self._means(own, self.totals[name]), self._means(own, self.outcome), "marked")
            for name, own in bands.items()
        ]
        reading = (
            "Each point is a band of records with similar predictions. On the dotted line, "
            "predictions match outcomes."
        )
        across, up = f"predicted {self.unit}", f"actual {self.unit}"
        return without_wild(Chart("Calibration", reading, across, up, series, diagonal=True))

    def _lift(self, bands: Mapping[str, Category]) -> Chart:
        series = []
        for name, own in bands.items():
            weights = own.counts(self.records.rate_weight)
            middles = 100 * (np.cumsum(weights) - weights / 2) / weights.sum()
            series.append(Series(name, middles, self._means(own, self.outcome), "marked"))
        reading = (
            "Records are sorted by their prediction. The steeper the climb, the better it tells risks apart."
        )
        return Chart("Lift", reading, "percentile of the prediction", f"actual {self.unit}", series)

    def _double_lift(self, pair: Mapping[str, Array]) -> Chart:
        first, second = pair
        if (pair[second] > 0).all():
            bands, relation = self._bands(pair[first] / pair[second]), "÷"
        else:
            bands, relation = self._bands(pair[first] - pair[second]), "−"
        title = f"Double lift: {first} against {second}"
        reading = (
            "Records are sorted by how the two predictions compare, so they disagree most at the ends. "
            "The one that stays nearer the actual line there is the better."
        )
        across = f"band of {first} {relation} {second}, lowest first"
        at = range(len(bands.levels))
        series = [
            Series("actual", at, self._means(bands, self.outcome), "marked", is_actual=True),
            *(Series(name, at, self._means(bands, totals), "marked") for name, totals in pair.items()),
        ]
        return Chart(title, reading, across, self.unit, series, ticks=bands.levels)

    def _lorenz(self) -> Chart:
        amounts = self.records.weight * self.outcome
        curves = [
            Series(name, *gains(self._rate(name), self.records.rate_weight, amounts)) for name in self.totals
        ]
        reading = "The further a curve bows below the dotted line, the better it orders the risks."
        across = f"share of {self.records.size_name}, lowest prediction first"
        return Chart("Lorenz curve", reading, across, "share of the outcome", curves, diagonal=True)


def class_elements(
    records: Records, predictions: Mapping[str, Array], leader: str, threshold: float
) -> list[Element]:
    return [
        _roc(records, predictions, leader),
        _confusion_table(records, predictions[leader], leader, threshold),
    ]


def _roc(records: Records, predictions: Mapping[str, Array], leader: str) -> Chart:
    def curve(label: str, is_positive: Array, chance: Array) -> Series:
        return Series(
            label, *gains(-chance, records.weight * (1 - is_positive), records.weight * is_positive)
        )

    if records.outcome.ndim == 1:
        title = "ROC curve"
        curves = [
            curve(name, records.outcome, chance) for name, chance in predictions.items() if name != BASELINE
        ]
    else:
        title = f"ROC curves of {leader}, each class against the rest"
        curves = [
            curve(name, records.outcome[:, k], predictions[leader][:, k])
            for k, name in enumerate(records.classes)
            if records.outcome[:, k].any()
        ]
    reading = "Nearer the top left is better. The dotted line is guessing."
    across, up = "share of negatives flagged", "share of positives flagged"
    return Chart(title, reading, across, up, curves, diagonal=True)


def _confusion_table(records: Records, predicted: Array, leader: str, threshold: float) -> Table:
    counts = confusion(records, predicted, threshold).tolist()
    rows = [[name, *row] for name, row in zip(records.classes, counts, strict=True)]
    is_binary = records.outcome.ndim == 1
    note = "Each record is predicted as its likeliest class."
    if is_binary:
        note = f"A record is predicted as {records.classes[-1]} if its chance is above {threshold:.4g}."
    header = ["actual", *(f"predicted {name}" for name in records.classes)]
    return Table("confusion", f"Confusion table of {leader} (records)", header, rows, note)
