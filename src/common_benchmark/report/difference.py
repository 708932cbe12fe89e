"""The result of `diff`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..core.words import listed
from .comparison import Comparison
from .elements import Bullets, Element, Heading, Table, Text
from .result import Result


@dataclass(frozen=True, kw_only=True)
class Difference(Result):
    protocols: Sequence[str]
    comparable: bool
    differs: Sequence[str]
    changes: Mapping[str, Sequence[str]]
    # For the eligible and for each partition: the records in A, in B and in common.
    records: Mapping[str, Mapping[str, int | None]]
    joint: Comparison | None = None

    @property
    def exit_code(self) -> int:
        return int(not self.comparable)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"joint": self.joint and self.joint.to_json()}

    def main_table(self) -> Table | None:
        return self.joint.main_table() if self.joint else super().main_table()

    def elements(self) -> list[Element]:
        if self.comparable:
            verdict = "can be compared: the data and all five parts are the same"
        else:
            verdict = f"are not comparable: they differ in {listed(self.differs)}"
        elements: list[Element] = [Text(f"The scores of {listed(self.protocols)} {verdict}.")]
        for part, changes in self.changes.items():
            elements += [Heading(part.capitalize()), Bullets(changes)]
        rows = [[name, *counts.values()] for name, counts in self.records.items()]
        elements.append(Table("records", "Records", ["set", *self.protocols, "in common"], rows))
        if self.joint:
            elements.append(self.joint.primary_table())
        elif self.comparable:
            elements.append(Text("Run `benchmark compare` on both to get one joint table."))
        return elements
