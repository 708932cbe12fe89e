"""A first guess at a study, from a bare file and the name of its outcome."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...cohort.outcome import MOST_CLASSES, level_key
from ...core.problems import Fault, InvalidInput, Problem, stop_on
from ...core.records import MISSING_LEVEL, Array, Category, Column, Records, is_missing
from ...core.words import folded, shown, suggestion
from ...protocol.types import DataFile, OutcomeKind
from ...sources.database import Database
from ...sources.flaws import BadValue
from ...sources.formats.base import Wanted
from ...sources.limits import usual_spellings
from ...sources.text_table import load_table
from ...sources.totals import total_row_problems
from ...sources.typed import TypedTable, with_types
from ...sources.values import fetch
from ..findings.leaks import leaks
from ..findings.skill import as_target, blocks_of, skill_alone
from .exposure import Exposure, exposure_in
from .oddities import is_mostly_numbers, missing_markers, placeholders_in, stray_rows
from .panel import panel_key
from .roles import Guess, Role, SkewedFamily, as_records, given_values, guess_family, guess_kind, guess_role
from .series import TimeSeries, series_in

FEWEST_RECORDS = 10
RARE = 0.2
A_COPY = 0.98  # of the variance


@dataclass(frozen=True)
class Given:
    """What the user says, in place of a guess."""

    kind: OutcomeKind | None = None
    group: str | None = None
    exposure: str | None = None


@dataclass(frozen=True)
class Sketch:
    file: DataFile
    records: int
    groups: int  # or with no group, records
    outcome: str
    kind: OutcomeKind
    positive: str | None
    family: SkewedFamily | None
    is_rare: bool  # whether one class has nearly all the records
    series: TimeSeries | None
    guesses: Mapping[str, Guess]
    levels: Mapping[str, list[str]]  # for the columns that spell a level in several ways
    placeholders: Mapping[str, list[int]]  # for the columns in which some numbers stand for a missing value
    ambiguous: Sequence[Problem]  # of columns that are left out until it is said how to read them

    def having(self, *roles: Role) -> dict[str, Guess]:
        return {name: guess for name, guess in self.guesses.items() if guess.role in roles}


def sketch_of(file: DataFile, outcome: str, given: Given) -> Sketch:
    with Database() as database:
        table = _read(database, file, outcome)
        outcome = _as_in_header(table, outcome)
        if markers := missing_markers(table, outcome):
            table = _read(database, replace(file, missing=(*file.missing, *markers)), outcome)
        stop_on(stray_rows(table, outcome))
        group, exposure = (name and _as_in_header(table, name) for name in (given.group, given.exposure))
        return _sketch(table, outcome, Given(given.kind, group, exposure))


def _read(database: Database, file: DataFile, outcome: str) -> TypedTable:
    try:
        table = load_table(database, file, Wanted([outcome], and_others=True), path_advice="check the path")
    except Fault as fault:
        raise InvalidInput(Problem(fault.cause, fault.fix)) from None
    return with_types(table, dict.fromkeys(table.texts), any_case=table.texts)


def _as_in_header(table: TypedTable, wanted: str) -> str:
    for name in table.values:
        if folded(name) == folded(wanted):
            return name
    cause = f"there is no column {shown(wanted)}"
    raise InvalidInput(table.origin.problem(None, cause, suggestion(wanted, table.values)))


def _sketch(table: TypedTable, outcome: str, given: Given) -> Sketch:
    unreadable = {**table.unclear, **{flaw.column: table.example_of(flaw) for flaw in table.flaws}}
    problems = total_row_problems(table, outcome)
    if outcome in unreadable:
        problems.append(table.problem(unreadable[outcome]))
    stop_on(problems)
    columns = {name: fetch(table.frame, value) for name, value in table.values.items()}
    respelt = _in_one_spelling(columns)
    columns |= respelt
    placeholders = _blank_placeholders(table, columns)
    observed = columns.pop(outcome)
    _check_outcome(table, outcome, observed)
    kind, guesses = given.kind or guess_kind(observed), _roles(table, columns, unreadable)
    _check_given(table, outcome, kind, given)
    types = {name: table.values[name].type for name in columns}
    readable = as_records({name: own for name, own in columns.items() if name not in unreadable}, observed)
    series, exposure, groups = None, None, len(readable)
    if key := (given.group, "as you asked") if given.group else panel_key(readable, types):
        guesses |= _as_group(*key, columns, guesses)
        groups = len(np.unique(given_values(columns[key[0]])))
    elif series := series_in(readable, types):
        guesses[series.column] = Guess("time", types[series.column], "the records are a series in time")
    if kind in ("number", "count") and not isinstance(observed, Category):
        numbers = {
            name: columns[name]
            for name, guess in guesses.items()
            if (guess.role, guess.type) == ("predictor", "number")
        }
        if (
            found := Exposure(given.exposure, "as you asked")
            if given.exposure
            else exposure_in(numbers, observed)
        ):
            guesses[found.column], exposure = (
                Guess("exposure", "number", found.why),
                np.asarray(columns[found.column]),
            )
            kind = given.kind or guess_kind(observed, exposure)
    guesses = _with_leaks_withheld(table, guesses, columns, observed, exposure)
    commonest = np.unique(given_values(observed), return_counts=True)[1].max() / len(readable)
    return Sketch(
        file=table.origin.file,
        records=len(given_values(observed)),
        groups=groups,
        is_rare=bool(commonest >= 1 - RARE),
        series=series,
        outcome=outcome,
        kind=kind,
        positive=_positive_class(table, outcome, observed) if kind == "binary" else None,
        family=guess_family(observed, kind),
        guesses=guesses,
        placeholders=placeholders,
        ambiguous=[table.problem(bad) for bad in table.unclear.values()],
        levels={
            name: [level for level in own.levels if level != MISSING_LEVEL] for name, own in respelt.items()
        },
    )


def _blank_placeholders(table: TypedTable, columns: dict[str, Column]) -> dict[str, list[int]]:
    found = {}
    for name, column in columns.items():
        is_number = table.values[name].type == "number" and not isinstance(column, Category)
        if is_number and (odd := placeholders_in(np.asarray(column))):
            found[name], columns[name] = (
                odd,
                np.where(np.isin(np.asarray(column), odd), np.nan, np.asarray(column)),
            )
    return found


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
        fix = "if it is a number, correct that value, or list it under missing; else name another column"
        raise InvalidInput(table.origin.problem(None, cause, fix))


def _check_given(table: TypedTable, outcome: str, kind: OutcomeKind, given: Given) -> None:
    faults = []
    if kind in ("number", "count") and table.values[outcome].type == "category":
        faults.append(
            (
                "--kind",
                f"{outcome} is not a number{table.why_text(outcome)}",
                "correct that value, or list it under missing",
            )
        )
    if (
        kind == "binary"
        and (count := len(np.unique(given_values(fetch(table.frame, table.values[outcome]))))) != 2
        and given.kind
    ):
        faults.append(
            ("--kind", f"{outcome} has {count:,} values, and a binary outcome has two", "give another kind")
        )
    if given.exposure and (table.values[given.exposure].type != "number" or kind not in ("number", "count")):
        faults.append(
            (
                "--exposure",
                "an exposure is a number, for an outcome that is a number or a count",
                "name another column",
            )
        )
    for option, name in (("--group", given.group), ("--exposure", given.exposure)):
        if name == outcome:
            faults.append((option, f"{outcome} is the outcome", "name another column"))
    stop_on(Problem(cause, fix, key=(option,)) for option, cause, fix in faults)


def _roles(
    table: TypedTable, columns: Mapping[str, Column], unreadable: Mapping[str, BadValue]
) -> dict[str, Guess]:
    guesses, has_id = {}, False
    for name, column in columns.items():
        guess = guess_role(name, column, table.values[name].type)
        if guess.role == "unused" and isinstance(column, Category) and is_mostly_numbers(column):
            guess = Guess(
                "unused", "number", f"not all are numbers{table.why_text(name)}; list that under missing"
            )
        if bad := unreadable.get(name):
            guess = Guess("unused", guess.type, f"{bad.cause}; {bad.fix}")
        elif guess.role == "id" and has_id:
            guess = replace(guess, role="unused")
        guesses[name], has_id = guess, has_id or guess.role == "id"
    return guesses


def _as_group(
    key: str, why: str, columns: Mapping[str, Column], guesses: Mapping[str, Guess]
) -> dict[str, Guess]:
    """With the categories that name the same groups, of which no model would meet a level twice."""
    groups = np.unique(given_values(columns[key]), return_inverse=True)[1]
    found = {
        key: Guess(
            "group", guesses[key].type, f"{groups.max() + 1:,} values; {why}", guesses[key].role == "personal"
        )
    }
    for name, column in columns.items():
        if (
            name != key
            and guesses[name].role == "predictor"
            and isinstance(column, Category)
            and len(column) == len(groups)
        ):
            pairs = len(np.unique(groups * len(column.levels) + column.codes))
            if pairs == groups.max() + 1 == len(column.present().levels):
                found[name] = Guess("unused", "category", f"another name for {key}")
    return found


def _with_leaks_withheld(
    table: TypedTable,
    guesses: dict[str, Guess],
    columns: Mapping[str, Column],
    observed: Column,
    exposure: Array | None,
) -> dict[str, Guess]:
    offered = {name: columns[name] for name, guess in guesses.items() if guess.role == "predictor"}
    if not offered:
        # A series may have nothing else, and a protocol with no predictors would not run.
        if times := [name for name, guess in guesses.items() if guess.role == "time"]:
            return guesses | {times[0]: replace(guesses[times[0]], role="predictor")}
        cause = "no other column can serve as a predictor"
        raise InvalidInput(table.origin.problem(None, cause, "check the delimiter and the header"))
    records = as_records(offered, observed, exposure)
    records = replace(records, outcome=records.rate)
    suspects = [finding.column or "" for finding in leaks(records, records.inputs.ids)]
    leaking = [name for name in suspects if _is_all_but_a_copy(name, records)]
    why = "it explains most of the outcome: is it known in time?"
    guesses = guesses | {name: replace(guesses[name], why=why) for name in suspects}
    if len(leaking) == len(offered):
        return guesses
    return guesses | {
        name: Guess("late", guesses[name].type, "it nearly gives the outcome away") for name in leaking
    }


def _is_all_but_a_copy(name: str, records: Records) -> bool:
    """A diamond's weight explains nine tenths of its price, honestly.

    Nothing honest explains a claim so well.
    """
    column, outcome = records.inputs.columns[name], records.outcome
    if (
        outcome.ndim > 1
        or np.mean(outcome == outcome.min()) > RARE
        or len(np.unique(outcome)) == 2
        or is_missing(column).any()
    ):
        return True
    return skill_alone(column, as_target(outcome), blocks_of(records.inputs.ids)) >= A_COPY


def _positive_class(table: TypedTable, outcome: str, observed: Column) -> str | None:
    """The rarer class. None if the values say it themselves, as 0 and 1 or yes and no do."""
    if table.values[outcome].type == "boolean":
        return None
    labels = observed if isinstance(observed, Category) else table.frame.category(table.texts[outcome])
    by_rarity = [labels.levels[i] for i in np.argsort(labels.counts(), kind="stable")]
    classes = [level for level in by_rarity if level != MISSING_LEVEL]
    return None if set(map(level_key, classes)) == {"0", "1"} else classes[0]
