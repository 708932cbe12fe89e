"""Open a file for the columns that a protocol names."""

from collections.abc import Iterable

from ..protocol.problems import Fault, InvalidInput, Key, Problem
from ..protocol.types import DataFile
from ..protocol.words import shown, suggestion
from .database import Database
from .files import load_table
from .plan import Plan, Use
from .typed import TypedTable


def open_columns(plan: Plan, database: Database, file: DataFile, uses: list[Use], key: Key) -> TypedTable:
    """Load the columns that `uses` name. Those that the file lacks are problems, and read as missing."""
    try:
        table = load_table(database, file, list(dict.fromkeys(use.name for use in uses)))
    except Fault as fault:
        problem = (
            plan.protocol.problem(key, fault.cause, fault.fix) if key else Problem(fault.cause, fault.fix)
        )
        raise InvalidInput(problem) from None
    return TypedTable(table, plan.specs if key[1:2] != ("events",) else {}, plan.personal())


def absent_columns(plan: Plan, table: TypedTable, uses: Iterable[Use]) -> list[Problem]:
    names = table.origin.header.names
    absent = {use.name: use for use in reversed(list(uses)) if use.name not in table.table.texts}
    if len(absent) > 2 and not table.table.texts:
        cause = f"none of the protocol's columns is in the header, which starts {shown(', '.join(names))}"
        return [
            table.origin.problem(
                None, cause, "check the path, and that the file has a header; or give delimiter or encoding"
            )
        ]
    problems = []
    for name, use in absent.items():
        in_sql = use.key in plan.expressions
        fix = suggestion(name, names, "if it is text, put it in 'single quotes'" if in_sql else "")
        problems.append(
            plan.protocol.problem(
                use.key, f"{table.origin.file.path.name} has no column {shown(name.rstrip())}", fix
            )
        )
    return problems
