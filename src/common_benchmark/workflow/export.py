import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from ..core.csv_text import CsvColumn, write_csv
from ..core.files import Content, write_files
from ..core.problems import InvalidInput, Problem
from ..core.records import MISSING_LEVEL, Category, Column, Records
from ..core.words import listed
from ..partitions.split import NAMES, TEST, TRAIN
from ..report.written import Written
from ..sources.numerals import with_numerals
from ..study.loading import open_study, read_study
from ..study.opening import opened
from ..study.options import PROTOCOL, USUAL, Location, Options
from ..study.study import Study

MARKER = "export.json"


def export(folder: Location, protocol: Location = PROTOCOL, *, options: Options = USUAL) -> Written:
    """Write each partition as candidates see it. Only train has the outcome and the weight."""
    study, target = open_study(protocol, options), Path(folder)
    warnings = list(study.cohort.warnings)
    if (
        history := [name for name in study.cohort.history if name in study.protocol.predictors]
    ) and study.split.counts()["test"]:
        with opened(protocol) as (plan, database):
            study, _, unsealed = read_study(plan, database, options)
        study = study.with_history_of_test(unsealed)
        warnings.append(
            f"test.csv has each record's own history in {listed(history)}, "
            "which can hold the outcomes of earlier "
            "test records. Use it only to predict."
        )
    paths = [target / f"{name}.csv" for name in NAMES[: TEST + 1]]
    sources = [
        study.protocol.data.file.path,
        *(events.file.path for events in study.protocol.data.events.values()),
    ]
    for path in paths:
        if path.exists() and (
            not (target / MARKER).exists() or any(path.resolve() == source.resolve() for source in sources)
        ):
            raise InvalidInput(
                Problem(
                    "this file is not from an export, and would be overwritten",
                    "give another folder",
                    str(path),
                )
            )
    sizes = {path: len(study.split.rows(code)) for code, path in enumerate(paths)}
    contents: dict[Path, Content] = {
        path: partial(_write_partition, study, code) for code, path in enumerate(paths) if sizes[path]
    }
    # The fingerprint comes last, so that it vouches only for an export that is whole.
    write_files(contents | {target / MARKER: json.dumps({"fingerprint": study.lock.fingerprint}) + "\n"})
    for path in sizes.keys() - contents.keys():
        path.unlink(missing_ok=True)
    files = {path.name: size for path, size in sizes.items() if size}
    out_of_fold = (
        ""
        if study.split.counts()["validation"]
        else "There is no validation partition, so add the training records too: "
        "predict each fold of train.csv by a fit on the other folds. "
    )
    message = (
        "Fit on train.csv, and predict the other records. "
        f"Write their id columns and a column prediction to one CSV. {out_of_fold}"
        "Then add the candidate "
        f'{{model: external, path: THAT.csv, lock: "{study.lock.fingerprint}"}}.'
    )
    return Written(
        path=str(target),
        message=message,
        fingerprint=study.lock.fingerprint,
        files=files,
        warnings=warnings,
    )


def _write_partition(study: Study, code: int, file: IO[bytes]) -> None:
    rows = study.split.rows(code)
    columns = dict(_columns(study, study.cohort.records.take(rows), code == TRAIN))
    if code == TRAIN:
        columns["fold_" if "fold" in columns else "fold"] = 1.0 * study.split.fold[rows]
    write_csv(file, *with_numerals(*columns.items()))


def _columns(study: Study, records: Records, with_outcome: bool) -> Iterator[tuple[str, CsvColumn]]:
    task, inputs = study.protocol.task, records.inputs
    ids = study.cohort.index.ids_at(inputs.ids)
    yield from ids.items()
    yield from (
        (name, _cells(column, study.protocol.columns[name].type))
        for name, column in inputs.columns.items()
        if name not in ids
    )
    if task.exposure and inputs.exposure is not None:
        yield task.exposure, inputs.exposure
    if task.weight and with_outcome:  # weights often depend on the outcome, and predicting needs none
        yield task.weight, records.weight
    if with_outcome:
        yield task.outcome, records.written_outcome()


def _cells(column: Column, type_: str) -> CsvColumn:
    if isinstance(column, Category):
        return Category(
            column.codes, tuple("" if level == MISSING_LEVEL else level for level in column.levels)
        )
    if type_ != "date":
        return column
    moments = np.datetime_as_string(np.round(np.nan_to_num(column) * 86_400).astype("datetime64[s]"))
    return [
        "" if missing else text.removesuffix("T00:00:00")
        for text, missing in zip(moments.tolist(), np.isnan(column), strict=True)
    ]
