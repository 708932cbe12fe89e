"""Which columns a protocol reads, and how each depends on others."""

from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from ..protocol.checks import role_types
from ..protocol.problems import Fault, Key, Problem
from ..protocol.types import Protocol
from ..protocol.words import folded
from .database import Database
from .expressions import Expression, parse_expression

# Inside its own expression, a column's name means the file's column. A trailing space tells the two apart.
IN_FILE = " "
COMPLETE_KEY = ("eligibility", "complete_when")
MOST_STEPS = 50


class Use(NamedTuple):
    name: str
    as_text: bool  # ids, groups, clusters and keys are matched as text
    key: Key


def as_text(names: Iterable[object], *key: str | int) -> list[Use]:
    return [Use(name, True, key) for name in names if isinstance(name, str)]


def as_value(names: Iterable[str | None], *key: str | int) -> list[Use]:
    return [Use(name, False, key) for name in names if name]


class Plan:
    def __init__(self, protocol: Protocol, database: Database) -> None:
        self.protocol, self.specs = protocol, protocol.columns
        self.problems: list[Problem] = []
        self.expressions: dict[Key, Expression] = {}
        for key, text in self._texts():
            try:
                self.expressions[key] = parse_expression(database, text)
            except Fault as fault:
                self.problems.append(protocol.problem(key, fault.cause, fault.fix))
                self.expressions[key] = parse_expression(database, "null")
        self.types = {name: types[0] for name, types, _ in role_types(protocol)}
        self.types |= {name: spec.type for name, spec in self.specs.items()}
        named = [*self.types, *protocol.withheld, *protocol.data.id, *(use.name for use in self._settings())]
        for spec in self.specs.values():
            named += [*spec.by, spec.previous or ""]
        for events in protocol.data.events.values():
            named += [*events.key, events.date or "", events.known or ""]
        self._spellings = {folded(name): name for name in named}
        self.is_sound = self._check_order()

    def _texts(self) -> Iterator[tuple[Key, str]]:
        eligibility = self.protocol.eligibility
        if eligibility.complete_when:
            yield COMPLETE_KEY, eligibility.complete_when
        for name, text in eligibility.rules.items():
            yield ("eligibility", "rules", name), text
        for spec in self.specs.values():
            for setting in ("sql", "sum", "available_when"):
                if text := getattr(spec, setting):
                    yield (*spec.key, setting), text

    def _settings(self) -> list[Use]:
        plan, evaluation, sample = (
            self.protocol.partitions,
            self.protocol.evaluation,
            self.protocol.eligibility.sample,
        )
        return [
            *as_value([sample.stratify if sample else None], "eligibility", "sample", "stratify"),
            *as_text(plan.group, "partitions", "group"),
            *as_value([plan.stratify], "partitions", "stratify"),
            *as_text([plan.column], "partitions", "column"),
            *as_text([plan.folds], "partitions", "folds"),
            *as_text(evaluation.cluster, "evaluation", "cluster"),
            *as_value(evaluation.segments, "evaluation", "segments"),
        ]

    def spelled(self, written: str, key: Key = ()) -> str:
        """The protocol's name for a column that the expression at `key` mentions."""
        name = self._spellings.setdefault(folded(written), written)
        return name + IN_FILE if name in self.specs and key == (*self.specs[name].key, "sql") else name

    def read_by(self, key: Key) -> list[Use]:
        written = self.expressions[key].columns if key in self.expressions else ()
        return as_value((self.spelled(name, key) for name in written), *key)

    def window_uses(self) -> list[Use]:
        task = self.protocol.task
        return [
            *as_value([task.prediction_time], "task", "prediction_time"),
            *as_value([task.outcome_end], "task", "outcome_end"),
        ]

    def sources_of(self, name: str) -> list[Use]:
        """What it takes to compute a column."""
        if (spec := self.specs.get(name)) is None:
            return []
        if spec.previous:
            return [
                *as_value([spec.previous], *spec.key, "previous"),
                *as_text(spec.by, *spec.key, "by"),
                *self.window_uses(),
            ]
        if events := self.protocol.data.events.get(spec.events or ""):
            times = self.window_uses()[: 1 if spec.window else 2] if events.date else []
            return [*as_text(events.key, "data", "events", spec.events or "", "key"), *times]
        return self.read_by((*spec.key, "sql"))

    def timing_of(self, name: str) -> list[Use]:
        """What it takes to tell whether a column's value is late."""
        if (spec := self.specs.get(name)) is None:
            return []
        recorded = [*as_value([spec.recorded_at], *spec.key, "recorded_at"), *self.window_uses()[:1]]
        return [*(recorded if spec.recorded_at else []), *self.read_by((*spec.key, "available_when"))]

    def closure(self, uses: Iterable[Use], timing: bool = True, history: bool = True) -> list[Use]:
        found: dict[tuple[str, bool], Use] = {}
        waiting = list(uses)
        for use in waiting:
            # A declared column is matched by its value, so that 1/2/2024 and 2024-02-01 are one id.
            use = use._replace(as_text=use.as_text and not self.is_matched_by_value(use.name))
            if found.setdefault(use[:2], use) is use:
                waiting += [
                    source for source in self.sources_of(use.name) if history or source.key[-1] != "previous"
                ]
                waiting += self.timing_of(use.name) if timing else []
        return list(found.values())

    def is_matched_by_value(self, name: str) -> bool:
        return name in self.types and not (
            name in self.protocol.data.id and self.types[name] == "number" and not self.is_derived(name)
        )

    def is_derived(self, name: str) -> bool:
        return name in self.specs and self.specs[name].is_derived

    def within_record(self, name: str) -> list[str]:
        """A column, and all that its `sql` reads in the same record."""
        names = [name]
        for known in names:
            if spec := self.specs.get(known):
                names += [use.name for use in self.read_by((*spec.key, "sql")) if use.name not in names]
        return names

    def uses_by_part(self) -> dict[str, list[Use]]:
        """The columns that the ids and each of the five parts name directly."""
        protocol, task = self.protocol, self.protocol.task
        uses = [
            *as_text(protocol.data.id, "data", "id"),
            *(
                use
                for role in ("outcome", "exposure", "weight")
                for use in as_value([getattr(task, role)], "task", role)
            ),
            *self.window_uses(),
            *(use for key in self.expressions if key[0] == "eligibility" for use in self.read_by(key)),
            *(Use(name, False, ("predictors", name)) for name in protocol.predictors),
            *self._settings(),
        ]
        parts = ("data", "task", "eligibility", "predictors", "partitions", "evaluation")
        return {part: [use for use in uses if use.key[0] == part] for part in parts}

    def candidate_uses(self) -> list[Use]:
        return [Use(name, False, key) for name, _, key in role_types(self.protocol) if key[0] == "candidates"]

    def personal(self) -> set[str]:
        private = {name for name, why in self.protocol.withheld.items() if why == "personal"}
        return private | {name + IN_FILE for name in private}

    def _check_order(self) -> bool:
        graph = {name: {use.name for use in self.sources_of(name)} for name in self.specs}
        depth: dict[str, int] = {}
        try:
            for name in TopologicalSorter(graph).static_order():
                depth[name] = 1 + max((depth[source] for source in graph.get(name, ())), default=0)
        except CycleError as error:
            circle = error.args[1]
            name, cause = circle[0], f"it is derived from itself: {' from '.join(reversed(circle))}"
        else:
            if max(depth.values(), default=0) <= MOST_STEPS:
                return True
            name, cause = max(depth, key=depth.__getitem__), f"it is derived in over {MOST_STEPS} steps"
        self.problems.append(
            self.protocol.problem(self.specs[name].key, cause, "derive it from the file's columns")
        )
        return False
