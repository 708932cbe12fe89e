import ast
import subprocess
import sys
from dataclasses import fields
from graphlib import TopologicalSorter

import pytest

from common_benchmark.models.catalog import MODEL_KINDS
from common_benchmark.protocol.schema import load_schema

from .helpers import ROOT

PACKAGE = ROOT / "src" / "common_benchmark"
LAYERS = [
    "cli",
    "workflow",
    "report",
    "analysis",
    "study",
    "running",
    "models",
    "scoring",
    "features",
    "partitions",
    "cohort",
    "sources",
    "protocol",
    "core",
]
MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix("__init__").rstrip("."): path
    for path in PACKAGE.rglob("*.py")
}


def imports_of(module):
    """The package's modules that this one imports: at its top, in a function, or for type checking."""
    path = MODULES[module]
    folder = path.parent.relative_to(PACKAGE).parts
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = [*folder[: len(folder) + 1 - node.level], *filter(None, [node.module])]
            for alias in node.names:
                submodule = ".".join([*base, alias.name])
                yield submodule if submodule in MODULES else ".".join(base)
        elif isinstance(node, ast.Import | ast.ImportFrom) and layer_of(module) != "cli":
            assert "common_benchmark" not in ast.unparse(node), f"{path}:{node.lineno}: import it relatively"


def layer_of(module):
    return module.split(".")[0]


def test_every_package_is_a_layer():
    assert {layer_of(module) for module in MODULES} - {"", "__main__"} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_run_one_way(layer):
    allowed = {"", *LAYERS[LAYERS.index(layer) :]}  # the package itself has the version
    for module in (module for module in MODULES if layer_of(module) == layer):
        for imported in imports_of(module):
            assert layer_of(imported) in allowed, f"{module} imports {imported}"


def test_no_modules_import_each_other_in_a_circle():
    # The package itself names the commands for type checkers, and loads each only on first use.
    graph = {module: set(imports_of(module)) for module in MODULES if module}
    TopologicalSorter(graph).prepare()  # raises CycleError, which names the circle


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


def test_the_schema_and_the_catalog_have_the_same_models_and_settings():
    candidate = load_schema()["$defs"]["candidate"]
    assert candidate["properties"]["model"]["enum"] == list(MODEL_KINDS)
    for rule in candidate["allOf"]:
        kind = MODEL_KINDS[rule["if"]["properties"]["model"]["const"]]
        keys = set(rule["then"]["propertyNames"]["enum"]) - {"model", "about", "tune"}
        assert keys <= {own.name.removesuffix("_") for own in fields(kind)}, kind.model
        tunable = rule["then"].get("properties", {}).get("tune", {}).get("propertyNames", {}).get("enum", [])
        assert set(tunable) <= set(candidate["properties"]["tune"]["properties"]), "tuned values go unchecked"
