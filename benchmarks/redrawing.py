"""Whether the interval of `resample` holds the true difference between two ways of fitting."""

import numpy as np

from common_benchmark.partitions.redraws import dealt_again, thinned
from common_benchmark.partitions.resample import NO_FOLDS, Resample
from common_benchmark.partitions.units import Units
from common_benchmark.protocol.types import Partitions
from common_benchmark.study.rounds import Round, Rounds

RECORDS, SCORED, WIDTH = 400, 100, 12
SLOPES = np.append([1.0, 0.5], np.full(WIDTH - 2, 0.07))


class Singles(Units):
    """Records that are each a unit, with no file behind them."""

    def __init__(self, seed):
        self.settings, self.hashes = Partitions("random", seed=seed), np.arange(RECORDS)
        self.of_record = self.hashes


def true_gap(fitted_on):
    """Least squares on p normal predictors has an expected squared error of s² (1 + p / (n - p - 1))."""

    def error(count):
        return (1 + SLOPES[count:] @ SLOPES[count:]) * (1 + count / (fitted_on - count - 1))

    return error(2) - error(WIDTH)


def resample_coverage(keeps_sides, runs=1000, repeats=10):
    draw, rows, hits = np.random.default_rng(2027), np.arange(RECORDS), 0
    for run in range(runs):
        x = draw.normal(size=(RECORDS, WIDTH))
        y = x @ SLOPES + draw.normal(size=RECORDS)
        if keeps_sides:
            redraws = thinned(Resample(rows[SCORED:], NO_FOLDS, rows[:SCORED]), rows, run, repeats)
        else:
            redraws = dealt_again(Singles(run), rows, rows < SCORED, 2, repeats)
        rounds = []
        for own in redraws.resamples:
            fits = {
                name: np.linalg.lstsq(x[own.fit, :count], y[own.fit])[0]
                for name, count in (("few", 2), ("all", WIDTH))
            }
            scores = {
                name: np.mean((y[own.score] - x[own.score, : len(fit)] @ fit) ** 2)
                for name, fit in fits.items()
            }
            rounds.append(Round("", len(own.fit), len(own.score), min(scores, key=scores.get), scores))
        found = Rounds("resample", rounds, False, redraws.overlap)
        few, every = (own.difference for own in found.summaries())
        truth = true_gap(rounds[0].fitted_on)
        hits += few.holds(truth) if found.best == "all" else every.holds(-truth)
    return hits / runs
