"""Checks across a protocol's sections that need no data."""

import math
import re
from collections.abc import Iterator
from typing import assert_never

from ..core.problems import Key, Problem
from ..core.words import listed, suggestion
from .times import Duration
from .types import BASELINE, EXTRACT_ENDINGS, Bounds, ColumnSpec, ColumnType, OutcomeKind, Protocol

type KeyedFault = tuple[Key, str, str]  # where in the protocol, the cause, and the fix
OUTCOME_TYPES: dict[OutcomeKind, tuple[ColumnType, ...]] = {
    "number": ("number",),
    "count": ("number",),
    "binary": ("category", "boolean", "number"),
    "multiclass": ("category",),
}
SUITED_TYPES: dict[str, tuple[ColumnType, ...]] = {
    "min": ("number", "date"),
    "max": ("number", "date"),
    "levels": ("category",),
    "format": ("date",),
    "events": ("number",),
}
QUOTED_OR_COMMENT = re.compile(r"""'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/""", re.DOTALL)
ADD_WINDOW = "add task.prediction_time and task.horizon"
ROLE_TYPES: dict[str, ColumnType] = {
    "exposure": "number",
    "weight": "number",
    "prediction_time": "date",
    "outcome_end": "date",
}


def section_problems(protocol: Protocol) -> list[Problem]:
    found = [fault for spec in protocol.columns.values() for fault in _declared(protocol, spec)]
    for check in (extract_faults, _task, _timing, _roles, _partitions, _evaluation, _requirement):
        found += check(protocol)
    return [protocol.problem(*fault) for fault in found]


def role_types(protocol: Protocol) -> Iterator[tuple[str, tuple[ColumnType, ...], Key]]:
    """Each column that has a role, with the types that suit the role. The first is the default."""
    task = protocol.task
    yield task.outcome, OUTCOME_TYPES[task.kind], ("task", "outcome")
    for role, type_ in ROLE_TYPES.items():
        if name := getattr(task, role):
            yield name, (type_,), ("task", role)
    for spec in protocol.columns.values():
        if spec.recorded_at:
            yield spec.recorded_at, ("date",), (*spec.key, "recorded_at")
    for candidate in protocol.candidates.values():
        for role in ("count", "column"):
            if role in candidate.settings:
                yield candidate.settings[role], ("number",), (*candidate.key, role)


def _declared(protocol: Protocol, spec: ColumnSpec) -> Iterator[KeyedFault]:
    key, task = spec.key, protocol.task
    ways = [way for way in ("sql", "previous", "events") if getattr(spec, way)]
    if len(ways) > 1:
        yield key, f"it is derived by {listed(ways)}", "keep one, and derive the other in a column of its own"
    for setting, types in SUITED_TYPES.items():
        if getattr(spec, setting) not in (None, ()) and spec.type not in types:
            cause = f"{setting} does not apply to a {spec.type}"
            yield (*key, setting), cause, "remove it, or change the type"
    if spec.min is not None and spec.max is not None and spec.min > spec.max:  # type: ignore[operator]
        yield (*key, "min"), "min is above max", "swap them"
    if spec.when_late != "mask" and not spec.states_availability:
        yield (*key, "when_late"), "nothing says when this value is late", "add recorded_at or available_when"
    if spec.recorded_at and not task.prediction_time:
        yield (*key, "recorded_at"), "there is no prediction time to compare with", "add task.prediction_time"
    if spec.previous and not task.has_window:
        yield (*key, "previous"), "previous follows outcome windows", ADD_WINDOW
    if spec.events:
        yield from _events(protocol, spec, spec.events)


def _events(protocol: Protocol, spec: ColumnSpec, name: str) -> Iterator[KeyedFault]:
    key, events = (*spec.key, "events"), protocol.data.events.get(name)
    if events is None:
        yield (
            key,
            f"there are no events named {name!r}",
            suggestion(name, protocol.data.events, "add data.events"),
        )
    elif spec.window and not events.date:
        yield key, "a past window needs the events' dates", f"add date to data.events.{name}"
    elif events.date and not (protocol.task.prediction_time if spec.window else protocol.task.has_window):
        yield key, "dated events need a dated task", ADD_WINDOW
    elif events.known and not spec.window and not protocol.eligibility.freeze_date:
        yield key, "nothing says by when an event must be known", "add eligibility.freeze_date"


def extract_faults(protocol: Protocol) -> Iterator[KeyedFault]:
    extracts = protocol.data.extracts
    for extract in extracts:
        key, name = extract.key, extract.path.name.lower()
        # It may hold a password, so it is not quoted.
        if not re.fullmatch(r"[A-Za-z_]\w*", extract.connection):
            fix = "put the URL in a variable such as WAREHOUSE_URL, and give that name, with no $ or %"
            yield (*key, "connection"), "this is not the name of an environment variable", fix
        if not name.endswith(EXTRACT_ENDINGS) or set("*?").intersection(name):
            yield (
                (*key[:-1], "path"),
                "extract writes one Parquet or CSV file",
                "give a name such as policies.parquet",
            )
        elif sum(other.path == extract.path for other in extracts) > 1:
            yield (*key[:-1], "path"), "two queries would write this file", "give each its own"
        bare = QUOTED_OR_COMMENT.sub(" ", extract.query).strip().rstrip("; \n")
        if ";" in bare or not re.match(r"[\s(]*(select|with|values|table)\b", bare, re.IGNORECASE):
            cause = "this is not a single query, and extract changes nothing in a database"
            yield (*key, "query"), cause, "write one statement that starts with select or with"


