"""Results of past work, by key. A missing, damaged or unwritable entry only costs the time to redo it."""

import json
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from ..core.digests import digest_of
from ..core.records import Array
from .codec import Unstorable, decode, encode

LIBRARIES = ("duckdb", "lightgbm", "numpy", "scikit_learn", "scipy")
MOST_BYTES = 2 << 30


@cache
def code_digest() -> str:
    """This package's source, and the versions of the libraries that compute."""
    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.parent.rglob("*.py"))]
    # Listing the folders takes a millisecond, and importlib.metadata fifty.
    installed = [
        name
        for folder in sys.path
        if os.path.isdir(folder)
        for name in os.listdir(folder)
        if name.endswith("-info")
    ]
    return digest_of(*sources, sorted(name for name in installed if name.split("-")[0].lower() in LIBRARIES))


class Cache:
    def __init__(self, folder: Path | None) -> None:
        self.folder = folder

    def _path(self, key: str) -> Path | None:
        return self.folder / f"{digest_of(code_digest(), key)[:32]}.npz" if self.folder else None

    def get(self, key: str) -> Any:
        if (path := self._path(key)) is None:
            return None
        try:
            # The archive's checksums show damage.
            with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                stored_key, tree = json.loads(arrays["tree"].tobytes())
                return decode(tree, arrays) if stored_key == key else None
        except Exception:
            return None

    def put(self, key: str, value: Any) -> None:
        if (path := self._path(key)) is None:
            return
        arrays: dict[str, Array] = {}
        staged = path.with_suffix(f".{uuid4().hex}")
        with suppress(OSError, Unstorable):
            try:
                arrays["tree"] = np.frombuffer(
                    json.dumps([key, encode(value, arrays)]).encode(), dtype=np.uint8
                )
                path.parent.mkdir(parents=True, exist_ok=True)
                with staged.open("wb") as file:
                    np.savez(file, allow_pickle=False, **arrays)
                staged.replace(path)
            finally:
                staged.unlink(missing_ok=True)

    def trim(self) -> None:
        """Forget the oldest entries once the folder is over its size."""
        with suppress(OSError):
            entries = (
                sorted(((path.stat(), path) for path in self.folder.iterdir()), key=lambda e: -e[0].st_mtime)
                if self.folder
                else []
            )
            for total, (_, path) in zip(
                np.cumsum([stat.st_size for stat, _ in entries]), entries, strict=True
            ):
                if total > MOST_BYTES:
                    path.unlink()
