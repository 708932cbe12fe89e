"""Write a file whole or not at all."""

from pathlib import Path
from uuid import uuid4

from .problems import InvalidInput, Problem


def write_file(path: Path, text: str) -> None:
    staged = path.with_name(f".{path.name}.{uuid4().hex}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            staged.write_text(text, encoding="utf-8", newline="")
            staged.replace(path)
        finally:
            staged.unlink(missing_ok=True)
    except OSError as error:
        fix = "free some space, check the permissions, and close any program that has it open"
        raise InvalidInput(Problem(f"cannot write this file: {error.strerror}", fix, str(path))) from None
