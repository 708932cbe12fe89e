from collections.abc import Collection
from pathlib import Path
from typing import Any

from ..core.parallel import core_count, cores
from ..core.problems import InvalidInput, Problem
from ..protocol.load import draft_protocol
from ..report.predictions import Predictions
from ..sources.database import Database
from ..study.loading import open_study
from ..study.newer import GivenEvents, NewFiles, looks_back
from ..study.options import PROTOCOL, USUAL, Location, Options
from ..study.signing import model_in_use
from .load_model import load_model


def predict(
    data: Any,
    protocol: Location = PROTOCOL,
    *,
    model: Location | None = None,
    candidate: str | None = None,
    events: GivenEvents = None,
    rate: bool = False,
    options: Options = USUAL,
) -> Predictions:
    """Predict every record of `data`, a path or a data frame, in its order.

    The model is that of the file `model`, else the named candidate, else the signed one, else the selected
    one. `events` gives, by name, the files of events that go with `data`. With `rate`, it predicts for one
    unit of exposure.
    """
    if model is not None:
        if candidate or protocol != PROTOCOL:
            cause = "a model file needs no protocol, and has one candidate"
            raise InvalidInput(Problem(cause, "give --model alone, or leave it out", key=("--model",)))
        return load_model(model).predict(data, events=events, rate=rate, options=options)
    used, files, study = model_in_use(protocol, candidate, options), NewFiles.of(data, events), None
    if looks_back(used.protocol):  # the study's files then give the history, so they must be the locked ones
        study = open_study(protocol, options, with_candidates=False).protocol
    files.check_names({*used.protocol.data.events, *_events_of(protocol, files)})
    with Database() as database, cores(options.jobs or core_count()):
        return Predictions.of(used, used.predict(files, database, study, rate))


def _events_of(protocol: Location, files: NewFiles) -> Collection[str]:
    """It is no mistake to give events that the study has and the model does not read."""
    return draft_protocol(Path(protocol), with_candidates=False).protocol.data.events if files.events else ()
