"""A lock in which two Git branches each took a look at test.

One side is kept whole, with the other's looks.
"""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

from ..core.problems import LockError
from . import store
from .lock import FORMAT, LEDGER_FILE, Lock

HUNK = re.compile(
    rb"^<<<<<<< .*?\n(.*?)(?:^\|{7}.*?)?^=======\n(.*?)^>>>>>>> .*?\n", re.MULTILINE | re.DOTALL
)


def merged_lock(folder: Path, reason: str) -> Lock | None:
    """None unless the ledger holds all of one side's lines, and others beside them."""
    manifest, ledger = (store.read_text(folder / name) or b"" for name in (store.MANIFEST, LEDGER_FILE))
    lines = list(dict.fromkeys(HUNK.sub(rb"\1\2", ledger).splitlines(keepends=True)))
    for side in (rb"\1", rb"\2"):
        with suppress(LockError, ValueError, KeyError, TypeError):
            parsed = store.parse_manifest(HUNK.sub(side, manifest), folder, FORMAT)
            if lock := _with_other_lines(folder, parsed, lines):
                lock = lock.noting("merge", reason=reason)
                results = [line for line in lock.ledger if line["event"] == "result"]
                return (
                    lock.signing(max(reversed(results), key=lambda line: line["time"])) if results else lock
                )
    return None


def _with_other_lines(folder: Path, manifest: Mapping[str, Any], lines: list[bytes]) -> Lock | None:
    files = {}
    for name, digest in manifest["files"].items():
        content = store.read_text(folder / name) or b""
        sides = (HUNK.sub(side, content) for side in (rb"\1", rb"\2"))
        files[name] = next((side for side in sides if store.checksum(side) == digest), b"")
    # The other side's lines are one run, before or after this side's new ones.
    for start, end in combinations(range(1, len(lines) + 1), 2):
        files[LEDGER_FILE] = b"".join(lines[:start] + lines[end:])
        if store.checksum(files[LEDGER_FILE]) == manifest["files"][LEDGER_FILE] and all(files.values()):
            return _appended(Lock.from_manifest(folder, manifest, files), lines[start:end])
    return None


def _appended(lock: Lock, others: list[bytes]) -> Lock:
    """Positions in the ledger stay as they are. A look under another lock may have been at any record."""
    ledger, untraced = lock.files[LEDGER_FILE], list(lock.untraced_looks)
    for text in others:
        line = json.loads(text)
        is_of_this_lock = line["fingerprint"] == lock.fingerprint
        if line["event"] == "look" and not is_of_this_lock:
            untraced.append(ledger.count(b"\n"))
        if (
            line["event"] != "lock" or not is_of_this_lock
        ):  # the same relock twice would hide this side's looks
            ledger += text
    return replace(lock, files=lock.files | {LEDGER_FILE: ledger}, untraced_looks=tuple(untraced))
