"""From a command to the function of the Python API that does its work."""

import gc
import sys
from typing import Any

import typer

import common_benchmark as api

from .options import Fitting, Form


def run(
    function: str, as_json: bool, form: Form, *arguments: Any, fitting: Fitting | None = None, **named: Any
) -> None:
    """Call the function of the Python API that has this name, print its result, and exit."""
    from contextlib import redirect_stdout

    from ..output import print_result, progress_bar

    work = getattr(api, function)
    if not gc.isenabled():  # `main` switched it off for the imports, which are now done
        gc.freeze()
        gc.enable()

    # Whatever a library or a user's estimator prints must not mix with the result.
    with progress_bar() as progress, redirect_stdout(sys.stderr):
        if fitting:
            jobs, scheduler, no_cache, allow_code = fitting
            named["options"] = api.Options(jobs, scheduler, not no_cache, allow_code, progress)
        result = work(*arguments, **named)
    print_result(result, as_json, form)
    raise typer.Exit(result.exit_code)
