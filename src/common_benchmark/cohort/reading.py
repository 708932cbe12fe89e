"""Read a study's files into a Cohort."""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from ..core.problems import InvalidInput, Key, Problem, stop_on
from ..core.records import Array, Inputs, Records
from ..core.words import counted, listed
from ..protocol.types import DataFile, Sample
from ..sources.database import Database
from ..sources.flaws import flaws_where
from ..sources.layout import Layouts
from ..sources.values import Value, fetch
from .cohort import Cohort
from .columns import AsOf, Columns
from .eligibility import ELIGIBLE, Flow, apply_eligibility, flaw_problems, pass_rules
from .index import ROW_ID, RecordIndex, empty_ids, index_of, repeated_ids
from .leaks import rule_warnings
from .opening import open_records
from .outcome import encode_outcome
from .plan import Plan, Use


class NoneEligible(InvalidInput):
    step: str  # that took the last of them


class Reading:
    """One file, open in the database, with the columns that `uses` need, derived and inspected."""

    def __init__(
        self,
        plan: Plan,
        database: Database,
        file: DataFile,
        uses: list[Use],
        key: Key,
        earlier: Columns | None = None,
    ) -> None:
        self.plan, self.protocol, self.asked, self.uses = plan, plan.protocol, uses, plan.closure(uses)
        self.table, problems = open_records(plan, database, file, uses, key, has_history=earlier is not None)
        self.columns = Columns(plan, self.table, earlier)
        self.inspection = self.columns.inspect(self._moments(uses))
        self.problems = (*problems, *self.inspection.problems)
        self.flaws = (*self.table.flaws, *self.inspection.flaws)

    @classmethod
    def of_study(cls, plan: Plan, database: Database) -> Reading:
        protocol = plan.protocol
        uses = [use for part in plan.uses_by_part().values() for use in part]
        uses += plan.candidate_uses()
        # A misspelt name under withheld would protect nothing.
        uses += [Use(name, why != "protected", ("withheld", name)) for name, why in protocol.withheld.items()]
        uses += [Use(name, False, spec.key) for name, spec in plan.specs.items()]
        return cls(plan, database, protocol.data.file, uses, ("data", "path"))

    def _moments(self, uses: list[Use]) -> list[tuple[str, AsOf]]:
        """Predictors are read as candidates see them. The task and the rules see all that the files hold."""
        names = [use.name for use in self.uses if not use.as_text and not use.raw]
        moments = [
            (name, AsOf.PREDICTION if name in self.protocol.predictors else AsOf.FREEZE) for name in names
        ]
        deciding = [use for use in uses if use.key[0] in ("task", "eligibility") and use.key[1] != "sample"]
        return moments + [(use.name, AsOf.FREEZE) for use in deciding]

    @cached_property
    def index(self) -> RecordIndex:
        return index_of(self.columns)

    def inputs_at(self, file_rows: Array | None = None) -> Inputs:
        """These rows of the file, or all, as a candidate may see them. Their `ids` are the rows."""
        stop_on(self.problems)
        flaws, rows = list(self.flaws), np.arange(self.table.frame.size) if file_rows is None else file_rows
        if exposure := self.protocol.task.exposure:
            is_unusable = f"({self.columns.value(exposure).sql} >= 0) IS NOT TRUE"
            cause = "the exposure is missing or negative"
            flaws += flaws_where(self.table.frame, is_unusable, exposure, "NULL", cause, "give it")
        wanted = np.zeros(self.table.frame.size, dtype=bool)
        wanted[rows] = True
        stop_on(flaw_problems(self.columns, flaws, self.inspection.links, wanted=wanted))
        return self._inputs(rows, rows, ())

    def positions_before_outcomes(self) -> Array:
        """In the index: the records that would be eligible, if their outcomes were complete."""
        stop_on([*self.problems, *self._id_problems()])
        return np.flatnonzero(
            pass_rules(self.columns, self.flaws, self.inspection.links)[self.index.file_rows]
        )

    def ids_in_file_order(self) -> dict[str, str]:
        """SQL for each id column. They are sorted only if that takes finding a repeat."""
        frame, names = self.table.frame, self.protocol.data.id
        if not names:
            return {ROW_ID: self.columns.key(())}
        if frame.totals(
            f"count(DISTINCT hash({self.columns.key(names)})) FILTER ({self.columns.key(names)} IS NOT NULL)"
        ) != (frame.size,):
            stop_on(self._id_problems())
        return {name: self.columns.text(name) for name in names}

    def cohort(self, study: Cohort | None = None, with_predictors: bool = True) -> Cohort:
        """The eligible records. For new records, `study` fixes the classes and the dropped predictors."""
        protocol, evaluation = self.protocol, self.protocol.evaluation
        flow = self._flow(None if study else protocol.eligibility.sample)
        reason = flow.reason[self.index.file_rows]
        positions = np.flatnonzero(reason == ELIGIBLE).astype(self.index.file_rows.dtype)
        rows = self.index.file_rows[positions]
        may_be_late = [name for name in protocol.predictors if self.columns.late(name, AsOf.PREDICTION)]
        late = {name: int(self._late(name)[rows].sum()) for name in may_be_late}
        dropped = study.dropped if study else self._dropped(late, len(rows))
        left_out = dropped if with_predictors else protocol.predictors
        protected = [] if study else protocol.protected
        return Cohort(
            index=self.index,
            records=self._records(positions, left_out, study.records.classes if study else ()),
            steps=flow.steps,
            reasons=flow.reasons,
            reason=reason,
            late=late,
            dropped=dropped,
            history=tuple(
                sorted(
                    self.plan.looking_back() & {*protocol.predictors, *self._named_by_candidates("column")}
                )
            ),
            layouts=Layouts(
                self.table.layout, {name: own.table.layout for name, own in self.columns.event_files.items()}
            ),
            clusters=self.groups(evaluation.cluster, rows, "cluster") if evaluation.cluster else positions,
            window=self._window(rows) if protocol.task.has_window else None,
            side={
                name: self.columns.fetch(name, AsOf.PREDICTION)[rows]
                for name in (*evaluation.segments, *protected)
            },
            warnings=[*rule_warnings(self.plan), *self.inspection.warnings],
        )

    def groups(self, names: tuple[str, ...], rows: Array, role: str) -> Array:
        """A hash for each row, which is the same where these columns are."""
        draws = self.columns.draws(names, self.protocol.partitions.seed)[rows]
        if (missing := draws == 0).any():
            cause = f"the {role} ({listed(names)}) is missing in {counted(missing.sum(), 'eligible record')}"
            fix = "fill it in, or exclude them by a rule"
            raise InvalidInput(self.table.origin.problem(int(rows[missing].min()), cause, fix))
        return draws

    def _flow(self, sample: Sample | None) -> Flow:
        try:
            flow = apply_eligibility(self.columns, self.flaws, self.inspection.links, sample)
        except InvalidInput as error:
            # A rule that cannot be computed is most likely an effect of the problems already found.
            unreadable = map(self.table.problem_of, self.flaws)
            raise InvalidInput(
                *self.problems, *unreadable, *(() if self.problems else error.problems)
            ) from None
        stop_on([*self.problems, *flow.problems, *self._id_problems()])
        if last := next((step for step in flow.steps if not step.remaining), None):
            cause = f"no record is eligible: {last.name!r} excludes the last {last.excluded:,}"
            is_rule = last.name in self.protocol.eligibility.rules
            key = ("eligibility", "rules", last.name) if is_rule else ("eligibility",)
            refusal = NoneEligible(self.protocol.problem(key, cause, "check that step against the data"))
            refusal.step = last.name
            raise refusal
        return flow

    def _id_problems(self) -> list[Problem]:
        index = self.index
        if not self.protocol.data.id or self.problems:
            return []
        unreadable = {flaw.column for flaw in self.table.flaws if not self.plan.is_derived(flaw.column)}
        unreadable |= {flaw.column for flaw in self.inspection.flaws}
        return [*empty_ids(index, unreadable), *repeated_ids(index)]

    def _late(self, name: str) -> Array:
        return self.table.frame.holds(self.columns.late(name, AsOf.PREDICTION))

    def _dropped(self, late: dict[str, int], eligible: int) -> tuple[str, ...]:
        specs, problems = self.plan.specs, []
        for name, count in late.items():
            if count == eligible and specs[name].when_late == "mask":
                cause = f"{name} is late for every eligible record, so masking leaves nothing"
                problems.append(
                    self.protocol.problem(specs[name].key, cause, "remove it, or set when_late: estimate")
                )
        stop_on(problems)
        return tuple(name for name, count in late.items() if count and specs[name].when_late == "drop")

    def _records(self, positions: Array, dropped: Collection[str], classes: tuple[str, ...]) -> Records:
        columns, task, rows = self.columns, self.protocol.task, self.index.file_rows[positions]
        outcome, classes = encode_outcome(self.protocol, columns.fetch(task.outcome)[rows], classes)
        inputs = self._inputs(positions, rows, dropped)
        hindsight = {
            name: fetch(columns.frame, columns.unmasked(name, AsOf.PREDICTION))[rows] for name in inputs.late
        }
        hindsight |= {name: columns.numbers(name)[rows] for name in self._named_by_candidates("count")}
        weight = columns.numbers(task.weight)[rows] if task.weight else np.ones(len(rows))
        return Records(inputs, outcome, weight, classes, hindsight)

    def _inputs(self, ids: Array, rows: Array, dropped: Collection[str]) -> Inputs:
        columns, exposure = self.columns, self.protocol.task.exposure
        names = [name for name in self.protocol.predictors if name not in dropped]
        estimated = [name for name in names if self.plan.specs[name].when_late == "estimate"]
        outside = self._named_by_candidates("column")
        return Inputs(
            ids=ids,
            columns={name: columns.fetch(name, AsOf.PREDICTION)[rows] for name in names},
            exposure=columns.numbers(exposure)[rows] if exposure else None,
            late={name: self._late(name)[rows] for name in estimated},
            outside={name: columns.numbers(name, AsOf.PREDICTION)[rows] for name in outside},
        )

    def _named_by_candidates(self, setting: str) -> list[str]:
        return sorted(
            {use.name for use in self.asked if use.key[0] == "candidates" and use.key[-1] == setting}
        )

    def _window(self, rows: Array) -> tuple[Array, Array]:
        def days(sql: str) -> Array:
            return np.asarray(fetch(self.table.frame, Value(sql, "date")))[rows]

        return days(self.columns.window_start()), days(self.columns.window_end())
