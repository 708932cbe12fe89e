"""An exhibit for each rating factor and segment."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...analysis.rating_factors import RatingFactor, Scoring
from ...cohort.strata import in_reading_order
from ...core.numerals import number
from ...core.words import counted, is_or_are, listed
from ...protocol.types import BASELINE
from ...scoring.evidence import Evidence
from ...study.comparing import Compared
from ...study.study import Study
from ..charts.accuracy import Accuracy
from ..charts.rating_factors import against_expected, relativities_of
from ..comparison import PLACES, Comparison
from ..elements import Bullets, Text
from ..page import Block, Panel
from .level_tables import LevelTables
from .rated import Rated

MOST_FACTORS, MOST_CHARTED, MOST_UNFOLDED = 100, 20, 2
MEASURES = {
    "A/E": "A/E is the actual total divided by the expected total. Above 1, a candidate predicts too little.",
    "A − E": "A − E is the actual total minus the expected total. Above 0, a candidate predicts too little.",
}


class Exhibits:
    def __init__(self, study: Study, compared: Compared, accuracy: Accuracy, rated: Rated | None) -> None:
        self.study, self.holdout, self.accuracy, self.rated = study, compared.holdout, accuracy, rated
        evidence = compared.judgement.verdict.evidence
        if accuracy.of_class is not None:
            evidence = Evidence.of(
                replace(evidence.observed, outcome=accuracy.outcome), evidence.clusters.index
            )
        self.scoring = Scoring(evidence, accuracy.totals)
        self.leader = self.scoring.leader
        self.predictions = compared.runs[self.leader].predictions
        self.tables = LevelTables(self.leader, self.scoring.has_ratios, accuracy.records.size_name, rated)

    def section(self, comparison: Comparison) -> Iterator[Block]:
        segments = self.study.protocol.evaluation.segments
        names = list(dict.fromkeys([*segments, *self.accuracy.records.inputs.columns]))
        every = list(map(self._factor, names[:MOST_FACTORS]))
        factors = [own for own in every if len(own.levels) > 1]
        if not factors:
            return
        by_miss = sorted(
            factors, key=lambda own: (own.name not in segments, not any(own.is_off), -own.surprise.max())
        )
        yield Text(self._introduction(factors[0]))
        yield Bullets([*self._how_to_read(comparison), *_left_out(every, len(names))])
        for factor in factors:
            rank = by_miss.index(factor)
            blocks = [*(self._charts(factor) if rank < MOST_CHARTED else ()), *self.tables.of(factor)]
            if self.accuracy.of_class is not None:
                blocks.append(self.tables.by_class(factor, self.accuracy.records, self.predictions))
            blocks += comparison.tables_of_segment(factor.name, totals_are_shown_for=self.leader)
            title = factor.name + (" (segment)" if factor.name in segments else "")
            yield Panel("unfolded" if rank < MOST_UNFOLDED else "folded", blocks, title, self._gist(factor))

    def _factor(self, name: str) -> RatingFactor:
        protocol, columns = self.study.protocol, self.study.to_describe.inputs.columns
        if name in columns:
            column = columns[name][self.holdout.rows]
        else:
            column = in_reading_order(self.holdout.column(name), protocol.levels_of(name))
        terms = self.rated.terms if self.rated else None
        return RatingFactor.of(name, column, protocol.type_of(name), self.scoring, terms)

    def _introduction(self, any_factor: RatingFactor) -> str:
        actual, expected = any_factor.actual.sum(), any_factor.expected[self.leader].sum()
        of_class = self.accuracy.of_class
        total = "total" if of_class is None else f"count of {self.accuracy.records.classes[of_class]}"
        return (
            "These exhibits show where the predictions are too high or too low. "
            f"On all {len(self.holdout.rows):,} {PLACES[self.holdout.place]} records, the actual {total} is "
            f"{number(actual, 4)}, and {self.leader} expects {number(expected, 4)}."
        )

    def _how_to_read(self, comparison: Comparison) -> Iterator[str]:
        if self.leader not in (comparison.selected, BASELINE):
            yield f"The exhibits follow {self.leader}, the best candidate apart from the baseline."
        yield MEASURES[self.tables.measure]
        yield (
            f"A level is marked if {self.leader} is off there by more than chance. "
            "Even a perfect model can have one level in twenty marked."
        )
        if self.accuracy.of_class is not None:
            yield "The charts and ratios are of the commonest class. A second table has each class."
        if rated := self.rated:
            source = f"Those shown are from {rated.name}"
            if rated.name != self.leader:
                source += f" (verdict: {comparison[rated.name].verdict}), as {self.leader} has none"
            yield f"{rated.meaning} {source}."
            yield from rated.cautions()

    def _gist(self, factor: RatingFactor) -> str:
        """Of the levels that are listed and have records."""
        count = len(factor.levels) - bool(factor.joined)
        misses = {level: own for level, own in zip(factor.levels, factor.misses[:count], strict=False) if own}
        if not misses:
            return ""
        values = [own.value for own in misses.values()]
        low, high = (
            f"{end:,.2f}" if self.scoring.has_ratios else number(end, 3) for end in (min(values), max(values))
        )
        noun = "band" if factor.is_ordered else "level"
        levels = counted(len(misses), f"listed {noun}" if factor.joined else noun)
        values_are = f"is {low}" if low == high else f"ranges from {low} to {high}"
        spread = f"{self.tables.measure} {values_are} over {levels}."
        off = [f"“{level}”" for level, is_off in zip(factor.levels, factor.is_off, strict=True) if is_off]
        if off:
            return f"{spread} Off by more than chance: {listed(off, most=4)}."
        unjudged = [own for own in misses.values() if own.low is None]
        if len(unjudged) == len(misses):
            return f"{spread} The records are too few to judge that."
        said = f"{spread} None is shown to be off by more than chance"
        if unjudged:
            said += f", but {counted(len(unjudged), noun)} {is_or_are(unjudged)} too small to judge"
        return f"{said}."

    def _charts(self, factor: RatingFactor) -> Iterator[Block]:
        yield against_expected(factor, self.accuracy.unit, self.tables.size_name)
        if factor.relativities and self.rated:
            yield relativities_of(factor, self.rated.name, self.rated.noun, self.tables.size_name)


def _left_out(factors: Sequence[RatingFactor], count: int) -> Iterator[str]:
    """`factors` are the first of `count`."""
    if constant := [own.name for own in factors if len(own.levels) < 2]:
        yield f"Left out, for having one value in all these records: {listed(constant)}."
    if len(factors) - len(constant) > MOST_CHARTED:
        yield f"Only the {MOST_CHARTED} factors that are most clearly off have charts."
    if count > len(factors):
        yield (
            f"These are the first {len(factors)} of {count:,} factors. "
            "`benchmark compare --by COLUMN` gives any other."
        )
