"""Compute an expression over a table, and turn values into text or arrays."""

import duckdb

from ..protocol.problems import Fault, InvalidInput, Key
from ..protocol.times import Duration
from .expressions import Names
from .plan import Plan
from .records import Array, Column
from .typed import TypedTable, Value

MOST_TEXT = 1000  # so that columns derived from one another cannot keep doubling
MICROS_IN_DAY = 86_400e6
SQL_KINDS = {
    "BOOLEAN": "boolean",
    "VARCHAR": "category",
    "DATE": "date",
    "TIMESTAMP": "date",
    "INTERVAL": "duration",
}


def evaluate(plan: Plan, table: TypedTable, key: Key, names: Names, wanted: str) -> tuple[Value, Array]:
    """An expression's values, and the records for which it cannot be computed."""
    expression, frame = plan.expressions[key], table.frame
    sql = expression.sql(names)
    try:
        found = frame.database.rows(f"DESCRIBE {frame.query(sql.value)}")[0][1]
        kind = wanted if expression.canonical == "NULL" else SQL_KINDS.get(found.split("_")[0], "number")
        value = _converted(sql.value, kind, wanted)
        unfit = {"number": f"NOT isfinite({value})", "category": f"length({value}) > {MOST_TEXT}"}
        trouble = " OR ".join(filter(None, [sql.trouble, unfit.get(wanted, "false")]))
        try:
            computed, failed = frame.add(value, f"coalesce({trouble}, false)")
        except (duckdb.DataError, duckdb.InvalidInputException):
            computed, failed = frame.add(
                f"TRY({value})", f"coalesce(TRY(coalesce({trouble}, false) OR hash({value}) = 1), true)"
            )
    except duckdb.Error as error:
        cause = (
            str(error)
            .split("\n")[0]
            .split("Error: ", 1)[-1]
            .split(". You might")[0]
            .split(" - an explicit")[0]
        )
        cause += "".join(
            table.why_text(name) for name in map(plan.spelled, expression.columns) if name in table.values
        )
        fix = "declare the columns' types under data.columns, or cast them, as in year::int"
        raise InvalidInput(
            plan.protocol.problem(key, f"the expression cannot be computed: {cause}", fix)
        ) from None
    except Fault as fault:
        raise InvalidInput(plan.protocol.problem(key, fault.cause, fault.fix)) from None
    return Value(f"CASE WHEN NOT {failed} THEN {computed} END", wanted), frame.holds(failed)


def _converted(sql: str, kind: str, wanted: str) -> str:
    if wanted == "category":
        return f"nullif(trim({text_of(Value(sql, kind))}), '')"
    if kind == wanted or {kind, wanted} == {"number", "boolean"}:
        return (
            f"({sql})::DOUBLE" if wanted == "number" else f"({sql})::BOOLEAN" if wanted == "boolean" else sql
        )
    found = {"category": "text"}.get(kind, f"a {kind}")
    cures = {
        "duration": "count it with date_diff('day', start, finish)",
        "boolean": "write a condition, as in age >= 18",
    }
    raise Fault(
        f"the expression gives {found}, not a {wanted}",
        cures.get(kind, cures.get(wanted, "cast it, or change the type")),
    )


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


def fetch(table: TypedTable, value: Value) -> Column:
    if value.type == "category":
        return table.frame.category(value.sql)
    if value.type == "date":
        return table.frame.numbers(f"epoch_us(({value.sql})::TIMESTAMP)") / MICROS_IN_DAY
    return table.frame.numbers(value.sql)


def interval(duration: Duration) -> str:
    return f"(to_months({duration.months}) + to_days({duration.days}))"
