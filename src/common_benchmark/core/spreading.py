"""Fits that may run anywhere: on this machine's cores, or on a cluster's workers."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from .parallel import each
from .records import Records

type Dispatch = Callable[[Callable[[Records, Any], Any], Records, list[Any]], list[Any]]
_dispatch: ContextVar[Dispatch | None] = ContextVar("dispatch", default=None)


@contextmanager
def dispatched_by(dispatch: Dispatch) -> Iterator[None]:
    outer = _dispatch.set(dispatch)
    try:
        yield
    finally:
        _dispatch.reset(outer)


def spread[T, R](
    work: Callable[[Records, T], R], records: Records, items: Iterable[T], in_turn: bool = False
) -> list[R]:
    """As `each`. `work` may be sent elsewhere, so it should not hold the records itself."""
    items = list(items)
    if len(items) > 1 and (dispatch := _dispatch.get()):
        return dispatch(work, records, items)
    return each(lambda item: work(records, item), items, in_turn)
