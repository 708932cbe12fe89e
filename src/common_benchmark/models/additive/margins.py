"""The fitting records along one axis of a shape, and the columns that a shape on it is made of."""

from dataclasses import dataclass, replace

import numpy as np

from ...core.records import POOLED, Array, Records
from ...features.cutting import gaps_to_cut, runs_of_alike
from ...features.factors import Number, NumberFactor
from ...features.functions.catalog import learn_factor
from ...features.functions.of_levels import as_category
from ...features.shapes import Axis, Bands
from ...features.terms import Call, Factor, as_written

BANDS, FEW_BANDS, PAIR_BANDS = 64, 24, 12
CURVES = 8


@dataclass(frozen=True, eq=False)
class Margin:
    """A category. Its last code is for the levels that the fit has not seen."""

    name: str  # as a formula writes it
    axis: Axis
    codes: Array
    share: Array  # of the weight, for each code

    @property
    def count(self) -> int:
        return len(self.share)

    def normalized(self, columns: Array) -> Array:
        """Centred, and scaled so that standard normal coefficients give effects of variance 1."""
        centred = columns - self.share @ columns
        return centred / (np.sqrt(self.share @ (centred**2).sum(axis=1)) or 1)

    def contrasts(self) -> Array:
        seen = self.share > 0
        return self.normalized(np.eye(self.count)[:, seen]) * seen[:, None]


@dataclass(frozen=True, eq=False)
class NumberMargin(Margin):
    axis: Bands
    centres: Array  # of the bands, through any function of the number
    steps: Array  # the bands that start a step; more bands than steps only serve lines and curves
    overshoot: tuple[float, float] = (
        0.0,
        0.0,
    )  # how far beyond each outer band's centre new records will lie

    def _with_blank(self, columns: Array) -> Array:
        """A blank lies at the mean."""
        if not self.axis.has_blanks:
            return self.normalized(columns)
        return self.normalized(np.vstack([columns, self.share[:-1] @ columns / (self.share[:-1].sum() or 1)]))

    def line(self) -> Array:
        return self._with_blank((self.centres / (np.abs(self.centres).max() or 1))[:, None])

    def line_for_new_records(self) -> Array:
        """An outer band is flat, so it does best with the value at the mean of those that will fall in it."""
        line, last = self.line(), len(self.centres) - 1
        slope = (line[last] - line[0]) / (self.centres[last] - self.centres[0])
        line[0] -= slope * self.overshoot[0]
        line[last] += slope * self.overshoot[1]
        return line

    def blank(self) -> Array:
        return np.eye(self.count)[:, -1:] - self.share[-1]

    def staircase(self) -> Array:
        """A column for the step up to each band."""
        return self._with_blank(1.0 * (np.arange(len(self.centres))[:, None] >= self.steps))

    def curves(self) -> Array:
        """Waves, each gentler than the last.

        They run on a scale halfway between the values and their ranks.
        """
        by_value = (self.centres - self.centres.min()) / np.ptp(self.centres)
        anchors = np.unique([0, *self.steps, len(self.centres) - 1])
        by_rank = np.interp(np.arange(len(self.centres)), anchors, np.linspace(0, 1, len(anchors)))
        waves = np.arange(1, CURVES + 1)
        return self._with_blank(np.cos(np.pi * np.outer((by_value + by_rank) / 2, waves)) / waves**2)

    def contrasts(self) -> Array:
        return np.hstack([self.staircase(), *([self.blank()] if self.axis.has_blanks else [])])

    def coarser(self, information: Array, working: Array) -> NumberMargin:
        """For a pair: few bands, cut where the outcome changes most. `working` has a row for each class."""
        size = len(self.centres)
        step_of = np.searchsorted(self.steps, np.arange(size), side="right")
        weights = np.bincount(step_of, np.bincount(self.codes, information, self.count)[:size]) + 1e-300
        sums = [
            np.bincount(step_of, np.bincount(self.codes, information * row, self.count)[:size])
            for row in working
        ]
        means = (np.array(sums) / weights).T
        means -= weights @ means / weights.sum()
        means /= np.sqrt(weights @ (means**2).sum(axis=1) / weights.sum()) or 1
        # With a slope of its own, a stretch where the outcome is flat still gets some cuts.
        ramp = 3 * (np.cumsum(weights) - weights / 2) / weights.sum()
        runs = runs_of_alike(weights / weights.sum() + 1e-12, np.column_stack([means, ramp]), PAIR_BANDS)
        firsts = self.steps[[run[0] - 1 for run in runs[1:]]]
        band = np.searchsorted(firsts, np.arange(self.count), side="right")
        band[size:] = len(firsts) + 1
        axis = Bands(self.axis.column, self.axis.cuts[firsts - 1], int(band[self.axis.band_of_blank]))
        positions = np.arange(len(firsts) + 1)
        return NumberMargin(
            self.name, axis, band[self.codes], np.bincount(band, self.share), 1.0 * positions, positions[1:]
        )


