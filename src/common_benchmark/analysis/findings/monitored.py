"""How newer records differ from the study's: in each predictor, and in a model's score."""

from collections.abc import Iterator

import numpy as np

from ...core.failure import Failure
from ...core.records import Array, Category, Inputs
from ...partitions.split import VALIDATION
from ...study.portable import PortableModel
from ...study.study import Study
from ..sampling import sample_of
from .drift import Shift, predictor_shifts, score_shift

REFERENCE_RECORDS = 20_000


def unknown_inputs(study: Study, model: PortableModel) -> list[str]:
    """What a signed model reads, and the protocol no longer has as it was."""
    inputs = study.cohort.records.inputs

    def is_as_it_was(name: str) -> bool:
        is_category = model.ranges[name].levels is not None
        return name in inputs.columns and isinstance(inputs.columns[name], Category) == is_category

    return sorted(
        [
            *(name for name in model.ranges if not is_as_it_was(name)),
            *(set(model.outside) - inputs.outside.keys()),
        ]
    )


def shifts_of(study: Study, model: PortableModel, new: Inputs, rates: Array | None) -> Iterator[Shift]:
    """`rates` are the model's for the new records, if it could give them."""
    inputs, train, validation = study.cohort.records.inputs, study.train, study.split.rows(VALIDATION)
    # With no train, the outside model is known only by the records that it was compared on.
    before = train if len(train) else validation
    if not len(before):
        return
    # New records are taken to cluster as the study's do.
    clusters = max(len(new) * study.cohort.cluster_count(before) / len(before), 1)
    yield from predictor_shifts(inputs.take(before), new, min(clusters, study.cohort.cluster_count(before)))
    if rates is None or unknown_inputs(study, model):
        return
    is_held_out = len(validation) > 0 and not study.resamples.fits_validation_finally
    rows = validation if is_held_out and not model.outside else study.unsealed
    try:
        with np.errstate(all="ignore"):
            reference = model.fitted.rate(inputs.take(rows[sample_of(len(rows), REFERENCE_RECORDS)]))
    except Failure:
        return
    if len(reference := reference[np.isfinite(reference).reshape(len(reference), -1).all(axis=1)]):
        evidence = min(clusters, study.cohort.cluster_count(rows))
        yield score_shift(reference, rates, evidence, must_move=not (is_held_out or model.outside))
