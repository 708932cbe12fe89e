"""A file's columns in their types, and the values that do not fit."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import assert_never

import numpy as np

from ..core.problems import Problem
from ..core.records import MISSING_LEVEL, Array
from ..core.words import counted, folded, listed
from ..protocol.types import ColumnSpec, ColumnType
from .booleans import as_boolean, looks_boolean
from .cell_errors import without_errors
from .dates import as_date
from .flaws import BadValue, Flaw, quoted
from .layout import ColumnLayout, Layout
from .limits import within_limits
from .numbers import as_numbers, looks_numeric, read_number, without_markers
from .text_column import Converted, TextColumn
from .text_table import TextTable
from .values import Value


@dataclass(frozen=True)
class TypedTable(TextTable):
    values: Mapping[str, Value]
    flaws: Sequence[Flaw]
    unclear: Mapping[str, BadValue]  # columns that could be read in more than one way
    zoned: Mapping[str, bool]  # for each column with times of day
    personal: Collection[str]  # columns whose values no message may quote
    unquoted: Collection[str]  # more of those, for a value that is only out of range
    layout: Layout

    def problems(self) -> list[Problem]:
        """All of them, with no record excused."""
        return [*map(self.problem, self.unclear.values()), *map(self.problem_of, self.flaws)]

    def problem(self, bad: BadValue) -> Problem:
        return self.origin.problem(bad.row, f"{bad.column}: {bad.cause}", bad.fix, bad.column)

    def problem_of(self, flaw: Flaw, rows: Array | None = None) -> Problem:
        return self.problem(self.example_of(flaw, rows))

    def example_of(self, flaw: Flaw, rows: Array | None = None) -> BadValue:
        """The first record with this flaw, or the first of `rows`."""
        rows = flaw.rows if rows is None else rows
        row, others = int(rows.argmax()), int(rows.sum()) - 1
        is_secret = flaw.column in self.personal or (flaw.is_out_of_range and flaw.column in self.unquoted)
        value = quoted(self.frame.value_at(flaw.text, row), is_secret)
        more = f" ({counted(others, 'more record')} too)" if others else ""
        return BadValue(flaw.column, row, flaw.cause.replace("{}", value, 1) + more, flaw.fix)

    def zone_problems(self) -> list[Problem]:
        zoned = [name for name, has_zone in self.zoned.items() if has_zone]
        bare = [name for name, has_zone in self.zoned.items() if not has_zone]
        if not (zoned and bare):
            return []
        cause = f"the times in {listed(zoned)} have a zone, and those in {listed(bare)} have none"
        return [self.origin.problem(None, cause, "give all of them a zone, or none")]

    def excusing(self, names: Collection[str]) -> TypedTable:
        """The same table, in which any of these columns that does not fit its type is plain text."""
        unfit = {*self.unclear, *(flaw.column for flaw in self.flaws)}.intersection(names)
        return replace(
            self,
            values={**self.values, **{name: Value(self.texts[name], "category") for name in unfit}},
            flaws=[flaw for flaw in self.flaws if flaw.column not in unfit],
            unclear={name: bad for name, bad in self.unclear.items() if name not in unfit},
        )

    def why_text(self, name: str) -> str:
        """For a column that was taken for a number or a date: the value that makes it text, as a clause."""
        if name not in self.texts or name not in self.values or self.values[name].type != "category":
            return ""
        words = TextColumn(self.frame, name, self.texts[name]).words()
        fits = np.array([level == MISSING_LEVEL or bool(read_number(level)[0]) for level in words.levels])
        row = int((~fits[words.codes]).argmax())
        value = quoted(words.levels[words.codes[row]], name in self.personal)
        return f"; {name} is text, as {self.origin.place_of(row)} of the data holds {value}"


def with_types(
    table: TextTable,
    types: Mapping[str, ColumnType | None],
    specs: Mapping[str, ColumnSpec] | None = None,
    personal: Collection[str] = (),
    any_case: Collection[str] = (),
    layout: Layout | None = None,
    unquoted: Collection[str] = (),
) -> TypedTable:
    """Give each column its type, or where that is None, the one in `layout`, or that all its values fit.

    A column that the file lacks is missing throughout. In those of `any_case`, levels may differ in case.
    """
    flaws: list[Flaw] = []
    for name in [name for name in table.texts if name not in table.numbers] if table.may_have_errors else ():
        text, errors = without_errors(table.frame, name, table.texts[name])
        table, flaws = replace(table, texts=table.texts | {name: text}), flaws + errors
    known = {name: own for name in types if layout and (own := layout.of(name))}
    types = {name: type_ or (known[name].type if name in known else None) for name, type_ in types.items()}
    columns = {
        name: TextColumn(
            table.frame, name, table.texts[name], type_ is not None, name in personal, known.get(name)
        )
        for name, type_ in types.items()
        if name in table.texts
    }
    numeric = [column for name, column in columns.items() if _may_be_number(column, types[name])]
    converted = {
        name: replace(own, value=without_markers(own.value, table.origin.file.missing))
        for name, own in as_numbers(numeric, table, layout).items()
    }
    flaws += [flaw for own in converted.values() for flaw in own.flaws]
    values = {name: Value("NULL", type_ or "number") for name, type_ in types.items()}
    for name, column in columns.items():
        spec = specs.get(name) if specs else None
        if name not in converted:
            date_format = (spec.format if spec else None) or table.origin.file.date_format
            converted[name] = _convert(column, types[name], date_format)
            flaws += converted[name].flaws
        values[name], breaches = within_limits(
            table.frame,
            name,
            converted[name].value,
            spec,
            is_personal=column.is_personal,
            any_case=name in any_case,
        )
        flaws += breaches
    unclear = {name: own.unclear for name, own in converted.items() if own.unclear}
    zoned = {name: own.zoned for name, own in converted.items() if own.zoned is not None}
    layouts = {folded(name): own.layout or ColumnLayout(own.value.type) for name, own in converted.items()}
    learned = Layout(table.origin.header.delimiter, layouts)
    found = values, flaws, unclear, zoned, personal, unquoted, learned
    return TypedTable(table.origin, table.frame, table.texts, table.digest, table.numbers, False, *found)


def _may_be_number(column: TextColumn, type_: ColumnType | None) -> bool:
    return type_ == "number" if type_ else looks_numeric(column)


def _convert(column: TextColumn, type_: ColumnType | None, date_format: str | None) -> Converted:
    """A column that is not a number."""
    assert type_ != "number"
    as_text = Converted(Value(column.written, "category"))
    match type_:
        case None if looks_boolean(column):
            return as_boolean(column)
        case "boolean":
            return as_boolean(column)
        case "date" | None:
            return as_date(column, date_format) or as_text
        case "category":
            return as_text
        case _:
            assert_never(type_)
