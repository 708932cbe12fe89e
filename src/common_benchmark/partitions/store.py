"""A folder of files that changes all at once, or not at all.

New files are staged under temporary names, and renaming the manifest commits them. A reader takes
whichever copy of a file matches the manifest.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ..core.problems import InvalidInput, LockError, Problem

MANIFEST = "lock.json"
STAGED = ".new"
MUTEX = ".mutex"
RESTORE = "restore the lock folder from version control"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _read(path: Path) -> bytes | None:
    try:
        # Git may check text out with either kind of line end.
        return path.read_bytes().replace(b"\r\n", b"\n")
    except (FileNotFoundError, NotADirectoryError):
        return None


def read_folder(folder: Path, newest_format: int) -> tuple[dict[str, Any], dict[str, bytes]] | None:
    while (text := _read(folder / MANIFEST)) is not None:
        manifest = _parse(text, folder / MANIFEST, newest_format)
        files = {name: _matching(folder / name, digest) for name, digest in manifest["files"].items()}
        damaged = [name for name, content in files.items() if content is None]
        if not damaged:
            return manifest, {name: content or b"" for name, content in files.items()}
        if _read(folder / MANIFEST) == text:  # else a writer got in between, so read again
            raise LockError(
                Problem("this file of the lock was changed or removed", RESTORE, str(folder / damaged[0]))
            )
    return None


def _matching(path: Path, digest: str) -> bytes | None:
    # The staged copy comes first, as it may be renamed into place at any moment.
    copies = (_read(copy) for copy in (path.with_name(path.name + STAGED), path))
    return next((content for content in copies if content is not None and _digest(content) == digest), None)


def _seal(manifest: Mapping[str, Any]) -> str:
    return _digest(
        json.dumps({key: manifest[key] for key in manifest if key != "seal"}, sort_keys=True).encode()
    )


def _parse(text: bytes, path: Path, newest_format: int) -> dict[str, Any]:
    with suppress(ValueError, KeyError, TypeError):
        manifest = json.loads(text)
        if manifest["format"] > newest_format:
            raise LockError(Problem("a later release wrote this lock", "upgrade benchmark", str(path)))
        if manifest["seal"] == _seal(manifest):
            return manifest
    raise LockError(Problem("this file of the lock was changed or damaged", RESTORE, str(path)))


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Keep other writers out. The system lets go if the process dies."""
    from filelock import FileLock

    try:
        folder.mkdir(exist_ok=True)
        with FileLock(folder / MUTEX):
            yield
    except OSError as error:
        fix = "free some space or check the permissions, and run it again; the lock is still whole"
        raise InvalidInput(
            Problem(f"cannot write the lock: {error.strerror or error}", fix, str(folder))
        ) from None


def commit(folder: Path, manifest: Mapping[str, Any], files: Mapping[str, bytes]) -> None:
    """Call inside `writing`."""
    _settle(folder)
    described = {**manifest, "files": {name: _digest(content) for name, content in files.items()}}
    text = json.dumps({**described, "seal": _seal(described)}, indent=2, ensure_ascii=False) + "\n"
    changed = {name: content for name, content in files.items() if _read(folder / name) != content}
    if not (folder / ".gitignore").exists():
        (folder / ".gitignore").write_text(f"{MUTEX}\n*{STAGED}\n")
    try:
        for name, content in {**changed, MANIFEST: text.encode()}.items():
            with (folder / (name + STAGED)).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        (folder / (MANIFEST + STAGED)).replace(folder / MANIFEST)
    finally:
        _settle(folder)


def _settle(folder: Path) -> None:
    """Move the staged files that were committed into place, and remove the others."""
    text = _read(folder / MANIFEST)
    digests = json.loads(text)["files"] if text else {}
    for staged in folder.glob("*" + STAGED):
        if _digest(_read(staged) or b"") == digests.get(staged.stem):
            staged.replace(folder / staged.stem)
        else:
            staged.unlink()
