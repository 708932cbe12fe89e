"""The candidates, their scores and calibration, and whether the winner holds."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from ...core.words import counted, listed
from ...models.catalog import MODEL_KINDS
from ...protocol.types import BASELINE, Candidate, Protocol
from ...study.comparing import Compared
from ...study.rounds import METHODS, Rounds
from ...study.study import Study
from ..charts.accuracy import Accuracy, class_elements, differences
from ..charts.rounds import rounds_charts
from ..comparison import PLACES, Comparison
from ..elements import Bullets, Element, Heading, Table, Text
from ..formatting import settings_text
from ..page import Block, Panel
from ..stability import Stability


def scores_section(comparison: Comparison, protocol: Protocol) -> Iterator[Block]:
    rows = [[own.name, described(own.name, protocol)] for own in comparison.candidates]
    yield Table("candidates", "The candidates", ["candidate", "what it is"], rows, marked=comparison.selected)
    yield from details_of(comparison)


def details_of(comparison: Comparison) -> Iterator[Block]:
    yield from differences(comparison)
    _, *others = replace(comparison, shows_intervals=True).score_tables()
    yield Panel(
        "folded", others, "More scores", "Secondary scores, model sizes, and each score's own interval."
    )
    warnings = comparison.warnings
    yield Panel(
        "unfolded" if len(warnings) < 4 else "folded", [Bullets(warnings)], counted(len(warnings), "warning")
    )


def described(name: str, protocol: Protocol) -> str:
    said = (
        "the same prediction for every record" if name == BASELINE else _described(protocol.candidates[name])
    )
    about = protocol.document.get("candidates", {}).get(name, {}).get("about", "")
    return f"{said[0].upper()}{said[1:]}. {about}".strip()


def _described(candidate: Candidate) -> str:
    settings, words = dict(candidate.settings), MODEL_KINDS[candidate.model].words
    if candidate.model == "external":
        source = (
            f"the column {settings['column']}" if "column" in settings else f"the file {settings['path']}"
        )
        return f"{words}, from {source}" + (
            ", scaled to the total of train" if settings.get("rebase") else ""
        )
    if "of" in settings:
        words = f"a blend of {listed(settings.pop('of'))}"
    parts = [f"{key} by {_described(own)}" for key, own in settings.items() if isinstance(own, Candidate)]
    given = settings_text({key: own for key, own in settings.items() if not isinstance(own, Candidate)})
    details = [*filter(None, [given]), *([f"tuned over {listed(candidate.tune)}"] if candidate.tune else [])]
    return (
        words
        + (f" ({'; '.join(details)})" if details else "")
        + (f": {', and '.join(parts)}" if parts else "")
    )


def calibration_section(study: Study, compared: Compared, accuracy: Accuracy) -> Iterator[Block]:
    evaluation, records = study.protocol.evaluation, accuracy.records
    require, selected, required = evaluation.require, compared.judgement.selected, None
    if require and require.beats and (first := require.candidate or selected):
        required = first, require.beats
    yield Text(f"These charts use the {len(records):,} {PLACES[compared.holdout.place]} records.")
    yield from accuracy.overall(required)
    if records.classes:
        predictions = {name: run.predictions for name, run in compared.runs.items()}
        yield from class_elements(records, predictions, next(iter(accuracy.totals)), evaluation.threshold)


def stability_section(study: Study, names: Collection[str]) -> Iterator[Element]:
    for method in METHODS:
        if rounds := Rounds.last(study, method, names):
            found = Stability.of(study, rounds, {})
            notes = list(found.warnings)
            if absent := [name for name in names if name not in rounds.means]:
                notes.append(f"Not in the last {method}, or changed since: {listed(absent)}.")
            yield from (Heading(method.capitalize()), Text(" ".join(found.conclusion)), Bullets(notes))
            yield from (*found.tables_only(), *rounds_charts(found))
