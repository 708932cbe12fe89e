"""What every kind of candidate is: a Learner before it has seen records, and a Fitted after."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..cohort.records import Array, Inputs, Records
from ..partitions.split import Folds

Settings = dict[str, Any]
# Predicted rates for some inputs, at each of the given steps of a ladder.
Path = Callable[[Inputs, Sequence[int]], Iterable[Array]]


@dataclass(frozen=True)
class Point:
    """The score on the folds under some settings."""

    settings: Settings
    held_out: float | None
    fitting: float | None = None


@dataclass(frozen=True)
class Curve:
    metric: str
    points: tuple[Point, ...]
    chosen: int
    part: str = ""


@dataclass(frozen=True)
class Description:
    size: str = ""
    tuned: Settings = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # warnings about this fit
    curves: tuple[Curve, ...] = ()

    def of_part(self, part: str) -> "Description":
        tuned = {f"{part}.{name}": value for name, value in self.tuned.items()}
        curves = tuple(replace(curve, part=part) for curve in self.curves)
        return Description(self.size, tuned, tuple(f"{part}: {note}" for note in self.notes), curves)

    def __add__(self, other: "Description") -> "Description":
        size = " + ".join(filter(None, (self.size, other.size)))
        return Description(
            size, self.tuned | other.tuned, self.notes + other.notes, self.curves + other.curves
        )


def totals(rates: Array, inputs: Inputs) -> Array:
    return rates if inputs.exposure is None else rates * inputs.exposure


class Fitted(ABC):
    """A model gives rates, so twice the exposure always gives twice the prediction."""

    @abstractmethod
    def rate(self, inputs: Inputs) -> Array: ...

    @abstractmethod
    def describe(self) -> Description: ...

    def predict(self, inputs: Inputs) -> Array:
        return totals(self.rate(inputs), inputs)

    def fitted_rate(self, inputs: Inputs) -> Array:
        """`rate` for exactly the records of the fit, which some models know already."""
        return self.rate(inputs)

    def parts(self, records: Records) -> Iterator[tuple[str, "Fitted", Records]]:
        """The plain models inside, each with the records as it saw them."""
        yield "", self, records


class Learner(ABC):
    """Frozen settings. One with an open setting lists a `ladder` of values, and `Tuned` picks among them."""

    # Imported before any fit starts, so that threads do not race to import them.
    libraries: tuple[str, ...] = ()

    @abstractmethod
    def fit(self, records: Records, folds: Folds) -> Fitted: ...

    @property
    def is_open(self) -> bool:
        return False

    def check(self, records: Records) -> None:  # noqa: B027
        """Raise Failure if the outcomes do not suit, before any fold does so with only its own count."""

    def ladder(self, records: Records) -> list[Settings]:
        """The values to try, from the simplest model to the most flexible."""
        return [{}]

    def path(self, records: Records, ladder: list[Settings]) -> Path:
        """Fit every step of the ladder, sharing what work can be shared."""
        fits = [self.settled(step).fit(records, ()) for step in ladder]
        return lambda inputs, steps: (fits[step].rate(inputs) for step in steps)

    def settled(self, step: Settings) -> "Learner":
        return replace(self, **step) if step else self  # type: ignore[type-var]

    def inner(self) -> tuple["Learner", ...]:
        return ()

    def walk(self) -> Iterator["Learner"]:
        yield self
        for learner in self.inner():
            yield from learner.walk()
