"""The commands. Each imports its work only when it runs, so that --help is instant."""

import gc
import sys
from enum import StrEnum
from typing import Annotated, Any

import typer

import common_benchmark as api

app = typer.Typer(
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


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
    str | None, typer.Option(metavar="NAME", help="Use this one as now defined, not the signed model.")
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
Against = Annotated[str | None, typer.Option(metavar="OTHER", help="Set it against this candidate.")]
By = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="Give the results by level. Repeatable.")
]
Intervals = Annotated[bool, typer.Option("--intervals", help="Show each score with its own interval.")]
Every = Annotated[
    str | None, typer.Option(metavar="LENGTH", help="Such as '3 months'. Default: the horizon.")
]
Record = Annotated[str | None, typer.Option(metavar="NAME", help="Keep the result under this name.")]
Fitting = tuple[int | None, str | None, bool, bool]


def _run(
    function: str, as_json: bool, form: Form, *arguments: Any, fitting: Fitting | None = None, **named: Any
) -> None:
    """Call the function of the Python API that has this name, print its result, and exit."""
    from contextlib import redirect_stdout

    from .output import print_result, progress_bar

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


def _event_files(pairs: list[str] | None) -> dict[str, str]:
    if any("=" not in pair for pair in pairs or ()):
        raise typer.BadParameter("write it as claims=claims.csv", param_hint="--events")
    return dict(pair.split("=", 1) for pair in pairs or ())


def _version(wanted: bool) -> None:
    if wanted:
        print(f"benchmark {api.__version__}")
        raise typer.Exit


