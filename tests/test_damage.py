import pytest

from .damage import files, try_one


def test_undamaged_study_runs(study):
    own = study()
    for name, text in files().items():
        own.write(text, name)
    assert own.compare()["selected"]


@pytest.mark.parametrize("first", range(0, 300, 50))
def test_random_damage_gives_no_traceback(study, first):
    own, clean = study(), files()
    codes = {try_one(seed, own, clean) for seed in range(first, first + 50)}
    assert {0, 2} <= codes <= {0, 1, 2, 4}
