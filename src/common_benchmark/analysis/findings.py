"""Something that should change a reader's mind about a result."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    kind: Literal["leak", "proxy", "twins", "drift", "changed"]
    column: str | None
    message: str
    candidate: str | None = None
