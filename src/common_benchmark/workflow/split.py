from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..cohort.fingerprint import file_digest
from ..cohort.parts import stated_parts
from ..cohort.plan import Plan
from ..cohort.reading import Reading
from ..core.digests import digest_of
from ..core.parallel import core_count, threads
from ..core.problems import InvalidInput, LockError, Problem
from ..partitions import relock as locking
from ..partitions import store
from ..partitions.assign import Assigner
from ..partitions.groups import without_personal_hashes
from ..partitions.history import check_history
from ..partitions.lock import GROUPS_FILE, Lock
from ..partitions.merging import merged_lock
from ..partitions.units import Units
from ..report.partitioning import Partitioning, partitioning
from ..sources.database import FEW_RECORDS, Database
from ..sources.extracting import stale_extracts
from ..study.loading import cache_key
from ..study.opening import opened, snapshot_of
from ..study.options import PROTOCOL, Location, Options
from ..study.study import cache_of


def split(protocol: Location = PROTOCOL, *, check: bool = False, relock: str | None = None) -> Partitioning:
    """Assign the partitions and lock them.

    `check` only verifies; `relock` is the reason for accepting a change.
    Raises LockError if there is a lock that does not match.
    """
    if relock is not None and (check or not relock.strip()):
        raise InvalidInput(
            Problem(
                "--relock takes a reason, and does not go with --check",
                'write --relock "what changed and why"',
            )
        )
    with opened(protocol) as (plan, database):
        result = (relock is None and _remembered(plan)) or _from_the_data(plan, database, check, relock)
    return replace(result, warnings=[*result.warnings, *stale_extracts(plan.protocol.data.extracts)])


def _key(plan: Plan, lock: Lock, reading: Reading | None = None) -> str:
    return digest_of("split", cache_key(plan, lock, reading), lock.files.get(GROUPS_FILE))


def _remembered(plan: Plan) -> Partitioning | None:
    """While the files' bytes, the protocol and the lock are those of an earlier split, so is the answer."""
    cache = cache_of(plan.protocol, Options())
    if not (cache.folder and cache.folder.is_dir()):
        return None
    with suppress(LockError):  # which comes after any fault in the data
        lock = Lock.of(plan.protocol)
        if not store.is_unfinished(lock.folder) and (found := cache.get(_key(plan, lock))):
            return replace(found, folder=str(lock.folder))
    return None


def _remember(result: Partitioning, lock: Lock, reading: Reading) -> None:
    if len(reading.index) >= FEW_RECORDS:
        cache_of(reading.protocol, Options()).put(_key(reading.plan, lock, reading), result)


def _from_the_data(plan: Plan, database: Database, check: bool, relock: str | None) -> Partitioning:
    reading = Reading.of_study(plan, database)
    with threads(core_count() if reading.table.frame.size > FEW_RECORDS else 1):
        return _from_reading(reading, check, relock)


def _from_reading(reading: Reading, check: bool, relock: str | None) -> Partitioning:
    plan, cohort = reading.plan, reading.cohort(with_predictors=False)
    stated, assigner = plan.protocol, Assigner(reading, cohort)
    was_merged = relock is not None and _keep_both_branches(stated.lock_folder, relock)
    parts = stated_parts(plan)
    while True:
        if (old := Lock.of(stated) if check else Lock.read(stated.lock_folder)) is None:
            digest = file_digest(stated, parts, reading)
            new = locking.first_lock(assigner, lambda: snapshot_of(reading, None), digest)
        else:
            snapshot = snapshot_of(reading, old)
            if relock is None or old.fingerprint == snapshot.fingerprint:
                old.verify(stated, snapshot)
                return _as_locked(old, assigner.units, check, was_merged)
            digest = file_digest(stated, parts, reading)
            new = locking.relock(assigner, replace(snapshot, parts=parts), digest, old, relock)
        if _write_unless_overtaken(new.lock, old):
            break
    result = partitioning(stated, cohort, new.split, new.lock, assigner.units.of_record)
    _remember(result, new.lock, reading)
    if old is None:
        return replace(result, lock="written")
    warnings = list(result.warnings)
    if new.moved_into_test is None:
        warnings.append("The ids changed, so it cannot be told which test records were outside test before.")
    return replace(result, lock="relocked", moved_into_test=new.moved_into_test, warnings=warnings)


def _as_locked(lock: Lock, units: Units, check: bool, was_merged: bool) -> Partitioning:
    reading, cohort = units.reading, units.cohort
    locked = lock.split(reading.table.frame.database, cohort)
    check_history(reading, cohort, locked)
    result = partitioning(units.protocol, cohort, locked, lock, units.of_record)
    if not check and without_personal_hashes(lock, units) is lock:
        _remember(result, lock, reading)
    result = replace(result, lock="merged") if was_merged else result
    return _checked(result, lock, units) if check else _tidied(result, lock, units)


def _write_unless_overtaken(new: Lock, old: Lock | None) -> bool:
    """If another run wrote first, the work must start again from its lock."""
    with store.writing(new.folder):
        now = Lock.read(new.folder)
        if is_unchanged := (now and now.ledger) == (old and old.ledger):
            new.write()
    return is_unchanged


def _keep_both_branches(folder: Path, reason: str) -> bool:
    try:
        Lock.read(folder)
    except LockError:
        with store.writing(folder):
            if merged := merged_lock(folder, reason):
                merged.write()
                return True
        raise
    return False


def _tidied(result: Partitioning, lock: Lock, units: Units) -> Partitioning:
    """A lock that matches may still be half written, or list what it should not."""
    was_unfinished = store.is_unfinished(lock.folder)
    store.finish(lock.folder)
    if (safer := without_personal_hashes(lock, units)) is not lock and _write_unless_overtaken(safer, lock):
        removed = (
            f"{GROUPS_FILE} listed hashes of a personal column, and no longer does. Earlier commits still do."
        )
        return replace(result, lock="mended", warnings=[*result.warnings, removed])
    return replace(result, lock="mended") if was_unfinished else result


def _checked(result: Partitioning, lock: Lock, units: Units) -> Partitioning:
    warnings = list(result.warnings)
    if store.is_unfinished(lock.folder):
        warnings.append("The last write of the lock was cut short. Run `benchmark split` to finish it.")
    if without_personal_hashes(lock, units) is not lock:
        warnings.append(
            f"{GROUPS_FILE} lists hashes of a personal column. Run `benchmark split` to remove them."
        )
    return replace(result, warnings=warnings)
