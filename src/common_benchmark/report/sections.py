"""The sections of the HTML report."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from ..analysis.effects import importances, partial_dependence
from ..analysis.inference import Inference
from ..cohort.strata import display_bands
from ..core.records import Records
from ..core.words import counted, listed
from ..models.base import Fitted
from ..models.linear.fitted import LinearFit
from ..models.trees.tree import GrownTree
from ..partitions.lock import LedgerLine, Lock
from ..protocol.types import Protocol
from ..sources.extracting import Drawn
from ..study.comparing import Compared
from ..study.rounds import METHODS, Rounds
from ..study.study import Study
from .audit import Audit
from .charts import models as model_charts
from .charts.accuracy import Accuracy, class_elements, differences
from .charts.outcome import outcome_chart
from .charts.rounds import rounds_charts
from .comparison import PLACES, Comparison
from .elements import Bullets, Element, Heading, Table, Text
from .exploration import Exploration, rate_name
from .formatting import settings_text
from .review import in_words
from .stability import Stability
from .submodel import Submodel
from .tested import Tested

MOST_PREDICTOR_CHARTS, MOST_DEPENDENCE_CHARTS, MOST_ONE_WAY_TABLES, MOST_TABLE_ROWS = 16, 4, 40, 150
TERM_TESTS_UP_TO = 2e6  # records times columns; each test is a refit


def conclusion_section(comparison: Comparison, tested: Tested, monitored: str) -> list[Element]:
    elements = comparison.verdict_elements()
    if tested.result or tested.signed:
        elements += [Heading("On test"), Text(tested.signed)]
    if tested.result:
        if changed := [finding.candidate for finding in comparison.findings if finding.kind == "changed"]:
            elements.append(
                Text(f"What follows is about {listed(changed)} as at that look, and not as above.")
            )
        own_limits = [limit for limit in tested.result.limits if limit not in comparison.limits]
        said = {finding.message for finding in comparison.findings}
        conclusion = [sentence for sentence in tested.result.conclusion if sentence not in said]
        findings = [finding for finding in tested.result.findings if finding.message not in said]
        elements += replace(
            tested.result, limits=own_limits, conclusion=conclusion, findings=findings
        ).verdict_elements()
    return [*elements, Heading("In monitoring"), Text(monitored)] if monitored else elements


def scores_section(comparison: Comparison) -> list[Element]:
    first, *others = replace(comparison, shows_intervals=True).score_tables()
    warnings: list[Element] = (
        [Heading("Warnings"), Bullets(comparison.warnings)] if comparison.warnings else []
    )
    return [first, *differences(comparison), *others, *comparison.segment_tables(), *warnings]


def stability_section(study: Study, names: Collection[str]) -> Iterator[Element]:
    for method in METHODS:
        if rounds := Rounds.last(study, method, names):
            found = Stability.of(study, rounds, {})
            notes = list(found.warnings)
            if absent := [name for name in names if name not in rounds.means]:
                notes.append(f"Not in the last {method}, or changed since: {listed(absent)}.")
            yield from (Heading(method.capitalize()), Text(" ".join(found.conclusion)), Bullets(notes))
            yield from (*found.tables_only(), *rounds_charts(found))


def protocol_section(study: Study) -> list[Element]:
    data = study.protocol.data
    parts = {"data": f"The records come from {data.file.path.name}. {data.about}", **in_words(study.protocol)}
    return [
        *(element for part, words in parts.items() for element in (Heading(part.capitalize()), Text(words))),
        *_extracts(study.protocol),
        _ledger(study.lock),
    ]


def _extracts(protocol: Protocol) -> Iterator[Element]:
    files = [protocol.data.file.path, *(own.file.path for own in protocol.data.events.values())]
    extracts = {own.path: own for own in protocol.data.extracts}
    for path in files:
        if (drawn := Drawn.noted_beside(path)) and drawn.is_still(path):
            said = (
                f"{path.name} was drawn from a database at {drawn.time[:16].replace('T', ' ')} UTC, "
                f"with {counted(drawn.records, 'row')}."
            )
            if path in extracts and drawn.has_other_query(extracts[path]):
                said += " The protocol's query has changed since."
            yield from (
                Heading(f"Query of {path.name}"),
                Text(f"{said} The query was:"),
                Bullets([drawn.query]),
            )
        elif path in extracts:
            yield Text(
                f"{path.name} is not as `benchmark extract` wrote it, "
                "so it may not come from the protocol's query."
            )


def _ledger(lock: Lock) -> Table:
    def event(line: LedgerLine) -> str:
        match line["event"]:
            case "look":
                return f"look {line['look']} at test: {listed(line['candidates'])}"
            case "sign":
                return f"signed the model of look {line['look']}"
            case "merge":
                return "kept the looks of two branches"
        return "relocked" if "reason" in line else "locked"

    rows = [
        [line["time"][:16].replace("T", " "), event(line), line["fingerprint"], line.get("reason")]
        for line in lock.ledger
        if line["event"] != "result"
    ]
    return Table("ledger", "Ledger", ["time (UTC)", "event", "fingerprint", "reason"], rows)


def accuracy_section(study: Study, compared: Compared, comparison: Comparison) -> Iterator[Element]:
    protocol, records = study.protocol, compared.holdout.records
    predictions = {name: run.predictions for name, run in compared.runs.items()}
    if not predictions:
        return
    accuracy = Accuracy.of(comparison, records, predictions, rate_name(protocol, records.classes))
    yield Text(f"These charts use the {len(records):,} {PLACES[compared.holdout.place]} records.")
    yield from accuracy.overall()
    if records.classes:
        yield from class_elements(
            records, predictions, next(iter(accuracy.totals)), protocol.evaluation.threshold
        )
    columns = list(records.inputs.columns.items())
    yield Heading(
        "Actual against expected"
        + (f" (the first {MOST_PREDICTOR_CHARTS} predictors)" if len(columns) > MOST_PREDICTOR_CHARTS else "")
    )
    segments = {
        name: compared.holdout.cohort.side[name][compared.holdout.rows]
        for name in protocol.evaluation.segments
    }
    for name, column in (dict(columns[:MOST_PREDICTOR_CHARTS]) | segments).items():
        bands = display_bands(column, protocol.type_of(name))
        if len(bands.levels) > 1:
            yield accuracy.by(f"By {name}" + (" (segment)" if name in segments else ""), name, bands)


def _cut(element: Element, name: str) -> Element:
    if not isinstance(element, Table) or len(element.rows) <= MOST_TABLE_ROWS:
        return element
    note = (
        f"The first {MOST_TABLE_ROWS} of {len(element.rows):,} rows. "
        f"`benchmark explain {name}` prints them all."
    )
    return replace(element, rows=element.rows[:MOST_TABLE_ROWS], note=note)


def model_section(study: Study, name: str, model: Fitted, train: Records) -> Iterator[Element]:
    protocol, description = study.protocol, model.describe()
    unit, parts = rate_name(protocol, train.classes), list(model.parts(train))
    yield Text(
        f"{description.size}, fitted on {len(train):,} training records."
        + (f" Chosen on the folds: {settings_text(description.tuned)}." if description.tuned else "")
    )
    yield Bullets([f"Warning: {note}." for note in description.notes])
    for label, own, seen in parts:
        if isinstance(own, LinearFit):
            inference = Inference(own, seen)
            part = Submodel.linear(
                label,
                inference,
                protocol.column_types,
                with_term_tests=len(seen) * len(own.kept) < TERM_TESTS_UP_TO,
            )
            yield from (_cut(element, name) for element in part.elements())
            yield from model_charts.residual_charts(inference, f"value ({label})" if label else unit)
            yield from model_charts.relativities(part)
            yield from model_charts.shape_charts(part.shapes)
        elif isinstance(own, GrownTree):
            yield from (_cut(element, name) for element in Submodel.tree(label, own, seen.classes).elements())
    yield from map(model_charts.tuning_chart, description.curves)
    if not all(isinstance(own, LinearFit) for _, own, _ in parts) and (found := importances(study, name)):
        yield model_charts.importance_chart(found, protocol.evaluation.primary.written)
        for importance in (own for own in found[:MOST_DEPENDENCE_CHARTS] if (own.worsening or 0) > 0):
            column = importance.predictor
            yield model_charts.dependence_chart(
                column,
                partial_dependence(model, train, column),
                unit,
                train.classes,
                protocol.columns[column].type == "date",
            )


def exploration_section(study: Study, train: Records) -> Iterator[Element]:
    if len(train):
        task, found = study.protocol.task, Exploration.of(study.protocol, train)
        yield from found.overview()
        yield outcome_chart(train.outcome, train.classes, task.outcome, task.units)
        yield from (Heading("One-way tables"), *found.one_way_tables()[:MOST_ONE_WAY_TABLES])
        yield from (Heading("How the predictors relate"), *found.structure())


def audit_section(study: Study) -> Iterator[Element]:
    yield from Audit.of(study).elements()
