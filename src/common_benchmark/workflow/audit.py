from ..analysis import audit as checks
from ..partitions.split import NAMES, TEST, TRAIN, VALIDATION
from ..report.audit import Audit
from .options import PROTOCOL, USUAL, Location, Options
from .study import Study, open_study


def audit(protocol: Location = PROTOCOL, *, options: Options = USUAL) -> Audit:
    """Look for leaks, proxies of protected columns, twins across partitions, and drift."""
    return audit_study(open_study(protocol, options))


def audit_study(study: Study) -> Audit:
    cohort, split, protocol = study.cohort, study.split, study.protocol
    records, inputs, unsealed = cohort.records, cohort.records.inputs, split.rows(TRAIN, VALIDATION)
    clusters = cohort.clusters[unsealed]
    findings = list(checks.leaks(records.take(unsealed), clusters))
    checked = ["leaks"] if len(unsealed) >= checks.FEWEST_RECORDS else []
    if protected := {
        name: cohort.side[name][unsealed] for name, why in protocol.withheld.items() if why == "protected"
    }:
        findings += checks.proxies(inputs.take(unsealed), protected, clusters)
        checked.append(f"proxies of {', '.join(protected)}")
    # Out of time, meeting the same risks again is the point.
    if protocol.partitions.method != "time":
        keys = {
            name: texts[inputs.ids] for name, texts in cohort.index.ids.items() if len(cohort.index.ids) > 1
        }
        later, sides = split.rows(VALIDATION, TEST), ("train", "validation or test")
        earlier = study.train
        if not len(later) and split.folds:
            earlier, later, sides = (
                study.train[split.folds[0].fit],
                study.train[split.folds[0].held],
                ("the other folds", "the first fold"),
            )
        findings += checks.twins(inputs, earlier, later, sides, keys)
        checked.append("twins across partitions")
    drifted: dict[str | None, checks.Finding] = {}
    for code in (VALIDATION, TEST):
        if len(rows := split.rows(code)) and len(study.train):
            evidence = min(cohort.cluster_count(rows), cohort.cluster_count(study.train))
            drifted = {
                f.column: f
                for f in checks.drift(inputs.take(study.train), inputs.take(rows), NAMES[code], evidence)
            } | drifted
    return Audit(
        fingerprint=study.lock.fingerprint,
        findings=[*findings, *drifted.values()],
        checked=[*checked, "drift"],
        warnings=cohort.warnings,
    )
