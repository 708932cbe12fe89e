"""An exhibit for each rating factor and segment."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ...analysis.rating_factors import RatingFactor, Scoring
from ...analysis.tariff import Terms
from ...cohort.strata import in_reading_order
from ...core.failure import Failure
from ...core.numerals import number
from ...core.records import Records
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
MEASURES = {
    "A/E": "A/E is the actual total over the expected total: above 1, the candidate predicts too little.",
    "A − E": "A − E is the actual total less the expected total: above 0, the candidate predicts too little.",
}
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
        self.measure = "A/E" if self.scoring.has_ratios else "A − E"

    def section(self, comparison: Comparison) -> Iterator[Block]:
        segments = self.study.protocol.evaluation.segments
        names = list(dict.fromkeys([*segments, *self.accuracy.records.inputs.columns]))
        factors = [own for own in map(self._factor, names[:MOST_FACTORS]) if len(own.levels) > 1]
        if not factors:
            return
        by_miss = sorted(
            factors, key=lambda own: (own.name not in segments, not any(own.is_missed), -own.surprise.max())
        )
        yield Text(" ".join(self._introduction(comparison, len(names), len(factors))))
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

    def _introduction(self, comparison: Comparison, names: int, factors: int) -> Iterator[str]:
        leader, unit = self.scoring.leader, self.accuracy.unit
        yield (
            f"Each factor sets the actual {unit} against the expected, "
            f"on the {len(self.holdout.rows):,} {PLACES[self.holdout.place]} records."
        )
        yield (
            f"A level is missed if {leader} is further off than chance usually gives. "
            "Chance alone does that to one level in twenty."
        )
        if self.accuracy.of_class is not None:
            yield "Only the commonest class is shown here. The effects on every class are under Models."
        if self.terms:
            verdict = "" if self.rated == leader else f", whose verdict is {comparison[self.rated].verdict}"
            yield (
                f"Each {self.noun} is that of {self.rated}{verdict}. "
                "`benchmark tariff` may take another base."
            )
        if factors > MOST_CHARTED:
            yield f"Only the {MOST_CHARTED} factors with the clearest misses have charts."
        if names > MOST_FACTORS:
            yield (
                f"These are the first {MOST_FACTORS} of {names:,}; "
                "`benchmark compare --by COLUMN` gives any other."
            )

    def _gist(self, factor: RatingFactor) -> str:
        count, missed, row = np.count_nonzero(factor.exposure), sum(factor.is_missed), factor.clearest_miss
        rows = counted(
            int(count), "listed level" if factor.joined else "band" if factor.is_ordered else "level"
        )
        lead = (
            f"{missed} of {rows} missed. The clearest"
            if missed
            else f"None of {rows} missed. The nearest to a miss"
        )
        actual, expected = (
            number(own[row], 4) for own in (factor.actual, factor.expected[self.scoring.leader])
        )
        return f"{lead} is {factor.levels[row]}: {actual} against an expected {expected}."

    def _charts(self, factor: RatingFactor) -> Iterator[Block]:
        yield against_expected(factor, self.accuracy.unit, self.accuracy.size_name)
        if factor.relativities:
            yield relativities_of(factor, self.rated, self.noun, self.accuracy.size_name)

    def _misses_of(self, factor: RatingFactor, name: str) -> list[float | None]:
        actual, expected = factor.actual, factor.expected[name]
        with np.errstate(all="ignore"):
            return list(map(defined, actual / expected if self.scoring.has_ratios else actual - expected))

    def _shown(self, headers: Iterable[str]) -> dict[str, Shown]:
        return dict.fromkeys(headers, Shown.TWO_DECIMALS) if self.scoring.has_ratios else {}

    def _tables(self, factor: RatingFactor) -> Iterator[Block]:
        """With many candidates, one table would not fit on a page."""
        names = list(factor.expected)
        yield self._table(factor, *(names if len(names) <= MOST_BESIDE else names[:1]))
        if len(names) > MOST_BESIDE:
            rows = list(zip(factor.levels, *(self._misses_of(factor, name) for name in names), strict=True))
            title = f"{self.measure} of every candidate, by {factor.name}"
            yield Table(
                f"misses: {factor.name}", title, [factor.name, *names], rows, shown=self._shown(names)
            )

    def _table(self, factor: RatingFactor, leader: str, *others: str) -> Block:
        columns: list[tuple[str, Sequence[object]]] = [
            (factor.name, factor.levels),
            (self.accuracy.size_name, factor.exposure.tolist()),
            (f"{self.measure} {leader}", self._misses_of(factor, leader)),
            ("95% interval", list(map(interval_text, factor.misses))),
            ("missed", ["yes" if own else "" for own in factor.is_missed]),
            ("actual", factor.actual.tolist()),
            (f"expected by {leader}", factor.expected[leader].tolist()),
            *((f"{self.measure} {name}", self._misses_of(factor, name)) for name in others),
        ]
        shown, notes = (
            self._shown(f"{self.measure} {name}" for name in factor.expected),
            [MEASURES[self.measure]],
        )
        if any(own and own.low is None for own in factor.misses):
            notes.append("A level has no interval if its records are too few, or all alike.")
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
        rows, title = list(zip(*cells, strict=True)), f"{factor.name}, level by level"
        return Table(f"factor: {factor.name}", title, header, rows, " ".join(notes), digits=4, shown=shown)

    def _on_relativities(self, factor: RatingFactor) -> Iterator[str]:
        if not (found := factor.relativities):
            if self.terms and factor.name in self.accuracy.records.inputs.columns:
                yield f"{self.rated} has no term in {factor.name} alone."
            return
        yield f"Each {self.noun} is against {factor.name} {factor.levels[found.base]}."
        if np.isfinite(found.estimates[1]).sum() > 1:
            yield "Low and high bound its 95% interval."
        if np.isnan(found.estimates[0, : len(factor.levels) - bool(factor.joined)]).any():
            yield "A level that is not in train has none."
        if found.vary_within_bands:
            yield f"Within a band the {self.noun} varies, and is given for the band's median."
        if found.interactions:
            yield f"The {self.noun} leaves out {listed(found.interactions)}."

    def _of_segment(self, comparison: Comparison, column: str) -> list[Block]:
        own = replace(comparison, segments=[own for own in comparison.segments if own.column == column])
        shown_above = f"totals of {self.scoring.leader}: {column}"
        return [table for table in own.segment_tables() if table.name != shown_above]
