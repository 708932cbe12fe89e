from collections.abc import Iterator

from ..analysis.effects import importances
from ..analysis.inference import Inference
from ..core.parallel import cores
from ..core.records import Records
from ..models.base import Fitted
from ..models.baseline import Constant
from ..models.external import External
from ..models.linear.fitted import LinearFit
from ..models.trees.tree import GrownTree
from ..report.explanation import Explanation
from ..report.formatting import settings_text
from ..report.submodel import Submodel
from ..study.loading import open_study
from ..study.options import PROTOCOL, USUAL, Location, Options


def explain(name: str, protocol: Location = PROTOCOL, *, options: Options = USUAL) -> Explanation:
    """Describe one candidate as fitted on train. Raises CandidateError if it fails."""
    study = open_study(protocol, options)
    study.candidates.named([name])
    train = study.cohort.records.take(study.train)
    learner = study.candidates.learners[name]
    model = learner if isinstance(learner, External) else study.fitted(name, study.resamples.on_train)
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
