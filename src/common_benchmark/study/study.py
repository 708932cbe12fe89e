"""A locked study, ready for fitting. Its test outcomes are blanked out."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from ..cohort.cohort import Cohort
from ..cohort.strata import in_reading_order
from ..core.digests import digest_of
from ..core.failure import Failure
from ..core.parallel import core_count
from ..core.problems import CandidateError
from ..core.records import Array, Records
from ..models.base import Fitted
from ..partitions.lock import Lock
from ..partitions.resample import Resample
from ..partitions.split import TEST, TRAIN, VALIDATION, Split
from ..protocol.types import Protocol
from ..running.cache import Cache
from ..running.runner import Job, Runner
from .candidates import Candidates
from .options import Options
from .outside import read_predictions
from .resamples import Resamples
from .sealing import sealed_cohort


@dataclass(frozen=True, eq=False)
class Study:
    protocol: Protocol
    cohort: Cohort
    split: Split
    lock: Lock
    options: Options
    key: str  # of all that it was read from, for the cache

    @classmethod
    def sealed(
        cls, protocol: Protocol, cohort: Cohort, split: Split, lock: Lock, options: Options, key: str
    ) -> Self:
        cohort = sealed_cohort(cohort, split)
        return cls(
            protocol, cohort, replace(split, window=split.window and cohort.window), lock, options, key
        )

    def remembered[T](self, name: str, work: Callable[[], T]) -> T:
        """From the cache, while the files and the protocol stay the same."""
        cache, key = cache_of(self.protocol, self.options), digest_of(self.key, name)
        if (found := cache.get(key)) is None:
            cache.put(key, found := work())
        return found

    def with_history_of_test(self, unsealed: Cohort) -> Self:
        """All that it takes to predict the test records, and still none of their outcomes."""
        records = replace(self.cohort.records, inputs=unsealed.records.inputs)
        return replace(self, cohort=replace(self.cohort, records=records))

    @cached_property
    def train(self) -> Array:
        return self.split.rows(TRAIN)

    @cached_property
    def unsealed(self) -> Array:
        return self.split.rows(TRAIN, VALIDATION)

    @cached_property
    def to_describe(self) -> Records:
        """The records, with their levels in the order in which people would list them."""
        records = self.cohort.records
        columns = {
            name: in_reading_order(column, self.protocol.levels_of(name))
            for name, column in records.inputs.columns.items()
        }
        return replace(records, inputs=records.inputs.with_columns(columns))

    @cached_property
    def is_out_of_time(self) -> bool:
        """Whether the held-out records come after those of train, by the method or by a column."""
        partitions, later = self.protocol.partitions, self.split.rows(VALIDATION, TEST)
        if partitions.is_random or not (self.cohort.window and len(later) and len(self.train)):
            return partitions.runs_forward
        return bool(self.cohort.window[0][later].min() > self.cohort.window[0][self.train].max())

    @cached_property
    def resamples(self) -> Resamples:
        return Resamples(self.split, self.protocol.evaluation.final_fit == "train+validation")

    @cached_property
    def candidates(self) -> Candidates:
        return Candidates.of(self.protocol, self.cohort.dropped, len(self.train) > 0, self.options.allow_code)

    @cached_property
    def supplied(self) -> dict[str, Array | Failure]:
        """Each candidate's file of predictions, in the order of the records, or why it cannot be used."""
        return {
            name: read_predictions(self.protocol, self.cohort, self.lock.fingerprint, candidate)
            for name, candidate in self.protocol.candidates.items()
            if "path" in candidate.settings
        }

    @cached_property
    def runner(self) -> Runner:
        records, options = self.cohort.records, self.options
        usable = {name: values for name, values in self.supplied.items() if not isinstance(values, Failure)}
        records = replace(records, inputs=replace(records.inputs, supplied=usable))
        # Names, their order and the seed are not all in the fingerprint, and fits depend on them.
        key = digest_of(self.lock.fingerprint, list(records.inputs.columns), records.classes)
        cache, progress = cache_of(self.protocol, options), options.progress or (lambda *_: None)
        return Runner(records, key, cache, self.jobs, options.scheduler, progress)

    @property
    def jobs(self) -> int:
        return self.options.jobs or core_count()

    def job(self, name: str, resample: Resample) -> Job:
        return Job(self.candidates.learners[name], resample)

    def fitted(self, name: str, resample: Resample) -> Fitted:
        try:
            return self.runner.fitted(self.job(name, resample))
        except Failure as failure:
            raise self.failed(name, failure) from None

    def failed(self, name: str, failure: Failure) -> CandidateError:
        return CandidateError(self.protocol.problem(("candidates", name), f"it failed: {self.why(failure)}"))

    def why(self, failure: Failure) -> str:
        return self.cohort.index.with_example(failure)


def cache_of(protocol: Protocol, options: Options) -> Cache:
    return Cache(protocol.results_folder / "cache" if options.cache else None)
