"""Choose pairs one at a time, by what each adds to the marginal likelihood."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice

import numpy as np

from ...core.parallel import each
from .backfitted import Backfitted, Working
from .fitting import Additive

MOST_PREDICTORS = 16  # those with the largest effects of their own are tried in pairs
MOST_PAIR_CELLS = 5000
LEAST_EVIDENCE = 3.0  # in log marginal likelihood, beyond what the best of so many would show by chance


def pairs_among(fit: Additive, predictors: Sequence[str]) -> list[Backfitted]:
    margins = [margin for name in predictors if np.count_nonzero((margin := fit.pair_margin(name)).share) > 1]
    return [
        fit.backfitting(f"smooth({first.name}, {second.name})", (first, second))
        for first, second in combinations(margins, 2)
        if first.count * second.count <= MOST_PAIR_CELLS
    ]


def strongest(fit: Additive, predictors: Sequence[str]) -> list[str]:
    """In their own order."""
    if len(predictors) <= MOST_PREDICTORS:
        return list(predictors)
    eta, spread = np.atleast_2d(fit.position.eta), {}
    eta = eta - (eta @ fit.weight)[:, None]
    for name in predictors:
        margin = fit.margin(name)
        sums = np.array([np.bincount(margin.codes, fit.weight * row, margin.count) for row in eta])
        spread[name] = (sums**2 / (margin.share + 1e-300)).sum() - margin.count * (
            eta**2 @ fit.weight
        ).sum() / eta.shape[1]
    chosen = sorted(predictors, key=lambda name: -spread[name])[:MOST_PREDICTORS]
    return [name for name in predictors if name in chosen]


def best_first(fit: Additive, options: Sequence[Backfitted]) -> Iterator[Backfitted]:
    """While there is evidence for any. The caller may add each to the fit before it asks for the next."""
    working, least = Working.at(fit.position, fit.dispersion), LEAST_EVIDENCE + np.log(max(len(options), 1))

    def first_evidence(shape: Backfitted) -> float:
        shape.measure(working)
        return shape.evidence(working)

    evidence = dict(zip(options, each(first_evidence, options), strict=True))
    fresh = set(options)
    while evidence:
        leader = max(evidence, key=evidence.__getitem__)
        if evidence[leader] < least:
            return
        if leader not in fresh:  # evidence seldom grows, so only the leader's is found anew
            evidence[leader] = leader.evidence(working)
            fresh.add(leader)
            continue
        del evidence[leader]
        yield leader
        working, fresh = Working.at(fit.position, fit.dispersion), set()


def add_pairs(fit: Additive, predictors: Sequence[str], most: int) -> bool:
    """Says whether any earned a place."""
    if not most:
        return False
    before = len(fit.backfitted)
    for pair in islice(best_first(fit, pairs_among(fit, strongest(fit, predictors))), most):
        fit.add(pair)
    if has_more := len(fit.backfitted) > before:
        fit.settle()
    return has_more
