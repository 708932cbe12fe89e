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

from ..core.parallel import each
from ..core.problems import InvalidInput, LockError, Problem

MANIFEST = "lock.json"
STAGED = ".new"
MUTEX = ".mutex"
CONFLICT = b"<<<<<<< "
# For Git. Staged files are not ignored, as a lock may still have its contents in them.
GIT_FILES = {
    ".gitignore": f"{MUTEX}\n.*.zip.*\n",
    ".gitattributes": "ledger.jsonl merge=union\n*.zip binary\n",
}
KEEP_BOTH = (
    'if two Git branches were merged, run `benchmark split --relock "merged"`, which keeps the looks of both'
)
RESTORE = "restore the lock folder from version control"


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def read_text(path: Path) -> bytes | None:
    try:
        # Git may check text out with either kind of line end.
        content = path.read_bytes()
        return content.replace(b"\r\n", b"\n") if b"\r" in content else content
    except FileNotFoundError, NotADirectoryError:
        return None


def read_folder(folder: Path, newest_format: int) -> tuple[dict[str, Any], dict[str, bytes]] | None:
    while (text := read_text(folder / MANIFEST)) is not None:
        manifest = parse_manifest(text, folder / MANIFEST, newest_format)
        files = {name: matching_copy(folder / name, digest) for name, digest in manifest["files"].items()}
        damaged = [name for name, content in files.items() if content is None]
        if not damaged:
            return manifest, {name: content or b"" for name, content in files.items()}
        if read_text(folder / MANIFEST) == text:  # else a writer got in between, so read again
            fix = f"{RESTORE}; or {KEEP_BOTH}" if damaged[0].endswith(".jsonl") else RESTORE
            raise LockError(
                Problem("this file of the lock was changed or removed", fix, str(folder / damaged[0]))
            )
    return None


def matching_copy(path: Path, digest: str) -> bytes | None:
    # The staged copy comes first, as it may be renamed into place at any moment.
    copies = (read_text(copy) for copy in (path.with_name(path.name + STAGED), path))
    return next((content for content in copies if content is not None and checksum(content) == digest), None)


def _seal(manifest: Mapping[str, Any]) -> str:
    return checksum(
        json.dumps({key: manifest[key] for key in manifest if key != "seal"}, sort_keys=True).encode()
    )


def parse_manifest(text: bytes, path: Path, newest_format: int) -> dict[str, Any]:
    with suppress(ValueError, KeyError, TypeError):
        manifest = json.loads(text)
        if manifest["format"] > newest_format:
            raise LockError(Problem("a later release wrote this lock", "upgrade benchmark", str(path)))
        if manifest["seal"] == _seal(manifest):
            return manifest
    if CONFLICT in text:
        raise LockError(Problem("this file of the lock has a merge conflict", KEEP_BOTH, str(path)))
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
        fix = (
            "free some space, check the permissions, close any program that has one of its files open, "
            "and run it again; the lock is still whole"
        )
        raise InvalidInput(
            Problem(f"cannot write the lock: {error.strerror or error}", fix, str(folder))
        ) from None


def commit(folder: Path, manifest: Mapping[str, Any], files: Mapping[str, bytes]) -> None:
    """Call inside `writing`."""
    _settle(folder)
    described = {**manifest, "files": dict(zip(files, each(checksum, files.values()), strict=True))}
    text = json.dumps({**described, "seal": _seal(described)}, indent=2, ensure_ascii=False) + "\n"
    changed = {name: content for name, content in files.items() if read_text(folder / name) != content}
    for name, rules in GIT_FILES.items():
        if read_text(folder / name) != rules.encode():
            (folder / name).write_bytes(rules.encode())
    try:
        for name, content in {**changed, MANIFEST: text.encode()}.items():
            with (folder / (name + STAGED)).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for name in (MANIFEST, *changed):
            (folder / (name + STAGED)).replace(folder / name)
    finally:
        _settle(folder)


def is_unfinished(folder: Path) -> bool:
    return any(folder.glob("*" + STAGED))


def finish(folder: Path) -> None:
    """Complete the work of a writer that was killed, or found a file in use."""
    if is_unfinished(folder):
        with writing(folder):
            _settle(folder)


def _settle(folder: Path) -> None:
    """Move the staged files that were committed into place, and remove the others."""
    text = read_text(folder / MANIFEST)
    digests = json.loads(text)["files"] if text and CONFLICT not in text else {}
    for staged in folder.glob("*" + STAGED):
        if checksum(read_text(staged) or b"") == digests.get(staged.stem):
            staged.replace(folder / staged.stem)
        else:
            staged.unlink()
