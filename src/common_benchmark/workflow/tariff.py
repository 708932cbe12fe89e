from ..analysis.findings.looks import latest_result
from ..analysis.tariff import rating_table
from ..core.failure import Failure
from ..core.parallel import cores
from ..core.problems import InvalidInput
from ..report.tariff import Tariff
from ..study.loading import open_study
from ..study.looks import changed_since
from ..study.options import PROTOCOL, USUAL, Location, Options
from ..study.study import Study


def tariff(name: str, protocol: Location = PROTOCOL, *, options: Options = USUAL) -> Tariff:
    """A linear candidate as a rating table. It is the model that `predict` uses when given this candidate."""
    study = open_study(protocol, options)
    study.candidates.named([name])
    resample = study.resamples.in_use
    model = study.fitted(name, resample)
    try:
        with cores(study.jobs):
            table = rating_table(model, study.to_describe.take(resample.fit), study.protocol.column_types)
    except Failure as failure:
        cause = f"{name} has no tariff: {failure.cause}"
        raise InvalidInput(study.protocol.problem(("candidates", name), cause, failure.fix)) from None
    warnings = [f"{name}: {note}." for note in model.describe().notes]
    if _differs_from_signed(study, name):
        warnings.append(f"This is {name} as it now stands, which is no longer the signed model.")
    return Tariff.of(name, study.lock.fingerprint, table, bool(study.protocol.task.exposure), warnings)


def _differs_from_signed(study: Study, name: str) -> bool:
    signed = study.lock.signed
    if not signed or signed["result"]["selected"] != name:
        return False
    return latest_result(study.lock) is None or name in changed_since(study, signed)
