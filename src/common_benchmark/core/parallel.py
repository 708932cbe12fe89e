"""Run pieces of work side by side, however deeply they nest, on a fixed number of cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from threading import Condition, Lock, Thread, current_thread, local, main_thread
from typing import Any

SECONDS_DEAF = 0.1
LARGE = 1 << 17
_this_thread = local()
_limiting, _blas_limits = Lock(), ExitStack()
_blas_users = 0


@dataclass(eq=False)
class _Pool:
    count: int
    free: int
    changed: Condition = field(default_factory=Condition)


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def cores(count: int) -> Iterator[None]:
    """BLAS keeps to one thread inside, because its sums depend on how many it has."""
    with threads(count), _one_blas_thread():
        yield


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so it is lifted only when the last thread that needs it is done."""
    from threadpoolctl import threadpool_limits

    global _blas_users
    with _limiting:
        _blas_users += 1
        _blas_limits.enter_context(threadpool_limits(1, "blas"))  # anew, for any library loaded since
    try:
        yield
    finally:
        with _limiting:
            _blas_users -= 1
            if not _blas_users:
                _blas_limits.close()


@contextmanager
def threads(count: int) -> Iterator[None]:
    """For work that has no use for BLAS."""
    outer = getattr(_this_thread, "pool", None)
    _this_thread.pool = _Pool(count, count - 1) if count > 1 else None
    try:
        yield
    finally:
        _this_thread.pool = outer


def each[T, R](work: Callable[[T], R], items: Iterable[T], in_turn: bool = False) -> list[R]:
    """Results in order. If several items fail, the first one's error is raised, as a plain loop would.

    A thread keeps its core until its items are all begun, so no more are under way than there are cores.
    With `in_turn` only one is, and it may use all of them.
    """
    items, pool = list(items), getattr(_this_thread, "pool", None)
    if in_turn or pool is None or len(items) < 2:
        return [work(item) for item in items]
    batch = _Batch(work, items, pool)
    # The main thread only waits, so that it hears Ctrl-C.
    works_too = current_thread() is not main_thread()
    try:
        for _ in range(min(pool.count, len(items)) - works_too):
            Thread(target=batch.help, daemon=True).start()
        if works_too:
            batch.take_turns()
        batch.wait()
    except BaseException as interruption:
        batch.errors[-1] = interruption
        raise
    if batch.errors:
        raise batch.errors[min(batch.errors)]
    return [batch.results[position] for position in range(len(items))]


class _Batch[T, R]:
    def __init__(self, work: Callable[[T], R], items: list[T], pool: _Pool) -> None:
        self.work, self.waiting, self.pool, self.under_way = work, deque(enumerate(items)), pool, 0
        self.results: dict[int, R] = {}
        self.errors: dict[int, BaseException] = {}

    def has_more(self) -> bool:
        return bool(self.waiting) and not self.errors

    def is_done(self) -> bool:
        return not (self.has_more() or self.under_way)

    def take_turns(self) -> None:
        while turn := self._next_turn():
            try:
                self.results[turn[0]] = self.work(turn[1])
            except BaseException as error:
                self.errors[turn[0]] = error
            with self.pool.changed:
                self.under_way -= 1

    def _next_turn(self) -> tuple[int, T] | None:
        with self.pool.changed:
            if not self.has_more():
                self.pool.changed.notify_all()
                return None
            self.under_way += 1
            return self.waiting.popleft()

    def help(self) -> None:
        """If a core comes free while there is still something to do."""
        _this_thread.pool = pool = self.pool
        with pool.changed:
            pool.changed.wait_for(lambda: pool.free > 0 or not self.has_more())
            if not self.has_more():
                return
            pool.free -= 1
        self.take_turns()
        with pool.changed:
            pool.free += 1
            pool.changed.notify_all()

    def wait(self) -> None:
        """The caller's core serves others meanwhile."""
        with (pool := self.pool).changed:
            if self.is_done():
                return
            pool.free += 1
            pool.changed.notify_all()
            # On Windows, Ctrl-C does not break into an endless wait.
            while not pool.changed.wait_for(lambda: self.is_done() and pool.free > 0, SECONDS_DEAF):
                pass
            pool.free -= 1


def side_by_side(*works: Callable[[], Any], in_turn: bool = False) -> list[Any]:
    return each(lambda work: work(), works, in_turn)


def each_if_large[T, R](size: int, work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """For quick passes over `size` records, which seldom repay the start of a thread."""
    return each(work, items, in_turn=size < LARGE)
