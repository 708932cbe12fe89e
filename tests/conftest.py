import os
from functools import partial

import pytest

from .helpers import Study

os.environ["BENCHMARK_DEBUG"] = "1"
os.environ["COLUMNS"] = "80"
if paths := os.environ.get("PYTHONPATH"):  # some commands run in another folder
    os.environ["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, paths.split(os.pathsep)))


@pytest.fixture
def study(tmp_path):
    return partial(Study, tmp_path)
