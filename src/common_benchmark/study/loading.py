"""A study from its files and its lock, or from the cache."""

from dataclasses import replace
from uuid import uuid4

from ..cohort.cohort import Cohort
from ..cohort.fingerprint import file_digest
from ..cohort.parts import stated_parts
from ..cohort.plan import Plan
from ..cohort.reading import Reading
from ..core.digests import digest_of
from ..core.problems import LockError
from ..partitions.history import check_history
from ..partitions.lock import PARTITIONS_FILE, Lock
from ..partitions.store import checksum
from ..sources.database import Database
from .opening import opened, parts_for, read, snapshot_of
from .options import Location, Options
from .study import Study, cache_of


def read_study(plan: Plan, database: Database, options: Options) -> tuple[Study, Reading, Cohort]:
    """The study, its open data, and its cohort with the test outcomes still in it."""
    protocol = plan.protocol
    reading, cohort = read(plan, database)
    lock = Lock.of(protocol)
    if lock.file_digest is None or lock.file_digest != file_digest(protocol, parts_for(plan, lock), reading):
        lock.verify(protocol, snapshot_of(reading, lock))
    split = lock.split(database, cohort)
    check_history(reading, cohort, split)
    key, lock = cache_key(plan, lock, reading), lock.without_listings()
    return Study.sealed(protocol, cohort, split, lock, options, key), reading, cohort


def open_study(path: Location, options: Options, with_candidates: bool = True) -> Study:
    """While the files' bytes and the protocol stay the same, the records come from the cache."""
    with opened(path, with_candidates=with_candidates) as (plan, database):
        protocol, cache = plan.protocol, cache_of(plan.protocol, options)
        try:
            lock = Lock.of(protocol)
            key, lock = cache_key(plan, lock) if options.cache else "", lock.without_listings()
        except LockError:
            read(plan, database)  # faults in the data come first
            raise
        if options.cache and (found := cache.get(key)):
            return Study(protocol, found[0], found[1], lock, options, key)
        study = read_study(plan, database, options)[0]
    cache.put(study.key, (study.cohort, study.split))
    return study


def cache_key(plan: Plan, lock: Lock, reading: Reading | None = None) -> str:
    protocol = plan.protocol
    stated = repr(replace(protocol, source=None, document={}, candidates={}))  # type: ignore[arg-type]
    read_for_candidates = [(use.name, use.key[-1]) for use in plan.candidate_uses()]
    files = file_digest(protocol, stated_parts(plan), reading) or uuid4().hex
    partitions = lock.read_partitions or checksum(lock.files.get(PARTITIONS_FILE, b""))
    return digest_of(files, stated, read_for_candidates, lock.fingerprint, partitions)
