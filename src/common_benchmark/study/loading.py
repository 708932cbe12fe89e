"""A study from its files and its lock, or from the cache."""

from dataclasses import replace

from ..cohort.cohort import Cohort
from ..cohort.fingerprint import file_digest
from ..cohort.parts import stated_parts
from ..cohort.plan import Plan
from ..cohort.reading import Reading
from ..core.digests import digest_of
from ..core.problems import LockError
from ..partitions.lock import PARTITIONS_FILE, Lock
from ..sources.database import Database
from .opening import opened, read, snapshot_of
from .options import Location, Options
from .sealing import sealed
from .study import Study, cache_of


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
