from collections.abc import Iterator
from typing import overload

from ..analysis.effects import importances
from ..analysis.inference import Inference
from ..analysis.moves import moves_between
from ..analysis.suggestions import formula_parts, suggestions_for
from ..core.failure import Failure
from ..core.parallel import cores
from ..core.problems import InvalidInput, Problem
from ..core.records import Records
from ..models.base import Fitted
from ..models.baseline import Constant
from ..models.external import External, RebasedFit
from ..models.linear.fitted import LinearFit
from ..models.trees.tree import GrownTree
from ..protocol.types import Protocol
from ..report.contrast import Contrast
from ..report.explanation import Explanation
from ..report.formatting import settings_text
from ..report.submodel import Submodel
from ..scoring.verdict import Verdict
from ..study.comparing import compared_runs
from ..study.loading import open_study
from ..study.options import PROTOCOL, USUAL, Location, Options
from ..study.study import Study


@overload
def explain(
    name: str, protocol: Location = ..., *, against: None = ..., options: Options = ...
) -> Explanation: ...
@overload
def explain(name: str, protocol: Location = ..., *, against: str, options: Options = ...) -> Contrast: ...


def explain(
    name: str, protocol: Location = PROTOCOL, *, against: str | None = None, options: Options = USUAL
) -> Explanation | Contrast:
    """Describe one candidate as fitted on train, or say where it differs from the one `against`.

    Raises CandidateError if one fails.
    """
    study = open_study(protocol, options)
    return _described(study, name) if against is None else _contrasted(study, name, against)


def _contrasted(study: Study, name: str, other: str) -> Contrast:
    if name == other:
        raise InvalidInput(
            Problem("a candidate does not differ from itself", "name another", key=("--against",))
        )
    holdout, results = compared_runs(study, study.candidates.named([name, other]))
    predictions = {}
    for own in (name, other):
        if isinstance(result := results[own], Failure):
            raise study.failed(own, result)
        predictions[own] = result.predictions
    verdict = Verdict(study.protocol.evaluation, holdout.evidence(study), predictions)
    parts = list(formula_parts(study, name))
    with cores(study.jobs):
        suggestions = [own for part in parts for own in suggestions_for(*part)]
    return Contrast(
        candidate=name,
        against=other,
        fingerprint=study.lock.fingerprint,
        scored_on=holdout.place,
        records=len(holdout.rows),
        metric=verdict.primary,
        scores={own: scores[verdict.primary] for own, scores in verdict.scores.items()},
        gap=verdict.difference(name, other),
        moves=list(moves_between(holdout.records, predictions)),
        suggestions=suggestions,
        has_formula=bool(parts),
    )


def _described(study: Study, name: str) -> Explanation:
    study.candidates.named([name])
    train = study.to_describe.take(study.train)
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
            parts=[part for label, own, seen in inner for part in _part(label, own, seen, study.protocol)],
            tuning=description.curves,
            metric=study.protocol.evaluation.primary.written,
            importances=[] if is_plain else importances(study, name),
            fitted_elsewhere=isinstance(model, External | RebasedFit),
            warnings=[f"{name}: {note}." for note in description.notes],
        )


def _part(label: str, model: Fitted, records: Records, protocol: Protocol) -> Iterator[Submodel]:
    if isinstance(model, LinearFit):
        yield Submodel.linear(label, Inference(model, records), protocol.column_types)
    elif isinstance(model, GrownTree):
        yield Submodel.tree(label, model, records)
    elif isinstance(model, Constant):
        values = model.value.reshape(-1).tolist()
        names = records.classes[-len(values) :] or (
            "the rate" if records.inputs.exposure is not None else "the mean",
        )
        yield Submodel(
            label,
            f"It predicts the same for every record: {settings_text(dict(zip(names, values, strict=True)))}.",
        )
