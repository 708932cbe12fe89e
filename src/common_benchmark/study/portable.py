"""A model with all that it takes to predict new records, and nothing else of its study."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from .. import __version__
from ..cohort.plan import Plan, Use, as_text, as_value
from ..core.libraries import installed_versions
from ..models.base import Fitted
from ..partitions.resample import Resample
from ..protocol.excerpt import excerpt_of
from ..protocol.types import BASELINE, Protocol
from ..sources.database import Database
from ..sources.layout import Layouts
from .ranges import Range
from .study import Study


@dataclass(frozen=True, eq=False)
class PortableModel:
    origin: Mapping[str, Any]  # plain JSON: study, candidate, settings, fingerprint, records, libraries
    excerpt: Mapping[str, Any]
    layouts: Layouts
    outside: tuple[str, ...]  # the columns that must bring predictions made elsewhere
    ranges: Mapping[str, Range]
    classes: tuple[str, ...]
    fitted: Fitted

    @classmethod
    def of(cls, study: Study, name: str, resample: Resample) -> Self:
        protocol, cohort, fitted = study.protocol, study.cohort, study.fitted(name, resample)
        externals = study.candidates.learners[name].externals()
        outside = tuple(external.column for external in externals if external.column)
        columns, used = cohort.records.inputs.columns, fitted.predictors()
        # A model that reads nothing still needs columns by which to find the header and the records.
        unread = set(protocol.predictors) - used if used or outside else set(cohort.dropped)
        with Database() as database:
            plan = Plan(protocol, database)
            needed = {use.name for use in plan.closure(input_uses(plan, unread, outside))}
        layouts = Layouts(cohort.layouts.records.only(needed), cohort.layouts.events)
        origin = {
            "study": protocol.name,
            "candidate": name,
            "settings": settings_of(protocol, name),
            "fingerprint": study.lock.fingerprint,
            "records": len(resample.fit),
            "libraries": {"benchmark": __version__, **installed_versions()},
        }
        ranges = {name: Range.of(column[resample.fit]) for name, column in columns.items() if name in used}
        excerpt = excerpt_of(protocol, needed, unread)
        return cls(origin, excerpt, layouts, outside, ranges, cohort.records.classes, fitted)

    @property
    def name(self) -> str:
        return self.origin["candidate"]


def input_uses(plan: Plan, dropped: Collection[str], outside: Iterable[str]) -> list[Use]:
    """What a prediction reads of a record."""
    protocol = plan.protocol
    return [
        *as_text(protocol.data.id, "data", "id"),
        *(use for use in plan.uses_by_part()["predictors"] if use.name not in dropped),
        *as_value([protocol.task.exposure], "task", "exposure"),
        *as_value(outside, "candidates", "column"),
    ]


def settings_of(protocol: Protocol, name: str) -> dict[str, Any]:
    """As written, with a blend's members written out."""
    if name == BASELINE:
        return {"model": BASELINE}
    settings = _without_words(protocol.document["candidates"][name])
    return settings | (
        {"of": {own: settings_of(protocol, own) for own in settings["of"]}} if "of" in settings else {}
    )


def _without_words(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A description or a file's name does not make another model."""
    kept = {key: value for key, value in settings.items() if key not in ("about", "path")}
    return {
        key: _without_words(own) if isinstance(own, dict) and "model" in own else own
        for key, own in kept.items()
    }
