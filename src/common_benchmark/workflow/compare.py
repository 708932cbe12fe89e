import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..cohort.csv_text import CsvColumn, csv_text
from ..cohort.fingerprint import digest_of
from ..cohort.records import Array, Category
from ..features.failure import Failure
from ..models.run import Run
from ..models.runner import Job
from ..protocol.problems import InvalidInput, NothingSelected, Problem
from ..report.comparison import Comparison
from .files import write_file
from .judging import Scene, judge, unseen_levels, unseen_warnings, usable
from .options import PROTOCOL, USUAL, Location, Options
from .outside import prediction_names
from .study import Study, cache_of, open_study

SCORES_FILE, PREDICTIONS_FILE = "scores.json", "predictions.csv"


@dataclass(frozen=True, eq=False)
class Compared:
    comparison: Comparison
    scene: Scene
    runs: dict[str, Run]

    def selected(self) -> str:
        if self.comparison.selected is None:
            raise NothingSelected(
                Problem(self.comparison.conclusion[0], "run `benchmark compare` to see why")
            )
        return self.comparison.selected

    def failures(self) -> list[str]:
        failed = (candidate for candidate in self.comparison.candidates if candidate.status == "failed")
        return [
            f"{candidate.name} failed in the comparison, and could not be selected: {candidate.reason}."
            for candidate in failed
        ]


def compare(
    protocol: Location = PROTOCOL, *, only: Sequence[str] = (), options: Options = USUAL
) -> Comparison:
    """Fit and score the candidates, and write the results folder.

    With `only`, just those, the baseline and any that `require` names.
    """
    study = open_study(protocol, options)
    compared = run_comparison(study, [only] if isinstance(only, str) else only)
    write_results(study, compared)
    return compared.comparison


def scene_of(study: Study) -> tuple[Scene, Array]:
    """The records that `compare` scores, sorted by id, and the order that puts the fits' predictions so."""
    pieces = [rows.score for rows in study.scoring_rows]
    if not pieces:
        cause = "there is no validation partition and no fold to compare on"
        raise InvalidInput(
            study.protocol.problem(("partitions",), cause, "add validation, or more records to train")
        )
    rows = np.concatenate(pieces)
    order = np.argsort(rows, kind="stable")
    if len(study.on_train.score):
        return Scene("validation", study.cohort, rows), order
    return Scene("out_of_fold", study.cohort, rows[order], study.split.fold[rows[order]]), order


def run_comparison(study: Study, only: Sequence[str] = ()) -> Compared:
    names = study.with_required(only or study.learners)
    scene, order = scene_of(study)
    plans = list(dict.fromkeys([study.on_train, *study.scoring_rows]))
    found = iter(study.runner.runs([Job(study.learners[name], rows) for name in names for rows in plans]))
    results = {
        name: usable(study, name, scene, _joined([next(found) for _ in plans], order)) for name in names
    }
    comparison = judge(study, scene, results, study.on_train)
    inputs = study.cohort.records.inputs
    categories = inputs.only(name for name, column in inputs.columns.items() if isinstance(column, Category))
    unseen = sum(
        (
            unseen_levels(categories.take(rows.fit), categories.take(rows.score))
            for rows in study.scoring_rows
        ),
        Counter[str](),
    )
    warnings = [*comparison.warnings, *unseen_warnings(unseen)]
    runs = {name: result for name, result in results.items() if isinstance(result, Run)}
    return Compared(replace(comparison, warnings=warnings), scene, runs)


def _joined(results: list[Run | Failure], order: Array) -> Run | Failure:
    """The fit on all of train describes the candidate. Any others give its out-of-fold predictions."""
    runs = []
    for fold, result in enumerate(results):
        if isinstance(result, Failure):
            return Failure(f"without fold {fold}, {result.reason}", result.record) if fold else result
        runs.append(result)
    predictions = np.concatenate([run.predictions for run in runs])[order]
    empty_bands = sum((Counter(run.empty_bands) for run in runs), Counter[str]())
    seconds = sum(run.seconds for run in runs)
    return replace(runs[0], predictions=predictions, seconds=seconds, empty_bands=empty_bands)


def write_results(study: Study, compared: Compared) -> None:
    folder, cache = study.protocol.results_folder, cache_of(study.protocol, study.options)
    listing, scene = folder / PREDICTIONS_FILE, compared.scene
    predictions = (np.ascontiguousarray(run.predictions) for run in compared.runs.values())
    key = digest_of(
        study.runner.fingerprint, list(study.cohort.index.ids), scene.rows, list(compared.runs), *predictions
    )
    # Writing numbers in full is the slowest part of a comparison that comes from the cache.
    if not listing.exists() or cache.get(key) != digest_of(listing.read_bytes()):
        write_file(listing, text := _predictions_text(study, compared))
        cache.put(key, digest_of(text.encode()))
    write_file(folder / SCORES_FILE, json.dumps(compared.comparison.to_json(), indent=2) + "\n")


def _predictions_text(study: Study, compared: Compared) -> str:
    records = compared.scene.records
    columns: list[tuple[str, CsvColumn]] = [
        *study.cohort.index.ids_at(records.inputs.ids).items(),
        ("observed", records.written_outcome()),
    ]
    for name, run in compared.runs.items():
        columns += zip(
            prediction_names(study.cohort, name), run.predictions.reshape(len(records), -1).T, strict=True
        )
    return csv_text(*columns)
