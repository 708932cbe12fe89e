import ast
import subprocess
import sys

import pytest

from .helpers import ROOT

PACKAGE = ROOT / "src" / "common_benchmark"
LAYERS = [
    "cli",
    "workflow",
    "report",
    "analysis",
    "models",
    "scoring",
    "features",
    "partitions",
    "cohort",
    "protocol",
]


def test_every_package_is_a_layer():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_run_one_way(layer):
    for path in (PACKAGE / layer).glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level == 2 and node.module:
                assert node.module.split(".")[0] in LAYERS[LAYERS.index(layer) + 1 :], f"{path}:{node.lineno}"
            elif isinstance(node, ast.Import | ast.ImportFrom) and layer != "cli":
                assert "common_benchmark" not in ast.unparse(node), f"{path}:{node.lineno}"


def loaded_by(*arguments):
    script = "import sys; from common_benchmark.cli.main import run; run(sys.argv[1:]); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script, *map(str, arguments)], capture_output=True, text=True, check=True
    )
    return set(done.stdout.splitlines()[-1].split())


def test_light_commands_load_no_heavy_library(study):
    heavy = {"pandas", "scipy", "sklearn", "lightgbm", "statsmodels", "matplotlib"}
    own = study(candidates={"boosted": {"model": "boosting"}})
    assert not loaded_by("--help") & (heavy | {"numpy", "duckdb", "rich", "jsonschema"})
    assert not (loaded_by("validate", own.path) | loaded_by("split", own.path)) & heavy
    own.compare()
    assert not loaded_by("compare", own.path) & (heavy - {"scipy"})
