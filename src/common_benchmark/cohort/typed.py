"""A file's columns in their types, and the values that do not fit."""

import re
import unicodedata
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

import numpy as np

from ..protocol.dates import ISO_IN_SQL, DateFault, read_dates
from ..protocol.problems import Problem
from ..protocol.types import ColumnSpec
from ..protocol.words import counted, folded, listed, shown
from .database import literal
from .files import TextTable
from .numbers import Survey, is_plain_number, read_number
from .records import MISSING_LEVEL, Array, Category

TRUTHS = {"yes": 1, "y": 1, "true": 1, "no": 0, "n": 0, "false": 0}
DECLARED_TRUTHS = TRUTHS | {"1": 1, "1.0": 1, "t": 1, "0": 0, "0.0": 0, "f": 0}
OR_MISSING = "correct it, or if it means missing, list it under missing beside the path"
UNCOMPUTABLE = (
    "guard it, as in a / nullif(b, 0) or case when x > 0 then ln(x) end, and check the columns' types"
)


@dataclass(frozen=True)
class Value:
    sql: str
    type: str


@dataclass(frozen=True)
class Flaw:
    """Records whose value is not valid. It is an error unless a rule excludes them on other grounds."""

    column: str
    rows: Array
    text: str
    cause: str
    fix: str


