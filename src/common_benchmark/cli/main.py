"""The entry point: whatever happens, a message and an exit code."""

import gc
import os
import sys
from collections.abc import Sequence

import typer

from ..core.libraries import lacks_system_library, skip_optional_imports, system_library_advice
from .commands import app

FAULT_IN_PROGRAM, INTERRUPTED = 70, 130


def run(arguments: Sequence[str]) -> int:
    try:
        return (
            typer.main.get_command(app).main(
                list(arguments) or ["--help"], "benchmark", standalone_mode=False
            )
            or 0
        )
    except KeyboardInterrupt, typer.Abort:
        return INTERRUPTED
    except BrokenPipeError:
        return 0
    except Exception as error:
        from ..core.problems import BenchmarkError, Problem
        from .output import print_problems

        if isinstance(error, BenchmarkError):
            problems, code = error.problems, error.exit_code
        elif isinstance(error, typer.TyperException):
            command = getattr(getattr(error, "ctx", None), "command_path", "benchmark")
            problems, code = (Problem(error.format_message(), f"see `{command} --help`"),), 2
        elif isinstance(error, OSError) and error.strerror:
            problems, code = (
                (Problem(error.strerror, "check the free space and the permissions", error.filename),),
                2,
            )
        elif lacks_system_library(error) and isinstance(error, ImportError):
            problems, code = (Problem(str(error), system_library_advice()),), 2
        elif os.environ.get("BENCHMARK_DEBUG"):
            raise
        else:
            fix = (
                "this is a fault in benchmark; run it again with BENCHMARK_DEBUG=1, "
                "and report what that prints"
            )
            problems, code = (Problem(f"{type(error).__name__}: {error}", fix),), FAULT_IN_PROGRAM
        print_problems(problems, as_json="--json" in arguments)
        return code


def main() -> None:
    gc.disable()  # until the imports are done: they make many objects and no garbage
    # Fits run side by side on one thread each, and a pool of BLAS threads only slows the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    if "--allow-code" not in sys.argv:
        skip_optional_imports()
    code = run(sys.argv[1:])
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    except OSError:
        code = code or 2
    # All files are closed. Unloading the libraries would take a tenth of a second, and fits may still be
    # running.
    os._exit(code)
