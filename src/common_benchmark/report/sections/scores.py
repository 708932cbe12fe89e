"""The candidates, their scores and calibration, and whether the winner holds."""

from collections.abc import Collection, Iterator, Mapping, Sequence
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

WHAT_IS_DONE = {
    "backtest": "Earlier periods (windows) were each predicted by models fitted on the time before.",
    "resample": "The records were divided again several times (draws), and the models refitted each time.",
}


def scores_section(comparison: Comparison, study: Study) -> Iterator[Block]:
    protocol = study.protocol
    yield Text(" ".join(_design(comparison, study.split.counts())))
    rows = [[own.name, described(own.name, protocol)] for own in comparison.candidates]
    yield Table("candidates", "The candidates", ["candidate", "what it is"], rows, marked=comparison.selected)
    yield from details_of(comparison)


def _design(comparison: Comparison, counts: Mapping[str, int]) -> Iterator[str]:
    subject = (
        "candidates that were fitted here"
        if any(own.fitted_elsewhere for own in comparison.candidates)
        else "candidates"
    )
    if comparison.scored_on == "out_of_fold":
        yield (
            f"The {counts['train']:,} training records are divided into folds. "
            f"The {subject} predicted each fold from the other folds, and were scored on those predictions."
        )
    elif counts["train"]:
        yield (
            f"The {subject} all learned from the same {counts['train']:,} records (train). "
            f"They were scored on {comparison.records:,} others, which they had not seen (validation)."
        )
    else:
        yield f"The candidates were all scored on the same {comparison.records:,} records (validation)."
    if counts["test"]:
        yield f"Another {counts['test']:,} were set aside for a last check of the winner (test)."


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
    said = (
        "These charts show whether the predictions are of the right size, and how well they order the risks. "
        f"They use the {len(records):,} {PLACES[compared.holdout.place]} records."
    )
    if accuracy.of_class is not None:
        said += f" Calibration and lift are of the commonest class, {records.classes[accuracy.of_class]}."
    yield Text(said)
    yield from accuracy.overall(required)
    if records.classes:
        predictions = {name: run.predictions for name, run in compared.runs.items()}
        yield from class_elements(records, predictions, next(iter(accuracy.totals)), evaluation.threshold)


def last_rounds(study: Study, names: Collection[str]) -> list[Stability]:
    """The last backtest and the last resample of these candidates, if any were run."""
    found = []
    for method in METHODS:
        if rounds := Rounds.last(study, method, names):
            own = Stability.of(study, rounds, {})
            if absent := [name for name in names if name not in rounds.means]:
                note = f"Not in the last {method}, or changed since: {listed(absent)}."
                own = replace(own, warnings=[*own.warnings, note])
            found.append(own)
    return found


def stability_in_words(results: Sequence[Stability]) -> str:
    return " ".join(
        f"In the {own.method}, {own.best} is best on average, "
        f"and wins {own[own.best].wins} of {counted(len(own.resamples), METHODS[own.method])}."
        for own in results
        if own.best
    )


def stability_section(results: Sequence[Stability]) -> Iterator[Element]:
    for own in results:
        yield from (
            Heading(own.method.capitalize()),
            Text(" ".join([WHAT_IS_DONE[own.method], *own.conclusion])),
        )
        yield from (Bullets(own.warnings), *own.tables_only(), *rounds_charts(own))
