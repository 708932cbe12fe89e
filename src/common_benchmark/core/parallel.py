"""Run pieces of work side by side, however deeply they nest, on a fixed number of cores."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from threading import Semaphore, Thread, local
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")
SECONDS_DEAF = 0.1
_this_thread = local()


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def cores(count: int) -> Iterator[None]:
    """BLAS keeps to one thread inside, because its sums depend on how many it has."""
    from threadpoolctl import threadpool_limits

    outer = getattr(_this_thread, "pool", None)
    _this_thread.pool = (count, Semaphore(count - 1)) if count > 1 else None
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        _this_thread.pool = outer


def each(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Results in order. If several items fail, the first one's error is raised, as a plain loop would."""
    items, pool = list(items), getattr(_this_thread, "pool", None)
    if pool is None or len(items) < 2:
        return [work(item) for item in items]
    count, free_cores = pool
    waiting = iter(enumerate(items))
    results: dict[int, R] = {}
    errors: dict[int, BaseException] = {}

    def take_turns() -> None:
        _this_thread.pool = pool
        with free_cores:
            while not errors and (turn := next(waiting, None)):
                try:
                    results[turn[0]] = work(turn[1])
                except BaseException as error:
                    errors[turn[0]] = error

    threads = [Thread(target=take_turns, daemon=True) for _ in range(min(count, len(items)))]
    free_cores.release()  # this thread only waits
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            while thread.is_alive():  # on Windows, Ctrl-C does not break into an endless wait
                thread.join(SECONDS_DEAF)
    except BaseException as interruption:
        errors[-1] = interruption
        raise
    while not free_cores.acquire(timeout=SECONDS_DEAF):
        pass
    if errors:
        raise errors[min(errors)]
    return [results[position] for position in range(len(items))]


def side_by_side(*works: Callable[[], Any]) -> list[Any]:
    return each(lambda work: work(), works)
