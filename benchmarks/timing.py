"""Time whole processes, and print tables."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

BENCHMARK = Path(sys.executable).with_name("benchmark")
# Reports a command's time and peak memory. It starts small, as a child inherits its parent's peak.
WATCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
seconds = time.perf_counter() - start
print("\\n", seconds, usage.ru_maxrss / 1e6, os.waitstatus_to_exitcode(status), file=sys.stderr)
"""


@dataclass
class Timing:
    seconds: float
    gigabytes: float
    out: str

    def candidate(self, name):
        found = json.loads(self.out)
        own = next(c for c in found["candidates"] if c["name"] == name)
        return own["seconds"], own["scores"][found["primary"]]


def timed(*command, repeats=1, before=None, folder=None):
    """The fastest of some runs of a whole process."""
    runs = []
    for _ in range(repeats):
        if before:
            before()
        with TemporaryFile("w+") as out:
            done = subprocess.run(
                [sys.executable, "-S", "-c", WATCHER, *map(str, command)],
                stdout=out,
                stderr=subprocess.PIPE,
                text=True,
                cwd=folder,
            )
            seconds, gigabytes, code = map(float, done.stderr.split()[-3:])
            assert code in (0, 1), done.stderr
            out.seek(0)
            runs.append(Timing(seconds, gigabytes, out.read()))
    return min(runs, key=lambda run: run.seconds)


def alone(protocol, name, repeats=1):
    return timed(BENCHMARK, "compare", protocol, "--only", name, "--no-cache", "--json", repeats=repeats)


def row(*cells):
    print(
        "|",
        " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def table(title, *header):
    print(f"\n{title}\n")
    row(*header)
    row(*["---"] * len(header))
