import numpy as np

from ..cohort.plan import as_value
from ..core.failure import Failure
from ..core.parallel import cores
from ..core.problems import CandidateError, Problem
from ..report.predictions import Predictions
from ..study.comparing import run_comparison
from ..study.loading import read_study
from ..study.newer import Events, check_events_are_current, open_newer
from ..study.opening import opened
from ..study.options import PROTOCOL, USUAL, Location, Options
from ..study.outside import prediction_names
from ..study.unseen import band_notes, unseen_levels, unseen_warnings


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
        (name,) = study.candidates.named([compared.selected() if compared else candidate or ""])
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
    rows = study.resamples.in_use
    model = study.fitted(name, rows)
    try:
        with cores(study.jobs):
            predictions = model.predict(inputs).reshape(len(inputs), -1)
        if len(lacking := inputs.ids[~np.isfinite(predictions).all(axis=1)]):
            raise Failure(
                f"its prediction is missing or not finite for {len(lacking):,} of the records",
                record=int(lacking[0]),
            )
    except Failure as failure:
        cause = f"{name} cannot predict: {failure}"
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
