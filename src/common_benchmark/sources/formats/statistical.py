"""What the files of SAS and Stata share. ReadStat reads them, and gives every missing code as missing."""

from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from ...core.records import Array
from ...protocol.types import ColumnType, DataFile
from ..database import Database
from ..header import Header
from .base import Format, Staged, Wanted
from .parquet import as_text

FIRST_DAY = "TIMESTAMP '1960-01-01'"  # both count from it


def after_first_day(micros: str) -> str:
    return f"({FIRST_DAY} + to_microseconds(round({micros})::BIGINT))"


class Statistical(Format):
    has_own_types = True
    reader: ClassVar[str]  # a function of pyreadstat

    @abstractmethod
    def moment(self, column: str, display_format: str) -> str | None:
        """SQL for a column of numbers as a timestamp, if its format shows it as one."""

    def stage(self, database: Database, file: DataFile, wanted: Wanted, copy: Path) -> Staged:
        names = self._read(file, copy, metadataonly=True)[1].column_names
        columns, about = self._read(
            file, copy, usecols=[name for name in names if wanted.includes(name)] or names[:1]
        )
        arrays, texts = {}, []
        for position, name in enumerate(names):
            column, text = f"v{position}", "NULL::VARCHAR"
            if name in columns:
                arrays[column], text = self._as_text(
                    column, columns.pop(name), name, about, wanted.type_of(name)
                )
            texts.append(f"{text} AS c{position}")
        database.connection.register(table := database.new_name(), arrays)
        # The last column keeps a record whose wanted values are all missing from passing for a blank line.
        return Staged(Header.of(names, ",", 0), f"(SELECT {', '.join(texts)}, 'x' AS is_record FROM {table})")

    def _read(self, file: DataFile, copy: Path, **settings: Any) -> tuple[dict[str, list[Any]], Any]:
        import pyreadstat

        # These files name their own encoding, unless they are old.
        encoding = None if file.encoding.lower() in ("utf-8", "utf8") else file.encoding
        try:
            return getattr(pyreadstat, self.reader)(
                copy, encoding=encoding, output_format="dict", disable_datetime_conversion=True, **settings
            )
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
            raise OSError(str(error)) from None

    def _as_text(
        self, column: str, values: list[Any], name: str, about: Any, type_: ColumnType | None
    ) -> tuple[Array, str]:
        stored_as = about.readstat_variable_types[name]
        if stored_as == "string":
            return np.array([value or "" for value in values], dtype=object), f"{column}::VARCHAR"
        numbers = np.array(values, dtype=np.float32 if stored_as == "float" else float)
        if (labelled := _labelled(numbers, about.variable_value_labels.get(name, {}), type_)) is not None:
            return labelled, f"{column}::VARCHAR"
        given = f"CASE WHEN isfinite({column}) THEN {column}::DOUBLE END"
        if moment := self.moment(given, (about.original_variable_types[name] or "").upper()):
            return numbers, as_text(moment, "TIMESTAMP")
        return numbers, as_text(column, "DOUBLE")


def _labelled(numbers: Array, labels: Mapping[Any, str], type_: ColumnType | None) -> Array | None:
    """A category has its labels. So has a column of no stated type, if all its values have one."""
    if not labels or type_ not in ("category", None):
        return None
    codes, position = np.unique(numbers, return_inverse=True)
    if type_ is None and not all(code in labels for code in codes[~np.isnan(codes)].tolist()):
        return None
    texts = [
        "" if np.isnan(code) else labels.get(code.item(), str(code).removesuffix(".0")) for code in codes
    ]
    return np.array(texts, dtype=object)[position]
