"""The terms that would most improve a formula, each judged on the folds beside those before it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from ..core.parallel import each
from ..core.records import Records
from ..features.functions.whole_terms import CREDIBILITY, SMOOTH
from ..models.additive.backfitted import Backfitted, take_turns
from ..models.additive.fitting import Additive
from ..models.additive.margins import NumberMargin
from ..models.additive.pairs import best_first, pairs_among, strongest
from ..models.linear.fitted import LinearFit
from ..models.tuning import FoldScorer, first_enough, pooled
from ..partitions.resample import MOST_INNER_FOLDS, Folds
from ..scoring.amounts import deviance_per_exposure
from ..scoring.catalog import primary_metric
from ..scoring.metric import Metric, Observed
from ..study.study import Study

MOST_SUGGESTIONS, MOST_TRIED = 10, 25
ENOUGH_HELD_OUT = 50_000


@dataclass(frozen=True)
class Suggestion:
    term: str
    gain: float  # on the folds, in the metric
    part: str
    metric: str


def formula_parts(study: Study, name: str) -> Iterator[tuple[LinearFit, Records, Folds, Metric, str]]:
    """The models in a candidate that have a formula, each with what it takes to judge a further term."""
    resample = study.resamples.on_train
    if study.candidates.is_external(name):
        return
    train = study.cohort.records.take(resample.fit)
    for label, model, seen in study.fitted(name, resample).parts(train):
        folds = resample.folds.within(np.searchsorted(train.inputs.ids, seen.inputs.ids)).at_most(
            MOST_INNER_FOLDS
        )
        if isinstance(model, LinearFit) and not model.formula and folds:
            # The study's metric does not score a count, a claim size or a transformed outcome.
            metric = deviance_per_exposure(1.0 if model.family.power is None else model.family.power)
            yield model, seen, folds, metric if label else primary_metric(study.protocol), label


def suggestions_for(
    model: LinearFit, records: Records, folds: Folds, metric: Metric, part: str
) -> list[Suggestion]:
    """The model stays as it is, and terms are fitted to what it leaves.

    Evidence picks those to try on the folds.
    """
    predictors, present = list(records.inputs.columns), {shape.label for shape in model.encoding.shapes}
    fit = Additive(records, [], model.family, {})
    fit.start_from(model.eta(records.inputs))
    options = [*_main_effects(fit, predictors), *pairs_among(fit, strongest(fit, predictors))]
    scorers = [FoldScorer(records, folds, i, metric) for i in first_enough(folds, ENOUGH_HELD_OUT, 2)]
    scorer, sizes = metric.on(Observed.of(records)), [own.size for own in scorers]
    found: list[Suggestion] = []
    for shape in islice(best_first(fit, [own for own in options if own.label not in present]), MOST_TRIED):
        losses = np.array(each(partial(_losses_on_fold, model, fit, shape), scorers))
        before, after = pooled(sizes, losses, metric)
        if after < before:
            found.append(
                Suggestion(shape.label, abs(scorer.finish(before) - scorer.finish(after)), part, metric.name)
            )
            fit.add(shape)
        if len(found) == MOST_SUGGESTIONS:
            break
    return sorted(found, key=lambda suggestion: -suggestion.gain)


def _main_effects(fit: Additive, predictors: Sequence[str]) -> Iterator[Backfitted]:
    for margin in map(fit.margin, predictors):
        if np.count_nonzero(margin.share) > 2:
            function = SMOOTH if isinstance(margin, NumberMargin) else CREDIBILITY
            yield fit.backfitting(f"{function.name}({margin.name})", [margin])


def _losses_on_fold(model: LinearFit, fit: Additive, shape: Backfitted, scorer: FoldScorer) -> list[float]:
    """Held out, without the shape and with it."""
    rows, eta = scorer.fold.fit, np.atleast_2d(fit.position.eta)
    own, likelihood = shape.take(rows), fit.position.likelihood.take(rows)
    position = likelihood.at(fit.position.beta)
    for _ in range(2):
        position, _ = take_turns([own], position, fit.dispersion)
    held = eta[:, scorer.held_rows]
    return [
        scorer.held_out(model.rate_of(values))
        for values in (held, held + own.effects[:, shape.codes[scorer.held_rows]])
    ]
