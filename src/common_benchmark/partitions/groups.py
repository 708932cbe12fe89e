"""How a lock knows a group again that has left the data and come back.

It lists each group's hash. But trying every customer number would undo those, so for a personal group it
keeps only the hashes at which the partitions begin.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..core.csv_text import csv_rows, csv_text
from ..core.records import Category
from ..protocol.types import PARTITIONS
from .dealing import apportion
from .lock import Lock, fold_texts
from .split import NAMES, Split
from .units import Units

GROUPS_FILE, GROUPS_HEADER = "groups.csv", b"group,partition,fold\n"


class Place(NamedTuple):
    """As the lock's files write it."""

    partition: str
    fold: str


def remembered_groups(old: Lock) -> dict[str, Place]:
    return {key: Place(partition, fold) for key, partition, fold in csv_rows(old.files.get(GROUPS_FILE, b""))}


def group_keys(units: Units) -> list[str]:
    return units.hashes.astype(">u8").tobytes().hex(" ", 8).split()


def groups_file(units: Units, split: Split, remembered: dict[str, Place]) -> dict[str, bytes]:
    if not (units.settings.is_random and units.settings.group):
        return {}
    if units.are_personal:
        return {GROUPS_FILE: GROUPS_HEADER}
    keys, a_member = group_keys(units), np.empty(len(units), dtype=int)
    a_member[units.of_record] = np.arange(len(units.of_record))
    absent = sorted(remembered.keys() - set(keys)) if remembered else []
    places = [remembered[key] for key in absent]
    partition = np.append(split.partition[a_member], [NAMES.index(place.partition) for place in places])
    fold = np.append(split.fold[a_member], [int(place.fold or 0) for place in places])
    text = csv_text(
        ("group", keys + absent),
        ("partition", Category(partition.astype(int), NAMES)),
        ("fold", fold_texts(fold.astype(int))),
    )
    return {GROUPS_FILE: text.encode()}


def group_cuts(units: Units) -> tuple[int, ...]:
    if not (units.settings.is_random and units.are_personal):
        return ()
    sizes = apportion(len(units), [units.settings.sizes.get(name, 0) for name in PARTITIONS])
    edges = [0, *units.hashes.tolist(), 2**64 - 1]
    return tuple(_roundest_above(edges[first], edges[first + 1]) for first in np.cumsum(sizes)[:-1])


def _roundest_above(low: int, high: int) -> int:
    """Up to `high`, with as few bits as will do, so that it gives neither neighbour away."""
    spare_bits = max((low ^ high).bit_length() - 1, 0)
    return high >> spare_bits << spare_bits


def without_personal_hashes(lock: Lock, units: Units) -> Lock:
    """Format 1 listed them."""
    if not (units.are_personal and lock.files.get(GROUPS_FILE, GROUPS_HEADER) != GROUPS_HEADER):
        return lock
    return replace(lock, files=lock.files | {GROUPS_FILE: GROUPS_HEADER}, group_cuts=group_cuts(units))
