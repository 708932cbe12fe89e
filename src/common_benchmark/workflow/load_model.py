from pathlib import Path
from typing import Any

from ..core.parallel import core_count, cores
from ..report.predictions import Predictions
from ..sources.database import Database
from ..study.model_file import read_model
from ..study.newer import GivenEvents, NewFiles
from ..study.options import USUAL, Location, Options
from ..study.predicting import ModelInUse


class SavedModel:
    """A model from a file. `origin` says which study, candidate, settings and libraries made it."""

    def __init__(self, used: ModelInUse) -> None:
        self._used, self.origin = used, used.model.origin

    def predict(
        self, data: Any, *, events: GivenEvents = None, rate: bool = False, options: Options = USUAL
    ) -> Predictions:
        """Predict every record of `data`, a path or a pandas data frame, in its order."""
        files = NewFiles.of(data, events)
        files.check_names(self._used.protocol.data.events)
        with Database() as database, cores(options.jobs or core_count()):
            return Predictions.of(self._used, self._used.predict(files, database, None, rate))


def load_model(file: Location) -> SavedModel:
    """Read a file that `save` wrote. It runs no code, and reads no other file."""
    model = read_model(Path(file))
    notice = (
        f"The model is {model.name}, "
        f"of the study {model.origin['study']} with fingerprint {model.origin['fingerprint']}."
    )
    return SavedModel(ModelInUse(model, Path(file), notice, is_from_file=True))
