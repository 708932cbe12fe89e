"""The unit of work, for the cache, for threads and for Dask alike."""

import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Lock
from weakref import WeakValueDictionary

import numpy as np

from ..core.failure import Failure
from ..core.libraries import load
from ..core.records import Array, Records
from ..core.stored import Stored
from ..models.base import Description, Fitted, Learner, totals
from ..partitions.resample import Resample


@dataclass(frozen=True, eq=False)
class Run(Stored):
    predictions: Array
    on_fit: Array  # predictions for the fitting records; a fold's run has none
    description: Description
    seconds: float
    stand_ins: Mapping[str, int] = field(default_factory=dict)  # with the scored records in each


_taking, _taken = Lock(), WeakValueDictionary[tuple[Records, Resample], Records]()


def fitting_records(records: Records, resample: Resample) -> Records:
    """Fits that run at the same time share one copy."""
    with _taking:
        if (found := _taken.get((records, resample))) is None:
            found = _taken[records, resample] = records.take(resample.fit)
        return found


def preload(learners: Iterable[Learner]) -> None:
    """Import what the learners need.

    One that cannot be imported fails its candidate later, with the cause.
    """
    for name in {name for learner in learners for part in learner.walk() for name in part.libraries}:
        with suppress(Failure):
            load(name)


def run(
    learner: Learner, records: Records, resample: Resample, fitted: Fitted | None = None
) -> tuple[Run, Fitted] | Failure:
    """Fit, unless `fitted` is given, and predict. The scored rows go in without their outcomes."""
    start, fitting = time.perf_counter(), fitting_records(records, resample)
    try:
        fitted = fitted or learner.fit(fitting, resample.folds)
        scored = records.inputs.take(resample.score)
        predictions = fitted.predict(scored) if len(scored) else records.outcome[:0]
        seconds = time.perf_counter() - start
        on_fit = records.outcome[:0]
        if len(fitting) and resample.is_kept:
            on_fit = totals(fitted.fitted_rate(fitting.inputs), fitting.inputs)
    except Failure as failure:
        return failure
    except MemoryError:
        return Failure("it ran out of memory; use fewer terms, a smaller --jobs, or eligibility.sample")
    except np.linalg.LinAlgError as error:
        return Failure(f"the fit broke down ({error}); rescale very large values, or remove collinear terms")
    except Exception as error:
        if type(error).__name__ != "LightGBMError":  # by name, as LightGBM may not be imported
            raise
        return Failure(
            f"LightGBM cannot fit these records ({str(error).strip().split(' at /')[0]}); use more records"
        )
    return Run(predictions, on_fit, fitted.describe(), seconds, fitted.stand_ins(scored)), fitted
