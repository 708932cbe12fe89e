from collections.abc import Iterator

from ..analysis.effects import Importance, permutation_importance
from ..analysis.inference import Inference
from ..cohort.records import Records
from ..features.failure import Failure
from ..models.base import Fitted
from ..models.baseline import Constant
from ..models.external import External
from ..models.linear import LinearFit
from ..models.parallel import cores
from ..models.runner import Job
from ..models.tree import GrownTree
from ..partitions.resample import Resample
from ..protocol.problems import CandidateError
from ..report.explanation import Explanation
from ..report.formatting import settings_text
from ..report.submodel import Submodel
from ..scoring.verdict import metric_of
from .options import PROTOCOL, USUAL, Location, Options
from .study import Study, open_study


def explain(name: str, protocol: Location = PROTOCOL, *, options: Options = USUAL) -> Explanation:
    """Describe one candidate as fitted on train. Raises CandidateError if it fails."""
    study = open_study(protocol, options)
    study.named([name])
    train = study.cohort.records.take(study.train)
    model = (
        fitted(study, name, study.on_train)
        if not isinstance(study.learners[name], External)
        else External("")
    )
    description = model.describe()
    with cores(study.jobs):
        inner = list(model.parts(train))
        is_plain = all(isinstance(own, LinearFit | Constant | External) for _, own, _ in inner)
        return Explanation(
            candidate=name,
            fingerprint=study.lock.fingerprint,
            records=len(train),
            size=description.size,
            tuned=description.tuned,
            parts=[part for label, own, seen in inner for part in _part(label, own, seen)],
            tuning=description.curves,
            metric=study.protocol.evaluation.primary.written,
            importances=[] if is_plain else importances(study, name),
            fitted_elsewhere=isinstance(model, External),
            warnings=[f"{name}: {note}." for note in description.notes],
        )


def fitted(study: Study, name: str, rows: Resample) -> Fitted:
    try:
        return study.runner.fitted(Job(study.learners[name], rows))
    except Failure as failure:
        raise CandidateError(
            study.protocol.problem(("candidates", name), f"it failed: {study.why(failure)}")
        ) from None


def importances(study: Study, name: str) -> list[Importance]:
    """On validation, or with none, on the last fold under the model that has not seen it."""
    if not study.scoring_rows:
        return []
    rows, evaluation = study.scoring_rows[-1], study.protocol.evaluation
    held_out = study.runner.records.take(rows.score)
    return permutation_importance(
        fitted(study, name, rows), held_out, metric_of(evaluation.primary, evaluation)
    )


def _part(label: str, model: Fitted, records: Records) -> Iterator[Submodel]:
    if isinstance(model, LinearFit):
        yield Submodel.linear(label, Inference(model, records))
    elif isinstance(model, GrownTree):
        yield Submodel.tree(label, model, records.classes)
    elif isinstance(model, Constant):
        values = model.value.reshape(-1).tolist()
        names = records.classes[-len(values) :] or (
            "the rate" if records.inputs.exposure is not None else "the mean",
        )
        yield Submodel(
            label,
            f"It predicts the same for every record: {settings_text(dict(zip(names, values, strict=True)))}.",
        )
