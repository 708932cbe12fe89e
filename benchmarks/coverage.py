"""Whether the 95% intervals keep their promise, in seeded simulations. Run by `make coverage`."""

import numpy as np

from common_benchmark.protocol.metric_names import MetricName
from common_benchmark.protocol.types import Evaluation
from common_benchmark.scoring.catalog import METRICS
from common_benchmark.scoring.evidence import Evidence
from common_benchmark.scoring.intervals import pairing_of
from common_benchmark.scoring.metric import Observed
from common_benchmark.scoring.verdict import Verdict

from .gate import print_gate_rows
from .redrawing import resample_coverage
from .sound import print_false_alarms

CLUSTERS = 200


def simulate(draw, metric, clusters, tail=0.0, candidates=2, equal=False):
    """Clusters of 1 to 9 records share an effect that no candidate knows, and each candidate's error."""
    cluster = np.repeat(np.arange(clusters), draw.integers(1, 10, clusters))
    known = draw.normal(0, 0.5, len(cluster))
    truth = known + draw.normal(0, 0.5, clusters)[cluster]
    guesses = [
        known + draw.normal(0, 0.3 + 0.1 * i * (not equal), clusters)[cluster] for i in range(candidates)
    ]
    if metric in ("auc", "pr_auc", "ks", "log_loss", "sensitivity", "precision"):
        y, guesses = (
            draw.random(len(truth)) < 1 / (1 + np.exp(-2 * truth)),
            [1 / (1 + np.exp(-2 * g)) for g in guesses],
        )
    elif tail:
        y, guesses = np.exp(truth + draw.normal(-(tail**2) / 2, tail, len(truth))), np.exp(guesses)
    elif metric in ("poisson_deviance", "gini"):
        y, guesses = draw.poisson(np.exp(truth)), np.exp(guesses)
    else:
        y = truth + draw.normal(0, 0.5, len(truth))
    return Observed(1.0 * y, np.ones(len(y))), cluster, list(guesses)


def coverage(metric, runs=2000, clusters=CLUSTERS, tail=0.0, by_record=False):
    draw, rule = np.random.default_rng(2025), METRICS[metric]()
    observed, _, (first, second) = simulate(draw, metric, 300_000, tail)
    truth = (rule.on(observed).score(second) - rule.on(observed).score(first)) * (
        -1 if rule.higher_is_better else 1
    )
    hits = 0
    for _ in range(runs):
        observed, cluster, (first, second) = simulate(draw, metric, clusters, tail)
        pairing = pairing_of(
            rule.on(observed), Evidence.of(observed, np.arange(len(cluster)) if by_record else cluster)
        )
        interval = pairing.gap(second, first)
        hits += interval.holds(truth)
    return hits / runs


def stays_tied(runs=2000):
    """Ten equally good candidates: how often a given one is tied with whichever scores best."""
    draw, evaluation, hits = (
        np.random.default_rng(2025),
        Evaluation(MetricName.of("rmse"), {}, "record", ()),
        0,
    )
    for _ in range(runs):
        observed, cluster, guesses = simulate(draw, "rmse", CLUSTERS, candidates=10, equal=True)
        verdict = Verdict(
            evaluation, Evidence.of(observed, cluster), dict(zip("abcdefghij", guesses, strict=True))
        )
        hits += verdict.difference("a", verdict.best).holds(0)
    return hits / runs


if __name__ == "__main__":
    print_gate_rows()
    for name in (
        "rmse",
        "mae",
        "r2",
        "poisson_deviance",
        "gini",
        "log_loss",
        "auc",
        "pr_auc",
        "ks",
        "sensitivity",
        "precision",
    ):
        print(f"{name}, {CLUSTERS} clusters: {coverage(name):.1%}")
    print(f"true best stays tied among ten equals: {stays_tied():.1%}")
    print(f"rmse, clusters ignored: {coverage('rmse', by_record=True):.1%}")
    print(f"rmse, 10 clusters: {coverage('rmse', clusters=10):.1%}")
    for name in ("rmse", "gamma_deviance"):
        print(f"{name}, lognormal losses with sigma 2: {coverage(name, tail=2):.1%}")
    for keeps_sides, way in ((False, "dealt again"), (True, "on their own sides")):
        print(f"resample, with the records {way}: {resample_coverage(keeps_sides):.1%}")
    print_false_alarms()
