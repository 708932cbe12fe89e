from collections.abc import Sequence
from dataclasses import replace

from ..analysis.changes import changed_findings
from ..report.comparison import Comparison
from ..report.conclusion import concluded
from ..report.results_folder import write_results
from ..study.comparing import run_comparison
from ..study.loading import open_study
from ..study.options import PROTOCOL, USUAL, Location, Options


def compare(
    protocol: Location = PROTOCOL, *, only: Sequence[str] = (), options: Options = USUAL
) -> Comparison:
    """Fit and score the candidates, and write the results folder.

    With `only`, just those, the baseline and any that `require` names.
    """
    study = open_study(protocol, options)
    compared = run_comparison(study, [only] if isinstance(only, str) else only)
    comparison = replace(
        concluded(study, compared.judgement), findings=changed_findings(study, compared.judgement)
    )
    write_results(study, compared, comparison)
    return comparison
