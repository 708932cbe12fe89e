"""The first screen: the conclusion with its findings, the scores, and the state of test."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...analysis.findings.finding import Finding
from ...core.numerals import number
from ...core.words import counted, listed
from ..audit import IN_A_FEW_WORDS
from ..comparison import Comparison
from ..elements import Bullets, Heading, Table, Text
from ..page import Block, Panel
from ..tested import Tested
from .scores import details_of


def opening(comparison: Comparison, tested: Tested, monitored: str) -> list[Block]:
    leading = comparison.leading_findings
    messages = {own.message for own in leading}
    sentences = [sentence for sentence in comparison.conclusion if sentence not in messages]
    # With no findings, the first sentence says so, and the next names the choice.
    none, (choice, *rest) = ([], sentences) if leading else (sentences[:1], sentences[1:])
    verdict: list[Block] = [
        *_findings(f"Read this result with care. It has {counted(len(leading), 'finding')}:", leading),
        Text(choice, leads_in=True),
        Text(" ".join([*rest, *none])),
        Bullets(comparison.outcomes()),
    ]
    numbers: list[Block] = [_score_table(comparison), Heading("Test"), *_on_test(comparison, tested)]
    if monitored:
        numbers += [Heading("In monitoring"), Text(monitored)]
    limits: list[Block] = [Text("What weakens this:", leads_in=True), Bullets(comparison.limits)]
    others = [own for own in comparison.findings if own not in leading]
    return [
        Panel("columns", [Panel("verdict", verdict), Panel("numbers", numbers)]),
        *_findings("Findings on other candidates:" if comparison.selected else "Findings:", others),
        *(limits if comparison.limits else []),
    ]


def _score_table(comparison: Comparison) -> Table:
    """With the verdict near the name, where a phone shows it."""
    table = comparison.primary_table()
    rows = [[name, verdict, *numbers] for name, *numbers, verdict in table.rows]
    note = f"The score is {comparison.primary}. {table.note}"
    return replace(table, header=["candidate", "verdict", "score", *table.header[2:-1]], rows=rows, note=note)


def _findings(lead: str, findings: Sequence[Finding]) -> list[Block]:
    items = [f"{IN_A_FEW_WORDS[own.kind]}. {own.message}" for own in findings]
    return [Text(lead, leads_in=True), Bullets(items)] if findings else []


def _on_test(comparison: Comparison, tested: Tested) -> Iterator[Block]:
    result = tested.result
    if not (result and result.selected):
        yield Text(f"{tested.in_words} {tested.signed}".strip())
        return
    score = number(result[result.selected].scores.get(result.primary), 6)
    scored = f"On its {result.records:,} records, {result.selected} has {result.primary} {score}"
    yield Text(f"{tested.in_words} {scored}{_lead(result)}. {tested.signed}")
    yield Bullets(result.outcomes())
    said = {own.message for own in comparison.findings}
    yield from _findings(
        "Findings on test:", [own for own in result.leading_findings if own.message not in said]
    )


def _lead(result: Comparison) -> str:
    """Being the selected one, it may still have lost here."""
    if result.selected and result.best not in (None, result.selected):
        return f", and {result.best} scores better"
    tied = [own.name for own in result.candidates if own.verdict in ("tied", "unclear")]
    return f", which chance could put behind {listed(tied, 'or')}" if tied else ""


def section_of_test(comparison: Comparison, tested: Tested) -> Iterator[Block]:
    if not (result := tested.result):
        return
    if changed := [finding.candidate for finding in comparison.findings if finding.kind == "changed"]:
        yield Text(f"This is about {listed(changed)} as at that look, and not as above.")
    said = {*(own.message for own in (*comparison.findings, *result.leading_findings)), *comparison.limits}
    yield Text(" ".join(sentence for sentence in result.conclusion if sentence not in said))
    yield from _findings(
        "Findings on other candidates:", [own for own in result.findings if own.message not in said]
    )
    yield Bullets([limit for limit in result.limits if limit not in said])
    yield _score_table(result)
    yield from details_of(result)
    yield Panel("folded", result.segment_tables(), "By level, on test")
