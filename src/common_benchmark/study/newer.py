"""Records from another file, read as the study's were."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any, Self

from ..cohort.plan import Plan, Use
from ..cohort.reading import Reading
from ..core.problems import InvalidInput, Problem
from ..core.words import shown, suggestion
from ..protocol.excerpt import with_files
from ..protocol.types import DataFile, Protocol
from ..sources.database import Database
from ..sources.formats.data_frame import FrameFile
from ..sources.layout import Layouts

type GivenEvents = Mapping[str, Any] | None


@dataclass(frozen=True)
class NewFiles:
    records: DataFile
    events: Mapping[str, DataFile]

    @classmethod
    def of(cls, data: Any, events: GivenEvents) -> Self:
        """Each is a path, or a pandas data frame."""
        return cls(
            _as_file(data, "the data frame"),
            {name: _as_file(own, f"the frame of {name}") for name, own in (events or {}).items()},
        )

    def check_names(self, known: Collection[str]) -> None:
        for name in self.events.keys() - set(known):
            fix = suggestion(name, known) if known else "leave --events out"
            raise InvalidInput(Problem(f"there are no events named {shown(name)}", fix, key=("--events",)))


def _as_file(data: Any, label: str) -> DataFile:
    if isinstance(data, str | os.PathLike):
        return DataFile(Path(data))
    if hasattr(data, "columns") and hasattr(data, "index"):
        return FrameFile(Path(label), frame=data)
    raise InvalidInput(
        Problem(f"a {type(data).__name__} has no records", "give a path or a pandas data frame")
    )


def looks_back(protocol: Protocol) -> bool:
    return any(spec.previous or spec.events for spec in protocol.columns.values())


def open_newer(
    protocol: Protocol,
    layouts: Layouts,
    files: NewFiles,
    uses_of: Callable[[Plan], list[Use]],
    database: Database,
    study: Protocol | None,
) -> Reading:
    """With `study`, its files hold the history that the new ones lack."""
    earlier, old_events = (
        None,
        {name: own.file for name, own in study.data.events.items()} if study else {},
    )
    plan = Plan(with_files(protocol, files.records, {**old_events, **files.events}), database, layouts)
    uses = plan.closure(uses_of(plan))
    specs = [plan.specs[use.name] for use in uses if use.name in plan.specs and not use.raw]
    for name in sorted(
        {spec.events for spec in specs if spec.events} - old_events.keys() - files.events.keys()
    ):
        fix = f"give the file that goes with these records: --events {name}=FILE"
        raise InvalidInput(Problem(f"the model reads the events {name}", fix, str(files.records.path)))
    if study and any(spec.previous for spec in specs):
        old = replace(with_files(protocol, study.data.file, old_events), eligibility=study.eligibility)
        sources = [
            own
            for use in uses
            if use.name in plan.specs and plan.specs[use.name].previous
            for own in plan.sources_of(use.name)
        ]
        earlier = Reading(Plan(old, database, layouts), database, old.data.file, sources, ()).columns
    return Reading(plan, database, plan.protocol.data.file, uses_of(plan), (), earlier)


def check_events_are_current(study: Protocol, new: Reading, files: NewFiles, latest: float | None) -> None:
    """The study's files of events end at its freeze date, and would pass off later claims as none.

    `latest` is the last day, from 1970, for which the new records need events. None: they have no dates.
    """
    frozen, used = study.eligibility.freeze_date, new.columns.event_files.keys() - files.events.keys()
    # The day after the freeze date still needs only what was known by the end of it.
    if used and (latest is None or (frozen and latest > (frozen - date(1970, 1, 1)).days + 1)):
        name = min(used)
        cause = (
            f"the study's file of {name} was drawn for its own records, so later events would count as none"
        )
        fix = f"give the file that goes with these records, even if it is the same one: --events {name}=FILE"
        raise InvalidInput(Problem(cause, fix, str(files.records.path)))
