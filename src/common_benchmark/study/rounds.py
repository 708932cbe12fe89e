"""The candidates' scores over several resamples, and the last of them as the results folder keeps it."""

import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

import numpy as np

from .. import __version__
from ..core.files import keep_out_of_git, write_file
from ..core.json_form import plain
from ..core.records import Array
from ..protocol.types import BASELINE
from ..scoring.evidence import Spread
from ..scoring.intervals import MISS, Interval
from ..scoring.metric import defined
from .looks import definition_of, signature_of
from .study import Study

type Method = Literal["backtest", "resample"]
METHODS: dict[Method, str] = {"backtest": "window", "resample": "draw"}


@dataclass(frozen=True)
class Round:
    name: str
    fitted_on: int
    records: int
    best: str | None
    scores: Mapping[str, float | None]
    first_day: str | None = None  # of a window's prediction times
    last_day: str | None = None


@dataclass(frozen=True)
class Summary:
    name: str
    mean: float | None  # None: it has no score in a round where others have
    wins: int
    difference: Interval | None  # from the best on average; positive is worse


def best_of(scores: Mapping[str, float | None], higher_is_better: bool) -> str | None:
    """Among equals, the first listed."""
    given = {name: score for name, score in scores.items() if score is not None}
    return (max if higher_is_better else min)(given, key=given.__getitem__, default=None)


@dataclass(frozen=True)
class Rounds:
    method: Method
    rounds: Sequence[Round]
    higher_is_better: bool
    overlap: float = 0.0  # see Redraws; the windows of a backtest score different records
    notes: Sequence[str] = ()
    # Where every draw scores the same periods: how far `compare`'s interval of each against each reaches,
    # either way.
    least_reaches: Mapping[str, Mapping[str, Sequence[float] | None]] = field(default_factory=dict)

    @property
    def ranked(self) -> list[Round]:
        return [own for own in self.rounds if own.best]

    def _scores(self, name: str) -> Array:
        return np.array([own.scores[name] for own in self.ranked], dtype=float)

    @property
    def means(self) -> dict[str, float | None]:
        return {
            name: defined(self._scores(name).mean()) if self.ranked else None
            for name in self.rounds[0].scores
        }

    @property
    def best(self) -> str | None:
        return best_of(self.means, self.higher_is_better)

    def summaries(self) -> list[Summary]:
        means, best = self.means, self.best
        miss = MISS / max(sum(mean is not None for mean in means.values()) - 1, 1)

        def difference(name: str) -> Interval | None:
            if best is None or means[name] is None:
                return None
            gaps = self._scores(name) - self._scores(best)
            gaps = 0.0 - gaps if self.higher_is_better else gaps
            value = float(gaps.mean())
            least = self.least_reaches.get(name, {}).get(best, (0, 0))
            if len(gaps) < 2 or least is None:
                return Interval(value)
            reach = Spread((1 / len(gaps) + self.overlap) * gaps.var(ddof=1), len(gaps) - 1).reach(miss / 2)
            return Interval(value, value - max(reach, least[0]), value + max(reach, least[1]))

        return [
            Summary(name, mean, sum(own.best == name for own in self.rounds), difference(name))
            for name, mean in means.items()
        ]

    def among(self, names: Collection[str]) -> Self:
        def narrowed(own: Round) -> Round:
            scores = {name: score for name, score in own.scores.items() if name in names}
            return replace(own, scores=scores, best=own.best and best_of(scores, self.higher_is_better))

        return replace(self, rounds=[narrowed(own) for own in self.rounds])

    def keep(self, study: Study) -> None:
        keep_out_of_git(study.protocol.results_folder)
        signatures = {name: _signature(study, name) for name in self.rounds[0].scores}
        write_file(
            _path(study, self.method), json.dumps(plain(self) | {"signatures": signatures}, indent=2) + "\n"
        )

    @classmethod
    def last(cls, study: Study, method: Method, names: Collection[str]) -> Self | None:
        """For those of these candidates that are still as they were. It can always be run again."""
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            found = json.loads(_path(study, method).read_text(encoding="utf-8"))
            signatures = found.pop("signatures")
            current = [
                name for name in names if name in signatures and signatures[name] == _signature(study, name)
            ]
            if set(current) - {BASELINE}:
                return cls(**found | {"rounds": [Round(**own) for own in found["rounds"]]}).among(current)
        return None


def _path(study: Study, method: Method) -> Path:
    return study.protocol.results_folder / f"{method}.json"


def _signature(study: Study, name: str) -> str:
    return signature_of(
        {"release": __version__, "lock": study.lock.fingerprint, name: definition_of(study, name)}
    )
