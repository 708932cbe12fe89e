"""Run the units of work on a Dask cluster."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..core.failure import Failure
from ..core.parallel import cores
from ..core.problems import InvalidInput, Problem
from ..core.records import Records
from ..models.base import Fitted, Learner
from ..partitions.resample import Resample
from .cache import code_digest
from .codec import Encoder, Unstorable
from .run import Run, preload, run

SECONDS_TO_ANSWER = 10
SECONDS_WITHOUT_WORKERS = 30
TRIES = 3
Outcome = tuple[Run, Fitted | None] | Failure


@dataclass(frozen=True, eq=False)
class _Batch:
    """Goes to each worker once. A task is then only a position in it."""

    records: Records
    fits: list[tuple[Learner, Resample]]


def _run_fit(batch: _Batch, position: int) -> Outcome:
    from distributed import get_worker

    learner, resample = batch.fits[position]
    preload([learner])
    with cores(get_worker().state.nthreads):
        result = run(learner, batch.records, resample)
    if isinstance(result, Failure):
        return result
    try:
        Encoder().encode(result[1])
    except Unstorable:
        return result[0], None
    return result


def run_on_cluster(
    address: str, records: Records, fits: list[tuple[Learner, Resample]], keep: Callable[[int, Outcome], None]
) -> None:
    def refuse(cause: str, fix: str) -> InvalidInput:
        return InvalidInput(Problem(cause, fix, key=("--scheduler",)))

    try:
        import distributed
    except ImportError:
        raise refuse(
            "Dask is not installed", 'install this package with its extra, as in pip install ".[dask]"'
        ) from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = distributed.Client(address, timeout=SECONDS_TO_ANSWER, set_as_default=False)
    except (OSError, ValueError, TimeoutError):
        raise refuse(
            f"no Dask scheduler answers at {address}",
            "start one with `dask scheduler`, and give the address that it prints",
        ) from None
    waiting = set(range(len(fits)))
    with client:
        for _ in range(TRIES):
            try:
                client.wait_for_workers(1, timeout=SECONDS_WITHOUT_WORKERS)
                if set(client.run(code_digest, on_error="ignore").values()) != {code_digest()}:
                    raise refuse(
                        "the workers' versions of benchmark or its libraries differ from these",
                        "install the same on all",
                    )
                _dispatch(client, _Batch(records, fits), waiting, keep)
            except (TimeoutError, OSError, RuntimeError):
                break
            if not waiting:
                return
    raise refuse(
        f"the cluster at {address} has no workers, or keeps losing them",
        f"start one with `dask worker {address}`, and run again",
    )


def _dispatch(client: Any, batch: _Batch, waiting: set[int], keep: Callable[[int, Outcome], None]) -> None:
    """Leaves in `waiting` the fits that were lost with the last copy of the records."""
    from distributed import KilledWorker, as_completed

    (shared,) = client.scatter([batch], broadcast=True, hash=False)
    futures = {
        client.submit(_run_fit, shared, position, pure=False, priority=-position): position
        for position in sorted(waiting)
    }
    for future in as_completed(futures, loop=client.loop, raise_errors=False):
        if future.status in ("finished", "error"):
            try:
                keep(futures[future], future.result())
            except KilledWorker:
                keep(
                    futures[future], Failure("every worker that ran it died, most likely for lack of memory")
                )
            waiting.remove(futures[future])
