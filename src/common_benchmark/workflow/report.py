import platform
from collections.abc import Iterable
from pathlib import Path

from .. import __version__
from ..analysis.findings.gathering import findings_on_validation
from ..analysis.findings.looks import latest_result
from ..core.files import keep_out_of_git, write_file
from ..core.libraries import FITTING_LIBRARIES, installed_versions
from ..core.parallel import cores, each, side_by_side
from ..core.problems import InvalidInput, Problem
from ..core.records import HUGE_BOOK, LARGE_BOOK
from ..core.words import listed
from ..protocol.types import BASELINE
from ..report.audit import Audit
from ..report.charts.accuracy import Accuracy
from ..report.comparison import PLACES, Comparison
from ..report.conclusion import concluded
from ..report.elements import Text
from ..report.exploration import rate_name
from ..report.monitoring import latest_in_words, trend_elements
from ..report.page import Block, Page, Section
from ..report.partitioning import partitioning
from ..report.sections.background import exploration_section, protocol_section
from ..report.sections.levels import Exhibits
from ..report.sections.models import ModelPanels
from ..report.sections.opening import opening, section_of_test
from ..report.sections.rated import Rated
from ..report.sections.scores import (
    calibration_section,
    last_rounds,
    scores_section,
    stability_in_words,
    stability_section,
)
from ..report.sections.words import words_table
from ..report.tested import Tested
from ..report.written import Written
from ..study.comparing import Compared, run_comparison
from ..study.loading import open_study
from ..study.monitoring_record import read_record
from ..study.options import PROTOCOL, USUAL, Location, Options
from ..study.study import Study

FOLDED = ("Protocol", "Records", "Diagnostics", "Training data", "Words", "Versions")


def write_report(
    protocol: Location = PROTOCOL, *, output: Location | None = None, options: Options = USUAL
) -> Written:
    """Write the study as one HTML page. It shows test only as `final` recorded it."""
    if output is not None and Path(output).suffix.lower() not in (".html", ".htm"):
        raise InvalidInput(
            Problem("the report's name must end in .html", "give a name such as report.html", str(output))
        )
    study = open_study(protocol, options)
    stated, compared, shown = study.protocol, run_comparison(study), latest_result(study.lock)
    findings = findings_on_validation(study, compared, shown["look"] if shown else None)
    comparison = concluded(study, compared.judgement, findings)
    changed = [own for own in findings if own.kind == "changed"]
    tested, page = Tested.of(study, [own.candidate for own in changed]), Page(_leader_first(comparison))
    contents = _contents(study, compared, comparison, tested, page)
    sections = [Section(title, list(blocks), title in FOLDED) for title, blocks in contents.items()]
    requirement = "met" if all(check.met for check in comparison.requirement) else "NOT MET"
    if other := stated.evaluation.required_besides(comparison.selected):
        requirement += f" by {other}"
    facts = {
        "Selected": comparison.selected or "none",
        "Judged by": comparison.primary,
        "Scored on": f"{comparison.records:,} {PLACES[comparison.scored_on]} records",
        **({"Requirement": requirement} if comparison.requirement else {}),
        "Test": tested.state,
        "Fingerprint": comparison.fingerprint,
    }
    if output is None:
        keep_out_of_git(stated.results_folder)
    path = Path(output or stated.results_folder / "report.html")
    question = stated.question or f"Which model best predicts {stated.task.outcome}?"
    write_file(path, page.html(stated.name, question, facts, sections))
    return Written(
        path=str(path),
        message=f"Wrote {path}.",
        fingerprint=comparison.fingerprint,
        warnings=[*compared.failures(), *(finding.message for finding in changed)],
        findings=findings,
        failed=comparison.exit_code == 4,
    )


def _contents(
    study: Study, compared: Compared, comparison: Comparison, tested: Tested, page: Page
) -> dict[str, Iterable[Block]]:
    stated, signed, record = study.protocol, study.lock.signed, read_record(study.protocol)
    train, records = study.to_describe.take(study.train), compared.holdout.records
    fitted_here = [
        name
        for name in _leader_first(comparison)
        if name in compared.runs and name != BASELINE and not study.candidates.is_external(name)
    ]
    models = {name: study.fitted(name, study.resamples.on_train) for name in fitted_here}
    predictions = {name: run.predictions for name, run in compared.runs.items()}
    accuracy = Accuracy.of(comparison, records, predictions, rate_name(stated, records.classes))

    size = len(study.cohort.records)

    def of_model(name: str) -> ModelPanels:
        panels = ModelPanels.of(study, name, models[name], train, name == comparison.selected)
        page.drawn([panels.learned, panels.checks])
        return panels

    def of_models() -> list[ModelPanels]:
        # Each model's checks take a copy of train, so those of a large book go one at a time.
        return each(of_model, models, in_turn=size >= LARGE_BOOK)

    def by_level() -> list[Block]:
        if not predictions:
            return []
        rated = Rated.among(models, list(accuracy.totals), train)
        return page.drawn(Exhibits(study, compared, accuracy, rated).section(comparison))

    def the_rest() -> tuple[list[Block], list[Block]]:
        calibration = calibration_section(study, compared, accuracy) if predictions else ()
        return page.drawn(calibration), page.drawn(exploration_section(study, train))

    with cores(study.jobs):
        panels, levels, (calibration, exploration) = side_by_side(
            of_models, by_level, the_rest, in_turn=size >= HUGE_BOOK
        )
    libraries = listed(map(" ".join, installed_versions((*FITTING_LIBRARIES, "matplotlib")).items()))
    rounds = last_rounds(study, compared.runs)
    later = {
        "On other records": stability_in_words(rounds),
        "In monitoring": latest_in_words(record, signed["result"]["selected"] if signed else None),
    }
    return {
        "Conclusion": opening(comparison, tested, later),
        "Scores": scores_section(comparison, study),
        "Test": section_of_test(comparison, tested),
        "By level": levels,
        "Calibration": calibration,
        "Stability": stability_section(rounds),
        "Monitoring": trend_elements(record),
        "Models": [own.learned for own in panels],
        "Protocol": protocol_section(study),
        "Records": partitioning(stated, study.cohort, study.split, study.lock).tables_only(),
        "Diagnostics": [*Audit.of(study).elements(in_words=True), *(own.checks for own in panels)],
        "Training data": exploration,
        "Words": [words_table()],
        "Versions": [
            Text(f"benchmark {__version__} on Python {platform.python_version()}, with {libraries}.")
        ],
    }


def _leader_first(comparison: Comparison) -> list[str]:
    """The first gets the solid line, and is described first."""
    return sorted((own.name for own in comparison.candidates), key=lambda name: name != comparison.selected)
