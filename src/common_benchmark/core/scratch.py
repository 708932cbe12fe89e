"""Files that must not outlive the process, as they hold copies of the data."""

import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_paths: set[Path] = set()
ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


def _clean_up_and_end(number: int, _: object) -> None:
    for path in list(_paths):
        _remove(path)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


@contextmanager
def removed_afterwards(*paths: Path) -> Iterator[None]:
    """Also if the process is told to end, which Python would do with no cleaning up."""
    may_handle = threading.current_thread() is threading.main_thread()
    unhandled = [number for number in ENDINGS if may_handle and signal.getsignal(number) == signal.SIG_DFL]
    _paths.update(paths)
    for number in unhandled:
        signal.signal(number, _clean_up_and_end)
    try:
        yield
    finally:
        for path in paths:
            _remove(path)
        _paths.difference_update(paths)
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)
