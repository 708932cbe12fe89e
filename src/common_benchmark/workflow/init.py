import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..analysis.guesses import Guess, guess_family, guess_kind, guess_role, likely_leaks
from ..cohort.database import Database
from ..cohort.files import load_table
from ..cohort.numbers import read_number
from ..cohort.outcome import MOST_CLASSES, level_key
from ..cohort.records import MISSING_LEVEL, Category, Column, is_missing
from ..cohort.totals import total_row_problems
from ..cohort.typed import TypedTable, usual_spellings
from ..cohort.values import fetch
from ..protocol.problems import Fault, InvalidInput, Problem, stop_on
from ..protocol.types import DataFile
from ..protocol.words import folded, listed, shown, suggestion
from ..report.first_protocol import Sketch, protocol_text
from ..report.others import Written
from .options import PROTOCOL, Location

MARKERS = ("?", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "None", ".", "-")
FEWEST_RECORDS = 10


def init(
    data: Location,
    outcome: str,
    *,
    output: Location = PROTOCOL,
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> Written:
    """Write a first protocol for a data file. It never overwrites."""
    target, file = Path(output), DataFile(Path(data), encoding=encoding, sheet=sheet)
    taken = InvalidInput(
        Problem(
            "this file exists, and init never overwrites",
            "move it, or give another name with --output",
            str(target),
        )
    )
    if target.exists():
        raise taken
    with Database() as database:
        table = _typed(database, file, outcome)
        if markers := _markers(table):
            table = _typed(database, replace(file, missing=markers), outcome)
        sketch = _sketch(table, outcome, Path(os.path.relpath(file.path, target.parent)).as_posix())
    try:
        with target.open("x", encoding="utf-8") as stream:
            stream.write(protocol_text(sketch))
    except OSError as error:
        raise (
            taken
            if isinstance(error, FileExistsError)
            else InvalidInput(Problem(f"cannot write: {error.strerror}", "check the folder", str(target)))
        ) from None
    roles = {role: [name for name, guess in sketch.guesses.items() if guess.role == role] for role in NOTES}
    then = "" if str(output) == PROTOCOL else f" {target}"
    message = (
        f"Wrote {target} for {sketch.outcome}, of kind {sketch.kind}. Answer the questions in its comments, "
        f"then run `benchmark split{then}` and `benchmark compare{then}`."
    )
    return Written(
        path=str(target),
        message=message,
        notes=[f"{NOTES[role]}: {listed(names)}" for role, names in roles.items() if names],
    )


NOTES = {
    "id": "Likely id",
    "group": "Likely group",
    "exposure": "Likely exposure",
    "late": "Withheld, as they give the outcome away",
    "protected": "Withheld as protected",
    "personal": "Withheld as personal",
    "unused": "Left out",
}


def _typed(database: Database, file: DataFile, outcome: str) -> TypedTable:
    try:
        table = TypedTable(load_table(database, file, [outcome], every=True), {})
    except Fault as fault:
        raise InvalidInput(
            Problem(
                fault.cause,
                fault.fix.replace("a path in a protocol starts from the protocol's folder", "check the path"),
            )
        ) from None
    table.convert(dict.fromkeys(table.table.texts), table.table.texts)
    return table


def _markers(table: TypedTable) -> tuple[str, ...]:
    """A question mark anywhere, and the usual words for missing where the rest of a column is numbers."""
    found: set[str] = set()
    for value in table.values.values():
        if value.type == "category":
            levels = set(table.frame.category(value.sql).levels) - {MISSING_LEVEL}
            rest = levels - {*MARKERS, "NA"}
            found |= levels & set(MARKERS if rest and all(read_number(level)[0] for level in rest) else "?")
    return tuple(sorted(found))


def _sketch(table: TypedTable, wanted: str, path: str) -> Sketch:
    names = list(table.values)
    outcome = next((name for name in names if folded(name) == folded(wanted)), None)
    if outcome is None:
        raise InvalidInput(
            table.origin.problem(None, f"there is no column {shown(wanted)}", suggestion(wanted, names))
        )
    unclear = dict(table.unclear)
    unclear |= {flaw.column: table.problem_of(flaw, flaw.rows) for flaw in table.flaws}
    stop_on([*total_row_problems(table, outcome), *[unclear[name] for name in unclear if name == outcome]])
    columns = {name: fetch(table, value) for name, value in table.values.items()}
    levels = {}
    for name, column in columns.items():
        if isinstance(column, Category) and len(set(usual := usual_spellings(column))) < len(usual):
            columns[name] = column = Category(usual[column.codes], column.levels).present()
            levels[name] = [level for level in column.levels if level != MISSING_LEVEL]
    y = columns.pop(outcome)
    kind = _kind(table, outcome, y)
    guesses = {
        name: guess_role(name, column, table.values[name].type, kind) for name, column in columns.items()
    }
    guesses |= {
        name: Guess("unused", guesses[name].type, f"{problem.cause.partition(': ')[2]}; {problem.fix}")
        for name, problem in unclear.items()
    }
    for role in ("id", "group", "exposure"):
        for name in [name for name, guess in guesses.items() if guess.role == role][1:]:
            guesses[name] = replace(guesses[name], role="unused")
    offered = {name: columns[name] for name, guess in guesses.items() if guess.role == "predictor"}
    if len(leaking := likely_leaks(offered, y)) < len(offered):
        guesses |= {
            name: Guess("late", guesses[name].type, "alone it all but gives the outcome") for name in leaking
        }
    if not offered:
        raise InvalidInput(
            table.origin.problem(
                None, "no other column can serve as a predictor", "check the delimiter and the header"
            )
        )
    positive = None
    if kind == "binary" and table.values[outcome].type != "boolean":
        labels = table.frame.category(table.table.texts[outcome]) if not isinstance(y, Category) else y
        by_rarity = [
            labels.levels[i]
            for i in np.argsort(labels.counts(), kind="stable")
            if labels.levels[i] != MISSING_LEVEL
        ]
        positive = None if set(map(level_key, by_rarity)) == {"0", "1"} else by_rarity[0]
    size = int((~is_missing(y)).sum())
    return Sketch(
        path, table.origin.file, size, outcome, kind, positive, guess_family(y, kind), guesses, levels
    )


def _kind(table: TypedTable, outcome: str, y: Column) -> str:
    given = (y.codes if isinstance(y, Category) else y)[~is_missing(y)]
    distinct = len(np.unique(given))
    if len(given) < FEWEST_RECORDS or distinct < 2 or table.values[outcome].type == "date":
        cause = (
            f"{outcome} cannot be the outcome: it needs {FEWEST_RECORDS} records with a number or a class, "
            "not all the same"
        )
        raise InvalidInput(table.origin.problem(None, cause, "name another column"))
    if isinstance(y, Category) and distinct > min(MOST_CLASSES, len(given) // 2):
        cause = f"{outcome} has {distinct:,} classes{table.why_text(outcome)}"
        raise InvalidInput(
            table.origin.problem(
                None, cause, "if it is a number, correct that value; else name another column"
            )
        )
    return guess_kind(y)
