"""Which columns a protocol reads, and how each depends on others."""

from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from ..core.problems import Fault, Key, Problem
from ..core.words import folded
from ..protocol.checks import role_types
from ..protocol.types import ColumnType, Protocol
from ..sources.database import Database
from ..sources.layout import Layouts
from .expressions import Expression, parse_expression

PARTS = ("data", "task", "eligibility", "predictors", "partitions", "evaluation")
COMPLETE_KEY = ("eligibility", "complete_when")
MOST_STEPS = 50


class Use(NamedTuple):
    """A column that the protocol reads, and the key that asks for it."""

    name: str
    as_text: bool  # ids, groups, clusters and keys are matched as text
    key: Key
    raw: bool = False  # in a column's own `sql`, its name means the file's column and not the derived one

    @property
    def column(self) -> tuple[str, bool, bool]:
        """What is read, whichever key asks."""
        return self.name, self.as_text, self.raw


def as_text(names: Iterable[object], *key: str | int) -> list[Use]:
    return [Use(name, True, key) for name in names if isinstance(name, str)]


def as_value(names: Iterable[str | None], *key: str | int) -> list[Use]:
    return [Use(name, False, key) for name in names if name]


class Plan:
    def __init__(self, protocol: Protocol, database: Database, layouts: Layouts | None = None) -> None:
        """For new records, `layouts` say how the study's files were read."""
        self.protocol, self.specs, self.layouts = protocol, protocol.columns, layouts
        self.problems: list[Problem] = []
        self.expressions: dict[Key, Expression] = {}
        for key, text in self._texts():
            try:
                self.expressions[key] = parse_expression(database, text)
            except Fault as fault:
                self.problems.append(protocol.problem(key, fault.cause, fault.fix))
                self.expressions[key] = parse_expression(database, "null")
        self.types: dict[str, ColumnType] = {name: types[0] for name, types, _ in role_types(protocol)}
        self.types |= {name: spec.type for name, spec in self.specs.items()}
        self._spellings = self._spell()
        disorder = self._order_problems()
        self.problems += disorder
        self.is_sound = not disorder  # whether its columns can be derived one after another

    def _spell(self) -> dict[str, str]:
        """One spelling for each column: as a key names it, or else as an expression first does."""
        protocol = self.protocol
        named = [*self.types, *protocol.withheld, *protocol.data.id, *(use.name for use in self._settings())]
        for spec in self.specs.values():
            named += [*spec.by, spec.previous or ""]
        for events in protocol.data.events.values():
            named += [*events.key, events.date or "", events.known or ""]
        spellings = {folded(name): name for name in named}
        keys = [(*spec.key, setting) for setting in ("sql", "available_when") for spec in self.specs.values()]
        for key in [*keys, *self.expressions]:
            for written in self._mentioned(key):
                spellings.setdefault(folded(written), written.strip())
        return spellings

    def _mentioned(self, key: Key) -> tuple[str, ...]:
        return self.expressions[key].columns if key in self.expressions else ()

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
        partitions, evaluation = self.protocol.partitions, self.protocol.evaluation
        sample = self.protocol.eligibility.sample
        return [
            *as_value([sample.stratify if sample else None], "eligibility", "sample", "stratify"),
            *as_text(partitions.group, "partitions", "group"),
            *as_value([partitions.stratify], "partitions", "stratify"),
            *as_text([partitions.column], "partitions", "column"),
            *as_text([partitions.folds], "partitions", "folds"),
            *as_text(evaluation.cluster, "evaluation", "cluster"),
            *as_value(evaluation.segments, "evaluation", "segments"),
        ]

    def use_of(self, written: str, key: Key) -> Use:
        """The column that a name means in the expression at `key`."""
        name = self._spellings[folded(written)]
        is_own_sql = name in self.specs and key == (*self.specs[name].key, "sql")
        return Use(name, False, key, raw=is_own_sql)

    def read_by(self, key: Key) -> list[Use]:
        return [self.use_of(written, key) for written in self._mentioned(key)]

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
        """These and all that they depend on, each once.

        `timing` takes in what tells whether a value is late, and `history` what `previous` columns read.
        """
        found: dict[tuple[str, bool, bool], Use] = {}
        waiting = list(uses)
        for use in map(self.as_matched, waiting):
            if use.column in found:
                continue
            found[use.column] = use
            if not use.raw:
                waiting += [own for own in self.sources_of(use.name) if history or own.key[-1] != "previous"]
                waiting += self.timing_of(use.name) if timing else []
        return list(found.values())

    def as_matched(self, use: Use) -> Use:
        return use._replace(as_text=use.as_text and not self.is_matched_by_value(use.name))

    def is_matched_by_value(self, name: str) -> bool:
        """A column with a type is, so that 1/2/2024 and 2024-02-01 are one id. But 007 is not the id 7."""
        if name not in self.types:
            return False
        is_id_number = name in self.protocol.data.id and self.types[name] == "number"
        return self.is_derived(name) or not is_id_number

    def is_in_file(self, use: Use) -> bool:
        return use.raw or not self.is_derived(use.name)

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
        return {part: [use for use in uses if use.key[0] == part] for part in PARTS}

    def candidate_uses(self) -> list[Use]:
        return [Use(name, False, key) for name, _, key in role_types(self.protocol) if key[0] == "candidates"]

    def personal(self) -> set[str]:
        """The columns that are withheld as personal, and all whose values come from those."""
        return self.carrying({name for name, why in self.protocol.withheld.items() if why == "personal"})

    def carrying(self, names: set[str]) -> set[str]:
        """These columns, and all whose values are derived from theirs."""
        found = set(names)
        while more := {
            name for name in self.specs.keys() - found if found.intersection(self._ingredients(name))
        }:
            found |= more
        return found

    def _ingredients(self, name: str) -> list[str]:
        """The columns whose values go into this one, and not those that only match its records."""
        spec = self.specs[name]
        read = [*self.read_by((*spec.key, "sql")), *self.read_by((*spec.key, "sum"))]
        return [*(use.name for use in read), *filter(None, [spec.previous])]

    def outcome_columns(self) -> set[str]:
        """The outcome, its ingredients and the count of claims, with all that is derived from those."""
        counts = [use.name for use in self.candidate_uses() if use.key[-1] == "count"]
        names = [own for name in (self.protocol.task.outcome, *counts) for own in self.within_record(name)]
        summed = [own for name in names if name in self.specs for own in self._ingredients(name)]
        return self.carrying({*names, *summed})

    def looking_back(self) -> set[str]:
        """The columns that hold a record's history, and so may hold other records' outcomes."""
        return self.carrying({name for name, spec in self.specs.items() if spec.previous or spec.window})

    def _order_problems(self) -> list[Problem]:
        graph = {name: {use.name for use in self.sources_of(name) if not use.raw} for name in self.specs}
        try:
            order = list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            circle = error.args[1]
            name, cause = circle[0], f"it is derived from itself: {' from '.join(reversed(circle))}"
        else:
            steps: dict[str, int] = {}
            for name in order:
                steps[name] = 1 + max(
                    (1 if use.raw else steps[use.name] for use in self.sources_of(name)), default=0
                )
            if max(steps.values(), default=0) <= MOST_STEPS:
                return []
            name, cause = max(steps, key=steps.__getitem__), f"it is derived in over {MOST_STEPS} steps"
        return [self.protocol.problem(self.specs[name].key, cause, "derive it from the file's columns")]
