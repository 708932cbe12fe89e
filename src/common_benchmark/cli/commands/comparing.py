"""The commands that compare the candidates."""

from typing import Annotated

import typer

from .options import (
    DEFAULT,
    Against,
    AllowCode,
    By,
    Every,
    Form,
    Format,
    Intervals,
    Jobs,
    Json,
    NoCache,
    Only,
    ProtocolFile,
    Scheduler,
)
from .running import run

commands = typer.Typer()


@commands.command()
def compare(
    protocol: ProtocolFile = DEFAULT,
    only: Only = None,
    by: By = None,
    intervals: Intervals = False,
    jobs: Jobs = None, scheduler: Scheduler = None, no_cache: NoCache = False, allow_code: AllowCode = False,
    as_json: Json = False, form: Format = Form.table,
) -> None:  # fmt: skip
    """Fit the candidates, and say which is better and how surely.

    Example: benchmark compare renewals.yaml --only glm --only lasso
    """
    fitting = jobs, scheduler, no_cache, allow_code
    run(
        "compare", as_json, form, protocol, only=only or (), by=by or (), intervals=intervals, fitting=fitting
    )


@commands.command()
def explain(
    name: Annotated[str, typer.Argument(help="The candidate.")],
    protocol: ProtocolFile = DEFAULT,
    against: Against = None,
    jobs: Jobs = None, scheduler: Scheduler = None, no_cache: NoCache = False, allow_code: AllowCode = False,
    as_json: Json = False, form: Format = Form.table,
) -> None:  # fmt: skip
    """Show a candidate's terms, or where it differs from another.

    Example: benchmark explain glm renewals.yaml
    """
    fitting = jobs, scheduler, no_cache, allow_code
    run("explain", as_json, form, name, protocol, against=against, fitting=fitting)


@commands.command()
def backtest(
    protocol: ProtocolFile = DEFAULT,
    windows: Annotated[int, typer.Option(metavar="N", help="How many periods to score.")] = 4,
    every: Every = None,
    only: Only = None,
    jobs: Jobs = None, scheduler: Scheduler = None, no_cache: NoCache = False, allow_code: AllowCode = False,
    as_json: Json = False, form: Format = Form.table,
) -> None:  # fmt: skip
    """See whether the same candidate wins in earlier periods.

    Example: benchmark backtest renewals.yaml --every "6 months"
    """
    fitting = jobs, scheduler, no_cache, allow_code
    run("backtest", as_json, form, protocol, windows=windows, every=every, only=only or (), fitting=fitting)


@commands.command()
def resample(
    protocol: ProtocolFile = DEFAULT,
    repeats: Annotated[int, typer.Option(metavar="N", help="How many times to draw.")] = 10,
    only: Only = None,
    jobs: Jobs = None, scheduler: Scheduler = None, no_cache: NoCache = False, allow_code: AllowCode = False,
    as_json: Json = False, form: Format = Form.table,
) -> None:  # fmt: skip
    """See whether the same candidate wins on other random splits.

    Example: benchmark resample renewals.yaml --repeats 20
    """
    fitting = jobs, scheduler, no_cache, allow_code
    run("resample", as_json, form, protocol, repeats=repeats, only=only or (), fitting=fitting)


@commands.command()
def diff(
    a: Annotated[str, typer.Argument(help="A protocol.")],
    b: Annotated[str, typer.Argument(help="Another.")],
    jobs: Jobs = None, scheduler: Scheduler = None, no_cache: NoCache = False, allow_code: AllowCode = False,
    as_json: Json = False, form: Format = Form.table,
) -> None:  # fmt: skip
    """Say whether two protocols' scores can be compared.

    Example: benchmark diff mine.yaml theirs.yaml
    """
    run("diff", as_json, form, a, b, fitting=(jobs, scheduler, no_cache, allow_code))


@commands.command()
def export(
    folder: Annotated[str, typer.Argument(help="Where to write the files.")],
    protocol: ProtocolFile = DEFAULT,
    as_json: Json = False,
    form: Format = Form.table,
) -> None:
    """Write the partitions as CSV, for models built elsewhere.

    Example: benchmark export for-r renewals.yaml
    """
    run("export", as_json, form, folder, protocol)
