"""Run the checks of the data on a study's partitions."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ...core.parallel import cores, each
from ...core.records import Array
from ...core.stored import Stored
from ...partitions.split import NAMES, TEST, VALIDATION
from ...study.study import Study
from ..sampling import sample_of
from .drift import predictor_shifts
from .finding import Finding
from .leaks import joint_leak, leaks
from .proxies import proxies
from .repeats import repeats
from .skill import FEWEST_RECORDS, MOST_RECORDS
from .twins import twins


@dataclass(frozen=True)
class Audited(Stored):
    findings: list[Finding]
    checked: list[str]


def audit_study(study: Study) -> Audited:
    return study.remembered("audit", lambda: _audited(study))


def _audited(study: Study) -> Audited:
    protocol, checks = study.protocol, dict[str, Callable[[Study], Iterable[Finding]]]()
    if len(study.unsealed) >= FEWEST_RECORDS:
        checks["leaks"] = _leaks
        if protocol.protected:
            checks[f"stand-ins for {' or '.join(protocol.protected)}"] = _proxies
    # Out of time, meeting the same risks again is the point.
    if not study.is_out_of_time:
        checks |= {"copies of training records": _twins, "ids that occur in two partitions": _repeats}
    checks["drift"] = _drift
    with cores(study.jobs):
        found = each(lambda check: list(check(study)), checks.values())
    return Audited([finding for own in found for finding in own], list(checks))


def _leaks(study: Study) -> Iterable[Finding]:
    rows = study.unsealed[sample_of(len(study.unsealed), MOST_RECORDS)]
    records, clusters = study.cohort.records.take(rows), study.cohort.clusters[rows]
    return list(leaks(records, clusters)) or joint_leak(records, clusters)


def _proxies(study: Study) -> Iterable[Finding]:
    cohort, rows = study.cohort, study.unsealed
    protected = {name: cohort.side[name][rows] for name in study.protocol.protected}
    return proxies(cohort.records.inputs.take(rows), protected, cohort.clusters[rows])


def _sides(study: Study, later: Array, name: str) -> tuple[Array, Array, tuple[str, str]]:
    """Train and the `later` rows, or if there are none, the two sides of a fold."""
    if len(later) or not study.split.folds:
        return study.train, later, ("train", name)
    fold = study.split.folds[0]
    return study.train[fold.fit], study.train[fold.held], ("the other folds", "the first fold")


def _twins(study: Study) -> Iterable[Finding]:
    inputs, ids, split = study.cohort.records.inputs, study.cohort.index.ids, study.split
    keys = {name: texts[inputs.ids] for name, texts in ids.items() if len(ids) > 1}
    # The seal hides a test record's history, without which it cannot be told from others.
    later = split.rows(VALIDATION) if study.cohort.history else split.rows(VALIDATION, TEST)
    return twins(inputs, *_sides(study, later, "validation or test"), keys)


def _repeats(study: Study) -> Iterable[Finding]:
    return repeats(study, *_sides(study, study.split.rows(VALIDATION), "validation"))


def _drift(study: Study) -> Iterable[Finding]:
    """One finding for each column, from validation if it shows there."""
    cohort, inputs = study.cohort, study.cohort.records.inputs
    train, clusters = inputs.take(study.train), cohort.cluster_count(study.train)
    drifted: dict[str, Finding] = {}
    for code in (VALIDATION, TEST):
        if len(rows := study.split.rows(code)) and len(train):
            shown = train.only(name for name in train.columns if code != TEST or name not in cohort.history)
            for shift in predictor_shifts(
                shown, inputs.take(rows), min(cohort.cluster_count(rows), clusters)
            ):
                if shift.is_drift:
                    drifted.setdefault(shift.column, shift.finding(NAMES[code]))
    return drifted.values()
