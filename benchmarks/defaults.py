"""Default trees, forests and boosting beside scikit-learn and LightGBM, and the gam beside the plain GLM.

Run by `make defaults`.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tests.battery import ours
from tests.battery.plain import Plain, score
from tests.battery.public import as_problem, public_tables
from tests.battery.shapes import SHAPES, TREE_FAMILIES, generate

MARGINS = dict.fromkeys(ours.TREES, 0.01) | {"gam": 0.005}
SCORED_RECORDS, MOST_SPLITS = 2000, 12  # small data is split again until this many records are scored


def excess(models, make_problem):
    """By how much each model's mean score is worse than that of the peer's best setting."""
    own, theirs, scored = {model: [] for model in models}, {model: [] for model in models}, 0
    for seed in range(MOST_SPLITS):
        problem = make_problem(seed=seed)
        with TemporaryDirectory() as folder:
            found, plain = (
                ours.on_validation(folder, problem, [*models, *["plain"] * ("gam" in models)]),
                Plain(problem),
            )
        for model in models:
            own[model].append(score(problem, found[model]))
            peers = [found["plain"]] if model == "gam" else getattr(plain, model)()
            theirs[model].append([score(problem, predicted) for predicted in peers])
        scored += (~problem.table.is_train).sum() * (0.1 if problem.table.is_train.sum() < 200 else 1)
        if scored >= SCORED_RECORDS:
            break
    return [np.mean(own[model]) / np.mean(theirs[model], axis=0).min() - 1 for model in models]


def problems(folder, every_family):
    for name, table, described in public_tables(folder):
        yield name, described.family, partial(as_problem, table, described)
    for position, shape in enumerate(SHAPES):
        for family in TREE_FAMILIES if every_family else TREE_FAMILIES[position % 3 :: 3]:
            yield shape.replace("_", " "), family, partial(generate, shape, family)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(), help="a folder with more public data sets")
    parser.add_argument("--models", nargs="+", choices=MARGINS, default=list(MARGINS))
    parser.add_argument("--every-family", action="store_true", help="six for each generated shape, not two")
    given = parser.parse_args()
    names, families, makers = zip(*problems(given.data, given.every_family), strict=True)
    print("| data | family |", " | ".join(given.models), "|\n|---|---|" + "---:|" * len(given.models))
    worst = np.full(len(given.models), -np.inf)
    with ProcessPoolExecutor() as pool:
        results = pool.map(partial(excess, given.models), makers)
        for name, family, found in zip(names, families, results, strict=True):
            print(f"| {name} | {family} |", " | ".join(f"{own:+.1%}" for own in found), "|", flush=True)
            worst = np.maximum(worst, found)
    print(f"| the worst of {len(names)} | |", " | ".join(f"{own:+.1%}" for own in worst), "|")
    return int(not all(own <= MARGINS[model] for model, own in zip(given.models, worst, strict=True)))


if __name__ == "__main__":
    raise SystemExit(main())
