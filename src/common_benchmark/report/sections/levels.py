"""An exhibit for each rating factor and segment."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ...analysis.rating_factors import RatingFactor, Scoring
from ...analysis.tariff import Terms
from ...cohort.strata import in_reading_order
from ...core.failure import Failure
from ...core.numerals import number
from ...core.records import Array, Records
from ...core.words import counted, listed
from ...models.base import Fitted
from ...models.linear.fitted import LinearFit
from ...scoring.evidence import Evidence
from ...scoring.metric import defined
from ...study.comparing import Compared
from ...study.study import Study
from ..charts.accuracy import Accuracy
from ..charts.rating_factors import against_expected, relativities_of
from ..comparison import PLACES, Comparison
from ..elements import Table, Text
from ..formatting import Shown, interval_text
from ..page import Block, Panel

MOST_FACTORS, MOST_CHARTED, MOST_UNFOLDED = 100, 20, 2
MOST_BESIDE = 3  # candidates in the table of a factor
NOUNS = {"log": "relativity", "logit": "odds ratio"}


def rated_by(models: Mapping[str, Fitted], ranked: Sequence[str], train: Records) -> tuple[str, Terms] | None:
    """The candidate whose relativities are shown: the leader, or else the best that has intervals."""

    def has_intervals(name: str) -> bool:
        return all(own.has_intervals for own in models[name].nested() if isinstance(own, LinearFit))

    for name in sorted(
        filter(models.__contains__, ranked), key=lambda own: own != ranked[0] and not has_intervals(own)
    ):
        with suppress(Failure):
            return name, Terms.of(models[name], train)
    return None


class Exhibits:
    def __init__(
        self, study: Study, compared: Compared, accuracy: Accuracy, rated: tuple[str, Terms] | None
    ) -> None:
        self.study, self.holdout, self.accuracy = study, compared.holdout, accuracy
        self.rated, self.terms = rated[0] if rated else "", rated[1] if rated else None
        self.noun = NOUNS.get(self.terms.link if self.terms else "", "effect")
        evidence = compared.judgement.verdict.evidence
        if accuracy.of_class is not None:
            evidence = Evidence.of(
                replace(evidence.observed, outcome=accuracy.outcome), evidence.clusters.index
            )
        self.scoring = Scoring(evidence, accuracy.totals)

    def section(self, comparison: Comparison) -> Iterator[Block]:
        segments = self.study.protocol.evaluation.segments
        names = list(dict.fromkeys([*segments, *self.accuracy.records.inputs.columns]))
        factors = [own for own in map(self._factor, names[:MOST_FACTORS]) if len(own.levels) > 1]
        if not factors:
            return
        by_miss = sorted(factors, key=lambda own: (own.name not in segments, -own.surprise.max()))
        yield Text(self._introduction(len(names), len(factors)))
        for factor in factors:
            rank = by_miss.index(factor)
            blocks = [*(self._charts(factor) if rank < MOST_CHARTED else ()), *self._tables(factor)]
            blocks += self._of_segment(comparison, factor.name)
            title = factor.name + (" (segment)" if factor.name in segments else "")
            yield Panel("unfolded" if rank < MOST_UNFOLDED else "folded", blocks, title, self._gist(factor))

    def _factor(self, name: str) -> RatingFactor:
        protocol, columns = self.study.protocol, self.study.to_describe.inputs.columns
        if name in columns:
            column = columns[name][self.holdout.rows]
        else:
            column = in_reading_order(self.holdout.column(name), protocol.levels_of(name))
        try:
            return RatingFactor.of(name, column, protocol.type_of(name), self.scoring, self.terms)
        except Failure:  # a function of the formula is not defined at a band's middle
            return RatingFactor.of(name, column, protocol.type_of(name), self.scoring, None)

    def _introduction(self, names: int, factors: int) -> str:
        said = (
            f"Each factor sets the actual {self.accuracy.unit} against the expected, "
            f"on the {len(self.holdout.rows):,} {PLACES[self.holdout.place]} records. "
            f"A level is missed if {self.scoring.leader} is off by more than chance usually gives; "
            "chance alone does that to one level in twenty."
        )
        if self.terms:
            said += f" Each {self.noun} is that of {self.rated}, as fitted on train."
        if factors > MOST_CHARTED:
            said += f" Only the {MOST_CHARTED} factors with the clearest misses have charts."
        if names > MOST_FACTORS:
            said += (
                f" These are the first {MOST_FACTORS} of {names:,}; "
                "`benchmark compare --by COLUMN` gives any other."
            )
        return said

    def _gist(self, factor: RatingFactor) -> str:
        count, misses = len(factor.levels), factor.misses()
        rows = counted(count, "band" if factor.is_ordered else "level")
        if factor.joined:
            rows = f"the {count - 1} listed levels (of {count - 1 + factor.joined:,})"
        said = f"{len(misses)} of {rows} missed" if misses else f"None of {rows} is missed beyond chance"
        if furthest := factor.furthest_miss():
            return (
                f"{said}. The furthest off is {furthest[0]}, at {number(furthest[1], 2)} times the expected."
            )
        return f"{said}."

    def _charts(self, factor: RatingFactor) -> Iterator[Block]:
        yield against_expected(factor, self.accuracy.unit, self.accuracy.size_name)
        if factor.relativities:
            yield relativities_of(factor, self.rated, self.noun, self.accuracy.size_name)

    def _tables(self, factor: RatingFactor) -> Iterator[Block]:
        """With many candidates, one table would not fit on a page."""
        names = list(factor.expected)
        yield self._table(factor, *(names if len(names) <= MOST_BESIDE else names[:1]))
        if len(names) > MOST_BESIDE:
            ratios = (_over(factor.actual, factor.expected[name]) for name in names)
            rows, shown = (
                list(zip(factor.levels, *ratios, strict=True)),
                dict.fromkeys(names, Shown.TWO_DECIMALS),
            )
            title = f"A/E of every candidate, by {factor.name}"
            yield Table(f"ratios: {factor.name}", title, [factor.name, *names], rows, shown=shown)

    def _table(self, factor: RatingFactor, leader: str, *others: str) -> Block:
        columns: list[tuple[str, Sequence[object]]] = [
            (factor.name, factor.levels),
            (self.accuracy.size_name, factor.exposure.tolist()),
            (f"A/E {leader}", [own and own.value for own in factor.ratios]),
            ("95% interval", list(map(interval_text, factor.ratios))),
            ("actual", factor.actual.tolist()),
            (f"expected by {leader}", factor.expected[leader].tolist()),
            *((f"A/E {name}", _over(factor.actual, factor.expected[name])) for name in others),
        ]
        shown = dict.fromkeys((f"A/E {name}" for name in factor.expected), Shown.TWO_DECIMALS)
        notes = [
            "A/E is the actual total over the expected total: above 1, the candidate predicts too little."
        ]
        if found := factor.relativities:
            ends = [f"{self.noun} in {self.rated}", "low", "high"]
            values, lows, highs = ([defined(own) for own in row] for row in found.estimates)
            lows[found.base] = highs[found.base] = None
            columns += zip(ends, (values, lows, highs), strict=True)
            shown |= dict.fromkeys(ends, Shown.RATIO) if found.are_ratios else {}
        notes += self._on_relativities(factor)
        if factor.joined:
            notes.append(
                f"The last row joins {factor.joined:,} levels that are small, and not clearly missed."
            )
        header, cells = zip(*columns, strict=True)
        rows = list(zip(*cells, strict=True))
        title = f"{factor.name}, level by level"
        return Table(f"factor: {factor.name}", title, header, rows, " ".join(notes), digits=4, shown=shown)

    def _on_relativities(self, factor: RatingFactor) -> Iterator[str]:
        if not (found := factor.relativities):
            if self.terms and factor.name in self.accuracy.records.inputs.columns:
                yield f"{self.rated} has no term in {factor.name} alone."
            return
        yield f"Each {self.noun} is against {factor.levels[found.base]}."
        if np.isfinite(found.estimates[1]).sum() > 1:
            yield "Low and high bound its 95% interval."
        if found.vary_within_bands:
            yield "It is taken at the median of the band."
        if found.interactions:
            yield f"It leaves out {listed(found.interactions)}."

    def _of_segment(self, comparison: Comparison, column: str) -> list[Block]:
        own = replace(comparison, segments=[own for own in comparison.segments if own.column == column])
        shown_above = f"totals of {self.scoring.leader}: {column}"
        return [table for table in own.segment_tables() if table.name != shown_above]


def _over(actual: Array, expected: Array) -> list[float | None]:
    with np.errstate(all="ignore"):
        return [defined(ratio) for ratio in actual / expected]
