from ..report.exploration import Exploration
from .options import PROTOCOL, USUAL, Location, Options
from .study import open_study


def explore(protocol: Location = PROTOCOL, *, options: Options = USUAL) -> Exploration:
    """Describe the training records, and no others."""
    study = open_study(protocol, options)
    return Exploration.of(study.protocol, study.need_train())
