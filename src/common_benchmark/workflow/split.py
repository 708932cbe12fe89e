from dataclasses import replace

from ..cohort.fingerprint import file_digest
from ..cohort.parts import stated_parts
from ..core.problems import InvalidInput, Problem
from ..partitions import relock as locking
from ..partitions import store
from ..partitions.assign import Assigner
from ..partitions.lock import Lock
from ..report.partitioning import Partitioning, partitioning
from ..study.opening import opened, read, snapshot_of
from ..study.options import PROTOCOL, Location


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
        stated = plan.protocol
        digest = file_digest(stated, stated_parts(plan))
        reading, cohort = read(plan, database)
        snapshot, assigner = snapshot_of(reading), Assigner(reading, cohort)
        # Had a file changed while it was being read, its bytes would vouch for the wrong values.
        digest = digest if digest == file_digest(stated, snapshot.parts) else None
        while True:
            old = Lock.of(stated) if check else Lock.read(stated.lock_folder)
            if old and (relock is None or old.fingerprint == snapshot.fingerprint):
                old.verify(stated, snapshot)
                return partitioning(
                    stated, cohort, old.split(database, cohort), old, assigner.units.of_record
                )
            new = (
                locking.relock(assigner, snapshot, digest, old, relock or "")
                if old
                else locking.first_lock(assigner, snapshot, digest)
            )
            with store.writing(stated.lock_folder):
                now = Lock.read(stated.lock_folder)
                if (now and now.ledger) == (
                    old and old.ledger
                ):  # else another run wrote first, so start from its lock
                    new.lock.write()
                    break
    result = partitioning(stated, cohort, new.split, new.lock, assigner.units.of_record)
    if old is None:
        return replace(result, lock="written")
    untraced = (
        ["The ids changed, so it cannot be told which test records were outside test before."]
        if new.moved_into_test is None
        else []
    )
    return replace(
        result, lock="relocked", moved_into_test=new.moved_into_test, warnings=[*result.warnings, *untraced]
    )
