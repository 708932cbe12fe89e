"""Put a portable model to new records."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ..cohort.reading import Reading
from ..core.failure import Failure
from ..core.problems import BenchmarkError, CandidateError, InvalidInput, Problem, stop_on
from ..core.records import Array, Inputs, refuse_records
from ..protocol.excerpt import protocol_of
from ..protocol.types import Protocol
from ..sources.database import Database
from .model_file import damaged
from .newer import NewFiles, check_events_are_current, open_newer
from .portable import PortableModel, input_uses
from .ranges import range_warnings
from .unseen import stand_in_notes


@dataclass(frozen=True, eq=False)
class Predicted:
    reading: Reading
    inputs: Inputs
    values: Array
    warnings: list[str]


@dataclass(frozen=True, eq=False)
class ModelInUse:
    model: PortableModel
    source: Path  # the file that it came from, or the protocol
    notice: str  # which model this is
    is_signed: bool = False
    is_from_file: bool = False
    warnings: Sequence[str] = ()

    @cached_property
    def protocol(self) -> Protocol:
        return protocol_of(self.model.excerpt, self.source)

    def predict(
        self,
        files: NewFiles,
        database: Database,
        study: Protocol | None,
        as_rate: bool = False,
        file_rows: Array | None = None,
    ) -> Predicted:
        """With `study`, its files hold the history that the new ones lack."""
        protocol, model = self.protocol, self.model
        if as_rate and not protocol.task.exposure:
            raise InvalidInput(Problem("this model has no exposure", "leave --rate out", key=("--rate",)))
        if as_rate and not model.outside:
            protocol = replace(protocol, task=replace(protocol.task, exposure=None))
        reading = open_newer(
            protocol, model.layouts, files, lambda plan: input_uses(plan, (), model.outside), database, study
        )
        inputs = reading.inputs_at(file_rows)
        if study and (moment := protocol.task.prediction_time) in {use.name for use in reading.uses}:
            latest = np.fmax.reduce(np.asarray(reading.columns.fetch(moment or ""))[inputs.ids])
            check_events_are_current(study, reading, files, latest)
        with self._blamed_on_damage(), np.errstate(all="ignore"):
            fix = "write it as the study's file does; a Stata file gives its value labels"
            stop_on(
                reading.table.origin.problem(None, f"{name} {cause}", fix)
                for name, own in model.ranges.items()
                if (cause := own.mix_up(inputs.columns[name]))
            )
            inputs = inputs.with_columns(
                {name: own.respelt(inputs.columns[name]) for name, own in model.ranges.items()}
            )
            try:
                values = model.fitted.rate(inputs) if as_rate else model.fitted.predict(inputs)
                is_lacking = ~np.isfinite(values.reshape(len(inputs), -1).sum(axis=1))
                refuse_records(
                    inputs.ids,
                    is_lacking,
                    lambda count: f"its prediction is missing or not finite for {count}",
                )
            except Failure as failure:
                row, cause = failure.record, f"{model.name} cannot predict: {failure.cause}"
                raise CandidateError(reading.table.origin.problem(row, cause, failure.fix)) from None
            warnings = list(range_warnings(model.ranges, inputs, protocol, reading.table.origin.place_of))
            warnings += [f"{model.name}: {note}." for note in stand_in_notes(model.fitted.stand_ins(inputs))]
        return Predicted(
            reading, inputs, values, [*warnings, *([] if study else reading.inspection.warnings)]
        )

    @contextmanager
    def _blamed_on_damage(self) -> Iterator[None]:
        """A file can be whole and still hold a model that makes no sense. That shows only when it is used."""
        try:
            yield
        except BenchmarkError, MemoryError:
            raise
        except Exception:
            if not self.is_from_file:
                raise
            raise damaged(self.source) from None
