"""How often `require: beats` passes a candidate that is no better, and how often one that is.

In each world one candidate predicts low and the other high, and the two have the same true score.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, stats

from common_benchmark.protocol.metric_names import MetricName
from common_benchmark.protocol.types import Evaluation, Requirement
from common_benchmark.scoring.catalog import metric_of
from common_benchmark.scoring.evidence import Evidence
from common_benchmark.scoring.metric import Observed
from common_benchmark.scoring.verdict import Verdict

SCORED = 2000
MONTH_STARTS = np.arange("2015-01", "2030-01", dtype="datetime64[M]").astype("datetime64[D]").astype(float)


@dataclass(frozen=True)
class World:
    metric: str
    outcomes: Callable  # of a generator and a number of records
    low: float
    high: float
    months: int = 0  # that are scored; train has three times as many, and at least 24
    shock: float = 0.0  # the standard deviation of what a month's records share
    persistence: float = 0.0  # of a shock from one month to the next

    def evidence(self, draw, with_train):
        train = 3 * SCORED * with_train
        if self.months:
            train = SCORED * max(3, 24 // self.months) * with_train
        y, days = self.outcomes(draw, train + SCORED), None
        if self.months:
            month = np.arange(len(y)) * self.months // SCORED
            y, days = y + self._shocks(draw, month[-1] + 1)[month], MONTH_STARTS[month]
        known = Observed(y, np.ones(len(y)))
        earlier = known.take(np.arange(train)) if train else None
        return Evidence.of(known.take(np.arange(train, len(y))), np.arange(SCORED), earlier, days)

    def _shocks(self, draw, count):
        shocks = draw.normal(0, self.shock, count)
        for month in range(1, count):
            shocks[month] = (
                self.persistence * shocks[month - 1] + (1 - self.persistence**2) ** 0.5 * shocks[month]
            )
        return shocks

    @property
    def evaluation(self):
        return Evaluation(MetricName.of(self.metric), {}, "record", ())


def pareto(index, metric="rmse"):
    mean = index / (index - 1)
    high = (
        1.3
        if metric == "rmse"
        else optimize.brentq(lambda h: 1 / h + np.log(h) - 1 / 0.7 - np.log(0.7), 1, 5)
    )
    return World(metric, lambda draw, size: draw.pareto(index, size) + 1, 0.7 * mean, high * mean)


def events(expected):
    chance = expected / SCORED

    def loss(predicted):
        return -chance * np.log(predicted) - (1 - chance) * np.log1p(-predicted)

    high = optimize.brentq(lambda own: loss(own) - loss(chance / 2), chance, 10 * chance)
    return World("log_loss", lambda draw, size: 1.0 * (draw.random(size) < chance), chance / 2, high)


def claims(expected):
    chance = expected / SCORED
    return World(
        "rmse",
        lambda draw, size: (draw.random(size) < chance) * draw.exponential(1, size),
        chance / 2,
        1.5 * chance,
    )


NORMAL = World("rmse", lambda draw, size: draw.normal(size=size), -0.3, 0.3)
COUNTS = World("rmse", lambda draw, size: 1.0 * draw.poisson(0.3, size), 0.2, 0.4)
GAMMA = World("rmse", lambda draw, size: draw.gamma(2, 0.5, size), 0.8, 1.2)
EQUAL = {
    "Pareto losses of index 1.5": pareto(1.5),
    "Pareto losses of index 2": pareto(2),
    "Pareto losses of index 2.5": pareto(2.5),
    "Pareto losses of index 1.5, by gamma deviance": pareto(1.5, "gamma_deviance"),
    "5 expected events": events(5),
    "10 expected events": events(10),
    "10 expected claims of varying size": claims(10),
    "Small monthly shocks, 12 months scored": replace(NORMAL, months=12, shock=0.1),
    "Large monthly shocks, 12 months scored": replace(NORMAL, months=12, shock=0.3),
    "Small monthly shocks, 6 months scored": replace(NORMAL, months=6, shock=0.08),
    "Large monthly shocks, 3 months scored": replace(NORMAL, months=3, shock=0.3),
    "Normal": NORMAL,
}
ONLY_WITH_TRAIN = {
    "Large monthly shocks, 1 month scored": replace(NORMAL, months=1, shock=0.3),
    "Monthly shocks that last, 12 months scored": replace(NORMAL, months=12, shock=0.3, persistence=0.5),
}
LIGHT = {
    "Normal": NORMAL,
    "Counts": COUNTS,
    "Gamma": GAMMA,
    "Normal, 12 months with no shocks": replace(NORMAL, months=12),
}


def passes(world, with_train=True, runs=2000, lead=0.0):
    """The share of runs in which the low candidate passes: by the gate, and by a plain paired t-test.

    With `lead`, it is truly better, by that many standard errors.
    """
    draw, evaluation = np.random.default_rng(2027), world.evaluation
    metric = metric_of(evaluation.primary, evaluation)
    closer = lead * world.outcomes(draw, 10**6).std() / SCORED**0.5 if lead else 0
    predictions = {"low": np.full(SCORED, world.low + closer), "high": np.full(SCORED, world.high + closer)}
    by_gate = by_t_test = 0
    for _ in range(runs):
        evidence = world.evidence(draw, with_train)
        by_gate += (
            Verdict(evaluation, evidence, predictions).check(Requirement("low", beats="high"), None)[0].met
        )
        low, high = (metric.on(evidence.observed).losses(own) for own in predictions.values())
        gains = high - low
        by_t_test += gains.mean() > stats.t.ppf(0.975, SCORED - 1) * gains.std(ddof=1) / SCORED**0.5
    return by_gate / runs, by_t_test / runs


def print_gate_rows():
    print("The gate passes an equal candidate: with train | with no train | by a paired t-test")
    for name, world in (EQUAL | ONLY_WITH_TRAIN).items():
        by_gate, by_t_test = passes(world)
        alone = f"{passes(world, with_train=False)[0]:.1%}" if name in EQUAL else ""
        print(f"{name}: {by_gate:.1%} | {alone} | {by_t_test:.1%}")
    print("It passes a better one, on light tails")
    for name, world in LIGHT.items():
        (by_gate, by_t_test), (alone, _) = (passes(world, train, lead=2.8) for train in (True, False))
        print(f"{name}: {by_gate:.1%} | {alone:.1%} | {by_t_test:.1%}")
