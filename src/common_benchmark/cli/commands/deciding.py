"""The commands that settle the choice and present it."""

from typing import Annotated

import typer

from .options import (
    DEFAULT,
    AllowCode,
    Also,
    Form,
    Format,
    Intervals,
    Jobs,
    Json,
    NoCache,
    ProtocolFile,
    ReportFile,
    Scheduler,
)
from .running import run

commands = typer.Typer()


@commands.command()
def final(
    protocol: ProtocolFile = DEFAULT,
    also: Also = None,
    again: Annotated[str | None, typer.Option(metavar="REASON", help="Score test again, and why.")] = None,
    intervals: Intervals = False,
    jobs: Jobs = None, scheduler: Scheduler = None, no_cache: NoCache = False, allow_code: AllowCode = False,
    as_json: Json = False, form: Format = Form.table,
) -> None:  # fmt: skip
    """Score the selected candidate on test, and sign its model.

    Example: benchmark final renewals.yaml --also glm
    """
    run(
        "final",
        as_json,
        form,
        protocol,
        also=also or (),
        again=again,
        intervals=intervals,
        fitting=(jobs, scheduler, no_cache, allow_code),
    )


@commands.command()
def report(
    protocol: ProtocolFile = DEFAULT,
    output: ReportFile = None,
    jobs: Jobs = None, scheduler: Scheduler = None, no_cache: NoCache = False, allow_code: AllowCode = False,
    as_json: Json = False,
) -> None:  # fmt: skip
    """Write the whole study as one HTML page, for a committee.

    Example: benchmark report renewals.yaml
    """
    run(
        "write_report",
        as_json,
        Form.table,
        protocol,
        output=output,
        fitting=(jobs, scheduler, no_cache, allow_code),
    )


@commands.command()
def tariff(
    name: Annotated[str, typer.Argument(help="A linear candidate.")],
    protocol: ProtocolFile = DEFAULT,
    jobs: Jobs = None, scheduler: Scheduler = None, no_cache: NoCache = False, allow_code: AllowCode = False,
    as_json: Json = False, form: Format = Form.table,
) -> None:  # fmt: skip
    """Print a linear candidate as a rating table.

    Example: benchmark tariff gam renewals.yaml --format csv > tariff.csv
    """
    run("tariff", as_json, form, name, protocol, fitting=(jobs, scheduler, no_cache, allow_code))
