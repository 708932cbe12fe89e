"""Load a protocol, and find as many of its faults as one pass can."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..core.problems import InvalidInput, Key, Problem, stop_on
from .build import Builder
from .checks import extract_faults, section_problems
from .excerpt import UNUSED
from .schema import schema_faults
from .source import as_number, read_source
from .types import PARTITIONS, Protocol


@dataclass
class Draft:
    """A protocol that may have faults. What was wrong has been cut out, so that the rest can be checked."""

    protocol: Protocol
    problems: list[Problem]
    mended: list[Key] = field(default_factory=list)

    def add(self, problems: list[Problem]) -> None:
        """Keep the problems that are not mere effects of a cut."""
        self.problems += [
            problem for problem in problems if not any(problem.key[: len(key)] == key for key in self.mended)
        ]

    @property
    def can_read_data(self) -> bool:
        """Whether the task, and the way to derive each column, are clear enough to check the data."""
        protocol = self.protocol
        if any(entry.events not in (None, *protocol.data.events) for entry in protocol.columns.values()):
            return False
        unclear = {"previous", "by", "events", "recorded_at", "count", "column", "format"}
        return not any(
            key[:1] == ("task",) or unclear & set(key[-1:])
            for key in (problem.key for problem in self.problems)
        )

    def finish(self) -> Protocol:
        if self.problems:
            raise InvalidInput(*_in_order(self.problems, self.protocol.source.path))
        return self.protocol


def draft_protocol(path: Path, with_candidates: bool = True) -> Draft:
    document, source, problems = read_source(path)
    if isinstance(document, dict) and not with_candidates:
        document.pop("candidates", None)
    _settle_partition_values(document)
    faults = schema_faults(document)
    problems += [
        source.problem(key, fault.cause, fault.fix) for key, found in faults.items() for fault in found
    ]
    mended: list[Key] = []
    for _ in range(4):  # cutting out one key can leave the section around it faulty
        if not faults or not isinstance(document, dict):
            break
        mended += [_mend(document, key) for key in faults]
        faults = schema_faults(document)
    if faults:
        raise InvalidInput(*_in_order(problems, path))
    builder = Builder(document, source)
    draft = Draft(builder.protocol(), problems + builder.problems, [key for key in mended if key])
    draft.mended += [_scope(problem.key) for problem in builder.problems]
    draft.add(section_problems(draft.protocol))
    return draft


def _in_order(problems: list[Problem], path: Path) -> list[Problem]:
    return sorted(problems, key=lambda p: (p.file != str(path), p.file or "", p.line or 0, p.dotted_key))


def _settle_partition_values(document: Any) -> None:
    """The schema allows text and numbers here. Only the method says which is meant."""
    section = document.get("partitions") if isinstance(document, dict) else None
    if isinstance(section, dict):
        settle = str if section.get("method") == "column" else as_number
        section |= {
            n: settle(str(section[n])) for n in PARTITIONS if isinstance(section.get(n), int | float | str)
        }


def _scope(key: Key) -> Key:
    """The part of the protocol whose other checks a fault at this key would mislead."""
    if key[:2] in (("data", "columns"), ("data", "events")):
        return key[:3]
    return key[:1] if key[:1] in (("task",), ("partitions",)) else key[:2]


def _mend(document: dict[str, Any], key: Key) -> Key:
    """Remove a faulty key, or put a harmless entry in its place."""
    key = next((key[:n] for n, step in enumerate(key) if isinstance(step, int)), key)
    stand_ins: dict[Key, Any] = {
        ("partitions",): {"method": "random", "train": 1},
        ("evaluation",): {"primary": "rmse"},
        ("predictors", *key[1:2]): "number" if key[1:] else {},
        ("candidates", *key[1:2]): {"model": "glm"} if key[1:] else {},
    }
    document.update(version=1, name="draft")
    parent: Any = document
    for step in key[:-1]:
        parent = parent.get(step) if isinstance(parent, dict) else None
    if key and isinstance(parent, dict):
        if key in stand_ins:
            parent[key[-1]] = stand_ins[key]
        else:
            parent.pop(key[-1], None)
    return key if key == ("evaluation",) else _scope(key)


def extracts_in(path: Path) -> Protocol:
    """With its `data` alone, as the rest may wait until there is a file to look at."""
    document, source, problems = read_source(path)
    if not isinstance(document, dict):
        return draft_protocol(path).finish()
    kept = {key: own for key, own in document.items() if key == "data"}
    document = {**UNUSED, "task": {"outcome": "any", "kind": "number"}, **kept}
    faults = schema_faults(document)
    problems += [
        source.problem(key, fault.cause, fault.fix) for key, found in faults.items() for fault in found
    ]
    stop_on(_in_order(problems, path))
    protocol = Builder(document, source).protocol()
    stop_on(protocol.problem(*fault) for fault in extract_faults(protocol))
    return protocol
