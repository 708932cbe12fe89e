"""Get runs from the cache, from this machine's cores or from a cluster."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ..core.digests import digest_of
from ..core.failure import Failure
from ..core.parallel import cores, each
from ..core.records import HUGE_BOOK, Array, Records
from ..models.base import Fitted, Learner
from ..models.combining import Combiner, Mixture, Weights
from ..partitions.resample import Resample
from .cache import Cache
from .run import Run, preload, run

type Progress = Callable[[int, int], None]


@dataclass(frozen=True, eq=False)
class Job:
    learner: Learner
    resample: Resample

    @cached_property
    def held_out(self) -> list[Resample]:
        """For a combination: where its members must predict, for their weights to be learned."""
        return self.learner.held_out(self.resample) if isinstance(self.learner, Combiner) else []

    @cached_property
    def members(self) -> dict[str, list[Job]]:
        """For each member of a combination: its job on the same resample, then those held out."""
        if not isinstance(self.learner, Combiner):
            return {}
        resamples = [self.resample, *self.held_out]
        return {
            name: [Job(member, own) for own in resamples] for name, member in self.learner.members.items()
        }

    def fits(self) -> list[Job]:
        """The jobs that do the work."""
        return [job for jobs in self.members.values() for job in jobs] or [self]


class Keys(NamedTuple):
    model: str
    run: str


def private_values(learner: Learner, records: Records, rows: Array) -> list[object]:
    return [value for own in learner.walk() for value in own.private_values(records, rows)]


@dataclass(eq=False)
class Runner:
    records: Records
    fingerprint: str
    cache: Cache
    jobs: int = 1
    scheduler: str | None = None
    progress: Progress = lambda done, total: None
    _runs: dict[str, Run | Failure] = field(default_factory=dict)
    _models: dict[str, Fitted] = field(default_factory=dict)
    _keys: dict[Job, Keys] = field(default_factory=dict)
    _resample_keys: dict[Resample, Keys] = field(default_factory=dict)

    def keys(self, job: Job) -> Keys:
        learner, resample = job.learner, job.resample
        if resample not in self._resample_keys:
            fitting = digest_of(self.fingerprint, resample.fit, *vars(resample.folds).values())
            self._resample_keys[resample] = Keys(fitting, digest_of(resample.score, resample.is_kept))
        if job not in self._keys:
            shared = self._resample_keys[resample]
            model = digest_of(
                shared.model, repr(learner), *private_values(learner, self.records, resample.fit)
            )
            scored = digest_of(model, shared.run, *private_values(learner, self.records, resample.score))
            self._keys[job] = Keys(model, scored)
        return self._keys[job]

    def missing(self, jobs: Sequence[Job]) -> list[Job]:
        """The fits that these jobs need, and the cache does not have."""
        wanted = {self.keys(fit).run: fit for job in jobs for fit in job.fits()}
        for key in wanted.keys() - self._runs.keys():
            if isinstance(found := self.cache.get(key), Run):
                self._runs[key] = found
        return [job for key, job in wanted.items() if key not in self._runs]

    def runs(self, jobs: Sequence[Job]) -> list[Run | Failure]:
        if missing := self.missing(jobs):
            self._compute(missing)
        return [self._combined(job) if job.members else self._runs[self.keys(job).run] for job in jobs]

    def fitted(self, job: Job) -> Fitted:
        """Raises Failure."""
        if isinstance(result := self.runs([job])[0], Failure):
            raise result
        if job.members:
            return Mixture(
                {name: self.fitted(jobs[0]) for name, jobs in job.members.items()}, self._weights(job)
            )
        preload([job.learner])
        if self._stored(job) is None:
            self._compute([job], here=True)
        return self._models[self.keys(job).model]

    def _stored(self, job: Job) -> Fitted | None:
        key = self.keys(job).model
        if key not in self._models and isinstance(found := self.cache.get(key), Fitted):
            self._models[key] = found
        return self._models.get(key)

    def _compute(self, jobs: list[Job], here: bool = False) -> None:
        # The slowest kinds go first, so that the quick ones fill the gaps.
        jobs = sorted(jobs, key=lambda job: -sum(own.effort for own in job.learner.walk()))
        done: list[Job] = []

        def finish(job: Job, result: tuple[Run, Fitted | None] | Failure) -> None:
            # A fold's model is not asked for again, and a forest is large.
            self._keep(job, result, in_memory=here or job.resample.is_kept)
            done.append(job)
            self.progress(len(done), len(jobs))

        self.progress(0, len(jobs))
        if self.scheduler and not here:
            from .cluster import run_on_cluster

            fits = [(job.learner, job.resample) for job in jobs]
            run_on_cluster(self.scheduler, self.records, fits, lambda i, result: finish(jobs[i], result))
        else:
            preload(job.learner for job in jobs)

            def do(job: Job) -> None:
                finish(job, run(job.learner, self.records, job.resample, self._stored(job)))

            with cores(self.jobs):
                each(do, jobs, in_turn=len(self.records) >= HUGE_BOOK)
        self.cache.trim()

    def _keep(self, job: Job, result: tuple[Run, Fitted | None] | Failure, in_memory: bool) -> None:
        keys = self.keys(job)
        if isinstance(result, Failure):
            self._runs[keys.run] = result
            return
        self._runs[keys.run], model = result
        if model and keys.model not in self._models:
            self.cache.put(keys.model, model)
            if in_memory:
                self._models[keys.model] = model
        self.cache.put(keys.run, result[0])

    def _member_runs(self, job: Job) -> dict[str, list[Run]]:
        def run_of(name: str, own: Job) -> Run:
            if isinstance(result := self._runs[self.keys(own).run], Failure):
                raise result.within(f"its member {name} failed:")
            return result

        return {name: [run_of(name, own) for own in jobs] for name, jobs in job.members.items()}

    def _weights(self, job: Job) -> Weights:
        assert isinstance(job.learner, Combiner)
        predictions = [[run.predictions for run in runs[1:]] for runs in self._member_runs(job).values()]
        return job.learner.weights_from(self.records, job.held_out, predictions)

    def _combined(self, job: Job) -> Run | Failure:
        try:
            runs, weights = self._member_runs(job).values(), self._weights(job)
        except Failure as failure:
            return failure
        return Run(
            weights.mixed([own[0].predictions for own in runs]),
            weights.mixed([own[0].on_fit for own in runs]),
            weights.description,
            sum(result.seconds for own in runs for result in own),
        )
