"""Kills, a full disk, runs at once, and a real Dask cluster on loopback."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pandas as pd
import pytest

from .helpers import COMMAND, RANDOM, free_port, needs_posix, policies, process

# Runs a command, and dies for real just before its n-th step that makes a write last.
DYING = """
import os, sys
from common_benchmark.cli.main import run
left = int(sys.argv[1])
def mortal(function):
    def call(*arguments):
        global left
        left -= function is not real_replace or ".lock" in str(arguments[0])
        if left < 0:
            os._exit(9)
        return function(*arguments)
    return call
real_replace = os.replace
os.fsync, os.replace = mortal(os.fsync), mortal(os.replace)
sys.exit(run(sys.argv[2:]))
"""


def deaths(own, *command):
    """Yield after killing the command at each step in turn, from the same lock each time."""
    shutil.copytree(own.lock, saved := own.folder / "saved")
    for step in count():
        shutil.rmtree(own.lock)
        shutil.copytree(saved, own.lock)
        done = subprocess.run(
            [sys.executable, "-c", DYING, str(step), *command, own.path], capture_output=True
        )
        if done.returncode != 9:
            assert done.returncode == 0 and step > 3
            return
        yield done


def events(own):
    return [json.loads(line)["event"] for line in (own.lock / "ledger.jsonl").read_text().splitlines()]


def test_kill_leaves_the_old_lock_or_the_new(study):
    own = study(policies()[:300], partitions=RANDOM | {"group": "holder"})
    own.ok("split")
    own.write(policies())
    seen = set()
    for _ in deaths(own, "split", "--relock", "grown"):
        checked = own.run("split", "--check")
        seen.add(checked.code)
        assert checked.code == 0 or "records changed from 300 to 600" in checked.text
        own.ok("split", "--relock", "grown")
        assert own.ok("final")["look"] == 1
        assert events(own) == ["lock", "lock", "look", "result"] and len(own.partitions()) == 600
    assert seen == {0, 3}


def test_kill_loses_no_look(study):
    own = study(candidates={"glm": {"model": "glm"}, "small": {"model": "glm", "formula": "x"}})
    own.compare()
    seen = set()
    for died in deaths(own, "final"):
        assert not died.stdout
        seen.add(own.ok("compare")["look"])
        assert own.ok("final")["look"] == 1
        own.refused("final", "--also", "small", code=3)
    assert seen == {0, 1}


def with_room(size):
    import resource

    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


@needs_posix("a limit on the size of files")
def test_full_disk_leaves_the_lock_whole(study):
    table = "id,x,y\n" + "".join(f"{i},{i % 7},{i % 5}\n" for i in range(60))
    own = study(table, predictors={"x": "number"}, partitions=RANDOM)
    own.ok("split")
    before = sorted(path.name for path in own.lock.iterdir())
    failed = process("final", own.path, **with_room(2500))  # room for the look, and not for its result
    assert failed.code == 2 and "cannot write the lock" in failed.text and not failed.out
    assert events(own) == ["lock", "look"]
    own.edit(partitions=RANDOM | {"seed": 3})
    assert process("split", "--relock", "why", own.path, **with_room(900)).code == 2
    assert sorted(path.name for path in own.lock.iterdir() if path.suffix != ".zip") == before
    assert own.edit(partitions=RANDOM).ok("final")["look"] == 1


def at_once(*commands):
    with ThreadPoolExecutor(len(commands)) as pool:
        return list(pool.map(lambda command: process(*command), commands))


def test_runs_at_once_do_not_mix(study):
    own = study(
        candidates={
            name: {"model": "glm", "formula": formula}
            for name, formula in {"glm": ".", "a": "x", "b": "z"}.items()
        }
    )
    assert [done.code for done in at_once(*[["split", own.path]] * 4)] == [0] * 4
    assert [done.code for done in at_once(*[["compare", own.path]] * 3)] == [0] * 3
    assert sorted(
        done.code for done in at_once(*(["final", "--also", name, own.path] for name in ("a", "b", "glm")))
    ) == [0, 3, 3]
    assert events(own) == ["lock", "look", "result"]


# An estimator that notes each fit, and can kill the process that fits it, once.
WITNESS = """
import os, pathlib
class Witness:
    def __init__(self, folder, name): self.folder, self.name = pathlib.Path(folder), name
    def fit(self, x, y):
        with (self.folder / "fits").open("a") as file: file.write(self.name)
        if (self.folder / f"kill-{self.name}").exists():
            (self.folder / f"kill-{self.name}").unlink()
            os._exit(9)
        self.mean = y.mean()
    def predict(self, x): return self.mean + x[:, 0]
