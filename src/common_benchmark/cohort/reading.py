"""Read a study's files into a Cohort."""

from collections.abc import Collection, Mapping
from copy import copy
from dataclasses import replace
from datetime import date
from functools import cached_property
from pathlib import Path

import numpy as np

from ..protocol.problems import InvalidInput, Key, Problem, stop_on
from ..protocol.types import DataFile
from ..protocol.words import counted, listed, shown, suggestion
from .cohort import ROW_ID, Cohort, RecordIndex
from .columns import AsOf, Columns
from .database import Database
from .eligibility import Flow, apply_eligibility, flaw_problems
from .leaks import rule_warnings
from .opening import absent_columns, open_columns
from .outcome import encode_outcome
from .plan import Plan, Use, as_text
from .records import Array, Column, Inputs, Records
from .totals import total_row_problems
from .typed import Value
from .values import fetch


class Reading:
    """One file, open in the database, with the columns that `uses` need."""

    def __init__(
        self,
        plan: Plan,
        database: Database,
        file: DataFile,
        uses: list[Use],
        key: Key,
        earlier: Columns | None = None,
    ) -> None:
        self.plan, self.protocol = plan, plan.protocol
        self.uses = plan.closure(uses)
        in_file = [use for use in self.uses if not plan.is_derived(use.name)]
        self.table = table = open_columns(plan, database, file, in_file, key)
        # New records need not bring their own history: the study's data has it.
        direct = {use.name for use in plan.closure(uses, history=False)}
        self.problems = absent_columns(
            plan, table, (use for use in in_file if not earlier or use.name in direct)
        )
        if self.problems and not table.table.texts:
            stop_on(self.problems)
        table.convert(
            {use.name: plan.types.get(use.name) for use in in_file if not use.as_text}, self._any_case()
        )
        self.columns = Columns(plan, table, earlier)
        stop_on(total_row_problems(table, self.protocol.task.outcome))
        # A protected column that only the audit reads is no reason to stop.
        needed = {use.name for use in plan.closure(use for use in uses if use.key[0] != "withheld")}
        for name in table.values.keys() - needed:
            table.settle_for_text(name)
        self.problems += table.unclear.values()
        if len(set(table.zoned.values())) == 2:
            zoned, bare = (
                listed(name for name in table.zoned if table.zoned[name] is has) for has in (True, False)
            )
            cause = f"the times in {zoned} have a zone, and those in {bare} have none"
            self.problems.append(table.origin.problem(None, cause, "give all of them a zone, or none"))

    @classmethod
    def of_study(cls, plan: Plan, database: Database) -> "Reading":
        protocol = plan.protocol
        uses = [use for part in plan.uses_by_part().values() for use in part]
        uses += plan.candidate_uses()
        # A misspelt name under withheld would protect nothing.
        uses += [Use(name, why != "protected", ("withheld", name)) for name, why in protocol.withheld.items()]
        uses += [Use(name, False, spec.key) for name, spec in plan.specs.items()]
        return cls(plan, database, protocol.data.file, uses, ("data", "path"))

    def _any_case(self) -> set[str]:
        """Columns in which `Male` beside `male` can do no harm."""
        plan = self.plan
        exact = {
            use.name
            for key, parsed in plan.expressions.items()
            if not parsed.ignores_case
            for use in plan.read_by(key)
        }
        exact |= {self.protocol.task.outcome, *self.protocol.predictors, *self.protocol.evaluation.segments}
        exact |= {plan.specs[name].previous or "" for name in plan.specs}
        return {use.name for use in self.uses} - exact

    def _compute_all(self) -> None:
        """Derive every column now, so that their faults are reported together."""
        for use in self.uses:
            try:
                if not use.as_text:
                    self.columns.value(
                        use.name, AsOf.PREDICTION if use.name in self.protocol.predictors else AsOf.FREEZE
                    )
            except InvalidInput as error:
                self.problems += error.problems

    @cached_property
    def index(self) -> RecordIndex:
        frame, names = self.columns.frame, self.protocol.data.id
        origin = self.table.origin
        if not names:
            rows = np.arange(frame.size)
            return RecordIndex(
                origin, {ROW_ID: np.array(list(map(str, range(1, frame.size + 1))), dtype=object)}, rows
            )
        texts = frame.add(*(f"coalesce({self.columns.text(name)}, '')" for name in names))
        # Shorter first puts 2 before 10 without taking ids for numbers.
        order = ", ".join(f"strlen({text}), {text}" for text in texts)
        query = f"{frame.query(f'{frame.row} AS row', *texts)} ORDER BY {order}, row"
        rows, *ids = map(np.asarray, frame.database.connection.execute(query).fetchnumpy().values())
        return RecordIndex(origin, dict(zip(names, ids, strict=True)), rows)

    def id_problems(self) -> list[Problem]:
        index, problems = self.index, []
        if not self.protocol.data.id or self.problems:
            return []
        for name, texts in index.ids.items():
            if (empty := texts == "").any() and not any(flaw.column == name for flaw in self.table.flaws):
                cause = f"the id {name} is empty ({counted(empty.sum(), 'record')} in all)"
                problems.append(
                    index.problem(
                        int(empty.argmax()),
                        cause,
                        "give it an id, or remove the row if it is a total or a note",
                    )
                )
        same = np.all([(texts[1:] == texts[:-1]) & (texts[1:] != "") for texts in index.ids.values()], axis=0)
        if same.any():
            first = int(same.argmax())
            value = ", ".join(shown(texts[first]) for texts in index.ids.values())
            line = index.origin.line_of(int(index.file_rows[first]))
            cause = f"the id {value} is also on line {line} ({counted(same.sum(), 'repeat')} in all)"
            problems.append(index.problem(first + 1, cause, "remove the repeats, or add a column to data.id"))
        return problems

    def every_input(self, dropped: Collection[str]) -> Inputs:
        """All records of the file, in its order, as a candidate may see them."""
        self._compute_all()
        stop_on(self.problems)
        if exposure := self.protocol.task.exposure:
            size = self.columns.value(exposure).sql
            self.table.flag(
                exposure,
                f"({size} >= 0) IS NOT TRUE",
                "NULL",
                "the exposure is missing or negative",
                "give it",
            )
        stop_on([*flaw_problems(self.columns, []), *self.id_problems()])
        return self._inputs(np.argsort(self.index.file_rows), dropped)

    def cohort(self, study: Cohort | None = None) -> Cohort:
        """The eligible records. For new records, `study` fixes the classes and the dropped predictors."""
        protocol, columns, task = self.protocol, self.columns, self.protocol.task
        self._compute_all()
        flow = self._flow(with_sample=study is None)
        positions = np.flatnonzero(flow.reason[self.index.file_rows] < 0)
        rows = self.index.file_rows[positions]
        late = {
            name: int(self._late(name)[rows].sum())
            for name in protocol.predictors
            if columns.late(name, AsOf.PREDICTION)
        }
        dropped = study.dropped if study else self._dropped(late, len(rows))
        outcome, classes = encode_outcome(
            protocol, columns.fetch(task.outcome)[rows], study.records.classes if study else ()
        )
        inputs = self._inputs(positions, dropped)
        hindsight = {
            name: fetch(self.table, columns.unmasked(name, AsOf.PREDICTION))[rows] for name in inputs.late
        }
        hindsight |= self._candidate_columns("count", rows)
        weight = columns.numbers(task.weight)[rows] if task.weight else np.ones(len(rows))
        window = None
        if task.has_window:
            start, end = (
                fetch(self.table, Value(sql, "date"))[rows]
                for sql in (columns.window_start(), columns.window_end())
            )
            window = np.asarray(start), np.asarray(end)
        protected = [name for name, why in protocol.withheld.items() if why == "protected" and study is None]
        side: dict[str, Column] = {
            name: columns.fetch(name, AsOf.PREDICTION)[rows]
            for name in (*protocol.evaluation.segments, *protected)
        }
        clusters = (
            self.groups(protocol.evaluation.cluster, rows, "cluster")
            if protocol.evaluation.cluster
            else positions
        )
        warnings = [*rule_warnings(self.plan), *columns.history.warnings]
        records = Records(inputs, outcome, weight, classes, hindsight)
        reason = flow.reason[self.index.file_rows]
        return Cohort(
            self.index,
            records,
            flow.steps,
            flow.reasons,
            reason,
            late,
            dropped,
            clusters,
            window,
            side,
            warnings,
        )

    def _flow(self, with_sample: bool) -> Flow:
        try:
            flow = apply_eligibility(self.columns, with_sample)
        except InvalidInput as error:
            unreadable = [self.table.problem_of(flaw, flaw.rows) for flaw in self.table.flaws]
            raise InvalidInput(
                *self.problems, *unreadable, *(() if self.problems else error.problems)
            ) from None
        stop_on([*self.problems, *flow.problems, *self.id_problems()])
        if last := next((step for step in flow.steps if not step.remaining), None):
            cause = f"no record is eligible: {last.name!r} excludes the last {last.excluded:,}"
            key = (
                ("eligibility", "rules", last.name)
                if last.name in self.protocol.eligibility.rules
                else ("eligibility",)
            )
            raise InvalidInput(self.protocol.problem(key, cause, "check that step against the data"))
        return flow

    def groups(self, names: tuple[str, ...], rows: Array, role: str) -> Array:
        draws = self.columns.draws(names, self.protocol.partitions.seed)[rows]
        if (missing := draws == 0).any():
            cause = f"the {role} ({listed(names)}) is missing in {counted(missing.sum(), 'eligible record')}"
            raise InvalidInput(
                self.table.origin.problem(
                    int(rows[missing].min()), cause, "fill it in, or exclude them by a rule"
                )
            )
        return draws

    def _late(self, name: str) -> Array:
        return self.columns.frame.holds(self.columns.late(name, AsOf.PREDICTION))

    def _dropped(self, late: dict[str, int], eligible: int) -> tuple[str, ...]:
        specs = self.plan.specs
        fix = "remove it, or set when_late: estimate"
        stop_on(
            self.protocol.problem(
                specs[name].key, f"{name} is late for every eligible record, so masking leaves nothing", fix
            )
            for name, count in late.items()
            if count == eligible and specs[name].when_late == "mask"
        )
        return tuple(name for name, count in late.items() if count and specs[name].when_late == "drop")

    def _inputs(self, positions: Array, dropped: Collection[str]) -> Inputs:
        columns, rows, exposure = self.columns, self.index.file_rows[positions], self.protocol.task.exposure
        names = [name for name in self.protocol.predictors if name not in dropped]
        return Inputs(
            positions,
            {name: columns.fetch(name, AsOf.PREDICTION)[rows] for name in names},
            columns.numbers(exposure)[rows] if exposure else None,
            {name: self._late(name)[rows] for name in names if self.plan.specs[name].when_late == "estimate"},
            self._candidate_columns("column", rows),
        )

    def _candidate_columns(self, role: str, rows: Array) -> dict[str, Array]:
        names = {use.name for use in self.plan.candidate_uses() if use.key[-1] == role} & {
            use.name for use in self.uses
        }
        as_of = AsOf.PREDICTION if role == "column" else AsOf.FREEZE
        return {
            name: self.columns.frame.numbers(self.columns.value(name, as_of).sql)[rows]
            for name in sorted(names)
        }