def margin_of(
    factor: Factor, records: Records, weight: Array, as_levels: bool = False, fineness: int = 0
) -> Margin:
    """`fineness` adds that many bands, so that a strong and smooth effect loses nothing to them."""
    learned, name = learn_factor(factor, records), as_written(factor)
    if isinstance(learned, NumberFactor) and not as_levels:
        return _number_margin(name, learned.sources[0], records, weight, fineness)
    category = as_category(Call("factor", (factor,)), [learned], records)
    count = len(category.levels.labels)
    if POOLED not in category.levels.labels:
        category = replace(category, levels=replace(category.levels, unseen=count))
    codes = category.codes(records.inputs)
    return Margin(name, category, codes, np.bincount(codes, weight, count + 1))


def _number_margin(name: str, number: Number, records: Records, weight: Array, fineness: int) -> NumberMargin:
    values = np.asarray(records.inputs.columns[number.column])
    is_blank = np.isnan(values)
    given = values[~is_blank] if is_blank.any() else values
    distinct, counts = np.unique(given if len(given) else [number.median], return_counts=True)
    bands = BANDS if len(records) >= 2000 else FEW_BANDS
    cuts = step_cuts = (
        distinct[1:] if len(distinct) <= bands else distinct[gaps_to_cut(distinct, counts, bands) + 1]
    )
    overshoot = (0.0, 0.0)
    if fineness and len(distinct) > bands:
        cuts = np.union1d(cuts, distinct[[1, -1]])
        if not number.steps:
            overshoot = _overshoot(distinct, counts), _overshoot(distinct[::-1], counts[::-1])
        cuts = np.union1d(
            cuts, distinct[1:] if len(distinct) < fineness // 4 else _spaced(distinct, fineness)
        )
    axis = Bands(
        number.column,
        cuts,
        len(cuts) + 1 if is_blank.any() else int(np.searchsorted(cuts, number.median, side="right")),
    )
    codes, size = axis.codes(records.inputs), len(cuts) + 1
    share = np.bincount(codes, weight, axis.count)
    edges = np.array([distinct[0], *cuts, distinct[-1]])
    sums = np.bincount(codes, weight * np.nan_to_num(number.values(records.inputs, fill=False)), axis.count)[
        :size
    ]
    middles = number.applied((edges[:-1] + edges[1:]) / 2, np.zeros(size, dtype=int))
    centres = np.divide(sums, share[:size], out=middles, where=share[:size] > 0)
    return NumberMargin(name, axis, codes, share, centres, np.searchsorted(cuts, step_cuts) + 1, overshoot)


def _overshoot(from_the_end: Array, counts: Array) -> float:
    """The mean excess over the most extreme value, were the tail exponential. A heap is a true end."""
    gaps = np.abs(np.diff(from_the_end[:11]))
    return (
        min(float(np.mean(gaps * np.arange(1, len(gaps) + 1))), 0.1 * np.ptp(from_the_end))
        if counts[0] == 1
        else 0.0
    )


def _spaced(distinct: Array, count: int) -> Array:
    """Half of them evenly, and half as the values lie.

    Their positions are such that no round value is one.
    """
    places = (np.arange(count // 2) + 0.5**0.5) / (count // 2)
    return np.append(distinct[0] + places * np.ptp(distinct), np.quantile(distinct, places))
