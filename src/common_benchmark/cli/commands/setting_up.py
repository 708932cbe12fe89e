"""The commands that set up a study."""

from typing import Annotated

import typer

import common_benchmark as api

from .options import (
    DEFAULT,
    Form,
    Format,
    Json,
    ProtocolFile,
    text_option,
)
from .running import run

commands = typer.Typer()


@commands.command()
def init(
    data: Annotated[str | None, typer.Argument(help="A data file, or a folder of them.")] = None,
    outcome: Annotated[str | None, text_option("COLUMN", "The column to predict.")] = None,
    example: Annotated[
        bool, typer.Option("--example", help="Write a sample and its protocol instead.")
    ] = False,
    output: Annotated[str, text_option("FILE", "The protocol to write.")] = DEFAULT,
    kind: Annotated[str | None, text_option("NAME", "number, count, binary or multiclass.")] = None,
    group: Annotated[str | None, text_option("COLUMN", "The key of a customer with several rows.")] = None,
    exposure: Annotated[str | None, text_option("COLUMN", "What the outcome is a total over.")] = None,
    encoding: Annotated[str, text_option("NAME", "The file's encoding.")] = "utf-8",
    sheet: Annotated[str | None, text_option("NAME", "The sheet of a workbook.")] = None,
    delimiter: Annotated[str | None, text_option("MARK", "One of , ; | and tab.")] = None,
    decimal: Annotated[str | None, text_option("MARK", "The decimal mark.")] = None,
    date_format: Annotated[str | None, text_option("FORMAT", "Such as %d/%m/%Y.")] = None,
    missing: Annotated[
        list[str] | None, text_option("TEXT", "A text that means missing. Repeatable.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Write a first protocol for a data file.

    Example: benchmark init claims.csv --outcome cost
    """
    run(
        "init", as_json, Form.table, data, outcome, example=example, output=output,
        kind=kind, group=group, exposure=exposure, encoding=encoding, sheet=sheet,
        delimiter=delimiter, decimal=decimal, date_format=date_format, missing=missing or (),
    )  # fmt: skip


@commands.command()
def extract(protocol: ProtocolFile = DEFAULT, as_json: Json = False) -> None:
    """Draw the protocol's data from a database.

    Example: benchmark extract policies.yaml
    """
    run("extract", as_json, Form.table, protocol)


@commands.command()
def validate(
    protocol: ProtocolFile = DEFAULT,
    no_data: Annotated[bool, typer.Option("--no-data", help="Check the protocol alone.")] = False,
    as_json: Json = False,
    form: Format = Form.table,
) -> None:
    """Check the protocol and its data, and review them in plain words.

    Example: benchmark validate renewals.yaml
    """
    run("validate", as_json, form, protocol, data=not no_data)


@commands.command()
def split(
    protocol: ProtocolFile = DEFAULT,
    check: Annotated[bool, typer.Option("--check", help="Only verify the lock.")] = False,
    relock: Annotated[
        str | None, typer.Option(metavar="REASON", help="Accept a change to the data or the protocol.")
    ] = None,
    as_json: Json = False,
    form: Format = Form.table,
) -> None:
    """Filter the records and lock the partitions.

    Example: benchmark split renewals.yaml --relock "second quarter added"
    """
    run("split", as_json, form, protocol, check=check, relock=relock)


@commands.command()
def explore(protocol: ProtocolFile = DEFAULT, as_json: Json = False, form: Format = Form.table) -> None:
    """Describe the training records.

    Example: benchmark explore renewals.yaml
    """
    run("explore", as_json, form, protocol)


@commands.command()
def audit(protocol: ProtocolFile = DEFAULT, as_json: Json = False, form: Format = Form.table) -> None:
    """Look for leaks, repeated records and other faults in the data.

    Example: benchmark audit renewals.yaml
    """
    run("audit", as_json, form, protocol)


@commands.command()
def schema(as_json: Json = False) -> None:
    """Print the JSON Schema of a protocol.

    Example: benchmark schema > protocol.schema.json
    """
    from ..output import print_json

    print_json(api.schema())
