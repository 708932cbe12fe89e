"""A typed column as SQL, and how it comes out as text or as an array."""

from dataclasses import dataclass

from ..core.records import Column
from ..protocol.types import ColumnType
from .database import Frame

MICROS_IN_DAY = 86_400e6


@dataclass(frozen=True)
class Value:
    sql: str
    type: ColumnType


def text_of(value: Value) -> str:
    """One way to write each value, whatever the file had."""
    if value.type == "number":
        number = f"({value.sql})::DOUBLE"
        return (
            f"CASE WHEN {number} = trunc({number}) AND abs({number}) < 1e15 THEN {number}::BIGINT::VARCHAR "
            f"ELSE {number}::VARCHAR END"
        )
    if value.type == "date":
        return f"replace(({value.sql})::VARCHAR, ' 00:00:00', '')"
    return f"({value.sql})::VARCHAR"


def fetch(frame: Frame, value: Value) -> Column:
    if value.type == "category":
        return frame.category(value.sql)
    if value.type == "date":
        return frame.numbers(f"epoch_us(({value.sql})::TIMESTAMP)") / MICROS_IN_DAY
    return frame.numbers(value.sql)
