"""Results to standard output; progress, warnings and errors to standard error."""

import errno
import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from ..core.problems import Problem
from ..core.progress import listening
from ..report.formatting import printable
from ..report.plain_text import as_csv, as_markdown
from ..report.result import Result
from ..report.terminal import new_console, say, show


@contextmanager
def _reader_may_leave() -> Iterator[None]:
    """A reader such as `head` takes what it wants and closes the pipe. That changes no exit code."""
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # the second is how Windows says it
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def print_json(value: object) -> None:
    with _reader_may_leave():
        print(json.dumps(value, indent=2, allow_nan=False))


def _csv_of(result: Result) -> str:
    text = result.csv() if hasattr(result, "csv") else as_csv(result.main_table())
    return "\n".join(map(printable, text.split("\n"))) if sys.stdout.isatty() else text


def print_result(result: Result, as_json: bool, form: str | None) -> None:
    if result.notice:
        say(new_console(stderr=True), result.notice)
    if as_json:
        return print_json(result.to_json())
    with _reader_may_leave():
        if form == "csv":
            sys.stdout.write(_csv_of(result))
        elif form == "markdown":
            sys.stdout.write(as_markdown(result.elements()))
        else:
            show(new_console(), result.elements())
    for warning in result.warnings:
        say(new_console(stderr=True), warning, "warning: ", lead_style="yellow")
    return None


def print_problems(problems: Sequence[Problem], as_json: bool) -> None:
    if as_json:
        errors = [
            {
                "file": p.file,
                "line": p.line,
                "key": p.dotted_key or None,
                "message": f"{p.cause}; {p.fix}" if p.fix else p.cause,
                "cause": p.cause,
                "fix": p.fix,
            }
            for p in problems
        ]
        return print_json({"errors": errors})
    console = new_console(stderr=True)
    for problem in problems:
        head = ": ".join(filter(None, (problem.place, problem.dotted_key, problem.cause)))
        if not console.is_terminal:  # one line each, for editors and logs to pick up
            print(
                f"error: {printable(head)}" + (f"\n  fix: {printable(problem.fix)}" if problem.fix else ""),
                file=sys.stderr,
            )
            continue
        say(console, head, "error: ", lead_style="bold red")
        if problem.fix:
            say(console, problem.fix, "  fix: ", lead_style="green")
    return None


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    step, count = (TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[count]}"))
    columns = SpinnerColumn(), step, BarColumn(), count, TimeElapsedColumn()
    with Progress(*columns, console=new_console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Starting", total=None, count="")

        def show_step(words: str, share: float, count: str, afterwards: str) -> None:
            is_done = share >= 1
            bar.tasks[0].total = None if is_done else 1  # which `update` cannot take back
            bar.update(
                task,
                description=afterwards if is_done else words,
                completed=0 if is_done else share,
                count="" if is_done else count,
            )

        def reading(name: str, share: float) -> None:
            show_step(f"Reading {printable(name)}", share, f"{share:.0%}", "Checking the records")

        with listening(reading):
            yield lambda done, total: show_step("Fitting", done / total, f"{done}/{total}", "Scoring")
