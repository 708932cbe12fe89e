import platform
from collections.abc import Iterable
from pathlib import Path

from .. import __version__
from ..analysis.findings.gathering import findings_on_validation
from ..analysis.findings.looks import latest_result
from ..core.files import keep_out_of_git, write_file
from ..core.libraries import FITTING_LIBRARIES, installed_versions
from ..core.parallel import cores, each
from ..core.problems import InvalidInput, Problem
from ..core.words import listed
from ..protocol.types import BASELINE
from ..report.comparison import PLACES
from ..report.conclusion import concluded
from ..report.elements import Element, Text
from ..report.monitoring import latest_in_words, trend_elements
from ..report.page import Page
from ..report.partitioning import partitioning
from ..report.sections import (
    accuracy_section,
    audit_section,
    conclusion_section,
    exploration_section,
    model_section,
    protocol_section,
    scores_section,
    stability_section,
)
from ..report.tested import Tested
from ..report.written import Written
from ..study.comparing import run_comparison
from ..study.loading import open_study
from ..study.monitoring_record import read_record
from ..study.options import PROTOCOL, USUAL, Location, Options


def write_report(
    protocol: Location = PROTOCOL, *, output: Location | None = None, options: Options = USUAL
) -> Written:
    """Write the study as one HTML page. It shows test only as `final` recorded it."""
    if output is not None and Path(output).suffix.lower() not in (".html", ".htm"):
        raise InvalidInput(
            Problem("the report's name must end in .html", "give a name such as report.html", str(output))
        )
    study = open_study(protocol, options)
    stated, signed, record = study.protocol, study.lock.signed, read_record(study.protocol)
    compared = run_comparison(study)
    shown = latest_result(study.lock)
    findings = findings_on_validation(study, compared, shown["look"] if shown else None)
    comparison, changed = (
        concluded(study, compared.judgement, findings),
        [own for own in findings if own.kind == "changed"],
    )
    tested = Tested.of(study, [finding.candidate for finding in changed])
    train = study.cohort.records.take(study.train)
    explained = [
        name for name in compared.runs if name != BASELINE and not study.candidates.is_external(name)
    ]
    models = {name: study.fitted(name, study.resamples.on_train) for name in explained}
    page = Page(list(study.candidates.learners))
    libraries = listed(map(" ".join, installed_versions((*FITTING_LIBRARIES, "matplotlib")).items()))
    contents: dict[str, Iterable[Element]] = {
        "Conclusion": conclusion_section(
            comparison, tested, latest_in_words(record, signed["result"]["selected"] if signed else None)
        ),
        "Protocol": protocol_section(study),
        "Records": partitioning(stated, study.cohort, study.split, study.lock).tables_only(),
        "Scores": scores_section(comparison),
        "Test": scores_section(tested.result) if tested.result else [],
        "Stability": stability_section(study, compared.runs),
        "Monitoring": trend_elements(record),
        "Accuracy": accuracy_section(study, compared, comparison),
        **{f"Model: {name}": model_section(study, name, model, train) for name, model in models.items()},
        "Training data": exploration_section(study, train),
        "Audit": audit_section(study),
        "Versions": [
            Text(f"benchmark {__version__} on Python {platform.python_version()}, with {libraries}.")
        ],
    }
    # One core draws the many charts of accuracy, while another computes the last sections, which have few.
    order = ["Accuracy", *(title for title in reversed(contents) if title != "Accuracy")]
    with cores(study.jobs):
        made = dict(zip(order, each(lambda title: page.section(title, contents[title]), order), strict=True))
    facts = {
        "Selected": comparison.selected or "none",
        "Judged by": comparison.primary,
        "Scored on": f"{comparison.records:,} {PLACES[comparison.scored_on]} records",
        "Test": tested.state,
        "Fingerprint": comparison.fingerprint,
    }
    if output is None:
        keep_out_of_git(stated.results_folder)
    path = Path(output or stated.results_folder / "report.html")
    question = stated.question or f"Which model best predicts {stated.task.outcome}?"
    write_file(path, page.html(stated.name, question, facts, [made[title] for title in contents]))
    return Written(
        path=str(path),
        message=f"Wrote {path}.",
        fingerprint=comparison.fingerprint,
        warnings=[*compared.failures(), *(finding.message for finding in changed)],
        findings=findings,
        failed=comparison.exit_code == 4,
    )
