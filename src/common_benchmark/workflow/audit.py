from ..report.audit import Audit
from ..study.loading import open_study
from ..study.options import PROTOCOL, USUAL, Location, Options


def audit(protocol: Location = PROTOCOL, *, options: Options = USUAL) -> Audit:
    """Look for leaks, proxies of protected columns, records and ids that cross partitions, and drift."""
    return Audit.of(open_study(protocol, options))
