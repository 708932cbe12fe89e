"""Every kind of candidate under every family, on awkward shapes, beside the plain libraries."""

from dataclasses import replace

import numpy as np
import pytest

from .battery import ours
from .battery.plain import Plain, score
from .battery.shapes import CLASS_FAMILIES, FAMILIES, SHAPES, generate

# Each shape under one family, and each family at least once. `make defaults` crosses them all.
CASES = [
    ("rating_cells", "poisson"),
    ("many_levels", "gaussian"),
    ("idle_levels", "gamma"),
    ("rare_flags", "binomial"),
    ("heavy_tails", "tweedie"),
    ("wild_exposures", "poisson"),
    ("wild_weights", "gaussian"),
    ("blanks", "multinomial"),
    ("wide_ranges", "gamma"),
    ("few_records", "binomial"),
    ("clean_interactions", "gaussian"),
    ("slopes_by_level", "negative_binomial"),
    ("blanks", "inverse_gaussian"),
    ("panel", "gaussian"),
]
# On one small split. Over several, `make defaults` holds the trees to 1%.
MARGIN, MARGIN_ON_FEW = 1.02, 1.1


def test_the_cases_cover_every_shape_and_family():
    assert {shape for shape, _ in CASES} == set(SHAPES) and {family for _, family in CASES} == set(FAMILIES)


@pytest.mark.parametrize(("shape", "family"), CASES)
def test_learns_the_signal_matches_the_total_and_keeps_up(tmp_path, shape, family):
    problem = generate(shape, family, train=2000, validation=3000, seed=1)
    found, plain = ours.predictions(tmp_path, problem), Plain(problem)
    scores = {name: score(problem, predicted) for name, predicted in found.items()}
    nothing, truth = scores.pop("baseline"), score(problem, problem.truth)
    for name, own in scores.items():
        least = 0 if shape == "few_records" else 0.25  # the share of what there is to learn
        assert (nothing - own) / (nothing - truth) > least, name

    train = problem.table[problem.table.is_train]
    outcomes = np.eye(train.y.max() + 1)[train.y] if family in CLASS_FAMILIES else train.y
    for name in set(ours.TREES) & set(found):
        np.testing.assert_allclose(
            train.weight @ found[name][train.index], train.weight @ outcomes, rtol=1e-6
        )

    peers = {"glm": plain.linear, "lasso": plain.linear, "gam": plain.linear}
    peers |= {"tree": plain.tree, "forest": lambda: plain.forest(50), "boosting": plain.boosting}
    for name in peers.keys() & scores.keys():
        margin = MARGIN_ON_FEW if shape == "few_records" else MARGIN
        assert scores[name] < margin * min(score(problem, theirs) for theirs in peers[name]()), name


@pytest.mark.parametrize("family", FAMILIES)
def test_the_same_model_in_any_unit(tmp_path, family):
    problem = generate("blanks", family, train=600, validation=200, seed=2)
    is_amount = family in ("gaussian", "gamma", "tweedie", "inverse_gaussian")
    table, unit = problem.table, 1e-6 if is_amount else 1
    rescaled = table.assign(x=table.x * 1e9, z=table.z * 1e-9, y=table.y * unit, weight=table.weight * 1000)
    # The search's criterion counts the weights as records, and the elastic net's mix has a unit, as in R.
    models = [name for name in ours.candidates_for(problem, None) if name not in ("search", "elastic_net")]
    usual = ours.predictions(tmp_path / "usual", problem, models)
    other = ours.predictions(tmp_path / "other", replace(problem, table=rescaled), models)
    for name in models:
        np.testing.assert_allclose(other[name] / unit, usual[name], rtol=1e-3, err_msg=name)
