"""The files that `compare` leaves beside the protocol."""

import json

import numpy as np

from ..core.csv_text import CsvColumn, csv_bytes
from ..core.digests import digest_of, digest_of_file
from ..core.files import keep_out_of_git, write_file
from ..sources.numerals import with_numerals
from ..study.comparing import Compared
from ..study.outside import prediction_names
from ..study.study import Study, cache_of
from .comparison import Comparison

SCORES_FILE, PREDICTIONS_FILE = "scores.json", "predictions.csv"


def write_results(study: Study, compared: Compared, comparison: Comparison) -> None:
    folder, cache = study.protocol.results_folder, cache_of(study.protocol, study.options)
    keep_out_of_git(folder)
    listing, holdout = folder / PREDICTIONS_FILE, compared.holdout
    predictions = (np.ascontiguousarray(run.predictions) for run in compared.runs.values())
    key = digest_of(
        study.runner.fingerprint,
        list(study.cohort.index.ids),
        holdout.rows,
        list(compared.runs),
        *predictions,
    )
    # Writing numbers in full is the slowest part of a comparison that comes from the cache.
    if not listing.exists() or cache.get(key) != digest_of_file(listing):
        write_file(listing, content := _predictions_csv(study, compared))
        cache.put(key, digest_of(content))
    write_file(folder / SCORES_FILE, json.dumps(comparison.to_json(), indent=2) + "\n")


def _predictions_csv(study: Study, compared: Compared) -> bytes:
    records = compared.holdout.records
    columns: list[tuple[str, CsvColumn]] = [
        *study.cohort.index.ids_at(records.inputs.ids).items(),
        ("observed", records.written_outcome()),
    ]
    for name, run in compared.runs.items():
        columns += zip(
            prediction_names(records.classes, records.outcome.ndim > 1, name),
            run.predictions.reshape(len(records), -1).T,
            strict=True,
        )
    return csv_bytes(*with_numerals(*columns))
