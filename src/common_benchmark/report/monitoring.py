"""The result of `monitor`, and the trend over those that were recorded."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ..analysis.findings.drift import DRIFT, SCORE, Shift
from ..core.numerals import number
from ..core.words import counted, listed
from ..study.monitoring_record import Entry
from .audit import IN_A_FEW_WORDS
from .charts.chart import Chart, Series
from .comparison import Comparison
from .elements import Element, Heading, Table
from .formatting import Shown, ratio_interval_text

# Of the data or the model, and not of how much was scored.
FAULTS = ("drift", "balance", "calibration", "wild")
MOST_TICKS = 24


@dataclass(frozen=True, kw_only=True)
class Monitoring(Comparison):
    arrived: int  # new records, with or without a complete outcome
    stability: Sequence[Shift]
    trend: Sequence[Entry] = ()

    @property
    def exit_code(self) -> int:
        has_fault = any(own.kind in FAULTS and own.bears_on(self.selected) for own in self.findings)
        return super().exit_code or int(has_fault)

    def _stability_table(self) -> Table:
        rows = [[own.column, own.index, _verdict(own)] for own in self.stability]
        note = (
            f"The population stability index against train; {SCORE} is the model's prediction. "
            f"Drift is an index over {DRIFT}, and beyond chance."
        )
        title, header = f"Stability of {counted(self.arrived, 'new record')}", ["column", "index", "verdict"]
        return Table("stability", title, header, rows, note, shown={"index": Shown.THREE_DECIMALS})

    def main_table(self) -> Table:
        return super().main_table() if self.candidates else self._stability_table()

    def elements(self) -> list[Element]:
        scores = [*self.score_tables(), *self.segment_tables()] if self.candidates else []
        trend = trend_elements(self.trend)
        return [*scores, self._stability_table(), *trend, Heading("Conclusion"), *self.verdict_elements()]


def _verdict(shift: Shift) -> str:
    return "drift" if shift.is_drift else "unclear" if shift.index > DRIFT else "stable"


def latest_in_words(entries: Sequence[Entry], signed: str | None) -> str:
    """For the conclusion of the report: of the signed model, if it has been monitored."""
    if not (own := [entry for entry in entries if entry.candidate == signed] or entries):
        return ""
    last = own[-1]
    score = last.scores.get(last.candidate, {}).get(last.primary)
    scored = (
        "was checked for drift alone"
        if score is None
        else f"has {last.primary} {number(score)} on {counted(last.records, 'record')}"
    )
    kinds = [words.lower() for kind, words in IN_A_FEW_WORDS.items() if kind in last.findings]
    found = f"Findings there: {listed(kinds)}." if kinds else "It has no findings there."
    requirement = ""
    if last.requirement_met is not None:
        requirement = f" The requirement is {'met' if last.requirement_met else 'NOT MET'}{last.by_whom}."
    return f"In the latest period, {last.name}, {last.candidate} {scored}. {found}{requirement}"


def trend_elements(entries: Sequence[Entry]) -> list[Element]:
    if not entries:
        return []
    models = {(own.candidate, own.look) for own in entries}
    metrics = list(dict.fromkeys(own.primary for own in entries))

    def row(own: Entry) -> list[object]:
        score, ratio = own.scores.get(own.candidate, {}).get(own.primary), own.actual_to_expected
        model = f"{own.candidate} ({f'look {own.look}' if own.look else 'not signed'})"
        unmet = [] if own.requirement_met in (None, True) else [f"requirement not met{own.by_whom}"]
        return [
            own.name,
            model if len(models) > 1 else None,
            own.records,
            *(score if metric == own.primary else None for metric in metrics),
            ratio and ratio.value,
            ratio_interval_text(ratio),
            own.stability.get(SCORE),
            ", ".join([*dict.fromkeys(own.findings), *unmet]) or "none",
        ]

    header = [
        "period",
        "model",
        "scored",
        *metrics,
        "actual / predicted",
        "95% interval",
        "stability",
        "findings",
    ]
    title = "Monitoring record" + (f" of {entries[0].candidate}" if len(models) == 1 else "")
    shown = {"actual / predicted": Shown.RATIO, "stability": Shown.THREE_DECIMALS}
    note = (
        "Stability is how far the spread of the predictions has moved since the study "
        f"(the population stability index). Over {DRIFT} is large."
    )
    return [
        Table("trend", title, header, list(map(row, entries)), note, shown=shown),
        *_trend_charts(entries[-MOST_TICKS:]),
    ]


def _trend_charts(entries: Sequence[Entry]) -> list[Chart]:
    ((candidate, _),) = Counter(own.candidate for own in entries).most_common(1)
    entries = [own for own in entries if own.candidate == candidate]
    ratios = {own.name: ratio for own in entries if (ratio := own.actual_to_expected)}
    indices = {own.name: own.stability[SCORE] for own in entries if SCORE in own.stability}
    charts = []
    if len(ratios) > 1:
        values, lows, highs = zip(*(vars(ratio).values() for ratio in ratios.values()), strict=True)
        series = Series("", range(len(ratios)), values, "points", lows, highs)
        reading = "If a period's line does not reach the dotted line, its total is off by more than chance."
        title = f"Actual against {candidate}, with 95% intervals"
        charts.append(
            Chart(
                title,
                reading,
                "actual / predicted",
                "",
                [series],
                ticks=list(ratios),
                sideways=True,
                guide_x=1,
            )
        )
    if len(indices) > 1:
        series = Series("", range(len(indices)), list(indices.values()), "marked")
        reading = "Above the dotted line, the predictions are spread very differently than they were."
        charts.append(
            Chart(
                f"Stability of the score of {candidate}",
                reading,
                "",
                "stability index",
                [series],
                ticks=list(indices),
                guide_y=DRIFT,
            )
        )
    return charts
