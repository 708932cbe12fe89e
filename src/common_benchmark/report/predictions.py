"""The result of `predict`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..core.csv_text import csv_cells, csv_text
from ..core.records import Array
from ..sources.database import Database, Frame, literal
from ..study.outside import prediction_names
from ..study.predicting import ModelInUse, Predicted
from .elements import Element, Table
from .result import Result

MANY_ROWS = 20_000


@dataclass(frozen=True, kw_only=True, eq=False)
class Predictions(Result):
    candidate: str
    fingerprint: str
    signed: bool
    columns: Sequence[tuple[str, Array]]  # the ids, then the prediction, or one for each class

    @classmethod
    def of(cls, used: ModelInUse, predicted: Predicted) -> Self:
        frame, values = predicted.reading.table.frame, predicted.values
        ids = [(name, _ids_of(frame, sql)) for name, sql in predicted.reading.ids_in_file_order().items()]
        names = prediction_names(used.model.classes, values.ndim > 1)
        return cls(
            candidate=used.model.name,
            fingerprint=used.model.origin["fingerprint"],
            signed=used.is_signed,
            columns=[*ids, *zip(names, values.reshape(len(values), -1).T, strict=True)],
            notice=used.notice,
            warnings=[*used.warnings, *predicted.warnings],
        )

    def _with_text_ids(self) -> list[tuple[str, Array]]:
        return [(name, own.astype(str) if own.dtype.kind == "i" else own) for name, own in self.columns]

    def csv(self) -> str:
        """DuckDB writes the numbers five times as fast as Python, once it has started."""
        if len(self.columns[0][1]) < MANY_ROWS:
            return csv_text(*self._with_text_ids())
        cells = {
            f"c{i}": values if values.dtype.kind in "fi" else np.array(csv_cells(values), dtype=object)
            for i, (_, values) in enumerate(self.columns)
        }
        with Database() as database:
            path = database.folder / "predictions.csv"
            database.connection.register("cells", cells)
            database.connection.execute(
                f"COPY cells TO {literal(path)} (HEADER false, QUOTE '', ESCAPE '', NEW_LINE '\\n')"
            )
            return csv_text(*((name, []) for name, _ in self.columns)) + path.read_bytes().decode()

    def main_table(self) -> Table:
        rows = list(zip(*(values.tolist() for _, values in self._with_text_ids()), strict=True))
        header = [name for name, _ in self.columns]
        return Table("predictions", f"Predictions of {self.candidate}", header, rows, digits=6)

    def to_json(self) -> dict[str, Any]:
        table = self.main_table()
        rows = [dict(zip(table.header, row, strict=True)) for row in table.rows]
        return {
            "candidate": self.candidate,
            "fingerprint": self.fingerprint,
            "signed": self.signed,
            "predictions": rows,
            "warnings": list(self.warnings),
        }

    def elements(self) -> list[Element]:
        return [self.main_table()]


def _ids_of(frame: Frame, text: str) -> Array:
    """As whole numbers where those give the same text back, which spares making a string of each."""
    whole = f"TRY_CAST({text} AS BIGINT)"
    (are_whole,) = frame.totals(f"bool_and(coalesce({whole}::VARCHAR = {text}, false))")
    return frame.array(whole if are_whole else text)
