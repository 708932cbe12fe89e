"""What every kind of candidate is: a Learner before it has seen records, and a Fitted after."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal

from ..core.records import Array, Inputs, Records
from ..core.stored import Stored
from ..partitions.resample import Folds
from ..scoring.metric import Metric

type Settings = dict[str, Any]
type Directions = Mapping[str, Literal["increasing", "decreasing"]]
DIRECTIONS = {"increasing": 1, "decreasing": -1}


@dataclass(frozen=True)
class Point(Stored):
    """The score on the folds under some settings."""

    settings: Settings
    held_out: float | None
    fitting: float | None = None


@dataclass(frozen=True)
class Trial:
    """What the folds say of one learner's open settings."""

    points: tuple[Point, ...]
    chosen: int
    loss: float
    settings: Settings = field(default_factory=dict)  # chosen too, and the same at every point
    share: float = 1.0  # of the records, that were held out in turn


@dataclass(frozen=True)
class Curve(Stored):
    metric: str
    points: tuple[Point, ...]
    chosen: int
    part: str = ""
    share: float = 1.0  # of the fitting records, that were held out in turn

    @property
    def is_like_for_like(self) -> bool:
        """Whether the fitting error is of the same records as the held-out error."""
        return self.share == 1


@dataclass(frozen=True)
class Description(Stored):
    size: str = ""
    tuned: Settings = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # warnings about this fit
    curves: tuple[Curve, ...] = ()

    def of_part(self, part: str) -> Description:
        tuned = {f"{part}.{name}": value for name, value in self.tuned.items()}
        curves = tuple(replace(curve, part=part) for curve in self.curves)
        return Description(self.size, tuned, tuple(f"{part}: {note}" for note in self.notes), curves)

    def __add__(self, other: Description) -> Description:
        size = " + ".join(filter(None, (self.size, other.size)))
        return Description(
            size, self.tuned | other.tuned, self.notes + other.notes, self.curves + other.curves
        )


@dataclass(frozen=True)
class Outside:
    """An external candidate, and the column of the data that holds its predictions, if one does."""

    candidate: str
    column: str | None


def totals(rates: Array, inputs: Inputs) -> Array:
    return rates if inputs.exposure is None else rates * inputs.exposure


class Fitted(Stored, ABC):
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

    def models_inside(self) -> Iterable[Fitted]:
        return ()

    def nested(self) -> Iterator[Fitted]:
        yield self
        for model in self.models_inside():
            yield from model.nested()

    def predictors(self) -> set[str]:
        """Those that can change a prediction."""
        return {name for model in self.models_inside() for name in model.predictors()}

    def stand_ins(self, inputs: Inputs) -> dict[str, int]:
        """What is predicted as something else for want of fitting records, with the inputs that have it."""
        return {said: n for model in self.models_inside() for said, n in model.stand_ins(inputs).items()}

    def parts(self, records: Records) -> Iterator[tuple[str, Fitted, Records]]:
        """The plain models inside, each with the records as it saw them."""
        yield "", self, records


class Learner(ABC):
    """Frozen settings. One that leaves some open says so, and `Tuned` runs its `trial` on the folds."""

    effort: ClassVar[int] = 1  # a rough measure of its time, by which the slowest fits start first
    runs_code: ClassVar[bool] = False  # that the protocol names

    @property
    def libraries(self) -> tuple[str, ...]:
        """Imported before any fit starts, so that threads do not race to import them."""
        return ()

    @abstractmethod
    def fit(self, records: Records, folds: Folds) -> Fitted: ...

    @property
    def is_open(self) -> bool:
        return False

    def check(self, records: Records) -> None:  # noqa: B027
        """Raise Failure if the outcomes do not suit, before any fold does so with only its own count."""

    def trial(self, records: Records, folds: Folds, metric: Metric) -> Trial:
        """Try values of the open settings on the folds. Only a learner that `is_open` is asked."""
        raise NotImplementedError

    def trial_and_fit(self, records: Records, folds: Folds, metric: Metric) -> tuple[Trial, Fitted | None]:
        """With the fit at the chosen settings, if that can be had on the way."""
        return self.trial(records, folds, metric), None

    def settled(self, step: Settings) -> Learner:
        return replace(self, **step) if step else self  # type: ignore[type-var]

    def inner(self) -> tuple[Learner, ...]:
        return ()

    def private_values(self, records: Records, rows: Array) -> list[object]:
        """What only this learner reads, and the fingerprint therefore leaves out."""
        return []

    def externals(self) -> tuple[Outside, ...]:
        """The predictions made elsewhere on which it rests."""
        return tuple(outside for learner in self.inner() for outside in learner.externals())

    def walk(self) -> Iterator[Learner]:
        yield self
        for learner in self.inner():
            yield from learner.walk()
