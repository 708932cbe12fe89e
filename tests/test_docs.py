"""The manual says what the product does."""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer
import yaml

from common_benchmark.cli.commands import app
from common_benchmark.cohort.sql_writer import FUNCTIONS as SQL_FUNCTIONS
from common_benchmark.features.functions.catalog import FUNCTIONS
from common_benchmark.protocol.schema import load_schema
from common_benchmark.scoring.catalog import METRICS

from .helpers import RANDOM, ROOT, cli, needs_posix, policies, process

ON_PATH = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
COMMANDS = typer.main.get_command(app).commands


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


@pytest.fixture
def samples(tmp_path):
    for name in ("protocols", "sample_data"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("*.lock", "*.results"))
    return tmp_path


WORKED = [
    ("tutorial.md", "protocols/tutorial", slice(1, None), 10),
    ("tutorial.md", "example", slice(1), 2),
    ("rate-review.md", "protocols/rate-review", slice(None), 8),
    ("validation.md", "protocols/referral", slice(None), 5),
]


@pytest.mark.parametrize(("name", "place", "blocks", "count"), WORKED)
def test_printed_output_is_real(samples, name, place, blocks, count):
    shown = re.findall(r"```console\n(.*?)```", page(name), re.DOTALL)[blocks]
    steps, folder = [step for block in shown for step in block.split("$ ")[1:]], samples / place
    assert len(steps) == count
    if place == "example":
        folder.mkdir()
        assert process("init", "--example", cwd=folder).code == 0
    for command, _, expected in (step.partition("\n") for step in steps):
        program, *arguments = shlex.split(command)
        if program in ("cat", "grep"):  # which Windows lacks
            lines = (folder / arguments.pop()).read_text(encoding="utf-8").splitlines(True)
            printed = "".join(line for line in lines if all(word in line for word in arguments))
        else:
            done = process(*arguments, cwd=folder)
            printed = (done.out + done.err).replace(os.sep, "/")
        leeway = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE  # Windows wraps a column sooner
        assert doctest.OutputChecker().check_output(expected, printed, leeway), printed


def test_tutorial_has_the_right_answers():
    text = " ".join(page("tutorial.md").split())
    sizes = ["train 8 4", "validation 4 2", "test 4 2", "train 12 4", "validation 15 5", "test 9 3"]
    for answer in [
        "outcome complete 1 4",
        "telemetry 1 made missing",
        *sizes,
        "glm 22.3607",
        "penalized 15.8114",
        "ensemble 12.2474",
    ]:
        assert answer in text


def test_readme_shows_the_demo(samples):
    protocol, readme = (
        samples / "protocols" / "renewals.yaml",
        " ".join((ROOT / "README.md").read_text(encoding="utf-8").split()),
    )
    assert cli("split", protocol).code == 0
    done = cli("compare", protocol)
    assert done.code == 0 and done.out.splitlines()[0] in readme
    assert re.search(r"glm [\d,.]+", done.text)[0] in readme


def test_samples_are_sound(samples):
    subprocess.run(
        [sys.executable, ROOT / "sample_data" / "make_renewals.py", samples / "again.csv"], check=True
    )
    assert (samples / "again.csv").read_text() == (ROOT / "sample_data" / "renewals.csv").read_text()
    for name in ("renewals", "rand-health"):
        assert [
            cli(command, samples / "protocols" / f"{name}.yaml").code
            for command in ("split", "audit", "compare")
        ] == [0] * 3


def test_python_example_runs(samples):
    example = re.search(r"```python\n(.*?)```", page("commands.md"), re.DOTALL)[1]
    assert (
        "region[town]"
        in subprocess.run(
            [sys.executable, "-c", example], cwd=samples, capture_output=True, text=True, check=True
        ).stdout
    )


def described_keys(schema):
    for key, value in schema.items():
        if key == "properties":
            yield from ((name, own["description"]) for name, own in value.items() if "description" in own)
        if isinstance(value, dict):
            yield from described_keys(value)


