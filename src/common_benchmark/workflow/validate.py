from ..cohort.leaks import rule_warnings
from ..partitions.assign import Assigner
from ..report.partitioning import counts_of, fold_warnings
from ..report.review import Review, in_words
from ..sources.extracting import stale_extracts
from ..study.opening import opened, read
from ..study.options import PROTOCOL, Location


def validate(protocol: Location = PROTOCOL, *, data: bool = True) -> Review:
    """Check the protocol and, unless `data` is false, its data.

    Raises InvalidInput with every fault found.
    """
    with opened(protocol, data) as (plan, database):
        counts, warnings = None, rule_warnings(plan)
        if data:
            reading, cohort = read(plan, database)
            split = Assigner(reading, cohort).split()
            counts, warnings = counts_of(cohort, split), cohort.warnings + fold_warnings(split)
    stated = plan.protocol
    return Review(
        name=stated.name,
        question=stated.question,
        parts=in_words(stated),
        candidates=list(stated.candidates),
        counts=counts,
        warnings=warnings + (stale_extracts(stated.data.extracts) if data else []),
    )