class TypedTable:
    def __init__(
        self, table: TextTable, specs: Mapping[str, ColumnSpec], personal: Collection[str] = ()
    ) -> None:
        self.table, self.frame, self.origin = table, table.frame, table.origin
        self.specs, self.personal = specs, personal
        self.values: dict[str, Value] = {}
        self.flaws: list[Flaw] = []
        self.unclear: dict[str, Problem] = {}  # columns that could be read in more than one way
        self.zoned: dict[str, bool] = {}  # for each column with times of day

    def convert(self, types: Mapping[str, str | None], any_case: Collection[str] = ()) -> None:
        """Give each column its type, or where that is None, the type that all its values fit."""
        present = {name: type_ for name, type_ in types.items() if name in self.table.texts}
        self._numbers(
            [n for n, type_ in present.items() if type_ == "number" or (not type_ and self._numeric(n))],
            types,
        )
        for name, type_ in present.items():
            if name not in self.values:
                readers: dict[str, Callable[[str, bool], Value | None]] = {
                    "boolean": self._boolean,
                    "date": self._date,
                }
                tries = (read(name, bool(type_)) for kind, read in readers.items() if type_ in (None, kind))
                self.values[name] = next(filter(None, tries), Value(self.table.texts[name], "category"))
            self.values[name] = self.checked(name, self.values[name], name not in any_case)
        self.values = {name: self.values[name] for name in present}
        self.values |= {name: Value("NULL", types[name] or "number") for name in types.keys() - present}

    def problems(self) -> list[Problem]:
        """All of them, with no record excused."""
        return [*self.unclear.values(), *(self.problem_of(flaw, flaw.rows) for flaw in self.flaws)]

    def settle_for_text(self, name: str) -> None:
        if self.unclear.pop(name, None) or any(flaw.column == name for flaw in self.flaws):
            self.values[name] = Value(self.table.texts[name], "category")
            self.flaws = [flaw for flaw in self.flaws if flaw.column != name]

    def flag(self, name: str, condition: str, text: str, cause: str, fix: str) -> None:
        if (rows := self.frame.holds(condition)).any():
            self.flaws.append(Flaw(name, rows, text, cause, fix))

    def flag_failed(self, name: str, rows: Array) -> None:
        if rows.any():
            cause = "the expression has no finite value for this record"
            self.flaws.append(Flaw(name, rows, "NULL", cause, UNCOMPUTABLE))

    def problem_of(self, flaw: Flaw, rows: Array) -> Problem:
        row, others = int(rows.argmax()), int(rows.sum()) - 1
        value = self._shown(flaw.column, self.frame.value_at(flaw.text, row))
        cause = f"{flaw.column.rstrip()}: {flaw.cause.replace('{}', value, 1)}"
        return self.origin.problem(
            row, cause + (f" ({counted(others, 'more record')} too)" if others else ""), flaw.fix
        )

    def why_text(self, name: str) -> str:
        """For a column that an expression took for a number or a date: the value that makes it text."""
        if name in self.specs or name not in self.table.texts or self.values[name].type != "category":
            return ""
        odd = self.frame.category(self._text(name))
        fits = np.array([level == MISSING_LEVEL or bool(read_number(level)[0]) for level in odd.levels])
        row = int((~fits[odd.codes]).argmax())
        value = self._shown(name, odd.levels[odd.codes[row]])
        return f"; {name.rstrip()} is text, as line {self.origin.line_of(row)} of the data holds {value}"

    def checked(self, name: str, value: Value, one_spelling: bool = True) -> Value:
        """Flag what lies outside the spec's range or levels."""
        spec = self.specs.get(name) or ColumnSpec((), value.type)
        for end, sign, word in ((spec.min, "<", "below its min"), (spec.max, ">", "above its max")):
            if end is not None:
                subject = f"{value.sql}::DATE" if value.type == "date" else value.sql
                fix = "correct it, widen the range, or exclude the record by a rule on another column"
                self.flag(
                    name, f"{subject} {sign} {literal(end)}", value.sql, f"{{}} is {word} of {end}", fix
                )
        if spec.levels:
            return self._in_levels(name, value, spec.levels)
        if value.type == "category" and one_spelling:
            self._flag_respellings(name, value)
        return value

    def _shown(self, name: str, value: object) -> str:
        return "the value" if name in self.personal else shown(str(value).removesuffix(".0"))

    def _text(self, name: str) -> str:
        return f"nullif({self.table.texts[name]}, 'NA')"

    def _refuse(self, name: str, values: Category, level: int, cause: str, fix: str) -> None:
        if name in self.personal:
            cause = re.sub("'[^']*'", "a value", cause)
        row = int((values.codes == level).argmax())
        self.unclear.setdefault(name, self.origin.problem(row, f"{name.rstrip()}: {cause}", fix))

    def _flag_unread(self, name: str, value: Value, cause: str, fix: str = OR_MISSING) -> Value:
        text = self._text(name)
        self.flag(name, f"{text} IS NOT NULL AND {value.sql} IS NULL", text, cause, fix)
        return value

    def _numeric(self, name: str) -> bool:
        first = self.frame.query(self._text(name), where=f"{self._text(name)} IS NOT NULL")
        return all(read_number(text)[0] for (text,) in self.frame.database.rows(f"{first} LIMIT 50"))

    def _numbers(self, names: list[str], types: Mapping[str, str | None]) -> None:
        texts, decimal = [self._text(name) for name in names], self.origin.file.decimal
        if decimal == "." or not (decimal or self.origin.header.delimiter == ";"):
            plain = self.frame.add(*(f"TRY_CAST({text} AS DOUBLE)" for text in texts))
            tests = (
                f"bool_and({text} IS NULL OR {is_plain_number(text, sql)})"
                for text, sql in zip(texts, plain, strict=True)
            )
            if all(self.frame.totals(*tests)):
                self.values |= {name: Value(sql, "number") for name, sql in zip(names, plain, strict=True)}
                return
        surveys = {name: Survey.of(self.frame, text) for name, text in zip(names, texts, strict=True)}
        surveys = {name: survey for name, survey in surveys.items() if types[name] or survey.all_fit()}
        file_marks = {
            max(survey.marks, key=survey.marks.__getitem__) for survey in surveys.values() if survey.marks
        }
        for name, survey in surveys.items():
            mark = decimal or self._decimal_mark(name, survey, file_marks)
            self._check_units(name, survey)
            cause = "{} is not a number" + (
                f" with the decimal mark {mark!r}" if survey.marks.keys() - {mark} else ""
            )
            self.values[name] = self._flag_unread(
                name, Value(survey.values(self.frame, mark), "number"), cause
            )

    def _decimal_mark(self, name: str, survey: Survey, file_marks: set[str]) -> str:
        if survey.marks:
            return max(survey.marks, key=survey.marks.__getitem__)
        if len(file_marks) == 1:
            return next(iter(file_marks))
        for level in survey.undecided():
            text = survey.odd.levels[level]
            if "," in text or file_marks or self.origin.header.delimiter == ";":
                values = listed([f"{value:g}" for value in survey.readings[level].values()], "or")
                fix = 'say which is the decimal mark: add decimal: "." or decimal: "," beside the path'
                self._refuse(name, survey.odd, level, f"{shown(text)} could be {values}", fix)
                break
        return "."

    def _check_units(self, name: str, survey: Survey) -> None:
        units = {unit: level for level, unit in enumerate(survey.units) if unit}
        if len(units) > 1:
            self._refuse(
                name, survey.odd, max(units.values()), f"it mixes {listed(units)}", "convert to one unit"
            )
        elif "%" in units:
            bare = f"NOT contains({survey.text}, '%') AND {survey.text} <> '0'"
            self.flag(
                name, bare, survey.text, "{} has no % sign, and other values do", "write them all one way"
            )

    def _boolean(self, name: str, declared: bool) -> Value | None:
        words, truths = self.frame.category(self._text(name)), DECLARED_TRUTHS if declared else TRUTHS
        if not declared and any(level.lower() not in truths for level in set(words.levels) - {MISSING_LEVEL}):
            return None
        numbers = np.array([truths.get(level.lower(), np.nan) for level in words.levels], dtype=float)
        value = Value(f"({self.frame.add_array(numbers[words.codes])} = 1)", "boolean")
        return self._flag_unread(name, value, "{} is not yes or no, true or false, 1 or 0")

    def _date(self, name: str, declared: bool) -> Value | None:
        text, spec = self._text(name), self.specs.get(name)
        date_format = (spec and spec.format) or self.origin.file.date_format
        (moment,) = self.frame.add(
            f"CASE WHEN regexp_full_match({text}, '{ISO_IN_SQL}') THEN TRY_CAST({text} AS TIMESTAMP) END"
        )
        read, given = self.frame.totals(f"count({moment})", f"count({text})")
        shape, zoned = "", False
        if read < given or date_format:
            words = self.frame.category(text)
            texts = [level for level in words.levels if level != MISSING_LEVEL]
            if not declared and not all(re.search(r"\d.*\d\d|\d\d.*\d", level[:40]) for level in texts):
                return None
            try:
                dates = read_dates(texts, date_format)
            except DateFault as fault:
                if declared or "two-digit" not in fault.cause or "/" in texts[fault.position]:
                    self._refuse(
                        name, words, words.levels.index(texts[fault.position]), fault.cause, fault.fix
                    )
                    return Value("NULL::DATE", "date")
                return None
            if not declared and np.isnan(dates.micros).any():
                return None
            micros = dict(zip(texts, dates.micros, strict=True))
            column = self.frame.add_array(
                np.array([micros.get(level, np.nan) for level in words.levels])[words.codes]
            )
            moment, shape, zoned = f"make_timestamp({column}::BIGINT)", dates.shape, dates.zoned
        (timed,) = self.frame.totals(f"bool_or({moment} <> {moment}::DATE)")
        if timed or zoned:
            self.zoned[name] = zoned
        cause = "{} is not a date" + (f" in this column's format ({shape})" if shape else "")
        fix = "write all its dates one way, give date_format, or if it means missing, list it under missing"
        if not shape and self.frame.totals(f"bool_and(regexp_full_match({text}, '\\d{{5}}(\\.\\d+)?'))")[0]:
            fix = "these look like a spreadsheet's day numbers; format the column as dates, and save it again"
        return self._flag_unread(name, Value(moment if timed else f"{moment}::DATE", "date"), cause, fix)

    def _in_levels(self, name: str, value: Value, levels: tuple[str, ...]) -> Value:
        words = self.frame.category(value.sql)
        position: dict[str, int] = {_spelling(level): i for i, level in enumerate(levels)}
        exact = {level: i for i, level in enumerate(levels)}
        found = [exact.get(word, position.get(_spelling(word), np.nan)) for word in words.levels]
        index = self.frame.add_array(np.array(found, dtype=float)[words.codes])
        cause = f"{{}} is not among its levels ({listed(levels)})"
        self.flag(
            name,
            f"{value.sql} IS NOT NULL AND {index} IS NULL",
            value.sql,
            cause,
            "correct it, or add it to levels",
        )
        listing = ", ".join(map(literal, levels))
        return Value(
            self.frame.add(f"coalesce([{listing}][{index}::INTEGER + 1], {value.sql})")[0], "category"
        )

    def _flag_respellings(self, name: str, value: Value) -> None:
        words = self.frame.category(value.sql)
        usual = usual_spellings(words)
        if (rows := (usual != np.arange(len(usual)))[words.codes]).any():
            other = self._shown(name, words.levels[usual[words.codes[rows.argmax()]]])
            fix = "if they are one level, give levels with one spelling of each; if they are two, list both"
            self.flaws.append(
                Flaw(name, rows, value.sql, f"{{}} stands beside a spelling such as {other}", fix)
            )


def usual_spellings(words: Category) -> Array:
    """For each level, the commonest of those that differ from it only in case, spacing or a full stop."""
    commonest: dict[str, int] = {}
    usual = np.empty(len(words.levels), dtype=int)
    for level in np.argsort(-words.counts(), kind="stable"):
        usual[level] = commonest.setdefault(_spelling(words.levels[level]), level)
    return usual


def _spelling(level: str) -> str:
    return re.sub(r"^(\d+)\.0$|(?<=\w)[.\x00-\x1f]+$", r"\1", folded(unicodedata.normalize("NFKC", level)))
