"""Run the audit's checks on a study's partitions."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..partitions.split import NAMES, TEST, TRAIN, VALIDATION
from ..study.study import Study
from . import audit as checks
from .findings import Finding


@dataclass(frozen=True)
class Audited:
    findings: list[Finding]
    checked: list[str]


def audit_study(study: Study) -> Audited:
    cohort, unsealed = study.cohort, study.split.rows(TRAIN, VALIDATION)
    records, clusters = cohort.records.take(unsealed), cohort.clusters[unsealed]
    findings = list(checks.leaks(records, clusters))
    checked = ["leaks"] if len(unsealed) >= checks.FEWEST_RECORDS else []
    if protected := [name for name, why in study.protocol.withheld.items() if why == "protected"]:
        columns = {name: cohort.side[name][unsealed] for name in protected}
        findings += checks.proxies(records.inputs, columns, clusters)
        checked.append(f"proxies of {', '.join(protected)}")
    # Out of time, meeting the same risks again is the point.
    if not study.protocol.partitions.runs_forward:
        findings += _twins(study)
        checked.append("twins across partitions")
    return Audited([*findings, *_drift(study)], [*checked, "drift"])


def _twins(study: Study) -> Iterable[Finding]:
    inputs, ids, split = study.cohort.records.inputs, study.cohort.index.ids, study.split
    keys = {name: texts[inputs.ids] for name, texts in ids.items() if len(ids) > 1}
    # The seal hides a test record's history, without which it cannot be told from others.
    later = split.rows(VALIDATION) if study.cohort.history else split.rows(VALIDATION, TEST)
    if len(later) or not split.folds:
        return checks.twins(inputs, study.train, later, ("train", "validation or test"), keys)
    fold, sides = split.folds[0], ("the other folds", "the first fold")
    return checks.twins(inputs, study.train[fold.fit], study.train[fold.held], sides, keys)


def _drift(study: Study) -> Iterable[Finding]:
    """One finding for each column, from validation if it shows there."""
    cohort, train = study.cohort, study.cohort.records.inputs.take(study.train)
    drifted: dict[str | None, Finding] = {}
    for code in (VALIDATION, TEST):
        if len(rows := study.split.rows(code)) and len(train):
            evidence = min(cohort.cluster_count(rows), cohort.cluster_count(study.train))
            is_shown = (name for name in train.columns if code != TEST or name not in cohort.history)
            found = checks.drift(
                train.only(is_shown), cohort.records.inputs.take(rows), NAMES[code], evidence
            )
            drifted = {finding.column: finding for finding in found} | drifted
    return drifted.values()
