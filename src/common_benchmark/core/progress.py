"""How far the reading of a file has come, for a terminal to show."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event, Thread

type Listener = Callable[[str, float], None]  # takes the file's name, and the share that is read
SECONDS_BETWEEN = 0.1
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    outer = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(outer)


def is_watched() -> bool:
    return _listener.get() is not None


@contextmanager
def watched(name: str, first: float, last: float, share: Callable[[], float]) -> Iterator[None]:
    """One step of reading, which runs from `first` to `last`. Another thread asks it for its own `share`."""
    if (listener := _listener.get()) is None:
        yield
        return
    is_over = Event()

    def watch() -> None:
        while not is_over.wait(SECONDS_BETWEEN):
            listener(name, first + (last - first) * min(max(share(), 0), 1))

    (watcher := Thread(target=watch, daemon=True)).start()
    try:
        yield
    finally:
        is_over.set()
        watcher.join()
    listener(name, last)
