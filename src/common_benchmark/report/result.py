"""What every command gives back."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ..core.json_form import NOT_IN_JSON, plain
from .elements import Element, Table

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True, kw_only=True)
class Result(ABC):
    """What a command gives.

    `table` and `tables` are pandas data frames, and `to_json` is what --json prints.
    """

    warnings: Sequence[str] = ()
    notice: str = field(default="", metadata=NOT_IN_JSON)  # which model was used; it goes to standard error

    @abstractmethod
    def elements(self) -> list[Element]: ...

    @property
    def exit_code(self) -> int:
        return 0

    def to_json(self) -> dict[str, Any]:
        return plain(self)

    def main_table(self) -> Table | None:
        return next((element for element in self.elements() if isinstance(element, Table)), None)

    @property
    def tables(self) -> dict[str, pandas.DataFrame]:
        return {element.name: element.frame() for element in self.elements() if isinstance(element, Table)}

    @property
    def table(self) -> pandas.DataFrame:
        return (self.main_table() or Table("", "", [], [])).frame()

    def __str__(self) -> str:
        from .terminal import as_terminal_text  # rich is slow to load

        return as_terminal_text(self.elements())
