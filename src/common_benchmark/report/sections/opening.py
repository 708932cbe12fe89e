"""The first screen: the conclusion with its findings, the scores, and the state of test."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ...core.numerals import number
from ...core.words import listed
from ..audit import finding_list
from ..comparison import Comparison
from ..elements import Bullets, Heading, Table, Text
from ..page import Block, Panel
from ..tested import Tested
from .scores import details_of

VERDICTS = {
    "tied": "“Tied” means that the difference could be chance.",
    "unclear": "“Unclear” means that the candidate is not shown to be worse than the best, "
    "but scores worse than the baseline, or has no interval.",
}
A_FINDING = "A finding is a reason for doubt, such as a leak, drift or poor calibration."


def opening(comparison: Comparison, tested: Tested, later: Mapping[str, str]) -> list[Block]:
    """`later` has the gist of any further checks, by their title."""
    choice, *reasons = comparison.reasoning
    all_clear = [f"{comparison.all_clear} {A_FINDING}"] if comparison.all_clear else []
    verdict: list[Block] = [
        *comparison.doubts(in_words=True),
        Text(choice, leads_in=True),
        Bullets([*reasons, *comparison.outcomes(), *all_clear]),
    ]
    numbers: list[Block] = [_score_table(comparison), Heading("Test"), *_on_test(comparison, tested)]
    numbers += [block for title, gist in later.items() if gist for block in (Heading(title), Text(gist))]
    afterthoughts = Panel("afterthoughts", comparison.afterthoughts(in_words=True))
    return [Panel("columns", [Panel("verdict", verdict), Panel("numbers", numbers), afterthoughts])]


def _score_table(comparison: Comparison) -> Table:
    """With the verdict near the name, where a phone shows it."""
    table = comparison.primary_table()
    rows = [[name, verdict, *numbers] for name, *numbers, verdict in table.rows]
    note = f"The score is {comparison.primary}. {table.note}"
    note += "".join(
        f" {meaning}"
        for verdict, meaning in VERDICTS.items()
        if any(c.verdict == verdict for c in comparison.candidates)
    )
    return replace(table, header=["candidate", "verdict", "score", *table.header[2:-1]], rows=rows, note=note)


def _on_test(comparison: Comparison, tested: Tested) -> Iterator[Block]:
    result = tested.result
    if not (result and result.selected):
        yield Text(f"{tested.in_words} {tested.signed}".strip())
        return
    # Test's scores are of other records, so they mean something only beside each other.
    scores = [
        f"{own.name} {'scores ' * (own.name == result.selected)}{number(own.scores.get(result.primary), 6)}"
        for own in sorted(result.candidates, key=lambda own: own.name != result.selected)
        if own.status == "ok"
    ]
    scored = f"By {result.primary} on its {result.records:,} records, {listed(scores)}."
    yield Text(" ".join(filter(None, [tested.in_words, scored, _lead(result), tested.signed])))
    yield Bullets(result.outcomes())
    said = {own.message for own in comparison.findings}
    unsaid = [own for own in result.leading_findings if own.message not in said]
    yield from finding_list("Findings on test:", unsaid, in_words=True)


def _lead(result: Comparison) -> str:
    """Being the selected one, it may still have lost here."""
    if result.best not in (None, result.selected):
        gap = result[result.selected].difference if result.selected else None
        how_surely = "beyond chance" if gap and gap.excludes(0) else "but that could be chance"
        return f"So {result.best} scores better there, {how_surely}."
    tied = [own.name for own in result.candidates if own.verdict in ("tied", "unclear")]
    return f"The lead over {listed(tied)} could be chance." if tied else ""


def section_of_test(comparison: Comparison, tested: Tested) -> Iterator[Block]:
    if not (result := tested.result):
        return
    if changed := [finding.candidate for finding in comparison.findings if finding.kind == "changed"]:
        yield Text(
            f"Since test was scored, {listed(changed)} changed. "
            "This section is about the model as it was then, and the rest of the report as it is now."
        )
    said = {*(own.message for own in (*comparison.findings, *result.leading_findings)), *comparison.limits}
    choice, *reasons = result.reasoning
    yield Text(choice, leads_in=True)
    yield Bullets([*reasons, *filter(None, [result.all_clear])])
    unsaid = [own for own in result.findings if own.message not in said]
    yield from finding_list("Findings on other candidates:", unsaid, in_words=True)
    yield Bullets([limit for limit in result.limits if limit not in said])
    yield _score_table(result)
    yield from details_of(result)
    yield Panel("folded", result.segment_tables(), "By level, on test")
