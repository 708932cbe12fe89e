"""How a lock knows a group again that has left the data and come back.

It lists each group's hash. But trying every customer number would undo those, so for a personal group it
keeps only the hashes at which the partitions begin.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..core.csv_text import csv_bytes, csv_rows
from ..core.records import Category
from ..core.texts import Texts
from ..protocol.types import PARTITIONS
from .dealing import apportion
from .lock import GROUPS_FILE, Lock, fold_texts
from .split import NAMES, Split
from .units import Units

GROUPS_HEADER = b"group,partition,fold\n"


class Place(NamedTuple):
    """As the lock's files write it."""

    partition: str
    fold: str


def remembered_groups(old: Lock) -> dict[str, Place]:
    return {key: Place(partition, fold) for key, partition, fold in csv_rows(old.files.get(GROUPS_FILE, b""))}


def group_keys(units: Units) -> Texts:
    digits = (units.hashes.astype(">u8").tobytes().hex(" ", 8) + " ").encode()
    return Texts.one_after_another(np.frombuffer(digits, dtype=np.uint8), np.full(len(units), 16))


def groups_file(units: Units, split: Split, remembered: dict[str, Place]) -> dict[str, bytes]:
    if not (units.settings.is_random and units.settings.group):
        return {}
    if units.are_personal:
        return {GROUPS_FILE: GROUPS_HEADER}
    keys = group_keys(units)
    absent = sorted(remembered.keys() - set(keys.strings())) if remembered else []
    present = csv_bytes(
        ("group", keys),
        ("partition", Category(split.partition[units.a_member], NAMES)),
        ("fold", fold_texts(split.fold[units.a_member])),
    )
    return {GROUPS_FILE: present + "".join(f"{key},{','.join(remembered[key])}\n" for key in absent).encode()}


def group_cuts(units: Units) -> tuple[int, ...]:
    if not (units.settings.is_random and units.are_personal):
        return ()
    sizes = apportion(len(units), [units.settings.sizes.get(name, 0) for name in PARTITIONS])
    edges = np.concatenate([np.zeros(1, np.uint64), units.hashes, np.full(1, 2**64 - 1, np.uint64)])
    return tuple(_roundest_above(*edges[first : first + 2].tolist()) for first in np.cumsum(sizes)[:-1])


def _roundest_above(low: int, high: int) -> int:
    """Up to `high`, with as few bits as will do, so that it gives neither neighbour away."""
    spare_bits = max((low ^ high).bit_length() - 1, 0)
    return high >> spare_bits << spare_bits


def without_personal_hashes(lock: Lock, units: Units) -> Lock:
    """Format 1 listed them."""
    if not (units.are_personal and lock.files.get(GROUPS_FILE, GROUPS_HEADER) != GROUPS_HEADER):
        return lock
    return replace(lock, files=lock.files | {GROUPS_FILE: GROUPS_HEADER}, group_cuts=group_cuts(units))
