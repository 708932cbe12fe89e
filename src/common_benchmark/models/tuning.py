"""Pick settings by a metric on the folds, and on nothing else."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..core.failure import Failure
from ..core.parallel import each
from ..core.records import Array, Inputs, Records
from ..core.spreading import spread
from ..core.stored import Stored
from ..partitions.resample import Fold, Folds
from ..scoring.metric import LossMetric, Metric, Observed, Scorer, defined
from .base import Curve, Description, Fitted, Learner, Point, Settings, Trial, totals

# Predicted rates for some inputs, at each of the given steps of a ladder of settings.
type LadderRates = Callable[[Inputs, Sequence[int]], Iterable[Array]]
FEW_RECORDS = 5000
STEPS_PAST_BEST, CLEAR_RISE = 10, 0.05
CANNOT_TUNE = (
    "there is no fold to tune on",
    "train needs more groups, or more dates than one outcome window spans "
    "(and 3 folds if there is no validation). Or fix the open settings, such as lambda or trees",
)


class FoldScorer:
    """One fold's scoring. The fitting error is taken on as many records as the held-out error, for speed."""

    def __init__(self, records: Records, folds: Folds, position: int, metric: Metric) -> None:
        self.fold, self.number = (fold := folds[position]), position + 1
        self.inner_folds = folds.within(fold.fit)
        self.held_rows = _of_known_classes(records, fold)
        # The fitting error is taken on the fold before, so that over all folds both cover the same records.
        if len(fold.fit) + len(fold.held) < len(records):
            self.fitting_rows = fold.fit
        elif len(folds) > 1:
            self.fitting_rows = folds[position - 1].held
        else:
            self.fitting_rows = fold.fit[:: max(len(fold.fit) // len(fold.held), 1)]
        self.held, self.fitting = records.take(self.held_rows), records.take(self.fitting_rows)
        self.metric = metric
        self._on_held, self._on_fitting = (metric.on(Observed.of(own)) for own in (self.held, self.fitting))
        self.size = float(self._on_held.weight.sum())

    def held_out(self, rates: Array) -> float:
        return self._on_held.loss(totals(rates, self.held.inputs))

    def on_fitting(self, rates: Array) -> float:
        return self._on_fitting.loss(totals(rates, self.fitting.inputs))


def _of_known_classes(records: Records, fold: Fold) -> Array:
    """The held-out rows, but for those of a class that the fit has never seen: no setting helps there."""
    if records.outcome.ndim == 1:
        return fold.held
    is_known = records.outcome[fold.fit].any(axis=0)
    rows = fold.held[records.outcome[fold.held][:, is_known].any(axis=1)]
    return rows if len(rows) else fold.held


def on_folds[T](work: Callable[[FoldScorer], T], scorers: Iterable[FoldScorer]) -> list[T]:
    def on_fold(scorer: FoldScorer) -> T:
        try:
            return work(scorer)
        except Failure as failure:
            raise failure.within(f"on fold {scorer.number},") from None

    return each(on_fold, scorers)


def pooled(sizes: Sequence[float], loss: Array, metric: Metric) -> Array:
    """The mean over folds, of which `loss` has a row for each.

    A fold of one class has no ranking or sensitivity under any setting, and is left out.
    """
    weights = np.array(sizes)
    if not isinstance(metric, LossMetric) and np.isfinite(loss).any():
        ranked = np.isfinite(loss).reshape(len(weights), -1).any(axis=1)
        weights, loss = weights[ranked], loss[ranked]
    return weights @ loss / weights.sum()


def first_enough(folds: Folds, records: int, least: int) -> list[int]:
    """The last folds that hold out this many records between them. More would not change the choice."""
    held = np.cumsum(folds.sizes()[1][::-1])
    return list(range(len(folds)))[-max(int(np.searchsorted(held, records)) + 1, least) :]


def held_out_share(folds: Iterable[Fold], size: int) -> float:
    return sum(len(fold.held) for fold in folds) / size


def make_trial(
    scorer: Scorer, ladder: Sequence[Settings], held_out: Array, fitting: Array, chosen: int | None = None
) -> Trial:
    scores = ([defined(scorer.finish(float(value))) for value in values] for values in (held_out, fitting))
    points = tuple(map(Point, ladder, *scores, strict=True))
    if np.isnan(held_out).all():
        return Trial(points, 0, np.inf)
    return Trial(
        points, int(np.nanargmin(held_out)) if chosen is None else chosen, float(np.nanmin(held_out))
    )


@dataclass(frozen=True)
class Tuned(Learner):
    options: tuple[tuple[Settings, Learner], ...]
    metric: Metric

    def inner(self) -> tuple[Learner, ...]:
        return tuple(learner for _, learner in self.options)

    def fit(self, records: Records, folds: Folds) -> Fitted:
        if not folds:
            raise Failure(*CANNOT_TUNE)
        for option in self.inner():
            option.check(records)
        # A final fit may have validation records too. They are in no fold, and have no say in the settings.
        rows = np.flatnonzero(folds.block)
        tuning, own_folds = (
            (records, folds) if len(rows) == len(records) else (records.take(rows), folds.within(rows))
        )
        fitted, first = None, self.inner()[0]
        if len(self.options) == 1 and first.is_open and len(rows) == len(records):
            trial, fitted = first.trial_and_fit(records, folds, self.metric)
            trials = [trial]
        else:
            trials = spread(partial(_trial, own_folds, self.metric), tuning, self.inner())
        best = int(np.argmin([trial.loss for trial in trials]))
        (settings, learner), trial = self.options[best], trials[best]
        if np.isinf(trial.loss):
            raise Failure(
                f"{self.metric.name} is undefined on the folds under every setting, so it cannot be tuned",
                "cap any extreme predictor values, or choose a family whose predictions suit the metric",
            )
        curves = (
            [Curve(self.metric.name, trial.points, trial.chosen, share=trial.share)]
            if learner.is_open
            else []
        )
        if len(self.options) > 1:
            tops = [found.points[found.chosen] for found in trials]
            points = (
                replace(top, settings=given | top.settings)
                for (given, _), top in zip(self.options, tops, strict=True)
            )
            curves.insert(0, Curve(self.metric.name, tuple(points), best, share=trial.share))
        step = trial.points[trial.chosen].settings | trial.settings
        fitted = fitted or (learner.settled(step) if step else learner).fit(records, folds)
        return Chosen(fitted, Description(tuned=settings | step, curves=tuple(curves)))


def _trial(folds: Folds, metric: Metric, records: Records, learner: Learner) -> Trial:
    if learner.is_open:
        return learner.trial(records, folds, metric)
    return climb(records, folds, Ladder(metric, [{}], partial(_one_step, learner)))


def _one_step(learner: Learner, fitting: Records, inner_folds: Folds) -> LadderRates:
    model = learner.fit(fitting, inner_folds)
    return lambda inputs, _: [model.rate(inputs)]


@dataclass(frozen=True, eq=False)
class Ladder:
    """Settings from the simplest model up, all of whose steps come from one fit."""

    metric: Metric
    steps: list[Settings]
    path_of: Callable[[Records, Folds], LadderRates]
    scored_as: Callable[[Records], Records] | None = None
    may_end_early: bool = False  # on a fold whose error has long been rising

    def on_fold(self, folds: Folds, records: Records, position: int) -> tuple[float, Array]:
        """The fold's weight, and a row of losses for its held-out records and for its fitting ones."""
        scorer = FoldScorer(
            self.scored_as(records) if self.scored_as else records, folds, position, self.metric
        )
        losses: list[float] = []
        try:
            path = self.path_of(records.take(scorer.fold.fit), scorer.inner_folds)
            for rates in path(scorer.held.inputs, range(len(self.steps))):
                losses.append(scorer.held_out(rates))
                if self.may_end_early and _is_long_past_best(losses):
                    break
            loss = np.full((2, len(losses)), np.nan)
            # On many records, the fitting error is for the eye and need not be known at every step.
            shown = range(0, len(losses), 1 if len(records) * len(self.steps) < 2e6 else 10)
            loss[0], loss[1, shown] = losses, list(map(scorer.on_fitting, path(scorer.fitting.inputs, shown)))
        except Failure as failure:
            raise failure.within(f"on fold {position + 1},") from None
        return scorer.size, loss


def _is_long_past_best(losses: list[float]) -> bool:
    best, last = min(losses), np.array(losses[-STEPS_PAST_BEST - 1 :])
    has_risen = len(last) > STEPS_PAST_BEST and (np.diff(last) > 0).all()
    return bool(has_risen and last[-1] > best + CLEAR_RISE * abs(best))


def climb(records: Records, folds: Folds, ladder: Ladder, within_one_error: bool = False) -> Trial:
    """Score a ladder on the folds, as far as all of them went."""
    metric = ladder.metric
    # A short path is all interpreter time, and threads would only wait for one another.
    is_quick = len(ladder.steps) > 1 and len(records) < FEW_RECORDS and not ladder.may_end_early
    results = spread(partial(ladder.on_fold, folds), records, range(len(folds)), in_turn=is_quick)
    sizes, reached = [size for size, _ in results], min(loss.shape[1] for _, loss in results)
    held_out, fitting = np.stack([loss[:, :reached] for _, loss in results], axis=1)
    mean, chosen = pooled(sizes, held_out, metric), None
    if reached < len(ladder.steps) and not mean[-1] > mean[: -STEPS_PAST_BEST // 2].min():
        return climb(records, folds, replace(ladder, may_end_early=False), within_one_error)
    if within_one_error and len(folds) > 1 and not np.isnan(mean).all():
        best = int(np.nanargmin(mean))
        error = np.sqrt(pooled(sizes, (held_out[:, best] - mean[best]) ** 2, metric) / (len(folds) - 1))
        chosen = int(np.argmax(mean <= mean[best] + error))
    scorer = metric.on(Observed.of(records))
    trial = make_trial(scorer, ladder.steps[:reached], mean, pooled(sizes, fitting, metric), chosen)
    return replace(trial, share=held_out_share(folds, len(records)))


@dataclass(frozen=True, eq=False)
class Chosen(Fitted):
    model: Fitted
    choice: Description

    def rate(self, inputs: Inputs) -> Array:
        return self.model.rate(inputs)

    def fitted_rate(self, inputs: Inputs) -> Array:
        return self.model.fitted_rate(inputs)

    def for_saving(self) -> Stored:
        return self.model.for_saving()

    def models_inside(self) -> Iterable[Fitted]:
        return (self.model,)

    def describe(self) -> Description:
        return self.model.describe() + self.choice

    def parts(self, records: Records) -> Iterator[tuple[str, Fitted, Records]]:
        return self.model.parts(records)
