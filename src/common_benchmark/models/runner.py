"""Get runs from the cache, from this machine's cores or from a cluster, and put blends together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..cohort.fingerprint import digest_of
from ..cohort.records import Array, Records
from ..features.failure import Failure
from ..partitions.resample import Resample
from ..protocol.words import counted
from .base import Description, Fitted, Learner
from .blend import Blend, Mixture, mixed
from .boosters import TreeLearner
from .cache import Cache
from .custom import Custom
from .external import External
from .parallel import cores, each
from .run import Run, preload, run
from .tuning import CANNOT_TUNE
from .two_part import TwoPart

Progress = Callable[[int, int], None]


@dataclass(frozen=True, eq=False)
class Job:
    learner: Learner | Blend
    rows: Resample

    @cached_property
    def members(self) -> list[list["Job"]]:
        """For each member of a blend: its job on the same rows, then, for a stack, on each fold."""
        if not isinstance(self.learner, Blend):
            return []
        rows = [self.rows, *(self.rows.out_of_fold() if self.learner.metric else [])]
        return [[Job(member, own) for own in rows] for member in self.learner.members.values()]


def private_values(learner: Learner, records: Records, rows: Array) -> list[object]:
    """What only this learner reads, and the fingerprint therefore leaves out."""
    values: list[object] = []
    for part in learner.walk():
        if isinstance(part, External) and part.source in records.inputs.outside:
            values.append(records.inputs.outside[part.source][rows])
        elif isinstance(part, TwoPart):
            values.append(np.asarray(records.hindsight[part.count])[rows])
        elif isinstance(part, Custom):
            values.append(part.source())
    return values


def _effort(learner: Learner) -> int:
    return sum(10 if isinstance(part, TreeLearner) else 1 for part in learner.walk())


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
    _keys: dict[Job, tuple[str, str]] = field(default_factory=dict)
    _row_keys: dict[Resample, tuple[str, str]] = field(default_factory=dict)

    def keys(self, job: Job) -> tuple[str, str]:
        """Of the fitted model, and of its run."""
        if job not in self._keys:
            assert isinstance(job.learner, Learner)
            rows = job.rows
            if rows not in self._row_keys:
                folds = vars(rows.folds).values()
                self._row_keys[rows] = digest_of(self.fingerprint, rows.fit, *folds), digest_of(rows.score)
            fit, score = self._row_keys[rows]
            model = digest_of(fit, repr(job.learner), *private_values(job.learner, self.records, rows.fit))
            self._keys[job] = (
                model,
                digest_of(model, score, *private_values(job.learner, self.records, rows.score)),
            )
        return self._keys[job]

    def runs(self, jobs: Sequence[Job]) -> list[Run | Failure]:
        plain = [own for job in jobs for own in ([m for member in job.members for m in member] or [job])]
        wanted = {self.keys(job)[1]: job for job in plain}
        for key in wanted.keys() - self._runs.keys():
            if isinstance(found := self.cache.get(key), Run):
                self._runs[key] = found
        if missing := [job for key, job in wanted.items() if key not in self._runs]:
            self._compute(missing)
        return [self._blended(job) if job.members else self._runs[self.keys(job)[1]] for job in jobs]

    def fitted(self, job: Job) -> Fitted:
        """Raises Failure."""
        if isinstance(result := self.runs([job])[0], Failure):
            raise result
        if isinstance(job.learner, Blend):
            members = {
                name: self.fitted(own[0]) for name, own in zip(job.learner.members, job.members, strict=True)
            }
            return Mixture(members, self._weights(job), result.description)
        preload([job.learner])
        if self._stored(job) is None:
            self._compute([job], here=True)
        return self._models[self.keys(job)[0]]

    def _stored(self, job: Job) -> Fitted | None:
        key = self.keys(job)[0]
        if key not in self._models and isinstance(found := self.cache.get(key), Fitted):
            self._models[key] = found
        return self._models.get(key)

    def _compute(self, jobs: list[Job], here: bool = False) -> None:
        learners = {job: job.learner for job in jobs if isinstance(job.learner, Learner)}
        # The slowest kinds go first, so that the quick ones fill the gaps.
        jobs = sorted(jobs, key=lambda job: -_effort(learners[job]))
        done: list[Job] = []

        def keep(job: Job, result: tuple[Run, Fitted | None] | Failure) -> None:
            model_key, run_key = self.keys(job)
            self._runs[run_key] = result if isinstance(result, Failure) else result[0]
            if not isinstance(result, Failure):
                if result[1] and model_key not in self._models:
                    self.cache.put(model_key, result[1])
                    # A fold's model is not asked for again, and a forest is large.
                    if here or job.rows.left_out is None:
                        self._models[model_key] = result[1]
                self.cache.put(run_key, result[0])
            done.append(job)
            self.progress(len(done), len(jobs))

        self.progress(0, len(jobs))
        if self.scheduler and not here:
            from .cluster import run_on_cluster

            run_on_cluster(
                self.scheduler,
                self.records,
                [(learners[job], job.rows) for job in jobs],
                lambda i, result: keep(jobs[i], result),
            )
        else:
            preload(learners.values())
            with cores(self.jobs):
                each(
                    lambda job: keep(job, run(learners[job], self.records, job.rows, self._stored(job))), jobs
                )
        self.cache.trim()

    def _member_runs(self, job: Job) -> list[list[Run]]:
        assert isinstance(job.learner, Blend)
        results = [[self._runs[self.keys(own)[1]] for own in member] for member in job.members]
        for name, found in zip(job.learner.members, results, strict=True):
            if failure := next((result for result in found if isinstance(result, Failure)), None):
                raise Failure(f"its member {name} failed: {failure.reason}", failure.record)
        return [[result for result in found if isinstance(result, Run)] for found in results]

    def _weights(self, job: Job) -> Array:
        assert isinstance(job.learner, Blend)
        runs = self._member_runs(job)
        if job.learner.metric is None:
            return np.full(len(runs), 1 / len(runs))
        if len(runs[0]) == 1:
            raise Failure(CANNOT_TUNE)
        held = np.concatenate([own.rows.score for own in job.members[0][1:]])
        return job.learner.stacked(
            self.records.take(held), [np.concatenate([r.predictions for r in found[1:]]) for found in runs]
        )

    def _blended(self, job: Job) -> Run | Failure:
        assert isinstance(job.learner, Blend)
        try:
            runs, weights = self._member_runs(job), self._weights(job)
        except Failure as failure:
            return failure
        tuned = {
            f"weight of {name}": round(float(weight), 6)
            for name, weight in zip(job.learner.members, weights, strict=True)
        }
        return Run(
            mixed(weights, [found[0].predictions for found in runs]),
            mixed(weights, [found[0].on_fit for found in runs]),
            Description(counted(len(runs), "model"), tuned if job.learner.metric else {}),
            sum(result.seconds for found in runs for result in found),
        )
