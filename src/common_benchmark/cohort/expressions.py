"""SQL expressions in a protocol: parsed by DuckDB, and written out again from lists of what is allowed.

The user's own text is never run, so there is no way to a subquery, a file, another record or the clock.
"""

import json
import re
from dataclasses import dataclass

from ..core.problems import Fault
from ..core.words import folded
from ..sources.database import Database, literal
from .sql_writer import ONE_RECORD, Names, Node, Sql, SqlWriter

QUOTED = re.compile(
    r"""(?P<plain>'[^']*'|"[^"]*")|`(?P<ticked>[^`"]*)`|“(?P<name>[^”"]*)”|‘(?P<text>[^’']*)’"""
)
CLAUSES = ("where_clause", "modifiers", "group_expressions", "having", "qualify")


@dataclass(frozen=True, eq=False)
class Expression:
    tree: Node
    columns: tuple[str, ...]
    ignores_case: bool
    canonical: str  # the same for texts that differ only in case, spacing or brackets

    def sql(self, names: Names) -> Sql:
        return SqlWriter(names).write(self.tree)


def parse_expression(database: Database, text: str) -> Expression:
    if len(text) > 20_000:
        raise Fault("the expression is over 20,000 characters", "derive its parts as columns")
    columns: dict[str, str] = {}

    def canonical_name(written: str) -> str:
        columns.setdefault(folded(written), written)
        return f'"{folded(written)}"'

    try:
        tree = _parsed(database, _with_plain_quotes(text))
        writer = SqlWriter(canonical_name, as_written=True)
        canonical = writer.write(tree).value
        SqlWriter(str).write(tree)  # the form that is run is longer, and may be too long
    except RecursionError:
        raise Fault("the expression is nested too deep", "derive its parts as columns") from None
    return Expression(tree, tuple(columns.values()), writer.ignores_case, canonical)


def _with_plain_quotes(text: str) -> str:
    """Backticks work as in formulas, and quotes as a word processor curls them."""

    def plain(match: re.Match[str]) -> str:
        if match["text"] is not None:
            return literal(match["text"])
        return match["plain"] or f'"{match["ticked"] or match["name"]}"'

    return QUOTED.sub(plain, text)


def _parsed(database: Database, text: str) -> Node:
    select = f"SELECT ({text}\n)"  # the line break ends a trailing comment
    parsed = json.loads(database.rows(f"SELECT json_serialize_sql({literal(select)})")[0][0])
    if parsed["error"]:
        fix = "put 'single quotes' around text, and \"double quotes\" around a name with spaces or a SQL word"
        raise Fault(f"this is not a SQL expression: {parsed['error_message'].splitlines()[0]}", fix)
    node = parsed["statements"][0]["node"]
    is_single = len(parsed["statements"]) == 1 and len(node.get("select_list", ())) == 1
    if not is_single or any(map(node.get, CLAUSES)) or node["from_table"]["type"] != "EMPTY":
        raise Fault("this is more than one expression", ONE_RECORD)
    return node["select_list"][0]
