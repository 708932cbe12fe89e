"""What every command gives back."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import TYPE_CHECKING, Any

from .blocks import Block, Table

if TYPE_CHECKING:
    import pandas

NOT_IN_JSON = {"in_json": False}  # metadata for a field that serves only the display


def plain(value: Any) -> Any:
    """As JSON has it. A number that is not finite is null."""
    if is_dataclass(value):
        return {f.name: plain(getattr(value, f.name)) for f in fields(value) if f.metadata != NOT_IN_JSON}
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


@dataclass(frozen=True, kw_only=True)
class Result(ABC):
    """What a command gives.

    `table` and `tables` are pandas data frames, and `to_json` is what --json prints.
    """

    warnings: Sequence[str] = ()

    @abstractmethod
    def blocks(self) -> list[Block]: ...

    @property
    def exit_code(self) -> int:
        return 0

    def to_json(self) -> dict[str, Any]:
        return plain(self)

    def main_table(self) -> Table | None:
        return next((block for block in self.blocks() if isinstance(block, Table)), None)

    @property
    def tables(self) -> "dict[str, pandas.DataFrame]":
        return {block.name: block.frame() for block in self.blocks() if isinstance(block, Table)}

    @property
    def table(self) -> "pandas.DataFrame":
        return (self.main_table() or Table("", "", [], [])).frame()

    def __str__(self) -> str:
        from .terminal import as_text  # rich is slow to load

        return as_text(self.blocks())
