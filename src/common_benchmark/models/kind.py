"""What a kind of model is to a protocol: typed settings, their checks, and the learner that they give."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from keyword import iskeyword
from typing import ClassVar, Self

from ..core.problems import Key
from ..core.words import suggestion
from ..protocol.types import BASELINE, Candidate, Protocol
from ..scoring.catalog import primary_metric
from ..scoring.metric import Metric
from .base import Learner, Settings
from .baseline import Baseline
from .composite.estimated import Estimated
from .tuning import Tuned

MOST_GRID_POINTS = 1000
type SettingFault = tuple[Key, str, str]  # the key within the candidate, the cause, and the fix


@dataclass(frozen=True, kw_only=True)
class Kind(ABC):
    """An instance is a candidate's settings at one point of its grid, named as in the protocol."""

    model: ClassVar[str]  # its name in a protocol
    words: ClassVar[str]  # for a reader who does not know that name
    is_fitted_on_predictors: ClassVar[bool] = True
    can_be_part: ClassVar[bool] = True  # of frequency times severity
    can_be_blended: ClassVar[bool] = True

    @classmethod
    def grid(cls, candidate: Candidate) -> list[tuple[Settings, Self]]:
        """Each combination of the values to tune, with the settings that it makes."""
        points = [
            dict(zip(candidate.tune, values, strict=True)) for values in product(*candidate.tune.values())
        ]
        return [(point, cls.at(candidate, point)) for point in points]

    @classmethod
    def at(cls, candidate: Candidate, point: Settings) -> Self:
        settings = {**candidate.settings, **point}
        return cls(**{f"{key}_" if iskeyword(key) else key: value for key, value in settings.items()})

    def faults(self, context: Context) -> Iterable[SettingFault]:
        """What is wrong whatever the data."""
        return ()

    @abstractmethod
    def learner(self, context: Context) -> Learner: ...


@dataclass(frozen=True)
class Context:
    """Where a candidate stands: in a protocol, and perhaps inside another candidate."""

    kinds: Mapping[str, type[Kind]]
    protocol: Protocol
    name: str  # of the outermost candidate
    default_family: str
    dropped: Collection[str] = ()  # predictors, for being late
    tuning_metric: Metric | None = None  # None: the primary

    @property
    def metric(self) -> Metric:
        return self.tuning_metric or primary_metric(self.protocol)

    def kept(self, predictors: Iterable[str] | None) -> tuple[str, ...]:
        """Of these, or with None of all."""
        return tuple(name for name in predictors or self.protocol.predictors if name not in self.dropped)

    def faults(self, candidate: Candidate) -> Iterator[SettingFault]:
        for name in candidate.tune.keys() & {*candidate.settings, *candidate.settings.get("params", {})}:
            yield ("tune", name), f"{name} is both set and tuned", "keep one"
        if (points := math.prod(map(len, candidate.tune.values()))) > MOST_GRID_POINTS:
            yield ("tune",), f"the grid has {points:,} points", f"keep it to {MOST_GRID_POINTS:,}"
            return
        for _, settings in self.kinds[candidate.model].grid(candidate):
            yield from settings.faults(self)

    def tuned(self, candidate: Candidate) -> Learner:
        grid = self.kinds[candidate.model].grid(candidate)
        options = tuple((point, settings.learner(self)) for point, settings in grid)
        (_, first), *others = options
        return Tuned(options, self.metric) if others or first.is_open else first

    def named(self, name: str) -> Learner:
        """The learner of one of the protocol's candidates."""
        if name == BASELINE:
            return Baseline()
        protocol, candidate = self.protocol, self.protocol.candidates[name]
        learner = replace(self, name=name).tuned(candidate)
        estimates = any(protocol.columns[own].when_late == "estimate" for own in protocol.predictors)
        return (
            Estimated(learner)
            if estimates and self.kinds[candidate.model].is_fitted_on_predictors
            else learner
        )


def unknown_predictors(predictors: Iterable[str] | None, protocol: Protocol) -> Iterator[SettingFault]:
    for name in predictors or ():
        if name not in protocol.predictors:
            yield ("predictors",), f"{name!r} is not a predictor", suggestion(name, protocol.predictors)
