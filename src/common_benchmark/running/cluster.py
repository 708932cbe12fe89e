"""Run the units of work on a Dask cluster."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ..core.failure import Failure
from ..core.parallel import cores
from ..core.problems import InvalidInput, Problem
from ..core.records import Records
from ..core.spreading import dispatched_by
from ..models.base import Fitted, Learner
from ..partitions.resample import Resample
from .cache import code_digest
from .codec import Encoder, Unstorable
from .run import Run, fitting_records, preload, run

SECONDS_TO_ANSWER = 10
SECONDS_WITHOUT_WORKERS = 30
TRIES = 3
KILLED = "every worker that ran it died, most likely for lack of memory"
type Outcome = tuple[Run, Fitted | None] | Failure


@dataclass(frozen=True, eq=False)
class _Batch:
    """Goes to each worker once. A task is then only a position in it."""

    records: Records
    fits: list[tuple[Learner, Resample]]


class _Lost(Exception):
    """A task's records went down with their worker."""


@dataclass(frozen=True, eq=False)
class _Source:
    """Where a task finds its records: they are a job's fitting records, unless they were sent apart."""

    batch_key: str
    position: int
    sent_key: str | None = None


@contextmanager
def _on_worker(batch: _Batch, source: _Source, records: Records) -> Iterator[None]:
    from distributed import get_worker

    preload([batch.fits[source.position][0]])
    with cores(get_worker().state.nthreads), dispatched_by(partial(_as_tasks, source, records)):
        yield


def _as_tasks(
    source: _Source, known: Records, work: Callable[[Records, Any], Any], records: Records, items: list[Any]
) -> list[Any]:
    """Each fold or grid point is a task of its own, and this one gives up its thread while it waits."""
    from distributed import Future, KilledWorker, worker_client

    with worker_client() as client:
        sent = Future(source.sent_key, client) if source.sent_key else None
        if records is not known:  # as for a part of a model, or a transformed outcome
            (sent,) = client.scatter([records], hash=False)
            source = replace(source, sent_key=sent.key)
        batch, first = Future(source.batch_key, client), -source.position
        futures = [
            client.submit(
                _run_piece, batch, source, sent, partial(_on, work, item), pure=False, priority=first
            )
            for item in items
        ]
        try:
            results = [future.result() for future in futures]
        except KilledWorker:
            raise Failure(KILLED) from None
        except CancelledError:
            raise _Lost from None
    for result in results:
        if isinstance(result, Failure):
            raise result
    return results


def _on(work: Callable[[Records, Any], Any], item: Any, records: Records) -> Any:
    return work(records, item)


def _run_piece(batch: _Batch, source: _Source, sent: Records | None, work: Callable[[Records], Any]) -> Any:
    records = fitting_records(batch.records, batch.fits[source.position][1]) if sent is None else sent
    with _on_worker(batch, source, records):
        try:
            return work(records)
        except Failure as failure:
            return failure


def _run_fit(batch: _Batch, source: _Source) -> Outcome:
    learner, resample = batch.fits[source.position]
    with _on_worker(batch, source, fitting_records(batch.records, resample)):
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
    except OSError, ValueError, TimeoutError:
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
            except TimeoutError, OSError, RuntimeError:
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
        client.submit(
            _run_fit, shared, _Source(shared.key, position), pure=False, priority=-position
        ): position
        for position in sorted(waiting)
    }
    for future in as_completed(futures, loop=client.loop, raise_errors=False):
        if future.status in ("finished", "error"):
            try:
                keep(futures[future], future.result())
            except KilledWorker:
                keep(futures[future], Failure(KILLED))
            except _Lost:
                continue
            waiting.remove(futures[future])
