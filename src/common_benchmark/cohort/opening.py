"""Open a file for the columns that a protocol names."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial

from ..core.problems import Fault, InvalidInput, Key, Problem, stop_on
from ..core.words import shown, suggestion
from ..protocol.types import ColumnType, DataFile
from ..sources.database import Database
from ..sources.formats.base import Wanted
from ..sources.layout import Layout
from ..sources.marks import Marks
from ..sources.origin import Origin
from ..sources.text_table import TextTable, load_table
from ..sources.totals import total_row_problems
from ..sources.typed import TypedTable, with_types
from .plan import Plan, Use


def open_records(
    plan: Plan, database: Database, file: DataFile, uses: list[Use], key: Key, has_history: bool
) -> tuple[TypedTable, list[Problem]]:
    """The columns that `uses` need from a file of records, and the problems that leave the rest readable.

    With `has_history`, the file need not bring what only its `previous` columns read.
    """
    in_file = [use for use in plan.closure(uses) if plan.is_in_file(use)]
    # A raw column has neither the type nor the limits of the derived one that takes its name.
    types = {use.name: None if use.raw else plan.types.get(use.name) for use in in_file if not use.as_text}
    layout = plan.layouts.records if plan.layouts else None
    texts = open_columns(plan, database, file, in_file, key, partial(_only_numbers, types, in_file, layout))
    required = {use.name for use in plan.closure(uses, history=not has_history)}
    absent = absent_columns(plan, texts, [use for use in in_file if use.name in required])
    if not texts.texts:
        stop_on(absent)
    specs = {name: spec for name, spec in plan.specs.items() if not spec.is_derived}
    any_case = types.keys() - _case_matters_in(plan)
    # A value of the outcome may be one of test.
    table = with_types(
        texts, types, specs, plan.personal(), any_case, layout, unquoted=plan.outcome_columns()
    )
    outcome = plan.protocol.task.outcome
    stop_on(total_row_problems(table, None if plan.is_derived(outcome) else outcome))
    # A protected column that only the audit reads is no reason to stop.
    needed = {use.name for use in plan.closure(use for use in uses if use.key[0] != "withheld")}
    table = table.excusing(types.keys() - needed)
    return table, [*absent, *map(table.problem, table.unclear.values()), *table.zone_problems()]


def _only_numbers(
    types: Mapping[str, ColumnType | None], uses: list[Use], layout: Layout | None, origin: Origin
) -> list[str]:
    """The columns of numbers, if no other can turn out to be one, and none is also needed as text."""
    settled = {
        name: type_ or (layout and (own := layout.of(name)) and own.type) for name, type_ in types.items()
    }
    numbers = [name for name, type_ in settled.items() if type_ == "number"]
    is_settled = all(settled.values()) and not any(use.as_text and use.name in numbers for use in uses)
    return numbers if is_settled and Marks.of(origin, numbers, layout).are_points else []


def _case_matters_in(plan: Plan) -> set[str]:
    """The file's columns in which `Male` beside `male` would do harm."""
    protocol = plan.protocol
    exact = [key for key, expression in plan.expressions.items() if not expression.ignores_case]
    compared = {use.name for key in exact for use in plan.read_by(key) if plan.is_in_file(use)}
    carried = [spec.previous for spec in plan.specs.values() if spec.previous]
    predictors = () if plan.layouts else protocol.predictors  # a new record's are respelt as the fit had them
    modelled = {protocol.task.outcome, *predictors, *protocol.evaluation.segments, *carried}
    return compared | {name for name in modelled if not plan.is_derived(name)}


def open_columns(
    plan: Plan,
    database: Database,
    file: DataFile,
    uses: list[Use],
    key: Key,
    numbers_in: Callable[[Origin], Collection[str]] = lambda _: (),
    may_be_empty: bool = False,
) -> TextTable:
    """Load those of the columns that the file has. `key` is where the protocol names the file, if it does."""
    names, layout = list(dict.fromkeys(use.name for use in uses)), plan.layouts and plan.layouts.records
    types = {
        name: plan.types.get(name) or (own.type if layout and (own := layout.of(name)) else None)
        for name in names
    }
    if not file.path.exists() and any(own.path == file.path for own in plan.protocol.data.extracts):
        fix = f"draw it from the database with `benchmark extract {plan.protocol.source.path}`"
        raise InvalidInput(plan.protocol.problem(key, f"there is no file {file.path} yet", fix))
    try:
        return load_table(
            database,
            file,
            Wanted(names, types=types),
            numbers_in=numbers_in,
            may_be_empty=may_be_empty,
        )
    except Fault as fault:
        problem = (
            plan.protocol.problem(key, fault.cause, fault.fix) if key else Problem(fault.cause, fault.fix)
        )
        raise InvalidInput(problem) from None


def absent_columns(plan: Plan, table: TextTable, uses: Sequence[Use]) -> list[Problem]:
    origin = table.origin
    absent = {use.name: use for use in reversed(uses) if use.name not in table.texts}  # the first use of each
    may_be_a_record = not table.texts and bool(plan.personal())
    if absent and (may_be_a_record or (len(absent) > 2 and not table.texts)):
        cause = "none of the protocol's columns is in the header"
        cause += "" if may_be_a_record else f", which starts {shown(', '.join(origin.header.names))}"
        fix = "check the path, and that the file has a header; or give delimiter or encoding"
        return [origin.problem(None, cause, fix)]
    problems = []
    for name, use in absent.items():
        cause = f"{origin.file.path.name} has no column {shown(name)}"
        otherwise = "if it is text, put it in 'single quotes'" if use.key in plan.expressions else ""
        fix = suggestion(name, origin.header.names, otherwise)
        if plan.layouts is None:
            problems.append(plan.protocol.problem(use.key, cause, fix))
        elif use.key == ("task", "exposure") and all(own.key[0] != "candidates" for own in uses):
            problems.append(
                origin.problem(None, cause, "add the exposure, or with --rate predict for one unit of it")
            )
        else:
            problems.append(origin.problem(None, cause, suggestion(name, origin.header.names, "add it")))
    return problems
