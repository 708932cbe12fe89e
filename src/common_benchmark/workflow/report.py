import platform
from collections.abc import Iterable, Iterator
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from .. import __version__
from ..analysis.effects import partial_dependence
from ..analysis.explore import display_bands
from ..analysis.inference import Inference
from ..cohort.libraries import load
from ..cohort.records import Records
from ..models.base import Fitted
from ..models.linear import LinearFit
from ..models.parallel import cores, each
from ..models.tree import GrownTree
from ..partitions.lock import Lock
from ..protocol.problems import InvalidInput, Problem
from ..protocol.types import BASELINE
from ..protocol.words import listed
from ..report.blocks import Block, Bullets, Heading, Table, Text
from ..report.charts import models as model_charts
from ..report.charts.accuracy import Accuracy, class_blocks, differences
from ..report.charts.outcome import outcome_chart
from ..report.comparison import PLACES, Comparison
from ..report.exploration import Exploration, rate_name
from ..report.formatting import settings_text
from ..report.page import Page
from ..report.review import in_words
from ..report.submodel import Submodel
from ..report.written import Written
from .audit import audit_study
from .compare import Compared, run_comparison
from .explain import fitted, importances
from .files import write_file
from .final import recorded_result
from .options import PROTOCOL, USUAL, Location, Options
from .split import partitioning
from .study import Study, open_study

LIBRARIES = ("duckdb", "numpy", "scipy", "lightgbm", "scikit-learn", "matplotlib")
MOST_PREDICTOR_CHARTS, MOST_DEPENDENCE_CHARTS, MOST_ONE_WAY_TABLES, MOST_TABLE_ROWS = 16, 4, 40, 150
TERM_TESTS_UP_TO = 2e6  # records times columns; each test is a refit


def write_report(
    protocol: Location = PROTOCOL, *, output: Location | None = None, options: Options = USUAL
) -> Written:
    """Write the study as one HTML page. It shows test only as `final` recorded it."""
    if output is not None and Path(output).suffix.lower() not in (".html", ".htm"):
        raise InvalidInput(
            Problem("the report's name must end in .html", "give a name such as report.html", str(output))
        )
    study = open_study(protocol, options)
    stated, compared = study.protocol, run_comparison(study)
    comparison, tested = compared.comparison, recorded_result(study.lock)
    train = study.cohort.records.take(study.train)
    explained = [name for name in compared.runs if name != BASELINE and not study.is_external(name)]
    models = {name: fitted(study, name, study.on_train) for name in explained}
    page, libraries = Page(list(study.learners)), listed(f"{name} {version(name)}" for name in LIBRARIES)
    contents: dict[str, Iterable[Block]] = {
        "Conclusion": _conclusion(comparison, tested),
        "Protocol": _protocol(study),
        "Records": partitioning(stated, study.cohort, study.split, study.lock).tables_only(),
        "Scores": _scores(comparison),
        "Test": _scores(tested) if tested else [],
        "Accuracy": _accuracy(study, compared),
        **{f"Model: {name}": _model(study, name, model, train) for name, model in models.items()},
        "Training data": _exploration(study, train),
        "Audit": _audit(study),
        "Versions": [
            Text(f"benchmark {__version__} on Python {platform.python_version()}, with {libraries}.")
        ],
    }
    # One core draws the many charts of accuracy, while another computes the last sections, which have few.
    order = ["Accuracy", *(title for title in reversed(contents) if title != "Accuracy")]
    load("lightgbm")  # for the audit, which runs beside the charts
    with cores(study.jobs):
        made = dict(zip(order, each(lambda title: page.section(title, contents[title]), order), strict=True))
    facts = {
        "Selected": comparison.selected or "none",
        "Judged by": comparison.primary,
        "Scored on": f"{comparison.records:,} {PLACES[comparison.scored_on]} records",
        "Test": "scored" if tested else "sealed" if study.split.counts()["test"] else "none",
        "Fingerprint": comparison.fingerprint,
    }
    path = Path(output or stated.results_folder / "report.html")
    question = stated.question or f"Which model best predicts {stated.task.outcome}?"
    write_file(path, page.html(stated.name, question, facts, [made[title] for title in contents]))
    return Written(
        path=str(path),
        message=f"Wrote {path}.",
        fingerprint=comparison.fingerprint,
        warnings=compared.failures(),
        failed=comparison.exit_code == 4,
    )


