"""The options that several commands take."""

from enum import StrEnum
from typing import Annotated, Any

import typer


class Form(StrEnum):
    table = "table"
    markdown = "markdown"
    csv = "csv"


DEFAULT = "protocol.yaml"
ProtocolFile = Annotated[str, typer.Argument(help="The protocol file.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, errors too.")]
Format = Annotated[Form, typer.Option("--format", help="How to print tables.")]
Jobs = Annotated[int | None, typer.Option(min=1, max=4096, metavar="N", help="Cores to use. Default: all.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Fit on this Dask cluster.")]
NoCache = Annotated[bool, typer.Option("--no-cache", help="Neither read nor write the cache.")]
AllowCode = Annotated[bool, typer.Option("--allow-code", help="Let python candidates run.")]
CandidateName = Annotated[
    str | None, typer.Option(metavar="NAME", help="Use this candidate instead of the signed model.")
]
Events = Annotated[
    list[str] | None, typer.Option(metavar="NAME=FILE", help="The events that go with DATA. Repeatable.")
]
Only = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Fit just this candidate. Repeatable.")]
Also = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Score this candidate too. Repeatable.")]
ReportFile = Annotated[
    str | None, typer.Option(metavar="FILE", help="Default: report.html in the results folder.")
]
FreezeDate = Annotated[
    str | None, typer.Option(metavar="DATE", help="When the data was drawn. Default: today.")
]
ModelFile = Annotated[str | None, typer.Option(metavar="FILE", help="A saved model, instead of a protocol.")]
Against = Annotated[str | None, typer.Option(metavar="OTHER", help="Compare it with this candidate.")]
By = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="Give the results by level. Repeatable.")
]
Intervals = Annotated[bool, typer.Option("--intervals", help="Show each score with its own interval.")]
Every = Annotated[
    str | None, typer.Option(metavar="LENGTH", help="Such as '3 months'. Default: the horizon.")
]
Record = Annotated[str | None, typer.Option(metavar="NAME", help="Keep the result under this name.")]
Fitting = tuple[int | None, str | None, bool, bool]


def event_files(pairs: list[str] | None) -> dict[str, str]:
    if any("=" not in pair for pair in pairs or ()):
        raise typer.BadParameter("write it as claims=claims.csv", param_hint="--events")
    return dict(pair.split("=", 1) for pair in pairs or ())


def text_option(metavar: str, about: str) -> Any:
    return typer.Option(metavar=metavar, help=about)
