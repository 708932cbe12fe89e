"""A locked study, ready for fitting. Its test outcomes are blanked out."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..cohort.cohort import Cohort
from ..cohort.fingerprint import digest_of, file_digest
from ..cohort.parts import stated_parts
from ..cohort.plan import Plan
from ..cohort.reading import Reading
from ..cohort.records import Array, Category, Records
from ..features.failure import Failure
from ..models.base import Learner
from ..models.blend import Blend
from ..models.cache import Cache
from ..models.catalog import file_source, learners_of
from ..models.custom import Custom
from ..models.external import External
from ..models.parallel import core_count
from ..models.runner import Runner
from ..partitions.resample import Resample
from ..partitions.lock import PARTITIONS_FILE, Lock
from ..partitions.split import GAP, TEST, TRAIN, VALIDATION, Split
from ..protocol.problems import InvalidInput, LockError, Problem
from ..protocol.types import BASELINE, Protocol
from ..protocol.words import shown, suggestion
from ..sources.database import Database
from .opening import opened, read, snapshot_of
from .options import Location, Options
from .outside import read_predictions


@dataclass(frozen=True, eq=False)
class Study:
    protocol: Protocol
    cohort: Cohort
    split: Split
    lock: Lock
    options: Options

    @cached_property
    def train(self) -> Array:
        return self.split.rows(TRAIN)

    @cached_property
    def learners(self) -> dict[str, Learner | Blend]:
        if not self.protocol.candidates:
            raise InvalidInput(
                self.protocol.problem(
                    ("candidates",), "there are no candidates", "add one, such as glm: {model: glm}"
                )
            )
        return learners_of(self.protocol, self.cohort.dropped, with_baseline=len(self.train) > 0)

    def named(self, names: Iterable[str]) -> list[str]:
        """These candidates in the protocol's order, once it is sure that they exist and may run."""
        wanted = set(names)
        for name in wanted - self.learners.keys():
            raise InvalidInput(
                Problem(
                    f"there is no candidate {shown(name)}",
                    suggestion(name, self.learners),
                    str(self.protocol.source.path),
                )
            )
        for name in wanted:
            if not self.options.allow_code and any(isinstance(part, Custom) for part in self.parts_of(name)):
                cause = "this candidate runs Python code that the protocol names"
                raise InvalidInput(
                    self.protocol.problem(
                        ("candidates", name), cause, "if you trust the protocol, add --allow-code"
                    )
                )
        return [name for name in self.learners if name in wanted]

    def with_required(self, names: Iterable[str]) -> list[str]:
        """These, the baseline, and the candidates without which the requirement cannot be checked."""
        require = self.protocol.evaluation.require
        required = filter(None, (require.candidate, require.beats) if require else ())
        return self.named({*names, *({*required, BASELINE} & self.learners.keys())})

    def parts_of(self, name: str) -> list[Learner]:
        learner = self.learners[name]
        return [
            part
            for own in (learner.members.values() if isinstance(learner, Blend) else [learner])
            for part in own.walk()
        ]

    def is_external(self, name: str) -> bool:
        return any(isinstance(part, External) for part in self.parts_of(name))

    @cached_property
    def outside(self) -> dict[str, Array | Failure]:
        """Each file of predictions, in the order of the records, or why it cannot be used."""
        files = {
            name: candidate
            for name, candidate in self.protocol.candidates.items()
            if "path" in candidate.settings
        }
        return {
            file_source(name): read_predictions(self.protocol, self.cohort, self.lock.fingerprint, own)
            for name, own in files.items()
        }

    @cached_property
    def runner(self) -> Runner:
        records, options = self.cohort.records, self.options
        usable = {
            source: values for source, values in self.outside.items() if not isinstance(values, Failure)
        }
        records = replace(
            records, inputs=replace(records.inputs, outside={**records.inputs.outside, **usable})
        )
        # Names, their order and the seed are not all in the fingerprint, and fits depend on them.
        key = digest_of(self.lock.fingerprint, list(records.inputs.columns), records.classes)
        return Runner(
            records,
            key,
            cache_of(self.protocol, options),
            self.jobs,
            options.scheduler,
            options.progress or (lambda *_: None),
        )

    @property
    def jobs(self) -> int:
        return self.options.jobs or core_count()

    @cached_property
    def on_train(self) -> Resample:
        """Fit on train, and score validation if there is one."""
        return Resample(self.train, self.split.folds, self.split.rows(VALIDATION))

    @cached_property
    def scoring_rows(self) -> list[Resample]:
        """The fits whose predictions are compared: one, or with no validation, one for each fold."""
        return [self.on_train] if len(self.on_train.score) else self.on_train.out_of_fold()

    def final_rows(self, score: Array) -> Resample:
        """With `train+validation`, settings are still chosen on the folds of train."""
        if self.protocol.evaluation.final_fit == "train":
            return Resample(self.train, self.split.folds, score)
        fit = self.split.rows(TRAIN, VALIDATION)
        return Resample(fit, self.split.folds.spread_over(len(fit), np.searchsorted(fit, self.train)), score)

    def need_train(self) -> Records:
        if not len(self.train):
            raise InvalidInput(
                self.protocol.problem(
                    ("partitions",),
                    "this command describes train, and there is none",
                    "add a train partition",
                )
            )
        return self.cohort.records.take(self.train)

    def why(self, failure: Failure, cohort: Cohort | None = None) -> str:
        """A failure's reason, with the line of its example."""
        if failure.record is None:
            return failure.reason
        cause, mark, cure = failure.reason.partition("; ")
        example = (cohort or self.cohort).index.problem(failure.record, "", "")
        return (
            f"{cause}, such as line {example.line} of "
            f"{self.protocol.data.file.path.name if cohort is None else example.file}{mark}{cure}"
        )


