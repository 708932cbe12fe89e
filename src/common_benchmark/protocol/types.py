"""A protocol as frozen values, with its defaults filled in."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any, Literal

from ..core.numerals import in_full
from ..core.problems import Key, Problem
from ..core.stored import Stored
from .metric_names import MetricName
from .source import Source
from .times import Duration

PARTITIONS = ("train", "validation", "test")
BASELINE = "baseline"
WORKBOOK_ENDINGS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
EXTRACT_ENDINGS = (".parquet", ".pq", ".csv", ".csv.gz")

type ColumnType = Literal["number", "category", "date", "boolean"]
type OutcomeKind = Literal["number", "count", "binary", "multiclass"]
type PartitionMethod = Literal["random", "time", "column"]
type WhenLate = Literal["mask", "drop", "estimate"]
type Withheld = Literal["late", "protected", "personal"]


@dataclass(frozen=True)
class DataFile(Stored):
    """Every field goes into the lock's `file_digest`."""

    path: Path
    delimiter: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    missing: tuple[str, ...] = ()


@dataclass(frozen=True)
class Extract:
    """How a file is drawn from a database."""

    key: Key
    path: Path
    connection: str  # the name of an environment variable
    query: str


@dataclass(frozen=True)
class Events:
    file: DataFile
    key: tuple[str, ...]
    date: str | None = None
    known: str | None = None


@dataclass(frozen=True)
class ColumnSpec:
    """A column as declared under `data.columns` or `predictors`."""

    key: Key
    type: ColumnType
    about: str = ""
    min: float | date | None = None
    max: float | date | None = None
    levels: tuple[str, ...] = ()
    format: str | None = None
    sql: str | None = None
    previous: str | None = None
    by: tuple[str, ...] = ()
    events: str | None = None
    sum: str | None = None
    window: Duration | None = None  # None: the outcome window
    recorded_at: str | None = None
    available_when: str | None = None
    when_late: WhenLate = "mask"

    @property
    def is_derived(self) -> bool:
        return bool(self.sql or self.previous or self.events)

    @property
    def states_availability(self) -> bool:
        return bool(self.recorded_at or self.available_when)


@dataclass(frozen=True)
class Data:
    file: DataFile
    about: str = ""
    id: tuple[str, ...] = ()
    events: Mapping[str, Events] = field(default_factory=dict)
    extracts: tuple[Extract, ...] = ()


@dataclass(frozen=True)
class Task:
    outcome: str
    kind: OutcomeKind
    positive: str | None = None
    record: str = ""
    units: str = ""
    exposure: str | None = None
    weight: str | None = None
    prediction_time: str | None = None
    horizon: Duration | None = None
    outcome_end: str | None = None

    @property
    def has_classes(self) -> bool:
        return self.kind in ("binary", "multiclass")

    @property
    def has_window(self) -> bool:
        return bool(self.prediction_time and (self.horizon or self.outcome_end))


@dataclass(frozen=True)
class Sample:
    size: int
    stratify: str | None = None
    seed: int = 0


@dataclass(frozen=True)
class Eligibility:
    freeze_date: date | None = None
    complete_when: str | None = None
    rules: Mapping[str, str] = field(default_factory=dict)
    sample: Sample | None = None


@dataclass(frozen=True)
class Partitions:
    method: PartitionMethod
    group: tuple[str, ...] = ()
    sizes: Mapping[str, float] = field(default_factory=dict)
    stratify: str | None = None
    starts: Mapping[str, date | Duration] = field(default_factory=dict)
    column: str | None = None
    values: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    folds: int | str | None = None  # None: five, or as many as train allows
    seed: int = 0

    @property
    def is_random(self) -> bool:
        """Whether records are dealt by lot. If not, the data itself says where each belongs."""
        return self.method == "random"

    @property
    def runs_forward(self) -> bool:
        """Whether partitions and folds follow one another in time."""
        return self.method == "time"

    @property
    def by_count(self) -> bool:
        """Whether the sizes are numbers of groups. Shares add to 1."""
        return sum(self.sizes.values()) > 1.5


