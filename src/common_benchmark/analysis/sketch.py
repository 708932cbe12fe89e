"""A first guess at a study, from a bare file and the name of its outcome."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..cohort.outcome import MOST_CLASSES, level_key
from ..core.problems import Fault, InvalidInput, Problem, stop_on
from ..core.records import MISSING_LEVEL, Category, Column
from ..core.words import folded, shown, suggestion
from ..protocol.types import DataFile, OutcomeKind
from ..sources.database import Database
from ..sources.flaws import BadValue
from ..sources.limits import usual_spellings
from ..sources.numbers import read_number
from ..sources.text_table import load_table
from ..sources.totals import total_row_problems
from ..sources.typed import TypedTable, with_types
from ..sources.values import fetch
from .guesses import (
    Guess,
    Role,
    SkewedFamily,
    given_values,
    guess_family,
    guess_kind,
    guess_role,
    likely_leaks,
)

MARKERS = {"?", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "None", ".", "-"}
FEWEST_RECORDS = 10
SINGLE_ROLES: tuple[Role, ...] = ("id", "group", "exposure")


@dataclass(frozen=True)
class Sketch:
    file: DataFile
    records: int
    outcome: str
    kind: OutcomeKind
    positive: str | None
    family: SkewedFamily | None
    guesses: Mapping[str, Guess]
    levels: Mapping[str, list[str]]  # for the columns that spell a level in several ways

    def having(self, *roles: Role) -> dict[str, Guess]:
        return {name: guess for name, guess in self.guesses.items() if guess.role in roles}


def sketch_of(file: DataFile, outcome: str) -> Sketch:
    with Database() as database:
        table = _read(database, file, outcome)
        if markers := _missing_markers(table):
            table = _read(database, replace(file, missing=markers), outcome)
        return _sketch(table, _as_in_header(table, outcome))


def _read(database: Database, file: DataFile, outcome: str) -> TypedTable:
    try:
        table = load_table(database, file, [outcome], every=True, path_advice="check the path")
    except Fault as fault:
        raise InvalidInput(Problem(fault.cause, fault.fix)) from None
    return with_types(table, dict.fromkeys(table.texts), any_case=table.texts)


def _missing_markers(table: TypedTable) -> tuple[str, ...]:
    """A question mark anywhere, and the usual words for missing where the rest of a column is numbers."""
    found: set[str] = set()
    for value in table.values.values():
        if value.type == "category":
            levels = set(table.frame.category(value.sql).levels) - {MISSING_LEVEL}
            rest = levels - MARKERS - {"NA"}
            is_numeric = rest and all(read_number(level)[0] for level in rest)
            found |= levels & (MARKERS if is_numeric else {"?"})
    return tuple(sorted(found))


def _as_in_header(table: TypedTable, wanted: str) -> str:
    for name in table.values:
        if folded(name) == folded(wanted):
            return name
    cause = f"there is no column {shown(wanted)}"
    raise InvalidInput(table.origin.problem(None, cause, suggestion(wanted, table.values)))


def _sketch(table: TypedTable, outcome: str) -> Sketch:
    unreadable = {**table.unclear, **{flaw.column: table.example_of(flaw) for flaw in table.flaws}}
    problems = total_row_problems(table, outcome)
    if outcome in unreadable:
        problems.append(table.problem(unreadable[outcome]))
    stop_on(problems)
    columns = {name: fetch(table.frame, value) for name, value in table.values.items()}
    respelt = _in_one_spelling(columns)
    columns |= respelt
    observed = columns.pop(outcome)
    _check_outcome(table, outcome, observed)
    kind = guess_kind(observed)
    guesses = _with_leaks_withheld(table, _roles(table, columns, kind, unreadable), columns, observed)
    return Sketch(
        file=table.origin.file,
        records=len(given_values(observed)),
        outcome=outcome,
        kind=kind,
        positive=_positive_class(table, outcome, observed) if kind == "binary" else None,
        family=guess_family(observed, kind),
        guesses=guesses,
        levels={
            name: [level for level in own.levels if level != MISSING_LEVEL] for name, own in respelt.items()
        },
    )


def _in_one_spelling(columns: Mapping[str, Column]) -> dict[str, Category]:
    """Those that spell a level in several ways, with the commonest spelling throughout."""
    respelt = {}
    for name, column in columns.items():
        if isinstance(column, Category):
            usual = usual_spellings(column)
            if len(set(usual)) < len(column.levels):
                respelt[name] = Category(usual[column.codes], column.levels).present()
    return respelt


def _check_outcome(table: TypedTable, outcome: str, observed: Column) -> None:
    given = given_values(observed)
    distinct = len(np.unique(given))
    if len(given) < FEWEST_RECORDS or distinct < 2 or table.values[outcome].type == "date":
        cause = (
            f"{outcome} cannot be the outcome: it needs {FEWEST_RECORDS} records with a number or a class, "
            "not all the same"
        )
        raise InvalidInput(table.origin.problem(None, cause, "name another column"))
    if isinstance(observed, Category) and distinct > min(MOST_CLASSES, len(given) // 2):
        cause = f"{outcome} has {distinct:,} classes{table.why_text(outcome)}"
        fix = "if it is a number, correct that value; else name another column"
        raise InvalidInput(table.origin.problem(None, cause, fix))


def _roles(
    table: TypedTable, columns: Mapping[str, Column], kind: OutcomeKind, unreadable: Mapping[str, BadValue]
) -> dict[str, Guess]:
    guesses, taken = {}, set[Role]()
    for name, column in columns.items():
        guess = guess_role(name, column, table.values[name].type, kind)
        if bad := unreadable.get(name):
            guess = Guess("unused", guess.type, f"{bad.cause}; {bad.fix}")
        elif guess.role in SINGLE_ROLES and guess.role in taken:
            guess = replace(guess, role="unused")
        guesses[name] = guess
        taken.add(guess.role)
    return guesses


def _with_leaks_withheld(
    table: TypedTable, guesses: dict[str, Guess], columns: Mapping[str, Column], observed: Column
) -> dict[str, Guess]:
    offered = {name: columns[name] for name, guess in guesses.items() if guess.role == "predictor"}
    if not offered:
        cause = "no other column can serve as a predictor"
        raise InvalidInput(table.origin.problem(None, cause, "check the delimiter and the header"))
    leaking = likely_leaks(offered, observed)
    if len(leaking) == len(offered):  # a protocol with no predictors would not run
        return guesses
    why = "alone it all but gives the outcome"
    return guesses | {name: Guess("late", guesses[name].type, why) for name in leaking}


def _positive_class(table: TypedTable, outcome: str, observed: Column) -> str | None:
    """The rarer class. None if the values say it themselves, as 0 and 1 or yes and no do."""
    if table.values[outcome].type == "boolean":
        return None
    labels = observed if isinstance(observed, Category) else table.frame.category(table.texts[outcome])
    by_rarity = [labels.levels[i] for i in np.argsort(labels.counts(), kind="stable")]
    classes = [level for level in by_rarity if level != MISSING_LEVEL]
    return None if set(map(level_key, classes)) == {"0", "1"} else classes[0]
