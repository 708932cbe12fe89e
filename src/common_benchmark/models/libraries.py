"""Heavy libraries, imported late and one at a time."""

from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from threading import RLock
from typing import Any

from ..features.failure import Failure
from .base import Learner

_one_at_a_time = RLock()


def load(name: str) -> Any:
    with _one_at_a_time:
        try:
            return import_module(name)
        except OSError as error:
            raise Failure(
                f"{name} needs the system's OpenMP library ({error}); install it with "
                "`apt-get install libgomp1`, `dnf install libgomp` or `brew install libomp`"
            ) from None


def preload(learners: Iterable[Learner]) -> None:
    """Import what the learners need. One that cannot be imported fails its candidate later, with the cause."""
    for name in {name for learner in learners for part in learner.walk() for name in part.libraries}:
        with suppress(Failure):
            load(name)
