"""The part of a protocol that says how to read new records. A model file carries it."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any, cast

from ..core.problems import stop_on
from .build import Builder
from .schema import schema_faults
from .source import Source
from .types import WORKBOOK_ENDINGS, DataFile, Protocol

READING_KEYS = ("decimal", "date_format", "encoding", "sheet", "missing")
# What the schema asks of every protocol, and predicting does not use.
UNUSED = {
    "version": 1,
    "name": "model",
    "partitions": {"method": "random", "train": 1},
    "evaluation": {"primary": "rmse"},
}


def excerpt_of(protocol: Protocol, columns: Collection[str], dropped: Collection[str]) -> dict[str, Any]:
    """With the definitions of these columns alone, and no path, rule or description."""
    document, specs = (
        protocol.document,
        {name: protocol.columns[name] for name in protocol.columns if name in columns},
    )

    def definition(name: str) -> Any:
        written = reduce(lambda section, key: section[key], specs[name].key, cast(Any, document))
        return (
            written
            if isinstance(written, str)
            else {key: own for key, own in written.items() if key != "about"}
        )

    def file(section: Mapping[str, Any], *more: str) -> dict[str, Any]:
        return {key: section[key] for key in (*READING_KEYS, *more) if key in section}

    predictors = [name for name in protocol.predictors if name not in dropped]
    events = document["data"].get("events", {})
    data = file(document["data"], "id") | {
        "columns": {name: definition(name) for name in specs if name not in predictors},
        "events": {
            spec.events: file(events[spec.events], "key", "date", "known")
            for spec in specs.values()
            if spec.events
        },
    }
    excerpt = {
        "data": {key: value for key, value in data.items() if value},
        "task": {key: value for key, value in document["task"].items() if key != "weight"},
        "predictors": {name: definition(name) for name in predictors},
        "withheld": {name: why for name, why in protocol.withheld.items() if why == "personal"},
    }
    return {key: value for key, value in excerpt.items() if value}


def protocol_of(excerpt: Mapping[str, Any], origin: Path) -> Protocol:
    """With no files yet. It is held to the same schema as any protocol, with faults laid at `origin`."""
    source, section = Source(origin, {}), excerpt.get("data", {})
    document = {**excerpt, **UNUSED, "data": {**section, "path": "records"}}
    if "events" in section:
        document["data"]["events"] = {
            name: {**own, "path": "events"} for name, own in section["events"].items()
        }
    faults = schema_faults(document)
    stop_on(source.problem(key, fault.cause, fault.fix) for key, found in faults.items() for fault in found)
    builder = Builder(document, source)
    protocol = builder.protocol()
    stop_on(builder.problems)
    return protocol


def with_files(protocol: Protocol, data: DataFile, event_files: Mapping[str, DataFile]) -> Protocol:
    """The same protocol, about newer files. Those of events that are not named stay as they are."""
    events = dict(protocol.data.events)
    for name in events.keys() & event_files.keys():
        events[name] = replace(events[name], file=_read_like(events[name].file, event_files[name]))
    file = _read_like(protocol.data.file, data)
    return replace(protocol, data=replace(protocol.data, file=file, events=events))


def _read_like(old: DataFile, new: DataFile) -> DataFile:
    sheet = old.sheet if new.path.suffix.lower() in WORKBOOK_ENDINGS else None
    return replace(
        new,
        decimal=old.decimal,
        date_format=old.date_format,
        encoding=old.encoding,
        sheet=sheet,
        missing=old.missing,
    )