"""


def witnessed(study, names, **others):
    own = study()
    own.write(WITNESS, "witness.py")
    models = {
        name: {
            "model": "python",
            "estimator": "witness:Witness",
            "params": {"folder": str(own.folder), "name": name},
        }
        for name in names
    }
    own.edit(candidates=models | others).ok("split")
    return own


def test_cache_refits_only_what_it_must(study):
    def fits(*options):
        log = own.write("", "fits")
        process("compare", "--allow-code", "--jobs", 1, *options, own.path)
        return log.read_text()

    own = witnessed(study, "abc", mix={"model": "blend", "of": ["a", "b"]})
    own.write("", "kill-b")
    assert [fits(), fits(), fits(), fits("--no-cache")] == ["ab", "bc", "", "abc"]
    expected = own.predictions()
    own.sections["candidates"]["b"]["params"]["name"] = "B"
    own.edit()
    assert fits() == "B"
    for number, entry in enumerate((own.results / "cache").iterdir()):
        content = bytearray(entry.read_bytes())
        content[len(content) // 3] ^= 0xFF
        entry.write_bytes(content[: len(content) // 2] if number % 2 else content)
    assert fits() == "aBc"
    assert own.predictions().equals(expected)


def test_cluster_gives_the_same_scores_also_when_a_worker_dies(study, tmp_path):
    distributed = pytest.importorskip("distributed")
    own = witnessed(
        study,
        "a",
        lasso={"model": "lasso"},
        boosted={"model": "boosting"},
        forest={"model": "forest", "trees": 20},
        grid={"model": "elastic_net", "tune": {"alpha": [0.3, 0.7]}},
        pruned={"model": "tree"},
    )
    assert process("compare", "--allow-code", "--no-cache", own.path).code == 0
    expected, address = own.predictions(), f"tcp://127.0.0.1:{free_port()}"
    dask, local = (
        [sys.executable, "-m", "dask"],
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    commands = [
        [*dask, "scheduler", *local, "--port", address.split(":")[-1]],
        *[[*dask, "worker", address, *local, "--no-nanny", "--nthreads", "1"]] * 2,
    ]
    servers = [subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) for command in commands]
    try:
        with distributed.Client(address, timeout=90) as client:
            client.wait_for_workers(2, timeout=90)
        with distributed.Client(address) as client, distributed.get_task_stream(client) as stream:
            assert (
                process(
                    "compare",
                    "--only",
                    "grid",
                    "--no-cache",
                    "--allow-code",
                    "--scheduler",
                    address,
                    own.path,
                ).code
                == 0
            )
        pieces = [task["worker"] for task in stream.data if "run_piece" in str(task["key"])]
        assert len(pieces) >= 2 + 2 * 4 and len(set(pieces)) == 2  # each alpha, and its four folds
        for kills in (0, 1):
            if kills:
                own.write("", "kill-a")
            shutil.rmtree(own.results)
            done = process("compare", "--allow-code", "--scheduler", address, own.path)
            assert done.code == 0, done.text
            assert own.predictions().equals(expected)
            assert sum(server.poll() is not None for server in servers) == kills
    finally:
        for server in servers:
            server.kill()
            server.wait()


def test_clear_error_when_no_scheduler_answers(study):
    pytest.importorskip("distributed")
    own = study()
    own.ok("split")
    done = process("compare", "--scheduler", f"tcp://127.0.0.1:{free_port()}", own.path)
    assert done.code == 2 and "no Dask scheduler answers" in done.err and "Traceback" not in done.err


@needs_posix("a pseudo-terminal")
def test_progress_shows_on_a_terminal_and_interrupt_is_quiet(study):
    own = study(
        policies(20_000), candidates={"slow": {"model": "boosting", "trees": 100_000, "learning_rate": 0.001}}
    )
    own.ok("split")
    ours, theirs = os.openpty()
    running = subprocess.Popen(
        [*COMMAND, "compare", own.path],
        stderr=theirs,
        stdout=subprocess.PIPE,
        env=os.environ | {"TERM": "xterm"},
    )
    os.close(theirs)
    shown, deadline = b"", time.monotonic() + 60
    while b"Fitting" not in shown and time.monotonic() < deadline:
        shown += os.read(ours, 9999)
    running.send_signal(signal.SIGINT)
    assert running.wait(30) == 130
    assert b"Fitting" in shown and b"Traceback" not in os.read(ours, 99_999)


INTERRUPTED = """
import _thread, sys, threading, time
from common_benchmark.cli.main import main
def interrupt():
    while "lightgbm" not in sys.modules:
        time.sleep(0.05)
    time.sleep(1)
    _thread.interrupt_main()  # as Ctrl-C does on Windows, where it wakes no thread that waits
