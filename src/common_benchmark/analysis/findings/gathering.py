"""All the findings on a comparison, as one list."""

from collections.abc import Iterable, Iterator

import numpy as np

from ...core.digests import digest_of
from ...core.records import Array
from ...protocol.types import BASELINE
from ...scoring.metric import Observed
from ...study.comparing import Compared
from ...study.judging import Judgement
from ...study.study import Study
from .audit import audit_study
from .drift import score_shift
from .few_records import few_records
from .finding import Finding
from .looks import changed_findings, look_findings
from .predictions import PredictionChecks
from .unstable import unstable


def findings_on_validation(study: Study, compared: Compared, shown_look: int | None = None) -> list[Finding]:
    """`shown_look` is a look that stands beside the comparison.

    It is an earlier one if anything has changed since.
    """
    judgement = compared.judgement
    changed = changed_findings(study, judgement)
    signed = study.lock.signed
    is_as_signed = not changed and signed is not None and signed["result"]["selected"] == judgement.selected
    predictions = [np.ascontiguousarray(own) for own in judgement.verdict.predictions.values()]
    key = digest_of(list(compared.runs), study.protocol.document.get("candidates"), *predictions)
    return leading_first(
        judgement.selected,
        audit_study(study).findings,
        study.remembered(key, lambda: [*on_predictions(study, judgement), *_score_drift(study, compared)]),
        look_findings(study, shown_look if is_as_signed else None),
        changed,
        _unstable(study, judgement),
    )


def findings_on_test(
    study: Study, judgement: Judgement, compared: Compared | None, look: int
) -> list[Finding]:
    return leading_first(
        judgement.selected,
        audit_study(study).findings,
        on_predictions(study, judgement),
        _score_drift_on_test(study, judgement, compared) if compared else (),
        look_findings(study, look),
        _unstable(study, compared.judgement) if compared else (),
    )


def leading_first(selected: str | None, *groups: Iterable[Finding]) -> list[Finding]:
    """Those on the data, then those on the selected candidate, then the rest."""
    findings = (finding for group in groups for finding in group)
    return sorted(findings, key=lambda own: (own.candidate is not None, own.candidate != selected))


def on_predictions(study: Study, judgement: Judgement) -> list[Finding]:
    checks, verdict = PredictionChecks(study, judgement), judgement.verdict
    names = [name for name in verdict.predictions if name != BASELINE or name == judgement.selected]
    return [
        *few_records(study, judgement),
        *(finding for name in names for finding in checks.findings(name)),
        *checks.level(),
    ]


def _unstable(study: Study, judgement: Judgement) -> Iterable[Finding]:
    rivals = [own.name for own in judgement.candidates if own.status == "ok" and not own.out_of_bounds]
    return unstable(study, judgement.selected, rivals) if judgement.selected else ()


def _rates(judgement: Judgement, name: str) -> Array:
    return judgement.holdout.observed.rates(judgement.verdict.predictions[name])


def _score_drift(study: Study, compared: Compared) -> Iterator[Finding]:
    """Records that are dealt at random cannot drift."""
    judgement, name = compared.judgement, compared.judgement.selected
    if name is None or study.protocol.partitions.is_random or judgement.holdout.place != "validation":
        return
    if len(on_fit := compared.runs[name].on_fit) and np.isfinite(on_fit).all():
        before = Observed.of(study.cohort.records).take(study.train).rates(on_fit)
        evidence = min(judgement.verdict.evidence.clusters.count, study.cohort.cluster_count(study.train))
        if (shift := score_shift(before, _rates(judgement, name), evidence, must_move=True)).is_drift:
            yield shift.finding("validation", name)


def _score_drift_on_test(study: Study, judgement: Judgement, compared: Compared) -> Iterator[Finding]:
    name = judgement.selected
    if name is None or study.protocol.partitions.is_random:
        return
    before, after = (_rates(own, name) for own in (compared.judgement, judgement))
    evidence = min(own.verdict.evidence.clusters.count for own in (compared.judgement, judgement))
    is_refitted = study.resamples.fits_validation_finally or compared.holdout.place != "validation"
    if (shift := score_shift(before, after[:, : before.shape[1]], evidence, is_refitted)).is_drift:
        yield shift.finding("test", name)
