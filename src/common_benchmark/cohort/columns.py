"""Every column of a study, as it stood at a given moment."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from enum import Enum, auto

from ..core.problems import InvalidInput, Key, Problem
from ..core.records import Array, Column
from ..protocol.types import ColumnSpec
from ..sources.database import literal
from ..sources.flaws import Flaw
from ..sources.limits import within_limits
from ..sources.typed import TypedTable
from ..sources.values import Value, fetch, text_of
from .computing import Derived, Scope, computed
from .events import EventFile
from .history import History, can_carry, previous
from .periods import Periods, interval, joined, linking
from .plan import Plan, Use


class AsOf(Enum):
    FREEZE = auto()  # all that the files hold
    PREDICTION = auto()  # what a candidate may see
    WINDOW_END = auto()  # what the next period's record may see of this one


@dataclass(frozen=True, eq=False)
class Inspection:
    """What is wrong with the columns, once they have been derived."""

    problems: Sequence[Problem]  # of columns that cannot be derived at all
    flaws: Sequence[Flaw]  # of derived columns; the table has those of the file's
    warnings: Sequence[str]
    links: Mapping[Key, Array]  # for each `previous` column, the row that each record reads


class Columns:
    """Derived columns are computed once, when first asked for. Only `inspect` reports their faults."""

    def __init__(self, plan: Plan, table: TypedTable, earlier: Columns | None = None) -> None:
        """For new records, `earlier` are the study's columns, which hold their history."""
        self.plan, self.table, self.frame, self.earlier = plan, table, table.frame, earlier
        self._derived: dict[tuple[Key, AsOf], Derived] = {}
        self.event_files: dict[str, EventFile] = {}
        self._unmatched: dict[str, dict[Key, str]] = {}  # for each file of events, its warning

    def inspect(self, wanted: Iterable[tuple[str, AsOf]]) -> Inspection:
        """Derive these columns and all that they read. Call it first, as it covers all that is derived."""
        problems: list[Problem] = []
        for name, as_of in wanted:
            try:
                self.value(name, as_of)
            except InvalidInput as error:
                problems += error.problems
        derived = self._derived.values()
        warnings = {key: text for own in derived for key, text in own.warnings.items()}
        links = {key: own.links for (key, _), own in self._derived.items() if own.links is not None}
        flaws = [flaw for own in derived for flaw in own.flaws]
        return Inspection(problems, flaws, list(warnings.values()), links)

    def value(self, name: str, as_of: AsOf = AsOf.FREEZE) -> Value:
        value, late = self.unmasked(name, as_of), self.late(name, as_of)
        return Value(f"CASE WHEN NOT {late} THEN {value.sql} END", value.type) if late else value

    def unmasked(self, name: str, as_of: AsOf) -> Value:
        """The value from inputs as they stood, without asking whether it is late itself."""
        if not self.plan.is_derived(name):
            return self.table.values[name]
        spec = self.plan.specs[name]
        if not self._depends_on_moment(name, as_of):
            as_of = AsOf.FREEZE
        if (spec.key, as_of) not in self._derived:
            self._derived[spec.key, as_of] = self._derive(name, spec, as_of)
        return self._derived[spec.key, as_of].value

    def late(self, name: str, as_of: AsOf) -> str:
        """The condition under which a value was not yet known. Empty if it always was."""
        spec, task = self.plan.specs.get(name), self.plan.protocol.task
        if spec is None or as_of is AsOf.FREEZE:
            return ""
        known = []
        if spec.recorded_at and task.prediction_time:
            moment = self.value(task.prediction_time).sql if as_of is AsOf.PREDICTION else self.window_end()
            known.append(f"({self.value(spec.recorded_at).sql} <= {moment})")
        if spec.available_when:
            key = (*spec.key, "available_when")
            if (key, AsOf.FREEZE) not in self._derived:
                self._derived[key, AsOf.FREEZE] = computed(self.plan, self.scope(), name, key, "boolean")
            known.append(self._derived[key, AsOf.FREEZE].value.sql)
        return f"(({' AND '.join(known)}) IS NOT TRUE)" if known else ""

    def scope(self, as_of: AsOf = AsOf.FREEZE) -> Scope:
        def value_of(use: Use) -> Value:
            return self.table.values[use.name] if use.raw else self.value(use.name, as_of)

        return Scope(self.frame, value_of, self._why_text)

    def window_start(self) -> str:
        return f"({self.value(self.plan.protocol.task.prediction_time or '').sql})::TIMESTAMP"

    def window_end(self) -> str:
        task = self.plan.protocol.task
        if task.horizon:
            return f"({self.window_start()} + {interval(task.horizon)})"
        return f"({self.value(task.outcome_end or '').sql})::TIMESTAMP"

    def fetch(self, name: str, as_of: AsOf = AsOf.FREEZE) -> Column:
        return fetch(self.frame, self.value(name, as_of))

    def numbers(self, name: str, as_of: AsOf = AsOf.FREEZE) -> Array:
        return self.frame.numbers(self.value(name, as_of).sql)

    def text(self, name: str) -> str:
        if self.plan.is_matched_by_value(name):
            return text_of(self.value(name))
        return self.table.texts.get(name, "NULL::VARCHAR")

    def key(self, names: Sequence[str]) -> str:
        """SQL for these columns as one text. With no columns, the row number."""
        return joined(map(self.text, names)) if names else f"(({self.frame.row} + 1)::VARCHAR)"

    def draws(self, names: Sequence[str], seed: object) -> Array:
        """For each record, the first 64 bits of the SHA-256 of the seed and its key; 0 if that is missing."""
        digest = f"sha256({literal(f'{seed}:')} || {self.key(names)})"
        return self.frame.array(f"coalesce(('0x' || left({digest}, 16))::UBIGINT, 0)")

    def _why_text(self, name: str) -> str:
        return "" if name in self.plan.specs else self.table.why_text(name)

    def _depends_on_moment(self, name: str, as_of: AsOf) -> bool:
        """Whether a derived column could come out otherwise than from all that the files hold."""
        own, *inputs = (self.plan.specs[n] for n in self.plan.within_record(name) if n in self.plan.specs)
        if any(spec.states_availability for spec in inputs):
            return True
        # Events in the outcome window may become known after it has ended.
        return as_of is AsOf.WINDOW_END and any(spec.events and not spec.window for spec in (own, *inputs))

    def _derive(self, name: str, spec: ColumnSpec, as_of: AsOf) -> Derived:
        if spec.previous:
            derived = self._previous(name, spec)
        elif spec.events:
            derived = self._summed(name, spec, self.event_file(spec.events), as_of is AsOf.WINDOW_END)
        else:
            derived = computed(self.plan, self.scope(as_of), name, (*spec.key, "sql"), spec.type)
        is_personal = name in self.table.personal
        value, breaches = within_limits(self.frame, name, derived.value, spec, is_personal=is_personal)
        return replace(derived, value=value, flaws=[*derived.flaws, *breaches])

    def _previous(self, name: str, spec: ColumnSpec) -> Derived:
        own, earlier = self._history(spec), None
        if self.earlier:
            earlier = self.earlier._history(spec, self.earlier.plan.protocol.eligibility.freeze_date)
        return previous(name, spec, own.periods, own, earlier)

    def _history(self, spec: ColumnSpec, known_until: date | None = None) -> History:
        source = spec.previous or ""
        value = self.value(source, AsOf.WINDOW_END)
        if not can_carry(value.type, spec.type):
            cause = f"{source} is a {value.type}, not a {spec.type}{self._why_text(source)}"
            raise InvalidInput(self.plan.protocol.problem(spec.key, cause, f"declare the type of {source}"))
        end, start = self.window_end(), self.window_start()
        return History(Periods(self.table, linking(map(self.text, spec.by)), start, end), value, known_until)

    def event_file(self, name: str) -> EventFile:
        if name not in self.event_files:
            self.event_files[name] = EventFile.read(self.plan, self.frame.database, name)
        return self.event_files[name]

    def _summed(self, name: str, spec: ColumnSpec, file: EventFile, at_window_end: bool) -> Derived:
        records = Periods(self.table, linking(map(self.text, file.events.key)))
        if file.name not in self._unmatched:
            self._unmatched[file.name] = file.check_keys(records)
        # New records bring only the dates that their columns need.
        if file.events.date:
            records = replace(records, start=self.window_start())
        if not spec.window and (file.events.date or at_window_end):
            records = replace(records, end=self.window_end())
        total = file.total(name, spec, records, at_window_end)
        # Beside new records, it is natural for events to belong to others.
        return Derived(total, warnings={} if self.earlier else self._unmatched[file.name])
