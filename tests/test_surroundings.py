"""The user's machine and settings change no result: zones, pipes, terminals, Matplotlib, line ends."""

import os
import subprocess
import sys

import pandas as pd
import pytest

from common_benchmark.core import libraries
from common_benchmark.core.failure import Failure

from .helpers import COMMAND, needs_posix, policies, process


def test_the_time_zone_changes_no_value(study):
    table = policies(50).assign(seen="2024-01-01 23:30:00+01:00")
    sql = {"hour": "hour(seen)", "stamp": "epoch(seen::timestamp)", "day": "day(date_trunc('day', seen))"}
    own = study(table, predictors={name: {"type": "number", "sql": text} for name, text in sql.items()})
    own.ok("split")
    for zone in ("Asia/Tokyo", "America/Lima"):
        folder = own.folder / zone[:4]
        assert process("export", folder, own.path, env=os.environ | {"TZ": zone}).code == 0
        first = pd.read_csv(folder / "train.csv").iloc[0]
        assert [first.hour, first.stamp, first.day] == [22, pd.Timestamp("2024-01-01 22:30").timestamp(), 1]


@pytest.mark.parametrize("form", [(), ("--json",)])
def test_a_reader_that_leaves_early_is_a_quiet_end(study, form):
    own = study(policies(20000))
    own.ok("split")
    command = [*COMMAND, "predict", own.folder / "data.csv", own.path, "--candidate", "glm", *form]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as running:
        running.stdout.readline()
        running.stdout.close()
        assert b"Error" not in running.stderr.read() and running.wait() == 0


def test_matplotlib_settings_do_not_reach_the_report(study):
    own = study()
    own.ok("split")
    assert process("report", own.path).code == 0
    plain = (own.results / "report.html").read_text(encoding="utf-8")
    settings = own.write("text.usetex: True\nlines.linewidth: 9\nfont.family: nonesuch\n", "matplotlibrc")
    theirs = {"MPLBACKEND": "module://matplotlib_inline.backend_inline", "MATPLOTLIBRC": str(settings)}
    assert process("report", own.path, "--no-cache", env=os.environ | theirs).code == 0
    page = (own.results / "report.html").read_text(encoding="utf-8")
    assert page.count("<svg") == plain.count("<svg") > 0 and "stroke-width: 9" not in page


@needs_posix("a pseudo-terminal")
def test_escapes_in_a_level_reach_a_file_and_not_a_terminal(study):
    table = policies()
    own = study(table.assign(region=table.region.replace({"west": "w\x1b[2J"})))
    own.ok("split")
    arguments = ["explain", "glm", str(own.path), "--format", "csv"]
    assert "w\x1b[2J" in process(*arguments).out
    screen, terminal = os.openpty()
    subprocess.run([*COMMAND, *arguments], stdout=terminal, check=True)
    shown = os.read(screen, 100_000)
    os.close(screen), os.close(terminal)
    assert b"[2J" in shown and b"\x1b[2J" not in shown


@pytest.mark.parametrize(
    ("system", "error", "said"),
    [
        ("win32", ImportError("DLL load failed while importing x"), "Visual C++"),
        ("win32", FileNotFoundError("Could not find module lib_lightgbm.dll"), "Visual C++"),
        ("darwin", OSError("libomp.dylib"), "brew install libomp"),
        ("linux", OSError("libgomp.so.1"), "libgomp1"),
    ],
)
def test_advice_on_a_missing_library_fits_the_system(monkeypatch, system, error, said):
    def fail(name):
        raise error

    monkeypatch.setattr(libraries, "import_module", fail)
    with monkeypatch.context() as patch, pytest.raises(Failure) as raised:
        patch.setattr(sys, "platform", system)
        libraries.load("not_yet_imported")
    assert said in str(raised.value)
