"""How the work is done. None of this changes a score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os import PathLike

type Location = str | PathLike[str]
PROTOCOL = "protocol.yaml"


@dataclass(frozen=True)
class Options:
    """For the functions that fit or use the cache."""

    jobs: int | None = None  # None: all cores
    scheduler: str | None = None  # a Dask scheduler's address
    cache: bool = True
    allow_code: bool = False  # whether `python` candidates may run
    progress: Callable[[int, int], None] | None = None  # called with the fits done, and their number


USUAL = Options()


def as_names(names: Sequence[str]) -> Sequence[str]:
    """In Python, one name may stand for a list of one."""
    return [names] if isinstance(names, str) else names
