import os
from functools import partial

import pytest

from .helpers import Study

os.environ["BENCHMARK_DEBUG"] = "1"
os.environ["COLUMNS"] = "80"


@pytest.fixture
def study(tmp_path):
    return partial(Study, tmp_path)
