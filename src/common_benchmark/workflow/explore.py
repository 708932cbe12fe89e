from ..core.problems import InvalidInput
from ..report.exploration import Exploration
from ..study.loading import open_study
from ..study.options import PROTOCOL, USUAL, Location, Options


def explore(protocol: Location = PROTOCOL, *, options: Options = USUAL) -> Exploration:
    """Describe the training records, and no others."""
    study = open_study(protocol, options)
    if not len(study.train):
        cause, fix = "this command describes train, and there is none", "add a train partition"
        raise InvalidInput(study.protocol.problem(("partitions",), cause, fix))
    return Exploration.of(study.protocol, study.to_describe.take(study.train))
