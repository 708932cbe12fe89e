"""Scores that a handful of losses, events, clusters or periods decide."""

from collections.abc import Iterator

import numpy as np

from ...core.words import counted
from ...scoring.decisions import Precision
from ...scoring.evidence import Evidence
from ...scoring.intervals import pairing_of
from ...scoring.metric import RankMetric
from ...scoring.verdict import Verdict
from ...study.judging import Judgement
from ...study.study import Study
from .finding import Finding

FEW_CLUSTERS, FEW_EVENTS, FEW_PERIODS = 30, 15, 10
LARGEST = 5


def few_records(study: Study, judgement: Judgement) -> Iterator[Finding]:
    """The first that holds, as each explains the next."""
    for check in (_clusters, _events, _flagged, _losses, _periods):
        if message := check(study, judgement):
            yield Finding("few_records", None, message)
            return


def _clusters(study: Study, judgement: Judgement) -> str:
    if (count := judgement.verdict.evidence.clusters.count) >= FEW_CLUSTERS:
        return ""
    noun = "cluster" if study.protocol.evaluation.cluster else "record"
    return (
        f"Only {counted(count, noun)} scored: with under {FEW_CLUSTERS}, "
        "a few of them decide the score, and the intervals are rough."
    )


def _events(study: Study, judgement: Judgement) -> str:
    records = judgement.holdout.records
    if records.classes:
        counts = np.atleast_1d(records.outcome.sum(axis=0))
        counts = counts if len(counts) > 1 else np.append(len(records) - counts, counts)
        # A ranking is averaged over the classes, so the rarest has as much say as any.
        if len(counts) == 2 or isinstance(judgement.verdict.metric, RankMetric):
            rarest = int(
                counts.argmin() if len(counts) == 2 else np.where(counts > 0, counts, np.inf).argmin()
            )
            count, what = int(counts[rarest]), f"of the class {records.classes[rarest]}"
        else:
            count, what = (
                len(records) - int(counts.max()),
                f"of another class than {records.classes[counts.argmax()]}",
            )
    else:
        count, what = (
            int(np.count_nonzero(records.outcome)),
            "above zero" if records.outcome.min() >= 0 else "not zero",
        )
    if count >= FEW_EVENTS:
        return ""
    return (
        f"Of the {len(records):,} scored outcomes, "
        f"{f'only {count}' if count else 'none'} {'are' if count > 1 else 'is'} "
        f"{what}. So few can hardly tell the candidates apart. "
        "If no outcome is missing from the data, score more records."
    )


def _flagged(study: Study, judgement: Judgement) -> str:
    metric, predicted = judgement.verdict.metric, judgement.verdict.predictions.get(judgement.selected or "")
    if (
        not isinstance(metric, Precision)
        or predicted is None
        or (count := int(metric.flagged(predicted).sum())) >= FEW_EVENTS
    ):
        return ""
    return (
        f"The precision of {judgement.selected} rests on {counted(count, 'flagged record')}. "
        "Lower the threshold, or use pr_auc."
    )


def _losses(study: Study, judgement: Judgement) -> str:
    verdict = judgement.verdict
    tails = verdict.evidence.tails
    if judgement.holdout.records.classes or not tails or verdict.metric.withstands_heavy_tails:
        return ""
    distances = np.concatenate([tail.distances for tail in tails])
    squares = (distances / distances.max()) ** 2
    share = float(np.sort(squares)[-LARGEST:].sum() / squares.sum())
    # Among a few hundred records, even a light tail gives the largest five a third.
    if share <= max(1 / 3, 10 / tails[0].records ** 0.5):
        return ""
    if (
        not isinstance(verdict.metric, RankMetric)
        and _widening(verdict, verdict.evidence.without_tails()) < 1.25
    ):
        return ""
    return (
        "A few records decide the score: the five most extreme outcomes seen so far "
        f"make up {share:.0%} of the outcome's variation. "
        "The intervals allow for such losses, and so are wide. "
        "Cap the outcome to narrow them: derive it with an expression such as least(cost, 100000)."
    )


def _periods(study: Study, judgement: Judgement) -> str:
    verdict = judgement.verdict
    calendar = verdict.evidence.calendar
    if calendar is None or calendar.count >= FEW_PERIODS or not calendar.has_clear_shocks():
        return ""
    if _widening(verdict, verdict.evidence.without_periods()) < 1.5:
        return ""
    return (
        f"The outcome moves from one {calendar.noun} to the next by more than chance, "
        "and the scored records lie in only "
        f"{counted(calendar.count, calendar.noun)}. The intervals allow for that, and so are wide. "
        "`benchmark backtest` scores more periods."
    )


def _widening(verdict: Verdict, plainer: Evidence) -> float:
    """The most by which a candidate's interval is wider than on the plainer evidence."""
    pairing, ratios = pairing_of(verdict.scorers[verdict.primary], plainer), []
    for name in verdict.predictions.keys() - {verdict.best} if verdict.best else ():
        assert verdict.best
        wide = verdict.difference(name, verdict.best)
        narrow = pairing.gap(verdict.predictions[name], verdict.predictions[verdict.best], verdict.miss)
        if wide and narrow and wide.width and narrow.width:
            ratios.append(wide.width / narrow.width)
    return max(ratios, default=np.inf)
