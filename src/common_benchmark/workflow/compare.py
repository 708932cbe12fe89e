from collections.abc import Sequence
from dataclasses import replace

from ..analysis.findings.gathering import findings_on_validation
from ..core.problems import InvalidInput, Problem
from ..core.words import folded, shown, suggestion
from ..report.comparison import Comparison
from ..report.conclusion import concluded
from ..report.results_folder import write_results
from ..study.comparing import run_comparison
from ..study.loading import open_study
from ..study.options import PROTOCOL, USUAL, Location, Options, as_names
from ..study.study import Study


def compare(
    protocol: Location = PROTOCOL,
    *,
    only: Sequence[str] = (),
    by: Sequence[str] = (),
    intervals: bool = False,
    options: Options = USUAL,
) -> Comparison:
    """Fit and score the candidates, audit the data, and write the results folder.

    With `only`, just those, the baseline and any that `require` names. `by` gives the results for each level
    of these columns too. With `intervals`, the tables show each score's own.
    """
    study = open_study(protocol, options)
    columns = [_as_declared(study, name) for name in as_names(by)]
    compared = run_comparison(study, as_names(only), columns)
    comparison = concluded(study, compared.judgement, findings_on_validation(study, compared))
    write_results(study, compared, comparison)
    return replace(comparison, by=columns, shows_intervals=intervals)


def _as_declared(study: Study, name: str) -> str:
    known = {folded(own): own for own in (*study.cohort.records.inputs.columns, *study.cohort.side)}
    if folded(name) not in known:
        cause = f"{shown(name)} is not a predictor, a protected column or a segment"
        raise InvalidInput(Problem(cause, suggestion(name, known.values()), key=("--by",)))
    return known[folded(name)]
