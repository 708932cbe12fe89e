"""Compute a protocol's expression for every record of a table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import duckdb

from ..core.problems import Fault, InvalidInput, Key
from ..core.records import Array
from ..protocol.types import ColumnType
from ..sources.database import Frame
from ..sources.flaws import Flaw
from ..sources.values import Value, text_of
from .plan import Plan, Use
from .sql_writer import Sql

MOST_TEXT = 1000  # so that columns derived from one another cannot keep doubling
UNCOMPUTABLE = (
    "guard it, as in a / nullif(b, 0) or case when x > 0 then ln(x) end, and check the columns' types"
)
type ResultType = ColumnType | Literal["duration"]
RESULT_TYPES: dict[str, ResultType] = {
    "BOOLEAN": "boolean",
    "VARCHAR": "category",
    "DATE": "date",
    "TIMESTAMP": "date",
    "INTERVAL": "duration",
}


@dataclass(frozen=True)
class Scope:
    """The columns that an expression may read."""

    frame: Frame
    value_of: Callable[[Use], Value]
    why_text: Callable[[str], str]


@dataclass(frozen=True, eq=False)
class Derived:
    """A column that the protocol computes, and what came to light in computing it."""

    value: Value
    flaws: Sequence[Flaw] = ()
    warnings: Mapping[Key, str] = field(default_factory=dict)  # by the key that each is about
    links: Array | None = None  # for a `previous` column: the row that each record reads, or -1


def computed(plan: Plan, scope: Scope, name: str, key: Key, wanted: ColumnType) -> Derived:
    value, failed = evaluate(plan, scope, key, wanted)
    flaw = Flaw(name, failed, "NULL", "the expression has no finite value for this record", UNCOMPUTABLE)
    return Derived(value, [flaw] if failed.any() else [])


def evaluate(plan: Plan, scope: Scope, key: Key, wanted: ColumnType) -> tuple[Value, Array]:
    """An expression's values, and the records for which it cannot be computed."""
    expression, frame = plan.expressions[key], scope.frame
    sql = expression.sql(lambda written: f"({scope.value_of(plan.use_of(written, key)).sql})")
    try:
        found = _type_of(frame, sql.value)
        value = _converted(sql.value, wanted if expression.canonical == "NULL" else found, wanted)
        column, failed = _store(frame, Sql(value, sql.trouble), wanted)
    except duckdb.Error as error:
        clues = "".join(scope.why_text(use.name) for use in plan.read_by(key))
        # Only a fault in the types is sure to quote no value.
        may_quote = not isinstance(error, duckdb.BinderException)
        is_secret = may_quote and any(use.name in plan.personal() for use in plan.read_by(key))
        cause = f"the expression cannot be computed{'' if is_secret else f': {_gist(error)}'}{clues}"
        fix = "declare the columns' types under data.columns, or cast them, as in year::int"
        raise InvalidInput(plan.protocol.problem(key, cause, fix)) from None
    except Fault as fault:
        raise InvalidInput(plan.protocol.problem(key, fault.cause, fault.fix)) from None
    return Value(f"CASE WHEN NOT {failed} THEN {column} END", wanted), frame.holds(failed)


def _type_of(frame: Frame, sql: str) -> ResultType:
    in_sql = frame.database.rows(f"DESCRIBE {frame.query(sql)}")[0][1]
    return RESULT_TYPES.get(in_sql.replace("_", " ").split()[0], "number")


def _store(frame: Frame, sql: Sql, type_: ColumnType) -> list[str]:
    """Two new columns: the value, and whether it failed."""
    unfit = {"number": f"NOT isfinite({sql.value})", "category": f"length({sql.value}) > {MOST_TEXT}"}
    trouble = " OR ".join(filter(None, [sql.trouble, unfit.get(type_, "false")]))
    failed = f"coalesce({trouble}, false)"
    try:
        return frame.add(sql.value, failed)
    except duckdb.DataError, duckdb.InvalidInputException:
        # Some record raised, so find which. The hash only forces the value to be computed inside it.
        return frame.add(f"TRY({sql.value})", f"coalesce(TRY({failed} OR hash({sql.value}) = 1), true)")


def _gist(error: duckdb.Error) -> str:
    """DuckDB's message, without its class and its advice on SQL that the user did not write."""
    message = str(error).split("\n")[0].split("Error: ", 1)[-1]
    return message.split(". You might")[0].split(" - an explicit")[0]


def _converted(sql: str, found: ResultType, wanted: ColumnType) -> str:
    if wanted == "category":
        text = f"({sql})::VARCHAR" if found == "duration" else text_of(Value(sql, found))
        return f"nullif(trim({text}), '')"
    if found == wanted == "date":
        return sql
    if {found, wanted} <= {"number", "boolean"}:
        return f"({sql})::DOUBLE" if wanted == "number" else f"({sql})::BOOLEAN"
    if found == "duration":
        fix = "count it with date_diff('day', start, finish)"
    elif "boolean" in (found, wanted):
        fix = "write a condition, as in age >= 18"
    else:
        fix = "cast it, or change the type"
    raise Fault(
        f"the expression gives {'text' if found == 'category' else f'a {found}'}, not a {wanted}", fix
    )
