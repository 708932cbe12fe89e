"""What is wrong, where, and what to do about it."""

from collections.abc import Iterable
from dataclasses import dataclass

type Key = tuple[str | int, ...]


@dataclass(frozen=True)
class Problem:
    cause: str
    fix: str = ""
    file: str | None = None
    line: int | None = None
    key: Key = ()

    @property
    def place(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line) if part is not None)

    @property
    def dotted_key(self) -> str:
        return ".".join(map(str, self.key))

    def __str__(self) -> str:
        head = ": ".join(part for part in (self.place, self.dotted_key, self.cause) if part)
        return f"{head}\n  fix: {self.fix}" if self.fix else head


class BenchmarkError(Exception):
    """Problems that stop a command."""

    exit_code = 2

    def __init__(self, *problems: Problem) -> None:
        self.problems = tuple(dict.fromkeys(problems))
        super().__init__(*self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class InvalidInput(BenchmarkError):
    """The arguments, the protocol or the data are not valid."""


class LockError(BenchmarkError):
    """The lock is missing or does not match, or a further look at test was refused."""

    exit_code = 3


class CandidateError(BenchmarkError):
    """The candidate that a command needs has failed."""

    exit_code = 4


class NothingSelected(BenchmarkError):
    """A command needs the selected candidate, and none is inside the bounds."""

    exit_code = 1


class Fault(Exception):
    """A cause and its cure, raised where the place is not known. The caller adds the place."""

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(cause, fix)
        self.cause, self.fix = cause, fix


def stop_on(problems: Iterable[Problem]) -> None:
    if found := list(problems):
        raise InvalidInput(*found)
