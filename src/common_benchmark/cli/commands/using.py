"""The commands that put the chosen model to use."""

from typing import Annotated

import typer

from .options import (
    DEFAULT,
    AllowCode,
    CandidateName,
    Events,
    Form,
    Format,
    FreezeDate,
    Intervals,
    Jobs,
    Json,
    ModelFile,
    NoCache,
    ProtocolFile,
    Record,
    Scheduler,
    event_files,
)
from .running import run

commands = typer.Typer()


@commands.command()
def save(
    file: Annotated[str, typer.Argument(help="The model file to write.")],
    protocol: ProtocolFile = DEFAULT,
    candidate: CandidateName = None,
    jobs: Jobs = None, scheduler: Scheduler = None, no_cache: NoCache = False, allow_code: AllowCode = False,
    as_json: Json = False,
) -> None:  # fmt: skip
    """Write the signed model to one file, for `predict --model`.

    Example: benchmark save renewals.model renewals.yaml
    """
    fitting = jobs, scheduler, no_cache, allow_code
    run("save", as_json, Form.table, file, protocol, candidate=candidate, fitting=fitting)


@commands.command()
def predict(
    data: Annotated[str, typer.Argument(help="The records to predict. They need no outcome.")],
    protocol: ProtocolFile = DEFAULT,
    model: ModelFile = None,
    candidate: CandidateName = None,
    rate: Annotated[bool, typer.Option("--rate", help="Predict for one unit of exposure.")] = False,
    events: Events = None,
    jobs: Jobs = None, scheduler: Scheduler = None, no_cache: NoCache = False, allow_code: AllowCode = False,
    as_json: Json = False, form: Format = Form.csv,
) -> None:  # fmt: skip
    """Print predictions for new records, as CSV.

    Example: benchmark predict quotes.csv renewals.yaml > priced.csv
    """
    run(
        "predict",
        as_json,
        form,
        data,
        protocol,
        model=model,
        candidate=candidate,
        rate=rate,
        events=event_files(events),
        fitting=(jobs, scheduler, no_cache, allow_code),
    )


@commands.command()
def monitor(
    data: Annotated[str, typer.Argument(help="Newer records, with or without their outcomes.")],
    protocol: ProtocolFile = DEFAULT,
    candidate: CandidateName = None,
    events: Events = None,
    freeze_date: FreezeDate = None,
    record: Record = None,
    intervals: Intervals = False,
    jobs: Jobs = None, scheduler: Scheduler = None, no_cache: NoCache = False, allow_code: AllowCode = False,
    as_json: Json = False, form: Format = Form.table,
) -> None:  # fmt: skip
    """Check that the signed model still suits newer records.

    Example: benchmark monitor 2026.csv renewals.yaml --freeze-date 2026-12-31 --record 2026
    """
    fitting = jobs, scheduler, no_cache, allow_code
    run(
        "monitor",
        as_json,
        form,
        data,
        protocol,
        candidate=candidate,
        events=event_files(events),
        freeze_date=freeze_date,
        record=record,
        intervals=intervals,
        fitting=fitting,
    )
