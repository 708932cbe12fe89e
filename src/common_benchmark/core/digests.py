"""One way to turn values into a digest."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np


def digest_of(*pieces: Any) -> str:
    return digest_of_pieces(pieces)


def digest_of_pieces(pieces: Iterable[Any]) -> str:
    hasher = hashlib.sha256()
    for piece in pieces:
        is_bytes = isinstance(piece, bytes | np.ndarray)
        hasher.update(piece if is_bytes else json.dumps(piece, sort_keys=True, default=str).encode())
    return hasher.hexdigest()


def digest_of_file(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
