from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from ..cohort.cohort import Cohort
from ..core.problems import Fault, InvalidInput, Problem
from ..core.words import counted
from ..partitions.folding import USUAL_FOLDS, fold_count
from ..partitions.split import GAP, VALIDATION
from ..partitions.units import Units
from ..partitions.windows import EPOCH, Timeline, usual_length
from ..protocol.checks import ADD_WINDOW
from ..protocol.times import Duration, parse_duration
from ..report.stability import Stability
from ..scoring.catalog import primary_metric
from ..study.loading import read_study
from ..study.opening import opened
from ..study.options import PROTOCOL, USUAL, Location, Options, as_names
from ..study.refitting import refit
from ..study.rounds import Rounds
from ..study.study import Study

MOST_WINDOWS = 500


def backtest(
    protocol: Location = PROTOCOL,
    *,
    windows: int = 4,
    every: str | None = None,
    only: Sequence[str] = (),
    options: Options = USUAL,
) -> Stability:
    """Score the last periods before test, each by candidates fitted on the records that had ended by then.

    `every` is the length of a period, such as "3 months". By default it is the horizon.
    """
    if not 1 <= windows <= MOST_WINDOWS:
        raise InvalidInput(
            Problem(f"{windows} is out of range", f"give 1 to {MOST_WINDOWS}", key=("--windows",))
        )
    length = _parsed(every)
    with opened(protocol) as (plan, database):
        stated = plan.protocol
        if not stated.task.has_window:
            fix = f"{ADD_WINDOW}, or run `benchmark resample`"
            raise InvalidInput(stated.problem(("task",), "a backtest needs a dated task", fix))
        locked, reading, cohort = read_study(plan, database, options)
        study = _with_early_gap(locked, cohort)
        units = Units(reading, study.cohort)
    assert study.cohort.window
    length = (
        length or stated.task.horizon or usual_length(*(own[study.unsealed] for own in study.cohort.window))
    )
    is_usable = np.isin(np.arange(len(cohort.records)), study.unsealed, kind="table")
    timeline = Timeline(
        units,
        is_usable,
        dict(stated.starts()).get("test"),
        USUAL_FOLDS if stated.partitions.folds is None else fold_count(locked.split),
    )
    found = list(islice(timeline.windows(length), windows))[::-1]
    if not found:
        cause = f"no period of {length} before test has earlier records whose outcome windows had ended"
        raise InvalidInput(
            Problem(cause, "give a shorter --every, or run `benchmark resample`", str(protocol))
        )
    refitted = refit(study, {f"{own.first} to {own.last}": own.resample for own in found}, as_names(only))
    dated = [
        replace(own, first_day=str(window.first), last_day=str(window.last))
        for own, window in zip(refitted.rounds, found, strict=True)
    ]
    notes = [
        f"The window from {own.first} leaves out "
        f"{counted(own.cut_off, 'record')} whose outcomes run into test."
        for own in found
        if own.cut_off
    ]
    notes += refitted.notes
    if len(found) < windows:
        notes = [
            f"The records allow only {counted(len(found), 'window')} of {length}. "
            "A shorter --every gives more.",
            *notes,
        ]
    rounds = Rounds("backtest", dated, primary_metric(stated).higher_is_better, notes=notes)
    rounds.keep(locked)
    return Stability.of(locked, rounds, refitted.failures)


def _parsed(every: str | None) -> Duration | None:
    try:
        return None if every is None else parse_duration(str(every))
    except Fault as fault:
        raise InvalidInput(Problem(fault.cause, fault.fix, key=("--every",))) from None


def _with_early_gap(study: Study, unsealed: Cohort) -> Study:
    """A record in the gap, whose window ended before test began, holds nothing of test."""
    assert unsealed.window
    test_from = dict(study.protocol.starts()).get("test")
    has_ended = unsealed.window[1] <= ((test_from - EPOCH).days if test_from else np.inf)
    partition = np.where((study.split.partition == GAP) & has_ended, VALIDATION, study.split.partition)
    return Study.sealed(
        study.protocol,
        unsealed,
        replace(study.split, partition=partition),
        study.lock,
        study.options,
        study.key,
    )
