"""What a reader may want to look up: the protocol, the lock and the training records."""

from collections.abc import Iterator

from ...core.records import Records
from ...core.words import counted, listed
from ...partitions.lock import LedgerLine, Lock
from ...protocol.types import Protocol
from ...sources.extracting import Drawn
from ...study.study import Study
from ..charts.outcome import outcome_chart
from ..elements import Bullets, Element, Heading, Table, Text
from ..exploration import Exploration
from ..review import in_words

MOST_ONE_WAY_TABLES = 40


def protocol_section(study: Study) -> list[Element]:
    data = study.protocol.data
    parts = {"data": f"The records come from {data.file.path.name}. {data.about}", **in_words(study.protocol)}
    return [
        *(element for part, words in parts.items() for element in (Heading(part.capitalize()), Text(words))),
        *_extracts(study.protocol),
        _ledger(study.lock),
    ]


def _extracts(protocol: Protocol) -> Iterator[Element]:
    files = [protocol.data.file.path, *(own.file.path for own in protocol.data.events.values())]
    extracts = {own.path: own for own in protocol.data.extracts}
    for path in files:
        if (drawn := Drawn.noted_beside(path)) and drawn.is_still(path):
            said = (
                f"{path.name} was drawn from a database at {drawn.time[:16].replace('T', ' ')} UTC, "
                f"with {counted(drawn.records, 'row')}."
            )
            if path in extracts and drawn.has_other_query(extracts[path]):
                said += " The protocol's query has changed since."
            yield from (
                Heading(f"Query of {path.name}"),
                Text(f"{said} The query was:"),
                Bullets([drawn.query]),
            )
        elif path in extracts:
            yield Text(
                f"{path.name} is not as `benchmark extract` wrote it, "
                "so it may not come from the protocol's query."
            )


def _ledger(lock: Lock) -> Table:
    def event(line: LedgerLine) -> str:
        match line["event"]:
            case "look":
                return f"look {line['look']} at test: {listed(line['candidates'])}"
            case "sign":
                return f"signed the model of look {line['look']}"
            case "merge":
                return "kept the looks of two branches"
        return "relocked" if "reason" in line else "locked"

    rows = [
        [line["time"][:16].replace("T", " "), event(line), line["fingerprint"], line.get("reason")]
        for line in lock.ledger
        if line["event"] != "result"
    ]
    return Table("ledger", "Ledger", ["time (UTC)", "event", "fingerprint", "reason"], rows)


def exploration_section(study: Study, train: Records) -> Iterator[Element]:
    if len(train):
        task, found = study.protocol.task, Exploration.of(study.protocol, train)
        yield from found.overview()
        yield outcome_chart(train.outcome, train.classes, task.outcome, task.units)
        tables = found.one_way_tables()
        yield from (Heading("One-way tables"), *tables[:MOST_ONE_WAY_TABLES])
        if len(tables) > MOST_ONE_WAY_TABLES:
            yield Text(
                f"Those are the first {MOST_ONE_WAY_TABLES} of {len(tables):,}. "
                "`benchmark explore` prints all."
            )
        yield from (Heading("How the predictors relate"), *found.structure())
