"""Results of past work, by key. A missing, damaged or unwritable entry only costs the time to redo it."""

import zipfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from ..core.digests import digest_of
from ..core.files import keep_out_of_git, write_files
from ..core.libraries import installed_versions
from ..core.problems import InvalidInput
from .codec import Decoder, Encoder, Unstorable

MOST_BYTES = 2 << 30


@cache
def code_digest() -> str:
    """This package's source, and the versions of the libraries that compute."""
    sources = [
        path.read_text(encoding="utf-8") for path in sorted(Path(__file__).parent.parent.rglob("*.py"))
    ]
    return digest_of(*sources, installed_versions())


class Cache:
    def __init__(self, folder: Path | None) -> None:
        self.folder = folder

    def _path(self, key: str) -> Path | None:
        return self.folder / f"{digest_of(code_digest(), key)[:32]}.zip" if self.folder else None

    def get(self, key: str) -> Any:
        if (path := self._path(key)) is None:
            return None
        try:
            with zipfile.ZipFile(path) as archive:
                decoder = Decoder(archive)
                stored_key, value = decoder.contents
                return decoder.decode(value) if stored_key == key else None
        except Exception:
            return None

    def put(self, key: str, value: Any) -> None:
        if (path := self._path(key)) is None:
            return
        encoder = Encoder()
        with suppress(InvalidInput, Unstorable):
            contents = [key, encoder.encode(value)]
            keep_out_of_git(path.parent)
            write_files({path: lambda file: encoder.write(file, contents)})

    def trim(self) -> None:
        """Forget the oldest entries once the folder is over its size."""
        with suppress(OSError):
            entries = [(path.stat(), path) for path in self.folder.glob("*.zip")] if self.folder else []
            # The largest entry holds the records, and the fits grow in step with them.
            room = max([MOST_BYTES, *(3 * stat.st_size for stat, _ in entries)])
            for stat, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
                room -= stat.st_size
                if room < 0:
                    path.unlink()
