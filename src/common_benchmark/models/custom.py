"""An estimator in scikit-learn's style.

It gets numbers: medians for the missing, and 0/1 columns for levels.
"""

import inspect
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ..core.failure import Failure
from ..core.records import Array, Inputs, Records
from ..features.encoding import Encoding
from ..partitions.resample import Folds
from ..protocol.types import Candidate
from .base import Description, Fitted, Learner, Settings
from .kind import Context, Kind, SettingFault, unknown_predictors
from .users_code import UsersCode


@contextmanager
def _users_code(name: str) -> Iterator[None]:
    try:
        yield
    except Failure:
        raise
    except (Exception, SystemExit) as error:
        raise Failure(
            f"{name} raised {type(error).__name__}: "
            f"{str(error).strip().splitlines()[0] if str(error).strip() else ''}"
        ) from None


@dataclass(frozen=True, eq=False)
class CustomFit(Fitted):
    name: str
    encoding: Encoding
    estimator: Any
    class_count: int
    is_binary: bool

    def rate(self, inputs: Inputs) -> Array:
        matrix = self.encoding.design(inputs).matrix()[:, 1:]
        with _users_code(self.name):
            if not self.class_count:
                return np.asarray(self.estimator.predict(matrix), dtype=float).reshape(len(inputs))
            chances = np.zeros((len(inputs), self.class_count))
            chances[:, np.asarray(self.estimator.classes_, dtype=int)] = self.estimator.predict_proba(matrix)
        return chances[:, 1] if self.is_binary else chances

    def predictors(self) -> set[str]:
        return self.encoding.predictors()

    def describe(self) -> Description:
        return Description("python")


@dataclass(frozen=True)
class Custom(Learner):
    estimator: str
    params: Mapping[str, Any]
    predictors: tuple[str, ...]
    folder: str  # the protocol's, where the module may be
    seed: int = 0
    runs_code = True

    def private_values(self, records: Records, rows: Array) -> list[object]:
        return [self.code.digest]

    @property
    def code(self) -> UsersCode:
        return UsersCode.find(self.estimator.split(":")[0], self.folder)

    def found(self) -> Any:
        with _users_code(self.estimator):
            return getattr(self.code.load(), self.estimator.split(":")[1])

    def fit(self, records: Records, folds: Folds) -> Fitted:
        encoding = Encoding.learn([(name,) for name in self.predictors], records)
        matrix = encoding.design(records.inputs).matrix()[:, 1:]
        # Copies, so that no estimator can change what the other candidates see.
        label = (
            records.outcome.argmax(axis=1)
            if records.outcome.ndim > 1
            else records.rate.astype(int if records.classes else float)
        )
        with _users_code(self.estimator):
            kind = self.found()
            seeded = (
                {"random_state": self.seed % 2**31}
                if "random_state" in inspect.signature(kind).parameters
                else {}
            )
            estimator = kind(**(seeded | dict(self.params)))
            if np.ptp(records.rate_weight) == 0:
                estimator.fit(matrix, label)
            elif any(
                p.name == "sample_weight" or p.kind is p.VAR_KEYWORD
                for p in inspect.signature(estimator.fit).parameters.values()
            ):
                estimator.fit(matrix, label, sample_weight=records.rate_weight.copy())
            else:
                raise Failure(
                    f"{self.estimator} takes no sample_weight, "
                    "so it cannot respect the weights or the exposure"
                )
        return CustomFit(self.estimator, encoding, estimator, len(records.classes), records.outcome.ndim == 1)


@dataclass(frozen=True, kw_only=True)
class CustomSettings(Kind):
    model, words = "python", "a model in Python code"
    estimator: str
    params: Mapping[str, Any] = field(default_factory=dict)
    predictors: tuple[str, ...] | None = None

    @classmethod
    def at(cls, candidate: Candidate, point: Settings) -> Self:
        """All that is tuned is an argument of the estimator, but for the predictors."""
        arguments = dict(point)
        settings = super().at(
            candidate, {"predictors": arguments.pop("predictors")} if "predictors" in point else {}
        )
        return replace(settings, params={**settings.params, **arguments})

    def faults(self, context: Context) -> Iterator[SettingFault]:
        if not re.fullmatch(r"\w+(\.\w+)*:\w+", self.estimator):
            yield ("estimator",), "this does not name a class", "write it as sklearn.svm:SVR"
        yield from unknown_predictors(self.predictors, context.protocol)

    def learner(self, context: Context) -> Learner:
        protocol = context.protocol
        folder = str(protocol.source.path.parent.resolve())
        return Custom(
            self.estimator, self.params, context.kept(self.predictors), folder, protocol.partitions.seed
        )