def read_new(
    study: Reading, path: Path, uses: list[Use], events: Mapping[str, Path], freeze_date: date | None = None
) -> Reading:
    """Another file, read as the study's is. `events` are the newer files of events that go with it."""
    plan, protocol = copy(study.plan), study.protocol
    for name in events.keys() - protocol.data.events.keys():
        fix = suggestion(name, protocol.data.events) if protocol.data.events else "leave --events out"
        raise InvalidInput(Problem(f"the protocol has no events named {shown(name)}", fix, key=("--events",)))
    newer = {
        name: replace(own, file=_like(own.file, events[name])) if name in events else own
        for name, own in protocol.data.events.items()
    }
    eligibility = replace(protocol.eligibility, freeze_date=freeze_date or protocol.eligibility.freeze_date)
    plan.protocol = replace(protocol, data=replace(protocol.data, events=newer), eligibility=eligibility)
    uses = [*as_text(protocol.data.id, "data", "id"), *uses]
    return Reading(
        plan, study.columns.frame.database, _like(protocol.data.file, path), uses, (), study.columns
    )


def _like(file: DataFile, path: Path) -> DataFile:
    same_format = path.suffix.lower() == file.path.suffix.lower()
    return replace(file, path=path, delimiter=None, sheet=file.sheet if same_format else None)