def test_reference_has_every_key_and_no_other():
    rows = re.findall(
        r"^\| `(?:\w+\.)?(\w+)` \| .*? \| (.*?)(?: Default: `[^`]*`\.)?(?: \*\*Required\.\*\*)? \|$",
        page("protocol.md"),
        re.MULTILINE,
    )
    bounds = {("min", "The lowest acceptable score."), ("max", "The highest acceptable score.")}
    assert set(rows) == set(described_keys(load_schema())) - bounds


def test_every_metric_and_function_is_documented():
    sql = [name for name in SQL_FUNCTIONS if not name.startswith("to_")]  # those are how intervals are parsed
    for names, where in ((METRICS, "verdicts.md"), (FUNCTIONS, "models.md"), (sql, "data.md")):
        assert [name for name in names if not re.search(f"`{name}[`(]", page(where))] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_an_example_and_its_options_documented(name):
    shown = cli(name, "--help").out
    assert f"Example: benchmark {name}" in shown and f"| `{name}" in page("commands.md")
    assert [option for option in re.findall(r"--[a-z-]+", shown) if option not in page("commands.md")] == []


def test_links_lead_somewhere():
    for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\(([^)#]+)[^)]*\)", path.read_text(encoding="utf-8")):
            assert (path.parent / target).exists(), f"{path.name}: {target}"


def test_the_version_is_in_the_changelog():
    assert cli("--version").out.split()[1] in (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")


@needs_posix("bash")
def test_completion():
    asking = {"_BENCHMARK_COMPLETE": "complete_bash", "COMP_WORDS": "benchmark ex", "COMP_CWORD": "1"}
    assert subprocess.run(
        "benchmark", env=ON_PATH | asking, capture_output=True, text=True
    ).stdout.split() == ["extract", "explore", "explain", "export"]


FIT = """
import sys, numpy, pandas
train, *new = (pandas.read_csv(f"{sys.argv[1]}/{name}.csv") for name in ("train", "validation", "test"))
new = pandas.concat(new)
new["prediction"] = numpy.polyval(numpy.polyfit(train.x, train.y, DEGREE), new.x)
new[["id", "prediction"]].to_csv(f"{sys.argv[1]}/challenger.csv", index=False)
"""


@needs_posix("sh")
def test_gate_through_a_refresh(study):
    every = policies(1600).assign(premium=lambda d: 10 + 0.2 * d.x)
    own = study(every[:1200], partitions=RANDOM, evaluation=None, candidates=None)
    sections = re.search(r"<!-- gate -->\n```yaml\n(.*?)```", page("ci.md"), re.DOTALL)[1]
    own.path.write_text(own.path.read_text() + sections)

    def gate(degree, *reason):
        fit = own.write(f"#!{sys.executable}" + FIT.replace("DEGREE", str(degree)), "fit.py")
        fit.chmod(0o755)
        return subprocess.run(
            ["sh", ROOT / "docs" / "gate.sh", own.path, fit, *reason], env=ON_PATH, capture_output=True
        ).returncode

    assert gate(1) == 0
    own.write(every)
    assert [gate(1), gate(1, "second quarter"), gate(0), gate("broken")] == [3, 0, 1, 4]
    assert (
        yaml.safe_load(own.path.read_text())["candidates"]["challenger"]["lock"]
        == own.ok("split")["fingerprint"]
    )


def test_wheel_works_outside_the_checkout(samples):
    pytest.importorskip("hatchling")
    target = samples / "installed"
    subprocess.run(
        [
            sys.executable,
            "-m",
            "pip",
            "install",
            "--quiet",
            "--no-deps",
            "--no-build-isolation",
            "--target",
            target,
            ROOT,
        ],
        check=True,
        capture_output=True,
    )
    script = (
        "import sys, common_benchmark as b; b.split(sys.argv[1]); b.write_report(sys.argv[1]); "
        "b.init(example=True); print(b.__file__)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, "protocols/tutorial/metric.yaml"],
        cwd=samples,
        env=os.environ | {"PYTHONPATH": str(target)},
        capture_output=True,
        text=True,
    )
    assert done.stdout.startswith(str(target)), done.stderr
