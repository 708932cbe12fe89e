"""A file of predictions made elsewhere, matched to the study's records by id."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..cohort.cohort import Cohort
from ..core.csv_text import unguarded
from ..core.failure import Failure
from ..core.problems import Fault, InvalidInput, stop_on
from ..core.records import Array
from ..core.words import counted, listed
from ..protocol.types import Candidate, DataFile, Protocol
from ..sources.database import Database
from ..sources.formats.base import Wanted
from ..sources.text_table import load_table
from ..sources.typed import with_types
from ..sources.values import text_of


def prediction_names(classes: Sequence[str], has_several: bool, label: str = "prediction") -> list[str]:
    return [f"{label}[{name}]" for name in classes] if has_several else [label]


def some_ids(keys: list[tuple[str, ...]]) -> str:
    return listed(", ".join(key) if len(key) == 1 else f"({', '.join(key)})" for key in keys[:3])


def read_predictions(
    protocol: Protocol, cohort: Cohort, fingerprint: str, candidate: Candidate
) -> Array | Failure:
    """NaN for a record that the file lacks."""
    file = DataFile(protocol.source.path.parent / candidate.settings["path"].replace("\\", "/"))
    if (made_for := candidate.settings["lock"]).lower() != fingerprint:
        return Failure(
            f"its predictions were made for the lock {made_for}, and this one is {fingerprint}; "
            "export again, refit, and update lock"
        )
    try:
        with Database() as database:
            keys, values = _read(protocol, cohort, database, file)
    except Fault as fault:
        return Failure(f"{fault.cause}; {fault.fix}")
    except InvalidInput as error:
        problem = error.problems[0]
        return Failure(f"{problem.place}: {problem.cause}; {problem.fix}")
    row_of = {key: row for row, key in enumerate(keys)}
    if len(row_of) < len(keys):
        repeated = list(dict.fromkeys(key for row, key in enumerate(keys) if row_of[key] != row))
        return Failure(
            f"{file.path.name} repeats {counted(len(repeated), 'id')}, such as {some_ids(repeated)}; "
            "give each once"
        )
    wanted = cohort.index.keys_at(cohort.records.inputs.ids)
    rows = [row_of.get(key, -1) for key in wanted]
    if any(part.startswith("'") for key in keys for part in key):
        bare = {tuple(map(unguarded, key)): row for key, row in row_of.items()}
        if len(bare) < len(row_of):
            return Failure(
                f"{file.path.name} has the same id with and without a leading quote; give each once"
            )
        rows = [bare.get(key, row) for key, row in zip(wanted, rows, strict=True)]
    return np.vstack([values, np.full(values.shape[1], np.nan)])[rows].reshape(cohort.records.outcome.shape)


def _read(
    protocol: Protocol, cohort: Cohort, database: Database, file: DataFile
) -> tuple[list[tuple[str, ...]], Array]:
    ids, names = (
        list(cohort.index.ids),
        prediction_names(cohort.records.classes, cohort.records.outcome.ndim > 1),
    )
    written = load_table(
        database, replace(file, date_format=protocol.data.file.date_format), Wanted([*ids, *names])
    )
    if absent := [name for name in [*ids, *names] if name not in written.texts]:
        raise Fault(
            f"{file.path.name} has no column {listed(absent, 'or')}",
            f"give it the columns {listed([*ids, *names])}",
        )
    task = protocol.task
    dates = [
        name
        for name in ids
        if name in (task.prediction_time, task.outcome_end)
        or (name in protocol.columns and protocol.columns[name].type == "date")
    ]
    table = with_types(written, {name: "date" if name in dates else "number" for name in [*names, *dates]})
    stop_on(table.problems())
    texts = (text_of(table.values[name]) if name in dates else table.texts[name] for name in ids)
    keys = list(zip(*(table.frame.array(f"coalesce({text}, '')") for text in texts), strict=True))
    return keys, np.column_stack([table.frame.numbers(table.values[name].sql) for name in names])
