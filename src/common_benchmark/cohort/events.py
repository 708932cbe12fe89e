"""Columns that count or sum the rows of another file, such as a policy's claims."""

from dataclasses import dataclass

from ..core.numerals import number
from ..core.problems import InvalidInput, Key, stop_on
from ..core.words import counted, listed
from ..protocol.types import ColumnSpec, ColumnType, Events
from ..sources.database import Database, literal
from ..sources.flaws import flaws_where
from ..sources.totals import total_row_problems
from ..sources.typed import TypedTable, with_types
from ..sources.values import Value, text_of
from .computing import Scope, computed
from .opening import absent_columns, open_columns
from .periods import Periods, check_zeros, interval, linking
from .plan import Plan, Use, as_text, as_value


def event_uses(plan: Plan, name: str) -> list[Use]:
    """The columns that are read from a file of events."""
    events, key = plan.protocol.data.events[name], ("data", "events", name)
    sums = [spec for spec in plan.specs.values() if spec.events == name]
    return [
        *as_text(events.key, *key, "key"),
        *as_value([events.date], *key, "date"),
        *as_value([events.known], *key, "known"),
        *(use for spec in sums for use in plan.read_by((*spec.key, "sum"))),
    ]


@dataclass(frozen=True)
class EventFile:
    plan: Plan
    name: str
    table: TypedTable

    @classmethod
    def read(cls, plan: Plan, database: Database, name: str) -> EventFile:
        events, uses = plan.protocol.data.events[name], event_uses(plan, name)
        texts = open_columns(
            plan,
            database,
            events.file,
            uses,
            ("data", "events", name, "path"),
            may_be_empty=bool(plan.layouts),
        )
        stop_on(absent_columns(plan, texts, uses))
        dates: dict[str, ColumnType] = {column: "date" for column in (events.date, events.known) if column}
        types: dict[str, ColumnType | None] = {use.name: None for use in uses if not use.as_text}
        types |= {column: plan.types[column] for column in events.key if plan.is_matched_by_value(column)}
        case_blind = {key for key, expression in plan.expressions.items() if expression.ignores_case}
        any_case = [use.name for use in uses if use.key in case_blind]
        layout = plan.layouts.events.get(name) if plan.layouts else None
        table = with_types(texts, types | dates, personal=plan.personal(), any_case=any_case, layout=layout)
        problems = table.problems()
        for column in dates:
            is_empty = f"nullif({table.texts[column]}, 'NA') IS NULL"
            cause, fix = "this event has no date", "give the date, or remove the event"
            problems += map(table.problem_of, flaws_where(table.frame, is_empty, column, "NULL", cause, fix))
        stop_on([*problems, *total_row_problems(table, None)])
        return cls(plan, name, table)

    @property
    def events(self) -> Events:
        return self.plan.protocol.data.events[self.name]

    def _key(self) -> str:
        table, by_value = self.table, self.plan.is_matched_by_value
        return linking(text_of(table.values[n]) if by_value(n) else table.texts[n] for n in self.events.key)

    def check_keys(self, records: Periods) -> dict[Key, str]:
        """A warning if some events match no record. Raises InvalidInput if one would count twice."""
        frame, events, key = self.table.frame, self.events, ("data", "events", self.name, "key")
        if self.plan.layouts:
            check_zeros(records, Periods(self.table, self._key()), events.key)
        ((unmatched, most),) = frame.database.rows(
            f"""SELECT count(*) - count(records), max(records) FROM ({frame.query(f"{self._key()} AS key")})
            LEFT JOIN (SELECT key, count(*) AS records FROM ({records.query()}) GROUP BY key) USING (key)"""
        )
        if not events.date and (most or 0) > 1:
            cause = f"several records share a {listed(events.key)}, so each would get all of its events"
            raise InvalidInput(self.plan.protocol.problem(key, cause, "add date, or more columns to key"))
        if not unmatched:
            return {}
        subject = f"{counted(unmatched, 'event')} in {events.file.path.name}"
        said = f"{subject} {'matches' if unmatched == 1 else 'match'} no record by {listed(events.key)}."
        return {key: said + self._unmatched_amounts(records)}

    def _unmatched_amounts(self, records: Periods) -> str:
        sums = {
            spec.sum: (name, spec)
            for name, spec in self.plan.specs.items()
            if spec.events == self.name and spec.sum
        }
        is_unmatched = f"NOT EXISTS (FROM ({records.query()}) record WHERE record.key = event.key)"
        frame, totals = self.table.frame, []
        for written, (name, spec) in sums.items():
            if name not in self.plan.personal():
                amounts = frame.query(f"{self._key()} AS key", f"{self._amount(name, spec)} AS amount")
                ((total,),) = frame.database.rows(
                    f"SELECT fsum(amount) FROM ({amounts}) event WHERE {is_unmatched}"
                )
                totals.append(f"{number(round(total or 0.0, 2), 15)} of {' '.join(written.split())}")
        return f" That leaves out {listed(totals)}." if totals else ""

    def total(self, name: str, spec: ColumnSpec, records: Periods, at_window_end: bool) -> Value:
        """For each record, the sum over its events. With `at_window_end`, only those known by then."""
        events, values = self.events, self.table.values
        happened = values[events.date].sql if events.date else "NULL"
        known = values[events.known].sql if events.known else happened
        rows = self.table.frame.query(
            f"{self._key()} AS key",
            f"{happened} AS happened",
            f"{known} AS known",
            f"{self._amount(name, spec)} AS amount",
        )
        opens, closes = records.start, records.end
        if spec.window:
            opens, closes = f"{records.start} - {interval(spec.window)}", records.start
        belongs, undefined = ["record.key = event.key"], ["record.key IS NULL"]
        if events.date:
            belongs.append("happened >= opens AND happened < closes")
            undefined.append("opens IS NULL OR closes IS NULL")
        if events.date or events.known:
            if spec.window or at_window_end:
                belongs.append("known <= closes")
            elif freeze_date := self.plan.protocol.eligibility.freeze_date:
                belongs.append(f"known::DATE <= {literal(freeze_date)}")
        # Adding in order of size keeps the sum the same whatever the order of the file.
        (total,) = records.table.frame.add_query(
            f"""WITH record AS ({records.query(opens=opens, closes=closes)})
            SELECT CASE WHEN {" OR ".join(undefined)} THEN NULL
                WHEN sums.row IS NULL THEN 0 ELSE total END::DOUBLE AS c0
            FROM record LEFT JOIN (
                SELECT row,
                    CASE WHEN count(amount) = count(*) THEN list_sum(list_sort(list(amount))) END AS total
                FROM record JOIN ({rows}) event ON {" AND ".join(belongs)} GROUP BY row
            ) sums ON sums.row = record.row ORDER BY record.row""",
            1,
        )
        return Value(total, "number")

    def _amount(self, name: str, spec: ColumnSpec) -> str:
        """An event's part of the sum. It is null, as the sum will be, if an empty cell leaves it unknown."""
        if not spec.sum:
            return "1::DOUBLE"
        table, key = self.table, (*spec.key, "sum")
        scope = Scope(table.frame, lambda use: table.values[use.name], table.why_text)
        amount = computed(self.plan, scope, name, key, "number")
        stop_on(map(table.problem_of, amount.flaws))
        given = [f"{table.values[use.name].sql} IS NOT NULL" for use in self.plan.read_by(key)]
        return f"coalesce({amount.value.sql}, CASE WHEN {' AND '.join(given) or 'true'} THEN 0 END)"
