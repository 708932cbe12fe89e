"""Columns that come from other rows: sums over a file of events, and last period's values."""

from typing import TYPE_CHECKING

import numpy as np

from ..protocol.problems import InvalidInput, Problem, stop_on
from ..protocol.types import ColumnSpec
from ..protocol.words import counted, listed
from .database import literal
from .opening import absent_columns, open_columns
from .plan import Use, as_text, as_value
from .records import Array
from .totals import total_row_problems
from .typed import TypedTable, Value
from .values import evaluate, interval, text_of

if TYPE_CHECKING:
    from .columns import Columns


class History:
    def __init__(self, columns: "Columns", earlier: "Columns | None") -> None:
        self.columns, self.earlier = columns, earlier
        self.plan, self.frame, self.database = columns.plan, columns.frame, columns.frame.database
        self.files: dict[str, TypedTable] = {}
        self.links: dict[str, Array] = {}  # for each `previous` column, the row that each record reads
        self.warnings: list[str] = []

    def previous(self, name: str, spec: ColumnSpec) -> Value:
        value, links = self._previous_in(self.columns, spec)
        self.links[name] = links
        if self.earlier:
            value = f"coalesce({value}, {self._previous_in(self.earlier, spec)[0]})"
        elif (links < 0).all():
            self.warnings.append(
                f"{name} is missing throughout: no outcome window ends exactly at the prediction time of "
                f"another record with the same {listed(spec.by)}."
            )
        return Value(value, spec.type)

    def _previous_in(self, past: "Columns", spec: ColumnSpec) -> tuple[str, Array]:
        columns, source = self.columns, past.as_closed(spec.previous or "")
        if (
            spec.type != "category"
            and source.type != spec.type
            and {source.type, spec.type} != {"number", "boolean"}
        ):
            cause = f"{spec.previous} is a {source.type}, not a {spec.type}" + past.table.why_text(
                spec.previous or ""
            )
            raise InvalidInput(
                self.plan.protocol.problem(spec.key, cause, f"declare the type of {spec.previous}")
            )
        casts = {
            "category": text_of(source),
            "number": f"({source.sql})::DOUBLE",
            "boolean": f"({source.sql})::BOOLEAN",
        }
        is_whole = f"{past.window_end()} > {past.window_start()}"
        if past is not columns and (frozen := past.plan.protocol.eligibility.freeze_date):
            is_whole += (
                f" AND {past.window_end()}::DATE <= {literal(frozen)}"  # else the study has only part of it
            )
        ended = past.frame.query(
            f"{past.frame.row} AS row", f"{past.joined(spec.by)} AS key", f"{past.window_end()} AS moment",
            f"{casts.get(spec.type, source.sql)} AS value", where=is_whole,
        )  # fmt: skip
        starting = self.frame.query(
            f"{self.frame.row} AS row",
            f"{columns.joined(spec.by)} AS key",
            f"{columns.window_start()} AS moment",
        )
        value, first, last = self.frame.add_query(
            f"""SELECT value AS c0, coalesce(earliest, -1) AS c1, coalesce(latest, -1) AS c2
            FROM ({starting}) now
            LEFT JOIN (SELECT key, moment, any_value(value) AS value, min(row) AS earliest, max(row) AS latest
                       FROM ({ended}) GROUP BY key, moment) USING (key, moment) ORDER BY now.row""",
            3,
        )
        links, others = self.frame.array(first), self.frame.array(last)
        if (twice := links != others).any():
            origin, row = past.table.origin, int(twice.argmax())
            cause = (
                f"this record and the one on line {origin.line_of(int(links[row]))} have the same "
                f"{listed(spec.by)} and end together"
            )
            raise InvalidInput(
                origin.problem(
                    int(others[row]), f"{cause}, so the previous record is not clear", "add a column to by"
                )
            )
        return value, links

    def events(self, name: str, spec: ColumnSpec, at_window_end: bool) -> Value:
        columns, protocol = self.columns, self.plan.protocol
        events, table = protocol.data.events[spec.events or ""], self._file(spec.events or "")
        when, known = (
            table.values[column].sql if column else "NULL"
            for column in (events.date, events.known or events.date)
        )
        rows = table.frame.query(
            f"{self._key(table, events.key)} AS key",
            f"{when} AS happened",
            f"{known} AS known",
            f"{self._amount(name, spec, table)} AS amount",
        )
        bounds = ["NULL", "NULL", "NULL"]
        tests = ["record.key = event.key"]
        if events.date:
            start = columns.window_start()
            bounds[:2] = (
                [f"{start} - {interval(spec.window)}", start]
                if spec.window
                else [start, columns.window_end()]
            )
            tests.append("happened >= opens AND happened < closes")
        if spec.window or (at_window_end and known != "NULL"):
            bounds[2] = columns.window_start() if spec.window else columns.window_end()
            tests.append("known <= cutoff")
        elif known != "NULL" and protocol.eligibility.freeze_date:
            tests.append(f"known::DATE <= {literal(protocol.eligibility.freeze_date)}")
        named = (
            f"{sql} AS {label}" for sql, label in zip(bounds, ("opens", "closes", "cutoff"), strict=True)
        )
        records = self.frame.query(f"{self.frame.row} AS row", f"{columns.joined(events.key)} AS key", *named)
        undated = "record.key IS NULL" + (" OR opens IS NULL OR closes IS NULL" if events.date else "")
        # Adding in order of size keeps the sum the same whatever the order of the file.
        (total,) = self.frame.add_query(
            f"""WITH record AS ({records})
            SELECT CASE WHEN {undated} THEN NULL WHEN sums.row IS NULL THEN 0 ELSE total END::DOUBLE AS c0
            FROM record LEFT JOIN (
                SELECT row,
                    CASE WHEN count(amount) = count(*) THEN list_sum(list_sort(list(amount))) END AS total
                FROM record JOIN ({rows}) event ON {" AND ".join(tests)} GROUP BY row
            ) sums ON sums.row = record.row ORDER BY record.row""",
            1,
        )
        return Value(total, "number")

    def _amount(self, name: str, spec: ColumnSpec, table: TypedTable) -> str:
        """An event's part of the sum. It is null, as the sum will be, if an empty cell leaves it unknown."""
        if not spec.sum:
            return "1::DOUBLE"
        key = (*spec.key, "sum")
        value, failed = evaluate(
            self.plan,
            table,
            key,
            lambda written: f"({table.values[self.plan.spelled(written)].sql})",
            "number",
        )
        table.flag_failed(name, failed)
        stop_on(table.problems())
        given = " AND ".join(
            ["true", *(f"{table.values[use.name].sql} IS NOT NULL" for use in self.plan.read_by(key))]
        )
        return f"coalesce({value.sql}, CASE WHEN {given} THEN 0 END)"

    def uses_in(self, name: str) -> list[Use]:
        events, key = self.plan.protocol.data.events[name], ("data", "events", name)
        sums = [spec for spec in self.plan.specs.values() if spec.events == name]
        return [
            *as_text(events.key, *key, "key"),
            *as_value([events.date], *key, "date"),
            *as_value([events.known], *key, "known"),
            *(use for spec in sums for use in self.plan.read_by((*spec.key, "sum"))),
        ]

    def _file(self, name: str) -> TypedTable:
        if name in self.files:
            return self.files[name]
        plan, events, uses = self.plan, self.plan.protocol.data.events[name], self.uses_in(name)
        table = open_columns(plan, self.database, events.file, uses, ("data", "events", name, "path"))
        stop_on(absent_columns(plan, table, uses))
        dates = dict.fromkeys(filter(None, (events.date, events.known)), "date")
        typed_keys = {key: plan.types[key] for key in events.key if plan.is_matched_by_value(key)}
        blind = [
            use.name for use in uses if use.key in plan.expressions and plan.expressions[use.key].ignores_case
        ]
        table.convert({use.name: None for use in uses if not use.as_text} | typed_keys | dates, blind)
        for column in dates:
            is_empty = f"nullif({table.table.texts[column]}, 'NA') IS NULL"
            table.flag(
                column, is_empty, "NULL", "this event has no date", "give the date, or remove the event"
            )
        stop_on([*table.problems(), *total_row_problems(table, None)])
        stop_on(self._check_keys(name, table))
        self.files[name] = table
        return table

    def _key(self, table: TypedTable, names: tuple[str, ...]) -> str:
        texts = (
            text_of(table.values[n]) if self.plan.is_matched_by_value(n) else table.table.texts[n]
            for n in names
        )
        return f"({' || chr(31) || '.join(texts)})"

    def _check_keys(self, name: str, table: TypedTable) -> list[Problem]:
        events = self.plan.protocol.data.events[name]
        records = self.frame.query(f"{self.columns.joined(events.key)} AS key")
        rows = table.frame.query(f"{self._key(table, events.key)} AS key")
        ((unmatched, most),) = self.database.rows(
            f"""SELECT count(*) - count(records), max(records) FROM ({rows})
            LEFT JOIN (SELECT key, count(*) AS records FROM ({records}) GROUP BY key) USING (key)"""
        )
        if unmatched and not self.earlier:
            verb = "matches" if unmatched == 1 else "match"
            self.warnings.append(
                f"{counted(unmatched, 'event')} in {events.file.path.name} {verb} no record by "
                f"{listed(events.key)}."
            )
        if not events.date and (most or 0) > 1:
            cause = f"several records share a {listed(events.key)}, so each would get all of its events"
            return [
                self.plan.protocol.problem(
                    ("data", "events", name, "key"), cause, "add date, or more columns to key"
                )
            ]
        return []

    def rows_read_for(self, column: str, used: Array) -> Array:
        """The rows from which the `used` records take a previous value of this column."""
        read = np.zeros(self.frame.size, dtype=bool)
        for name, links in self.links.items():
            if column in self.plan.within_record(self.plan.specs[name].previous or ""):
                read[links[used & (links >= 0)]] = True
        return read