def _task(protocol: Protocol) -> Iterator[KeyedFault]:
    task = protocol.task
    if task.positive is not None and task.kind != "binary":
        yield ("task", "positive"), "positive applies to a binary outcome", "remove it, or set kind: binary"
    if task.exposure and task.has_classes:
        yield ("task", "exposure"), "a class is not a total over an exposure", "use weight, or kind: count"
    for role in ("exposure", "weight"):
        if getattr(task, role) == task.outcome:
            yield ("task", role), f"the outcome cannot be its own {role}", "name another column"


def _timing(protocol: Protocol) -> Iterator[KeyedFault]:
    task, eligibility = protocol.task, protocol.eligibility
    if task.horizon and task.outcome_end:
        yield ("task", "outcome_end"), "horizon and outcome_end both end the outcome window", "keep one"
    if (task.horizon or task.outcome_end) and not task.prediction_time:
        yield ("task",), "the outcome window has no start", "add prediction_time"
    elif task.prediction_time and not task.has_window:
        yield ("task", "prediction_time"), "the outcome window has no end", "add horizon or outcome_end"
    elif task.prediction_time and not (eligibility.freeze_date or eligibility.complete_when):
        yield (
            ("eligibility", "freeze_date"),
            "nothing says which outcomes are complete",
            "add eligibility.freeze_date (the day the data was drawn) or complete_when",
        )
    elif eligibility.freeze_date and not task.prediction_time:
        yield (
            ("task",),
            "freeze_date needs an outcome window",
            "add prediction_time and horizon, or remove it",
        )


def _roles(protocol: Protocol) -> Iterator[KeyedFault]:
    taken: dict[str, str] = {name: spec.type for name, spec in protocol.columns.items()}
    for name, types, key in role_types(protocol):
        if taken.setdefault(name, types[0]) not in types:
            yield (
                key,
                f"{name} is a {taken[name]}, and here it must be a {types[0]}",
                "change its type or role",
            )
    if not protocol.predictors and not protocol.only_external:
        yield ("predictors",), "there are no predictors", "list the columns that are known at prediction time"


def _partitions(protocol: Protocol) -> Iterator[KeyedFault]:
    match protocol.partitions.method:
        case "random":
            return _random_split(protocol)
        case "time":
            return _time_split(protocol)
        case "column":
            return _column_split(protocol)
        case unknown:
            assert_never(unknown)


def _random_split(protocol: Protocol) -> Iterator[KeyedFault]:
    sizes, key = protocol.partitions.sizes, ("partitions",)
    total = sum(sizes.values())
    are_counts = total >= 2 and not any(size % 1 for size in sizes.values())
    if not (are_counts or math.isclose(total, 1)):
        yield key, f"the shares add to {total:g}", "make them add to 1, or give whole numbers of groups"
    if "train" not in sizes and not protocol.only_external:
        yield key, "there is no train partition", "add train"


def _time_split(protocol: Protocol) -> Iterator[KeyedFault]:
    starts, key = dict(protocol.starts()), ("partitions",)
    counts_back = any(isinstance(start, Duration) for start in protocol.partitions.starts.values())
    if not protocol.task.prediction_time:
        yield (*key, "method"), "a time split needs a dated task", ADD_WINDOW
    elif counts_back and not protocol.eligibility.freeze_date:
        yield key, "a duration counts back from the freeze date", "add eligibility.freeze_date, or give dates"
    elif len(starts) == 2 and starts["validation"] >= starts["test"]:
        yield (*key, "test_from"), "test does not start after validation", "make test_from the later one"


def _column_split(protocol: Protocol) -> Iterator[KeyedFault]:
    values = [value.casefold() for listing in protocol.partitions.values.values() for value in listing]
    if len(set(values)) < len(values):
        yield ("partitions",), "a value is listed for two partitions", "list each value once"


def _evaluation(protocol: Protocol) -> Iterator[KeyedFault]:
    evaluation, key = protocol.evaluation, ("evaluation",)
    if evaluation.per == "exposure" and not protocol.task.exposure:
        yield (*key, "per"), "the task has no exposure", "add task.exposure, or remove per"
    if evaluation.costs and protocol.task.kind != "binary":
        yield (*key, "costs"), "costs apply to a binary outcome", "remove them"
    elif evaluation.threshold != 0.5 and protocol.task.kind != "binary":
        yield (*key, "threshold"), "threshold applies to a binary outcome", "remove it"
    limits: dict[Key, Bounds] = {
        ("secondary", metric.written): own for metric, own in evaluation.secondary.items()
    }
    if evaluation.require:
        limits[("require",)] = evaluation.require.bounds
    for place, bounds in limits.items():
        if bounds.min is not None and bounds.max is not None and bounds.min > bounds.max:
            yield (*key, *place), "min is above max", "swap them"


def _requirement(protocol: Protocol) -> Iterator[KeyedFault]:
    require, key = protocol.evaluation.require, ("evaluation", "require")
    if require is None:
        return
    if not require.bounds and not require.beats:
        yield key, "nothing is required", "add min, max or beats"
    if require.beats and require.beats == require.candidate:
        yield (*key, "beats"), "a candidate cannot beat itself", "name another candidate"
    names = [BASELINE, *protocol.candidates]
    for role, name in (("candidate", require.candidate), ("beats", require.beats)):
        if name and protocol.candidates and name not in names:
            yield (*key, role), f"{name!r} is not a candidate", suggestion(name, names)