def _conclusion(comparison: Comparison, tested: Comparison | None) -> list[Block]:
    if tested is None:
        return comparison.verdict_blocks()
    own_limits = [limit for limit in tested.limits if limit not in comparison.limits]
    return [
        *comparison.verdict_blocks(),
        Heading("On test"),
        *replace(tested, limits=own_limits).verdict_blocks(),
    ]


def _scores(comparison: Comparison) -> list[Block]:
    first, *others = comparison.score_tables()
    warnings: list[Block] = [Heading("Warnings"), Bullets(comparison.warnings)] if comparison.warnings else []
    return [first, *differences(comparison), *others, *comparison.segment_tables(), *warnings]


def _protocol(study: Study) -> list[Block]:
    data = study.protocol.data
    parts = {"data": f"The records come from {data.file.path.name}. {data.about}", **in_words(study.protocol)}
    return [
        *(block for part, words in parts.items() for block in (Heading(part.capitalize()), Text(words))),
        _ledger(study.lock),
    ]


def _ledger(lock: Lock) -> Table:
    rows = [
        [
            entry["time"][:16].replace("T", " "),
            f"look {entry['look']} at test: {listed(entry['candidates'])}"
            if entry["event"] == "look"
            else "relocked"
            if "reason" in entry
            else "locked",
            entry["fingerprint"],
            entry.get("reason"),
        ]
        for entry in lock.ledger
        if entry["event"] != "result"
    ]
    return Table("ledger", "Ledger", ["time (UTC)", "event", "fingerprint", "reason"], rows)


def _accuracy(study: Study, compared: Compared) -> Iterator[Block]:
    protocol, records = study.protocol, compared.scene.records
    predictions = {name: run.predictions for name, run in compared.runs.items()}
    if not predictions:
        return
    accuracy = Accuracy.of(compared.comparison, records, predictions, rate_name(protocol, records.classes))
    yield Text(f"These charts use the {len(records):,} {PLACES[compared.scene.place]} records.")
    yield from accuracy.overall()
    if records.classes:
        yield from class_blocks(
            records, predictions, next(iter(accuracy.totals)), protocol.evaluation.threshold
        )
    columns = list(records.inputs.columns.items())
    yield Heading(
        "Actual against expected"
        + (f" (the first {MOST_PREDICTOR_CHARTS} predictors)" if len(columns) > MOST_PREDICTOR_CHARTS else "")
    )
    segments = {
        name: compared.scene.cohort.side[name][compared.scene.rows] for name in protocol.evaluation.segments
    }
    for name, column in (dict(columns[:MOST_PREDICTOR_CHARTS]) | segments).items():
        bands = display_bands(column, protocol.type_of(name))
        if len(bands.levels) > 1:
            yield accuracy.by(f"By {name}" + (" (segment)" if name in segments else ""), name, bands)


def _cut(block: Block, name: str) -> Block:
    if not isinstance(block, Table) or len(block.rows) <= MOST_TABLE_ROWS:
        return block
    note = (
        f"The first {MOST_TABLE_ROWS} of {len(block.rows):,} rows. "
        f"`benchmark explain {name}` prints them all."
    )
    return replace(block, rows=block.rows[:MOST_TABLE_ROWS], note=note)


def _model(study: Study, name: str, model: Fitted, train: Records) -> Iterator[Block]:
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
                label, inference, with_term_tests=len(seen) * len(own.kept) < TERM_TESTS_UP_TO
            )
            yield from (_cut(block, name) for block in part.blocks())
            yield from model_charts.residual_charts(inference, f"value ({label})" if label else unit)
            yield from model_charts.relativities(part)
        elif isinstance(own, GrownTree):
            yield from (_cut(block, name) for block in Submodel.tree(label, own, seen.classes).blocks())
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


def _exploration(study: Study, train: Records) -> Iterator[Block]:
    if len(train):
        task, found = study.protocol.task, Exploration.of(study.protocol, train)
        yield from found.overview()
        yield outcome_chart(train.outcome, train.classes, task.outcome, task.units)
        yield from (Heading("One-way tables"), *found.one_way_tables()[:MOST_ONE_WAY_TABLES])
        yield from (Heading("How the predictors relate"), *found.structure())


def _audit(study: Study) -> Iterator[Block]:
    yield from audit_study(study).blocks()