threading.Thread(target=interrupt, daemon=True).start()
main()
"""


def test_ctrl_c_breaks_into_a_fit_on_any_system(study):
    slow = {"model": "boosting", "trees": 100_000, "learning_rate": 0.001}
    own = study(policies(20_000), candidates={"slow": slow, "slower": slow | {"leaves": 64}})
    own.ok("split")
    done = subprocess.run(
        [sys.executable, "-c", INTERRUPTED, "compare", own.path], capture_output=True, timeout=120
    )
    assert done.returncode == 130 and b"Traceback" not in done.stderr


def test_kill_during_final_or_save_leaves_the_old_model_or_the_new(study):
    own = study(candidates={"glm": {"model": "glm", "formula": "x"}})
    own.ok("split")
    own.ok("final")
    data, saved = own.folder / "data.csv", own.folder / "m.model"
    own.ok("save", saved)
    old, old_file = own.run("predict", data).out, saved.read_bytes()
    new = own.edit(candidates={"glm": {"model": "glm"}}).run("predict", "--candidate", "glm", data).out
    assert {own.run("predict", data).out for _ in deaths(own, "final", "--again", "why")} == {old, new}
    died = subprocess.run([sys.executable, "-c", DYING, "0", "save", saved, own.path], capture_output=True)
    assert died.returncode == 9 and saved.read_bytes() == old_file


@needs_posix("a limit on the size of files")
def test_full_disk_leaves_the_old_export_whole(study):
    own = study(partitions=RANDOM | {"train": 0.1, "test": 0.7})
    own.ok("split")
    own.ok("export", own.folder / "out")
    before = {path.name: path.read_bytes() for path in (own.folder / "out").iterdir()}
    own.edit(partitions=RANDOM | {"train": 0.1, "test": 0.7, "seed": 2}).ok("split", "--relock", "why")
    own.ok("explore")  # so that the records come from the cache, and the export is what meets the limit
    failed = process("export", own.folder / "out", own.path, **with_room(5000))
    assert failed.code == 2 and "test.csv" in failed.text
    assert {path.name: path.read_bytes() for path in (own.folder / "out").iterdir()} == before


@needs_posix("a SIGTERM that can be caught")
def test_being_told_to_end_leaves_no_copy_of_the_data(study):
    own = study(pd.concat([policies(2000)] * 100), data={"id": None})
    (scratch := own.folder / "scratch").mkdir()
    running = subprocess.Popen([*COMMAND, "split", own.path], env=os.environ | {"TMPDIR": str(scratch)})
    while running.poll() is None and not any(
        os.path.basename(root) == "t0" and files for root, _, files in os.walk(scratch)
    ):
        time.sleep(0.002)
    running.terminate()
    assert running.wait(60) == -signal.SIGTERM and not list(scratch.iterdir())
