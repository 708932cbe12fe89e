"""The results that `monitor --record` has kept: a file beside the protocol, with a line of JSON for each."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..core.files import write_file
from ..core.json_form import plain
from ..core.problems import InvalidInput, Problem
from ..partitions import store
from ..protocol.types import Protocol
from ..scoring.intervals import Interval

FORMAT = 1


@dataclass(frozen=True)
class Entry:
    name: str
    time: str
    fingerprint: str
    candidate: str
    look: int | None  # at which its model was signed
    first_day: str | None  # of the records' prediction times
    last_day: str | None
    arrived: int
    records: int  # that were scored
    primary: str
    scores: Mapping[str, Mapping[str, float | None]]  # by candidate, then by metric
    actual_to_expected: Interval | None
    stability: Mapping[str, float]  # by column
    findings: Sequence[str]  # their kinds
    requirement_met: bool | None
    requirement_on: str | None = None  # if that is another candidate

    @property
    def by_whom(self) -> str:
        return f" by {self.requirement_on}" if self.requirement_on else ""


def path_of_record(protocol: Protocol) -> Path:
    return protocol.source.path.with_suffix(".monitoring.jsonl")


def _text_of(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except FileNotFoundError:
        return ""


def read_record(protocol: Protocol) -> list[Entry]:
    """Each candidate's latest entry under each name, in the order of their periods if all have one."""
    path = path_of_record(protocol)
    lines = enumerate(_text_of(path).split("\n"), start=1)
    entries = sorted(
        (_entry(line, path, number) for number, line in lines if line.strip()), key=lambda own: own.time
    )
    found = list({(own.name, own.candidate): own for own in entries}.values())
    return sorted(found, key=lambda own: own.last_day or "") if all(own.last_day for own in found) else found


def _entry(line: str, path: Path, number: int) -> Entry:
    try:
        found = json.loads(line)
        if found.pop("format") > FORMAT:
            raise InvalidInput(
                Problem("a later release wrote this line", "upgrade benchmark", str(path), number)
            )
        entry = Entry(**found | {"actual_to_expected": Interval.from_json(found["actual_to_expected"])})
        if _is_whole(entry):
            return entry
    except ValueError, KeyError, TypeError, AttributeError:
        pass
    fix = (
        "restore it from version control; after a merge, "
        "keep the lines of both branches and remove Git's markers"
    )
    raise InvalidInput(Problem("this line of the monitoring record is damaged", fix, str(path), number))


def _is_whole(entry: Entry) -> bool:
    scores = [score for own in entry.scores.values() for score in own.values() if score is not None]
    are_texts = all(
        isinstance(own, str)
        for own in (*entry.findings, entry.name, entry.time, entry.candidate, entry.last_day or "")
    )
    is_answer = entry.requirement_met in (None, True, False)
    return (
        are_texts
        and is_answer
        and all(isinstance(own, int | float) for own in (*scores, *entry.stability.values()))
    )


def add_to_record(protocol: Protocol, entry: Entry) -> None:
    """Earlier lines stay as they are, also those under the same name."""
    path = path_of_record(protocol)
    with store.writing(protocol.lock_folder):
        earlier = _text_of(path).rstrip("\n")
        line = json.dumps({"format": FORMAT, **plain(entry)})
        write_file(path, f"{earlier}\n{line}\n" if earlier else f"{line}\n", durable=True)
