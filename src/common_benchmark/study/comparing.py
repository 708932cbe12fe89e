"""Fit the candidates on train, and judge them on validation or out of fold."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.failure import Failure
from ..core.problems import InvalidInput, NothingSelected, Problem
from ..core.records import Array, Category
from ..running.run import Run
from .holdout import Holdout
from .judging import Judgement, judge, usable
from .study import Study
from .unseen import unseen_levels, unseen_warnings


@dataclass(frozen=True, eq=False)
class Compared:
    judgement: Judgement
    runs: dict[str, Run]

    @property
    def holdout(self) -> Holdout:
        return self.judgement.holdout

    def selected(self) -> str:
        if self.judgement.selected is None:
            raise NothingSelected(
                Problem(self.judgement.why_none_is_selected(), "run `benchmark compare` to see why")
            )
        return self.judgement.selected

    def failures(self) -> list[str]:
        return [
            f"{candidate.name} failed in the comparison, and could not be selected: {candidate.reason}."
            for candidate in self.judgement.candidates
            if candidate.status == "failed"
        ]


def holdout_of(study: Study) -> tuple[Holdout, Array]:
    """The records that `compare` scores, sorted by id, and the order that puts the fits' predictions so."""
    pieces = [resample.score for resample in study.resamples.compared]
    if not pieces:
        cause = "there is no validation partition and no fold to compare on"
        raise InvalidInput(
            study.protocol.problem(("partitions",), cause, "add validation, or more records to train")
        )
    rows = np.concatenate(pieces)
    order = np.argsort(rows, kind="stable")
    if len(study.resamples.on_train.score):
        return Holdout("validation", study.cohort, rows), order
    return Holdout("out_of_fold", study.cohort, rows[order], study.split.fold[rows[order]]), order


def compared_runs(study: Study, names: Sequence[str]) -> tuple[Holdout, dict[str, Run | Failure]]:
    (holdout, order), resamples = holdout_of(study), study.resamples.for_comparing
    found = iter(study.runner.runs([study.job(name, resample) for name in names for resample in resamples]))
    joined = {name: _joined([next(found) for _ in resamples], order) for name in names}
    return holdout, {name: usable(study, name, holdout, result) for name, result in joined.items()}


def run_comparison(study: Study, only: Sequence[str] = (), by: Sequence[str] = ()) -> Compared:
    study.candidates.check_has_some()
    holdout, results = compared_runs(study, study.candidates.with_required(only or study.candidates.learners))
    judgement = judge(study, holdout, results, study.resamples.on_train, by=by).with_warnings(_unseen(study))
    return Compared(judgement, {name: result for name, result in results.items() if isinstance(result, Run)})


def _unseen(study: Study) -> list[str]:
    inputs, counts = study.cohort.records.inputs, Counter[str]()
    categories = inputs.only(name for name, column in inputs.columns.items() if isinstance(column, Category))
    for resample in study.resamples.compared:
        counts += unseen_levels(categories.take(resample.fit), categories.take(resample.score))
    return unseen_warnings(counts)


def _joined(results: list[Run | Failure], order: Array) -> Run | Failure:
    """The fit on all of train describes the candidate. Any others give its out-of-fold predictions."""
    runs = []
    for fold, result in enumerate(results):
        if isinstance(result, Failure):
            return result.within(f"without fold {fold},") if fold else result
        runs.append(result)
    predictions = np.concatenate([run.predictions for run in runs])[order]
    stand_ins = sum((Counter(run.stand_ins) for run in runs), Counter[str]())
    seconds = sum(run.seconds for run in runs)
    return replace(runs[0], predictions=predictions, seconds=seconds, stand_ins=stand_ins)
