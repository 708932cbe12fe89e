"""The result of `explain`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..analysis.effects import Importance
from ..core.json_form import NOT_IN_JSON, plain
from ..models.base import Curve
from .elements import Element, Heading, Table, Text
from .formatting import settings_text
from .result import Result
from .submodel import Submodel
from .tuning import tuning_table


@dataclass(frozen=True, kw_only=True)
class Explanation(Result):
    candidate: str
    fingerprint: str
    records: int
    size: str
    tuned: Mapping[str, Any]
    parts: Sequence[Submodel]
    tuning: Sequence[Curve]
    metric: str
    importances: Sequence[Importance]
    fitted_elsewhere: bool = field(default=False, metadata=NOT_IN_JSON)

    def to_json(self) -> dict[str, Any]:
        found = super().to_json()
        if len(self.parts) == 1:
            only = found.pop("parts")[0]
            return found | only
        labelled = [plain(c) | {"part": part.part} for part in self.parts for c in part.coefficients]
        shapes = [plain(shape) | {"part": part.part} for part in self.parts for shape in part.shapes]
        return found | {"coefficients": labelled, "shapes": shapes, "fit": dict.fromkeys(("aic", "bic"))}

    def main_table(self) -> Table | None:
        """With several parts, the coefficients of all."""
        tables = [part.coefficient_table() for part in self.parts]
        if len(tables) < 2 or not all(table.rows for table in tables):
            return super().main_table()
        rows = [
            [part.part, *row] for part, table in zip(self.parts, tables, strict=True) for row in table.rows
        ]
        header = ["part", *tables[0].header]
        return replace(
            tables[0],
            name="coefficients",
            header=["t or z" if own in ("t", "z") else own for own in header],
            rows=rows,
        )

    def elements(self) -> list[Element]:
        if self.fitted_elsewhere:
            rebased = (
                f" To match train's total they are rebased: {settings_text(self.tuned)}."
                if self.tuned
                else ""
            )
            return [
                Text(f"{self.candidate} was fitted elsewhere. Only its predictions are known here.{rebased}")
            ]
        elements: list[Element] = [
            Heading(f"{self.candidate}: {self.size}, fitted on {self.records:,} training records")
        ]
        if self.tuned:
            elements.append(Text(f"Chosen on the folds: {settings_text(self.tuned)}."))
        elements += [element for part in self.parts for element in part.elements()]
        if self.importances:
            elements.append(self._importance_table())
        return [*elements, *map(tuning_table, self.tuning)]

    def _importance_table(self) -> Table:
        rows = [[own.predictor, own.worsening, own.low, own.high] for own in self.importances]
        note = f"How much worse {self.metric} gets on held-out records when the predictor is shuffled."
        note += " Low and high bound a 95% interval."
        return Table(
            "importances", "Importance", ["predictor", "worsening", "low", "high"], rows, note, digits=3
        )
