"""Charts of predictions against outcomes, on the records that were scored."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ..analysis.curves import confusion, equal_bands, gains
from ..analysis.explore import means_by
from ..cohort.records import Array, Category, Records
from ..protocol.types import BASELINE
from .blocks import Block, Chart, Series, Table
from .comparison import Comparison

MOST_LINES = 6


def differences(comparison: Comparison) -> Iterator[Chart]:
    gaps = {c.name: c.difference for c in comparison.candidates if c.difference}
    if len(gaps) > 1:
        values, lows, highs = (
            [getattr(gap, end) for gap in gaps.values()] for end in ("value", "low", "high")
        )
        reading = "A candidate whose bar crosses zero is tied with the best. Further right is worse."
        series = Series("", range(len(gaps)), values, "points", lows, highs)
        yield Chart(
            f"Difference from {comparison.best}, with 95% intervals",
            reading,
            f"{comparison.primary} worse than the best",
            "",
            [series],
            list(gaps),
            True,
            guides={"x": 0},
        )


@dataclass(frozen=True, eq=False)
class Accuracy:
    """One amount, or the chance of one class, as each candidate predicts it."""

    records: Records
    outcome: Array
    totals: Mapping[str, Array]  # the leading candidate first
    unit: str

    @classmethod
    def of(
        cls, comparison: Comparison, records: Records, predictions: Mapping[str, Array], unit: str
    ) -> "Accuracy":
        def rank(name: str) -> tuple[bool, float]:
            gap = comparison[name].difference
            return name != comparison.selected, gap.value if gap else np.inf

        names = sorted((name for name in predictions if name != BASELINE), key=rank)[:MOST_LINES] or list(
            predictions
        )
        if records.outcome.ndim == 1:
            return cls(records, records.outcome, {name: predictions[name] for name in names}, unit)
        k = int(records.outcome.sum(axis=0).argmax())
        return cls(
            records,
            records.outcome[:, k],
            {name: predictions[name][:, k] for name in names},
            f"share of {records.classes[k]}",
        )

    def _rate(self, name: str) -> Array:
        return self.totals[name] * self.records.weight / self.records.mass

    def _means(self, bands: Category, totals: Array) -> Array:
        return means_by(bands, self.records, totals)[:, 0]

    def _bands(self, values: Array) -> Category:
        return equal_bands(values, self.records.mass, int(np.clip(len(values) // 15, 2, 10)))

    def _against_actual(self, bands: Category, names: list[str]) -> list[Series]:
        at = range(len(bands.levels))
        return [
            Series("actual", at, self._means(bands, self.outcome), "actual"),
            *(Series(name, at, self._means(bands, self.totals[name]), "marked") for name in names),
        ]

    def overall(self) -> Iterator[Chart]:
        names = list(self.totals)
        bands = {name: self._bands(self._rate(name)) for name in names}
        series = [
            Series(
                name,
                self._means(bands[name], self.totals[name]),
                self._means(bands[name], self.outcome),
                "marked",
            )
            for name in names
        ]
        reading = (
            "Each point is a band of records with similar predictions. On the dotted line, "
            "predictions match outcomes."
        )
        yield Chart(
            "Calibration",
            reading,
            f"predicted {self.unit}",
            f"actual {self.unit}",
            series,
            guides={"slope": 1},
        )
        weights = [bands[name].counts(self.records.mass) for name in names]
        lifts = [
            Series(own.label, 100 * (np.cumsum(weight) - weight / 2) / weight.sum(), own.y, "marked")
            for own, weight in zip(series, weights, strict=True)
        ]
        reading = "A steeper climb means that the candidate tells low from high better."
        yield Chart("Lift", reading, "percentile of the prediction", f"actual {self.unit}", lifts)
        if len(names) > 1:
            first, second = (self.totals[name] for name in names[:2])
            by_ratio = (second > 0).all()
            split = self._bands(first / second if by_ratio else first - second)
            reading = (
                "The two disagree most at the ends. The one that stays nearer the actual line there is right."
            )
            across = f"band of {names[0]} {'over' if by_ratio else 'less'} {names[1]}, lowest first"
            yield Chart(
                f"Double lift: {names[0]} against {names[1]}",
                reading,
                across,
                self.unit,
                self._against_actual(split, names[:2]),
                split.levels,
            )
        if not self.records.classes and self.outcome.min() >= 0:
            curves = [
                Series(name, *gains(self._rate(name), self.records.mass, self.records.weight * self.outcome))
                for name in names
            ]
            base = "exposure" if self.records.inputs.exposure is not None else "records"
            reading = "The further a curve bows below the dotted line, the better it orders the risks."
            yield Chart(
                "Lorenz curve",
                reading,
                f"share of {base}, lowest prediction first",
                "share of the outcome",
                curves,
                guides={"slope": 1},
            )

    def by(self, title: str, column: str, bands: Category) -> Chart:
        background = Series(
            "exposure" if self.records.inputs.exposure is not None else "records",
            range(len(bands.levels)),
            bands.counts(self.records.mass),
            "background",
        )
        reading = "A good candidate follows the actual line, most closely where the bars are tall."
        return Chart(
            title,
            reading,
            column,
            self.unit,
            [background, *self._against_actual(bands, list(self.totals))],
            bands.levels,
        )


def class_blocks(
    records: Records, predictions: Mapping[str, Array], leader: str, threshold: float
) -> Iterator[Block]:
    if records.outcome.ndim == 1:
        pairs, title = (
            {name: (records.outcome, chance) for name, chance in predictions.items() if name != BASELINE},
            "ROC curve",
        )
    else:
        pairs = {
            name: (records.outcome[:, k], predictions[leader][:, k])
            for k, name in enumerate(records.classes[:8])
            if records.outcome[:, k].any()
        }
        title = f"ROC curves of {leader}, each class against the rest"
    curves = [
        Series(name, *gains(-chance, records.weight * (1 - y), records.weight * y))
        for name, (y, chance) in pairs.items()
    ]
    yield Chart(
        title,
        "Nearer the top left is better. The dotted line is guessing.",
        "share of negatives flagged",
        "share of positives flagged",
        curves,
        guides={"slope": 1},
    )
    counts = confusion(records, predictions[leader], threshold).tolist()
    note = "Rows are the actual class, and columns the predicted. " + (
        f"The threshold is {threshold:g}."
        if records.outcome.ndim == 1
        else "The likeliest class is predicted."
    )
    yield Table(
        "confusion",
        f"Confusion table of {leader} (records)",
        ["actual", *records.classes],
        [[name, *row] for name, row in zip(records.classes, counts, strict=True)],
        note,
    )
