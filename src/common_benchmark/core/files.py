"""Write files whole or not at all."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO
from uuid import uuid4

from .problems import InvalidInput, Problem
from .scratch import removed_afterwards

type Content = str | bytes | Callable[[IO[bytes]], None]


def write_file(path: Path, content: Content, durable: bool = False) -> None:
    write_files({path: content}, durable)


def write_files(contents: Mapping[Path, Content], durable: bool = False) -> None:
    """All are written under other names before any takes its place. `durable` ones survive a power cut."""
    staged = {path: path.with_name(f".{path.name}.{uuid4().hex}") for path in contents}
    path = Path()
    try:
        with removed_afterwards(*staged.values()):
            for path, content in contents.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                _write(staged[path], content, durable)
            for path in contents:
                staged[path].replace(path)
    except OSError as error:
        fix = "free some space, check the permissions, and close any program that has it open"
        raise InvalidInput(Problem(f"cannot write this file: {error.strerror}", fix, str(path))) from None


def _write(path: Path, content: Content, durable: bool) -> None:
    with path.open("wb") as file:
        if callable(content):
            content(file)
        else:
            file.write(content.encode() if isinstance(content, str) else content)
        if durable:
            file.flush()
            os.fsync(file.fileno())


def keep_out_of_git(folder: Path) -> None:
    """For a folder with records in it, which `git add -A` would otherwise take."""
    if not (folder / ".gitignore").exists():
        write_file(folder / ".gitignore", "*\n")
