"""Write a parsed expression out as SQL, from lists of what is allowed."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from ..core.problems import Fault
from ..core.words import shown, suggestion, word_set
from ..sources.database import literal

type Node = dict[str, Any]
type Names = Callable[[str], str]
MOST_CHARACTERS = 200_000


MAY_BE_INFINITE = word_set("/ // % ** ^ ln log10 log2 sqrt exp pow power mod")
OPERATORS = word_set("+ - * / // % ** ^ || ~~ !~~ ~~* !~~*")
FUNCTIONS = (MAY_BE_INFINITE - OPERATORS) | word_set(
    """abs sign round floor ceil ceiling trunc least greatest nullif if ifnull sin cos tan atan2 radians pi
    lower upper trim ltrim rtrim length left right substr substring concat contains starts_with ends_with
    position strpos split_part regexp_matches regexp_full_match regexp_extract replace
    year quarter month week day dayofweek dayofyear isodow hour minute epoch date_part datepart date_trunc
    date_diff datediff date_sub date_add last_day make_date strftime strptime
    to_years to_quarters to_months to_weeks to_days to_hours to_minutes to_seconds"""
)
JOINS_TEXTS = word_set("concat ||")
CASE_BLIND = word_set("lower upper ~~* !~~*")
TYPES = {
    **dict.fromkeys(("int", "integer", "bigint", "smallint", "int4", "int8"), "INTEGER"),
    **dict.fromkeys(("double", "float", "real", "float4", "float8", "numeric", "decimal"), "DOUBLE"),
    **dict.fromkeys(("varchar", "text", "string"), "VARCHAR"),
    **dict.fromkeys(("boolean", "bool"), "BOOLEAN"),
    **{name: name.upper() for name in ("date", "timestamp", "interval", "bigint")},
}
COMPARISONS = {
    "COMPARE_EQUAL": "=",
    "COMPARE_NOTEQUAL": "<>",
    "COMPARE_LESSTHAN": "<",
    "COMPARE_GREATERTHAN": ">",
    "COMPARE_LESSTHANOREQUALTO": "<=",
    "COMPARE_GREATERTHANOREQUALTO": ">=",
    "COMPARE_DISTINCT_FROM": "IS DISTINCT FROM",
    "COMPARE_NOT_DISTINCT_FROM": "IS NOT DISTINCT FROM",
}
FORMS = {
    "OPERATOR_NOT": "(NOT {first})",
    "OPERATOR_IS_NULL": "({first} IS NULL)",
    "OPERATOR_IS_NOT_NULL": "({first} IS NOT NULL)",
    "OPERATOR_COALESCE": "coalesce({all})",
    "COMPARE_IN": "({first} IN ({rest}))",
    "COMPARE_NOT_IN": "({first} NOT IN ({rest}))",
}
CLOCK_WORDS = word_set("current_date current_timestamp current_time localtime localtimestamp now today")
ONE_RECORD = "use only this record's columns, constants, operators and plain functions"


@dataclass(frozen=True)
class Sql:
    value: str
    trouble: str = ""  # a condition: some step of the value is not finite


def _any(*conditions: str) -> str:
    given = list(dict.fromkeys(filter(None, conditions)))
    return f"({' OR '.join(given)})" if given else ""


def _as_text(sql: str, node: Node) -> str:
    """Numbers are doubles, and DuckDB would write 49 as 49.0."""
    if (
        node.get("function_name", "").lower() in JOINS_TEXTS
        or node.get("literal", {}).get("kind") == "STRING"
    ):
        return sql
    return f"regexp_replace(({sql})::VARCHAR, if(typeof({sql}) = 'DOUBLE', '\\.0$', '^'), '')"


class SqlWriter:
    """A method for each class of node that DuckDB's parser gives. A class with none is refused."""

    def __init__(self, names: Names, as_written: bool = False) -> None:
        self.names, self.as_written = names, as_written
        self.ignores_case, self.growth = False, 1.0

    def write(self, node: Node) -> Sql:
        method = getattr(self, f"_{node['class'].lower()}", None)
        if method is None:
            what = {"STAR": "a whole record", "WINDOW": "a window"}.get(
                node["class"], f"a {node['class'].lower()}"
            )
            raise Fault(f"{what} is not allowed in an expression", ONE_RECORD)
        sql = method(node)
        if len(sql.value) + len(sql.trouble) > MOST_CHARACTERS:
            raise Fault("the expression is nested too deep", "derive its parts as columns")
        return sql

    def combine(self, nodes: list[Node], form: Callable[[list[str]], str]) -> Sql:
        parts = [self.write(node) for node in nodes]
        return Sql(form([part.value for part in parts]), _any(*(part.trouble for part in parts)))

    def _column_ref(self, node: Node) -> Sql:
        name = ".".join(node["column_names"])
        if name.lower() in CLOCK_WORDS:
            raise Fault(f"{name} would change from day to day", "write the date, as in date '2025-06-30'")
        return Sql(self.names(name))

    def _constant(self, node: Node) -> Sql:
        kind, text = node["literal"]["kind"], node["literal"].get("text", "")
        if kind == "STRING":
            if re.fullmatch(r"\d\d?([-/])\d\d?\1\d{2,4}", text):  # DuckDB would take 3/9/18 for the year 3
                raise Fault(
                    f"{shown(text)} is not a date that SQL reads", "write it year first, as in '2025-06-30'"
                )
            return Sql(literal(text))
        if kind in ("NULL_LITERAL", "BOOLEAN"):
            return Sql(text.upper() or "NULL")
        if kind not in ("INTEGER", "NUMERIC") or not re.fullmatch(r"-?[\d_.]{1,40}([eE][-+]?\d\d?)?", text):
            raise Fault(f"the constant {shown(text)} is not allowed", "write a plain number or text")
        number = f"{Decimal(text.replace('_', '')).normalize():f}"
        if self.as_written:
            return Sql(number)
        return Sql(f"({number})::DOUBLE" if "." in number or len(number) > 18 else f"({number})")

    def _comparison(self, node: Node) -> Sql:
        sign = COMPARISONS[node["type"]]
        return self.combine([node["left"], node["right"]], lambda parts: f"({parts[0]} {sign} {parts[1]})")

    def _between(self, node: Node) -> Sql:
        ends = [node["input"], node["lower"], node["upper"]]
        return self.combine(ends, lambda parts: "({} BETWEEN {} AND {})".format(*parts))

    def _operator(self, node: Node) -> Sql:
        if (form := FORMS.get(node["type"])) is None:
            raise Fault("lists and structures are not allowed in an expression", ONE_RECORD)
        return self.combine(
            node["children"],
            lambda parts: form.format(first=parts[0], rest=", ".join(parts[1:]), all=", ".join(parts)),
        )

    def _conjunction(self, node: Node) -> Sql:
        word = node["type"].removeprefix("CONJUNCTION_")
        parts = [self.write(child) for child in node["children"]]
        trouble = _any(*(part.trouble for part in parts))
        # In `x > 0 and y / x > 2`, the first part settles the answer before the second can go wrong.
        settled = _any(
            *(f"{p.value} IS {'FALSE' if word == 'AND' else 'TRUE'}" for p in parts if not p.trouble)
        )
        value = "(" + f" {word} ".join(part.value for part in parts) + ")"
        return Sql(value, f"({trouble} AND NOT {settled})" if trouble and settled else trouble)

    def _case(self, node: Node) -> Sql:
        checks = [
            (self.write(check["when_expr"]), self.write(check["then_expr"])) for check in node["case_checks"]
        ]
        otherwise = self.write(node["else_expr"])
        value = " ".join(f"WHEN {when.value} THEN {then.value}" for when, then in checks)
        trouble = ""
        if otherwise.trouble or any(when.trouble or then.trouble for when, then in checks):
            branches = (
                f"WHEN {w.trouble or 'false'} THEN true WHEN {w.value} THEN {t.trouble or 'false'}"
                for w, t in checks
            )
            trouble = f"CASE {' '.join(branches)} ELSE {otherwise.trouble or 'false'} END"
        return Sql(f"CASE {value} ELSE {otherwise.value} END", trouble)

    def _cast(self, node: Node) -> Sql:
        written = str(node["type_expr"].get("type_name")).lower()
        if written not in TYPES or node["type_expr"].get("children"):
            raise Fault(
                f"a cast to {written} is not allowed here", "cast to int, double, varchar, boolean or date"
            )
        cast, child = "TRY_CAST" if node.get("try_cast") else "CAST", self.write(node["child"])
        if TYPES[written] == "VARCHAR" and not self.as_written:
            return Sql(_as_text(child.value, node["child"]), child.trouble)
        value = f"{cast}({child.value} AS {TYPES[written]})"
        unfit = {"DOUBLE": f"NOT isfinite({value})"} | dict.fromkeys(
            ("DATE", "TIMESTAMP"), f"year({value}) < 1000"
        )
        return Sql(value, _any(child.trouble, unfit.get(TYPES[written], "")))

    def _function(self, node: Node) -> Sql:
        name = node["function_name"].lower()
        arguments = [argument["expression"] for argument in node.get("arguments", ())]
        if name == "log":
            raise Fault("log is base 10 in SQL and natural in formulas", "write ln or log10")
        if name == "!":
            raise Fault("! does not mean not here", "write not, as in not commercial")
        if name not in FUNCTIONS | OPERATORS or node.get("filter") or node.get("distinct"):
            raise Fault(
                f"the function {name} is not allowed in an expression",
                suggestion(name, FUNCTIONS, ONE_RECORD),
            )
        if name == "if" and len(arguments) == 3:
            when, then, otherwise = arguments
            return self._case(
                {"case_checks": [{"when_expr": when, "then_expr": then}], "else_expr": otherwise}
            )
        if name == "replace":
            self.count_growth(arguments[1:])
        self.ignores_case |= name in CASE_BLIND
        sql = self.combine(arguments, lambda parts: self.call(name, parts, arguments))
        return Sql(
            sql.value, _any(sql.trouble, f"NOT isfinite({sql.value})" if name in MAY_BE_INFINITE else "")
        )

    def count_growth(self, pair: list[Node]) -> None:
        """Nested replacements that lengthen a text would grow it without bound."""
        texts = [node.get("literal", {}).get("text") for node in pair]
        if len(texts) == 2 and None not in texts:
            self.growth *= max(len(texts[1]) / max(len(texts[0]), 1), 1)
        if None in texts or self.growth > 100:
            fix = "replace one constant text by another, or use case when ... then ... end"
            raise Fault("replace could make this text over 100 times as long", fix)

    def call(self, name: str, parts: list[str], arguments: list[Node]) -> str:
        if name in JOINS_TEXTS and not self.as_written:
            parts = list(map(_as_text, parts, arguments, strict=True))
        if name == "//" and len(parts) == 2 and not self.as_written:
            return f"floor({parts[0]} / {parts[1]})"  # between doubles, DuckDB's own would just divide
        if name in OPERATORS:
            return f"({parts[0]} {name} {parts[1]})" if len(parts) == 2 else f"({name} {', '.join(parts)})"
        call = (
            f'"{name}"({", ".join(parts)})'
            if name not in ("nullif", "ifnull")
            else f"{name}({', '.join(parts)})"
        )
        if name in ("least", "greatest") and parts and not self.as_written:
            # SQL skips nulls here, which would turn a missing claim into the cap.
            return f"CASE WHEN {' AND '.join(f'{part} IS NOT NULL' for part in parts)} THEN {call} END"
        return call