@dataclass(frozen=True)
class Bounds:
    min: float | None = None
    max: float | None = None

    def __bool__(self) -> bool:
        return self.min is not None or self.max is not None

    def __str__(self) -> str:
        return self.written(in_full)

    def written(self, number: Callable[[float], str]) -> str:
        ends = (("at least", self.min), ("at most", self.max))
        return " and ".join(f"{word} {number(value)}" for word, value in ends if value is not None)

    def hold(self, score: float | None) -> bool:
        if score is None:
            return not self
        return (self.min is None or score >= self.min) and (self.max is None or score <= self.max)


@dataclass(frozen=True)
class Requirement:
    candidate: str | None = None
    bounds: Bounds = Bounds()
    beats: str | None = None
    margin: float = 0
    evidence: Literal["interval", "point"] = "interval"


@dataclass(frozen=True)
class Costs:
    false_positive: float
    false_negative: float

    @property
    def threshold(self) -> float:
        """The chance above which it is cheaper to flag."""
        return self.false_positive / (self.false_positive + self.false_negative)


@dataclass(frozen=True)
class Evaluation:
    primary: MetricName
    secondary: Mapping[MetricName, Bounds]
    per: Literal["record", "exposure"]
    cluster: tuple[str, ...]
    threshold: float = 0.5
    segments: tuple[str, ...] = ()
    select: Literal["best", "simplest"] = "best"
    require: Requirement | None = None
    final_fit: Literal["train", "train+validation"] = "train"
    costs: Costs | None = None
    outcome_kind: OutcomeKind = "number"

    @property
    def metrics(self) -> list[MetricName]:
        return list(dict.fromkeys([self.primary, *self.secondary]))

    def required_besides(self, selected: str | None) -> str | None:
        """The candidate that the requirement names, if another is selected."""
        named = self.require.candidate if self.require else None
        return named if selected and named != selected else None


@dataclass(frozen=True)
class Candidate:
    """A model and its settings as written. `frequency` and `severity` hold candidates in turn."""

    key: Key
    model: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    tune: Mapping[str, list[Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class Protocol:
    source: Source
    document: Mapping[str, Any]  # as written, and as it passed the schema
    name: str
    question: str
    data: Data
    task: Task
    eligibility: Eligibility
    columns: Mapping[str, ColumnSpec]  # every declared column, predictors included
    predictors: tuple[str, ...]
    withheld: Mapping[str, Withheld]
    partitions: Partitions
    evaluation: Evaluation
    candidates: Mapping[str, Candidate]

    def problem(self, key: Key, cause: str, fix: str = "") -> Problem:
        return self.source.problem(key, cause, fix)

    @property
    def lock_folder(self) -> Path:
        return lock_folder_of(self.source.path)

    @property
    def results_folder(self) -> Path:
        return self.source.path.with_suffix(".results")

    @property
    def only_external(self) -> bool:
        """Whether no candidate needs training records."""
        return bool(self.candidates) and not any(map(_needs_training, self.candidates.values()))

    @property
    def protected(self) -> list[str]:
        return [name for name, why in self.withheld.items() if why == "protected"]

    @property
    def column_types(self) -> dict[str, str]:
        """Of the predictors, as they are read: dates and booleans are not yet numbers."""
        return {name: self.columns[name].type for name in self.predictors}

    def type_of(self, name: str) -> str:
        """As declared, or for the prediction time, as its role says. Empty if the protocol does not say."""
        if name in self.columns:
            return self.columns[name].type
        return "date" if name == self.task.prediction_time else ""

    def levels_of(self, name: str) -> tuple[str, ...]:
        """As declared, if they are."""
        return self.columns[name].levels or () if name in self.columns else ()

    def starts(self) -> Iterator[tuple[str, date]]:
        for name, start in self.partitions.starts.items():
            if isinstance(start, date):
                yield name, start
            elif self.eligibility.freeze_date:
                yield name, start.before(self.eligibility.freeze_date)


def lock_folder_of(protocol: Path) -> Path:
    return protocol.with_suffix(".lock")


def _needs_training(candidate: Candidate) -> bool:
    if candidate.model == "external":
        return candidate.settings.get("rebase", False)
    return not (candidate.model == "blend" and candidate.settings.get("combine", "mean") == "mean")