@app.callback()
def benchmark(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Compare predictive models on equal terms, and defend the result.

    \b
    Example:
      benchmark init claims.csv --outcome cost
      benchmark split
      benchmark compare
      benchmark report

    \b
    Exit codes: 0 done; 1 done, and the answer is no; 2 invalid input;
    3 the lock is missing or stale; 4 a candidate failed; 70 a fault.
    """


def _text_option(metavar: str, about: str) -> Any:
    return typer.Option(metavar=metavar, help=about)


@app.command()
def init(
    data: Annotated[str | None, typer.Argument(help="A data file, or a folder of them.")] = None,
    outcome: Annotated[str | None, _text_option("COLUMN", "The column to predict.")] = None,
    example: Annotated[
        bool, typer.Option("--example", help="Write a sample and its protocol instead.")
    ] = False,
    output: Annotated[str, _text_option("FILE", "The protocol to write.")] = DEFAULT,
    kind: Annotated[str | None, _text_option("NAME", "number, count, binary or multiclass.")] = None,
    group: Annotated[str | None, _text_option("COLUMN", "The key of a customer with several rows.")] = None,
    exposure: Annotated[str | None, _text_option("COLUMN", "What the outcome is a total over.")] = None,
    encoding: Annotated[str, _text_option("NAME", "The file's encoding.")] = "utf-8",
    sheet: Annotated[str | None, _text_option("NAME", "The sheet of a workbook.")] = None,
    delimiter: Annotated[str | None, _text_option("MARK", "One of , ; | and tab.")] = None,
    decimal: Annotated[str | None, _text_option("MARK", "The decimal mark.")] = None,
    date_format: Annotated[str | None, _text_option("FORMAT", "Such as %d/%m/%Y.")] = None,
    missing: Annotated[list[str] | None, _text_option("TEXT", "It means missing. Repeatable.")] = None,
    as_json: Json = False,
) -> None:
    """Write a first protocol for a data file.

    Example: benchmark init claims.csv --outcome cost
    """
    _run(
        "init", as_json, Form.table, data, outcome, example=example, output=output,
        kind=kind, group=group, exposure=exposure, encoding=encoding, sheet=sheet,
        delimiter=delimiter, decimal=decimal, date_format=date_format, missing=missing or (),
    )  # fmt: skip


@app.command()
def extract(protocol: ProtocolFile = DEFAULT, as_json: Json = False) -> None:
    """Draw the protocol's data from a database.

    Example: benchmark extract policies.yaml
    """
    _run("extract", as_json, Form.table, protocol)


@app.command()
def validate(
    protocol: ProtocolFile = DEFAULT,
    no_data: Annotated[bool, typer.Option("--no-data", help="Check the protocol alone.")] = False,
    as_json: Json = False,
    form: Format = Form.table,
) -> None:
    """List every fault, or review the protocol in plain words.

    Example: benchmark validate renewals.yaml
    """
    _run("validate", as_json, form, protocol, data=not no_data)


@app.command()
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
    _run("split", as_json, form, protocol, check=check, relock=relock)


@app.command()
def explore(protocol: ProtocolFile = DEFAULT, as_json: Json = False, form: Format = Form.table) -> None:
    """Describe the training records.

    Example: benchmark explore renewals.yaml
    """
    _run("explore", as_json, form, protocol)


@app.command()
def audit(protocol: ProtocolFile = DEFAULT, as_json: Json = False, form: Format = Form.table) -> None:
    """Look for leaks, proxies, repeated records and drift.

    Example: benchmark audit renewals.yaml
    """
    _run("audit", as_json, form, protocol)


@app.command()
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
    _run(
        "compare", as_json, form, protocol, only=only or (), by=by or (), intervals=intervals, fitting=fitting
    )


@app.command()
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
    _run("backtest", as_json, form, protocol, windows=windows, every=every, only=only or (), fitting=fitting)


@app.command()
def resample(
    protocol: ProtocolFile = DEFAULT,
    repeats: Annotated[int, typer.Option(metavar="N", help="How many times to draw.")] = 10,
    only: Only = None,
    jobs: Jobs = None, scheduler: Scheduler = None, no_cache: NoCache = False, allow_code: AllowCode = False,
    as_json: Json = False, form: Format = Form.table,
) -> None:  # fmt: skip
    """See whether it wins on other draws of train and validation.

    Example: benchmark resample renewals.yaml --repeats 20
    """
    fitting = jobs, scheduler, no_cache, allow_code
    _run("resample", as_json, form, protocol, repeats=repeats, only=only or (), fitting=fitting)


@app.command()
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
    _run("explain", as_json, form, name, protocol, against=against, fitting=fitting)


@app.command()
def tariff(
    name: Annotated[str, typer.Argument(help="A linear candidate.")],
    protocol: ProtocolFile = DEFAULT,
    jobs: Jobs = None, scheduler: Scheduler = None, no_cache: NoCache = False, allow_code: AllowCode = False,
    as_json: Json = False, form: Format = Form.table,
) -> None:  # fmt: skip
    """Print a linear candidate as a rating table.

    Example: benchmark tariff gam renewals.yaml --format csv > tariff.csv
    """
    _run("tariff", as_json, form, name, protocol, fitting=(jobs, scheduler, no_cache, allow_code))


@app.command()
def final(
    protocol: ProtocolFile = DEFAULT,
    also: Also = None,
    again: Annotated[str | None, typer.Option(metavar="REASON", help="Take a further look at test.")] = None,
    intervals: Intervals = False,
    jobs: Jobs = None, scheduler: Scheduler = None, no_cache: NoCache = False, allow_code: AllowCode = False,
    as_json: Json = False, form: Format = Form.table,
) -> None:  # fmt: skip
    """Score the selected candidate on test, and sign its model.

    Example: benchmark final renewals.yaml --also glm
    """
    _run(
        "final",
        as_json,
        form,
        protocol,
        also=also or (),
        again=again,
        intervals=intervals,
        fitting=(jobs, scheduler, no_cache, allow_code),
    )


@app.command()
def report(
    protocol: ProtocolFile = DEFAULT,
    output: ReportFile = None,
    jobs: Jobs = None, scheduler: Scheduler = None, no_cache: NoCache = False, allow_code: AllowCode = False,
    as_json: Json = False,
) -> None:  # fmt: skip
    """Write one self-contained HTML page.

    Example: benchmark report renewals.yaml
    """
    _run(
        "write_report",
        as_json,
        Form.table,
        protocol,
        output=output,
        fitting=(jobs, scheduler, no_cache, allow_code),
    )


@app.command()
def diff(
    a: Annotated[str, typer.Argument(help="A protocol.")],
    b: Annotated[str, typer.Argument(help="Another.")],
    jobs: Jobs = None, scheduler: Scheduler = None, no_cache: NoCache = False, allow_code: AllowCode = False,
    as_json: Json = False, form: Format = Form.table,
) -> None:  # fmt: skip
    """Say whether two protocols' scores can be compared.

    Example: benchmark diff mine.yaml theirs.yaml
    """
    _run("diff", as_json, form, a, b, fitting=(jobs, scheduler, no_cache, allow_code))


@app.command()
def export(
    folder: Annotated[str, typer.Argument(help="Where to write the files.")],
    protocol: ProtocolFile = DEFAULT,
    as_json: Json = False,
    form: Format = Form.table,
) -> None:
    """Write the partitions as CSV, for models built elsewhere.

    Example: benchmark export for-r renewals.yaml
    """
    _run("export", as_json, form, folder, protocol)


@app.command()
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
    _run(
        "predict",
        as_json,
        form,
        data,
        protocol,
        model=model,
        candidate=candidate,
        rate=rate,
        events=_event_files(events),
        fitting=(jobs, scheduler, no_cache, allow_code),
    )


@app.command()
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
    _run("save", as_json, Form.table, file, protocol, candidate=candidate, fitting=fitting)


@app.command()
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
    """Check newer records for drift, and score the signed model on them.

    Example: benchmark monitor 2026.csv renewals.yaml --freeze-date 2026-12-31 --record 2026
    """
    fitting = jobs, scheduler, no_cache, allow_code
    _run(
        "monitor",
        as_json,
        form,
        data,
        protocol,
        candidate=candidate,
        events=_event_files(events),
        freeze_date=freeze_date,
        record=record,
        intervals=intervals,
        fitting=fitting,
    )


@app.command()
def schema(as_json: Json = False) -> None:
    """Print the JSON Schema of a protocol.

    Example: benchmark schema > protocol.schema.json
    """
    from .output import print_json

    print_json(api.schema())
