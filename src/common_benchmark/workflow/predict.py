import numpy as np

from ..cohort.plan import as_value
from ..features.failure import Failure
from ..models.parallel import cores
from ..protocol.problems import CandidateError, Problem
from ..report.predictions import Predictions
from .compare import run_comparison
from .explain import fitted
from .judging import band_notes, unseen_levels, unseen_warnings
from .newer import Events, check_events_are_current, open_newer, rows_in_use
from .opening import opened
from .options import PROTOCOL, USUAL, Location, Options
from .outside import prediction_names
from .study import read_study


def predict(
    data: Location,
    protocol: Location = PROTOCOL,
    *,
    candidate: str | None = None,
    events: Events = None,
    options: Options = USUAL,
) -> Predictions:
    """Predict every record of `data`, in its order, with the selected candidate or the one named.

    `events` gives, by name, the files of events that go with `data`.
    """
    with opened(protocol) as (plan, database):
        study, reading, _ = read_study(plan, database, options)
        compared = None if candidate else run_comparison(study)
        (name,) = study.named([compared.selected() if compared else candidate or ""])
        uses = [use for use in plan.uses_by_part()["predictors"] if use.name not in study.cohort.dropped]
        uses += as_value([plan.protocol.task.exposure], "task", "exposure")
        new = open_newer(study, reading, data, uses, [name], events)
        inputs = new.every_input(study.cohort.dropped)
        if moment := next(
            (use.name for use in new.uses if use.name == plan.protocol.task.prediction_time), None
        ):
            check_events_are_current(
                study, new, events, np.fmax.reduce(np.asarray(new.columns.fetch(moment)))
            )
    rows = rows_in_use(study)
    model = fitted(study, name, rows)
    try:
        with cores(study.jobs):
            predictions = model.predict(inputs).reshape(len(inputs), -1)
        if len(lacking := inputs.ids[~np.isfinite(predictions).all(axis=1)]):
            raise Failure(
                f"its prediction is missing or not finite for {len(lacking):,} of the records",
                int(lacking[0]),
            )
    except Failure as failure:
        cause = f"{name} cannot predict: {failure.reason}"
        raise CandidateError(
            Problem(cause, file=str(data))
            if failure.record is None
            else new.index.problem(failure.record, cause, "")
        ) from None
    columns = [
        *new.index.ids_at(inputs.ids).items(),
        *zip(prediction_names(study.cohort), predictions.T, strict=True),
    ]
    warnings = unseen_warnings(unseen_levels(study.cohort.records.inputs.take(rows.fit), inputs))
    warnings += [f"{name}: {note}." for note in band_notes(model.empty_bands(inputs))]
    return Predictions(
        candidate=name,
        fingerprint=study.lock.fingerprint,
        columns=columns,
        warnings=[*warnings, *(compared.failures() if compared else ())],
    )
