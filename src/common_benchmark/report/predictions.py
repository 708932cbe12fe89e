"""The result of `predict`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from ..core.csv_text import csv_text
from ..core.records import Array
from ..core.texts import Texts
from ..sources.numerals import with_numerals
from ..study.outside import prediction_names
from ..study.predicting import ModelInUse, Predicted
from .elements import Element, Table
from .result import Result


@dataclass(frozen=True, kw_only=True, eq=False)
class Predictions(Result):
    candidate: str
    fingerprint: str
    signed: bool
    columns: Sequence[tuple[str, Texts | Array]]  # the ids, then the prediction, or one for each class

    @classmethod
    def of(cls, used: ModelInUse, predicted: Predicted) -> Self:
        frame, values = predicted.reading.table.frame, predicted.values
        ids = [(name, frame.texts(sql)) for name, sql in predicted.reading.ids_in_file_order().items()]
        names = prediction_names(used.model.classes, values.ndim > 1)
        return cls(
            candidate=used.model.name,
            fingerprint=used.model.origin["fingerprint"],
            signed=used.is_signed,
            columns=[*ids, *zip(names, values.reshape(len(values), -1).T, strict=True)],
            notice=used.notice,
            warnings=[*used.warnings, *predicted.warnings],
        )

    def csv(self) -> str:
        return csv_text(*with_numerals(*self.columns))

    def main_table(self) -> Table:
        values = (own.strings() if isinstance(own, Texts) else own.tolist() for _, own in self.columns)
        rows = list(zip(*values, strict=True))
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