def cache_of(protocol: Protocol, options: Options) -> Cache:
    return Cache(protocol.results_folder / "cache" if options.cache else None)


def sealed(cohort: Cohort, split: Split) -> Cohort:
    """What is not there cannot leak."""
    records, hidden = cohort.records, np.isin(split.partition, (TEST, GAP))
    outcome = records.outcome.copy()
    outcome[hidden] = np.nan
    hindsight = {
        name: c if isinstance(c, Category) else np.where(hidden, np.nan, c)
        for name, c in records.hindsight.items()
    }
    return replace(cohort, records=replace(records, outcome=outcome, hindsight=hindsight))


def read_study(plan: Plan, database: Database, options: Options) -> tuple[Study, Reading, Cohort]:
    """The study, its open data, and its cohort with the test outcomes still in it."""
    protocol = plan.protocol
    reading, cohort = read(plan, database)
    lock = Lock.of(protocol)
    if lock.file_digest is None or lock.file_digest != file_digest(protocol, stated_parts(plan)):
        lock.verify(protocol, snapshot_of(reading))
    split = lock.split(database, cohort)
    return Study(protocol, sealed(cohort, split), split, lock, options), reading, cohort


def open_study(path: Location, options: Options) -> Study:
    """While the files' bytes and the protocol stay the same, the records come from the cache."""
    with opened(path) as (plan, database):
        protocol, cache = plan.protocol, cache_of(plan.protocol, options)
        try:
            lock = Lock.of(protocol)
        except LockError:
            read(plan, database)  # faults in the data come first
            raise
        stated = repr(replace(protocol, source=None, candidates={}))  # type: ignore[arg-type]
        files = file_digest(protocol, stated_parts(plan))
        key = digest_of(
            files,
            stated,
            [use[::2] for use in plan.candidate_uses()],
            lock.fingerprint,
            lock.files[PARTITIONS_FILE],
        )
        if files and (found := cache.get(key)):
            return Study(protocol, found[0], found[1], lock, options)
        study = read_study(plan, database, options)[0]
    if files == file_digest(protocol, stated_parts(plan)) and study.lock.fingerprint == lock.fingerprint:
        cache.put(key, (study.cohort, study.split))
    return study
