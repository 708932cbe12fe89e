"""Tables of the results for each level of a column."""

from collections.abc import Iterator, Sequence

from ..core.records import POOLED
from ..study.segments import LARGE_ENOUGH, MOST_SEGMENTS, AtLevel, Segment
from .elements import Table
from .formatting import Shown, ratio_interval_text

DECISIONS = ["flagged", "flagged ratio", "false positive rate", "false negative rate"]
SHOWN = dict.fromkeys(["actual / predicted", *DECISIONS], Shown.THREE_DECIMALS)


def _decisions(own: AtLevel) -> list[float | None]:
    return [own.flagged, own.flagged_ratio, own.false_positive_rate, own.false_negative_rate]


def tables_by_level(
    segments: Sequence[Segment],
    primary: str,
    names: Sequence[str],
    in_focus: Sequence[str],
    size: str,
    totals_are_shown_for: str | None,
) -> Iterator[Table]:
    """Every candidate's score, then the totals and decisions of those in focus.

    `size` names their exposure.
    """
    column = segments[0].column
    rows = [[own.level, own.records, *(own.scores[name][primary] for name in names)] for own in segments]
    is_pooled = len(segments) == MOST_SEGMENTS and segments[-1].level == POOLED
    note = f"All but the {MOST_SEGMENTS - 1} commonest levels are in {POOLED}." if is_pooled else ""
    yield Table(f"segments: {column}", f"{primary} by {column}", [column, "records", *names], rows, note)
    for name in (name for name in in_focus if name in segments[0].candidates):
        if name != totals_are_shown_for:
            yield _totals(segments, name, size)
        if segments[0].candidates[name].flagged is not None:
            note = (
                "Flagged is the share of records whose chance is above the threshold. "
                "The ratio divides it by the highest such share, "
                f"among levels with at least {LARGE_ENOUGH:.0%} of the records."
            )
            rows = [[own.level, *_decisions(own.candidates[name])] for own in segments]
            title = f"Decisions of {name}, by {column}"
            yield Table(
                f"decisions of {name}: {column}", title, [column, *DECISIONS], rows, note, shown=SHOWN
            )


def _totals(segments: Sequence[Segment], name: str, size: str) -> Table:
    column, rows = segments[0].column, []
    has_exposure = any(own.exposure != own.records for own in segments)
    for own in segments:
        ratio, exposure = own.candidates[name].ratio, own.exposure if has_exposure else None
        predicted = own.candidates[name].predicted
        rows.append(
            [own.level, exposure, own.actual, predicted, ratio and ratio.value, ratio_interval_text(ratio)]
        )
    header = [column, size, "actual", "predicted", "actual / predicted", "95% interval"]
    title = f"Actual against {name}, by {column}"
    return Table(f"totals of {name}: {column}", title, header, rows, digits=4, shown=SHOWN)


def flat_segment_table(segments: Sequence[Segment], primary: str) -> Table:
    """A row for each level and candidate."""
    header = ["column", "level", "candidate", "records", "exposure", "actual", primary]
    header += ["predicted", "ratio", "low", "high", *DECISIONS]
    rows = []
    for segment in segments:
        for name, scores in segment.scores.items():
            row = [
                segment.column,
                segment.level,
                name,
                segment.records,
                segment.exposure,
                segment.actual,
                scores[primary],
            ]
            if own := segment.candidates.get(name):
                row += [
                    own.predicted,
                    *(vars(own.ratio).values() if own.ratio else [None] * 3),
                    *_decisions(own),
                ]
            rows.append(row + [None] * (len(header) - len(row)))
    return Table("by", "By level", header, rows).without_empty_columns()
