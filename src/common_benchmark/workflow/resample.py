from collections.abc import Sequence

from ..core.problems import InvalidInput, Problem
from ..partitions.folding import fold_count
from ..partitions.redraws import KEPT, dealt_again, thinned
from ..partitions.split import VALIDATION
from ..partitions.units import Units
from ..report.stability import Stability
from ..scoring.catalog import primary_metric
from ..scoring.verdict import Verdict
from ..study.comparing import holdout_of, run_comparison
from ..study.loading import read_study
from ..study.opening import opened
from ..study.options import PROTOCOL, USUAL, Location, Options, as_names
from ..study.refitting import refit
from ..study.rounds import Rounds

MOST_REPEATS = 500
KEEPS_SIDES = (
    "To keep later records out of the fits, "
    f"each draw takes {KEPT:.0%} of train and of validation as they stand. "
    "So it says nothing of other periods; `benchmark backtest` does."
)


def resample(
    protocol: Location = PROTOCOL, *, repeats: int = 10, only: Sequence[str] = (), options: Options = USUAL
) -> Stability:
    """Draw train and validation again, several times, and refit and score the candidates on each draw."""
    if not 2 <= repeats <= MOST_REPEATS:
        raise InvalidInput(
            Problem(f"{repeats} is out of range", f"give 2 to {MOST_REPEATS}", key=("--repeats",))
        )
    with opened(protocol) as (plan, database):
        study, reading, _ = read_study(plan, database, options)
        stated, rows, notes = study.protocol, study.unsealed, []
        if len(study.train) < 2:
            raise InvalidInput(
                stated.problem(("partitions",), "there are no training records to draw again", "add train")
            )
        holdout_of(study)  # raises if there is nothing to compare on
        least_reaches = {}
        # A column may have been drawn up so that no record's history holds a held-out outcome.
        if study.is_out_of_time or (
            study.cohort.history and not (stated.partitions.is_random or stated.partitions.group)
        ):
            redraws = thinned(
                study.resamples.compared[-1], study.cohort.clusters, stated.partitions.seed, repeats
            )
            notes.append(KEEPS_SIDES)
            least_reaches = _reaches_of(run_comparison(study, as_names(only)).judgement.verdict)
        else:
            units, is_scored = (
                Units(reading, study.cohort.take(rows)),
                study.split.partition[rows] == VALIDATION,
            )
            redraws = dealt_again(units, rows, is_scored, fold_count(study.split), repeats)
    refitted = refit(
        study, {f"draw {i}": own for i, own in enumerate(redraws.resamples, start=1)}, as_names(only)
    )
    higher_is_better = primary_metric(stated).higher_is_better
    rounds = Rounds(
        "resample",
        refitted.rounds,
        higher_is_better,
        redraws.overlap,
        [*notes, *refitted.notes],
        least_reaches,
    )
    rounds.keep(study)
    return Stability.of(study, rounds, refitted.failures)


def _reaches_of(verdict: Verdict) -> dict[str, dict[str, tuple[float, float] | None]]:
    def reaches(name: str, other: str) -> tuple[float, float] | None:
        gap = verdict.difference(name, other)
        return (
            (gap.value - gap.low, gap.high - gap.value)
            if gap and gap.low is not None and gap.high is not None
            else None
        )

    names = list(verdict.predictions)
    return {name: {other: reaches(name, other) for other in names if other != name} for name in names}
