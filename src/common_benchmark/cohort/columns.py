"""Every column of a study, as it stood at a given moment."""

from collections.abc import Iterable
from enum import Enum, auto

import numpy as np

from ..protocol.problems import Key
from ..protocol.types import ColumnSpec
from .database import literal
from .expressions import Names
from .history import History
from .plan import Plan
from .records import Array, Column
from .typed import TypedTable, Value
from .values import evaluate, fetch, interval, text_of


class AsOf(Enum):
    FREEZE = auto()  # all that the files hold
    PREDICTION = auto()  # what a candidate may see
    WINDOW_END = auto()  # what the next period's record may see of this one


class Columns:
    def __init__(self, plan: Plan, table: TypedTable, earlier: "Columns | None" = None) -> None:
        self.plan, self.table, self.frame = plan, table, table.frame
        self.history = History(self, earlier)
        self._values: dict[tuple[str, AsOf], Value] = {}
        self._conditions: dict[Key, str] = {}

    def value(self, name: str, as_of: AsOf = AsOf.FREEZE) -> Value:
        value, late = self.unmasked(name, as_of), self.late(name, as_of)
        return Value(f"CASE WHEN NOT {late} THEN {value.sql} END", value.type) if late else value

    def as_closed(self, name: str) -> Value:
        return self.value(name, AsOf.WINDOW_END)

    def unmasked(self, name: str, as_of: AsOf) -> Value:
        """The value from inputs as they stood, without asking whether it is late itself."""
        if not self.plan.is_derived(name):
            return self.table.values[name]
        spec = self.plan.specs[name]
        if not any(
            self._changes(source, as_of) for source in self.plan.within_record(name)[not spec.events :]
        ):
            as_of = AsOf.FREEZE
        if (name, as_of) not in self._values:
            self._values[name, as_of] = self.table.checked(name, self._derive(name, spec, as_of))
        return self._values[name, as_of]

    def _changes(self, name: str, as_of: AsOf) -> bool:
        spec = self.plan.specs.get(name)
        return bool(
            spec
            and (spec.states_availability or (spec.events and not spec.window and as_of is AsOf.WINDOW_END))
        )

    def _derive(self, name: str, spec: ColumnSpec, as_of: AsOf) -> Value:
        if spec.previous:
            return self.history.previous(name, spec)
        if spec.events:
            return self.history.events(name, spec, as_of is AsOf.WINDOW_END)
        return self._computed(name, (*spec.key, "sql"), as_of, spec.type)

    def _computed(self, name: str, key: Key, as_of: AsOf, type_: str) -> Value:
        value, failed = evaluate(self.plan, self.table, key, self.names(key, as_of), type_)
        self.table.flag_failed(name, failed)
        return value

    def names(self, key: Key, as_of: AsOf = AsOf.FREEZE) -> Names:
        return lambda written: f"({self.value(self.plan.spelled(written, key), as_of).sql})"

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
            if key not in self._conditions:
                self._conditions[key] = self._computed(name, key, AsOf.FREEZE, "boolean").sql
            known.append(self._conditions[key])
        return f"(({' AND '.join(known)}) IS NOT TRUE)" if known else ""

    def window_start(self) -> str:
        return f"({self.value(self.plan.protocol.task.prediction_time or '').sql})::TIMESTAMP"

    def window_end(self) -> str:
        task = self.plan.protocol.task
        if task.horizon:
            return f"({self.window_start()} + {interval(task.horizon)})"
        return f"({self.value(task.outcome_end or '').sql})::TIMESTAMP"

    def fetch(self, name: str, as_of: AsOf = AsOf.FREEZE) -> Column:
        return fetch(self.table, self.value(name, as_of))

    def numbers(self, name: str) -> Array:
        return self.frame.numbers(self.value(name).sql)

    def text(self, name: str) -> str:
        if self.plan.is_matched_by_value(name):
            return text_of(self.value(name))
        return self.table.table.texts.get(name, "NULL::VARCHAR")

    def joined(self, names: Iterable[str]) -> str:
        """Several columns as one key, which is null if any of them is. No columns: the row number."""
        return (
            "(" + (" || chr(31) || ".join(map(self.text, names)) or f"({self.frame.row} + 1)::VARCHAR") + ")"
        )

    def draws(self, names: Iterable[str], seed: object) -> Array:
        """For each record, the first 64 bits of the SHA-256 of the seed and its key; 0 if that is missing."""
        digest = f"sha256({literal(f'{seed}:')} || {self.joined(names)})"
        return self.frame.array(f"coalesce(('0x' || left({digest}, 16))::UBIGINT, 0)").astype(np.uint64)
