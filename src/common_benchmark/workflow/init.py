import gzip
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

from ..analysis.guessing.sketch import Given, sketch_of
from ..core.problems import InvalidInput, Problem, stop_on
from ..core.words import shown, suggestion
from ..protocol.types import DataFile, OutcomeKind
from ..report.first_protocol import notes_on, protocol_text
from ..report.written import Written
from ..study.options import PROTOCOL, Location, as_names

EXAMPLE = "renewals.csv"
CHOICES = {
    "delimiter": (",", ";", "|", "\t", "tab"),
    "decimal": (".", ","),
    "kind": get_args(OutcomeKind.__value__),
}
# The reader's cures name keys of the protocol, which does not exist yet.
AS_OPTIONS = {
    r'add decimal: "\." or decimal: "," beside the path': 'give --decimal "." or --decimal ","',
    r"add date_format: (.*) beside the path": r"give --date-format \1",
    r"give date_format": "give --date-format",
    r"list it under missing( beside the path)?": "give it with --missing",
    r"give its encoding:": "give --encoding:",
    r"name one with sheet": "name one with --sheet",
    r"remove sheet": "leave --sheet out",
    r"check the delimiter and the header": "check the header, or give --delimiter",
}


def init(
    data: Location | None = None,
    outcome: str | None = None,
    *,
    example: bool = False,
    output: Location = PROTOCOL,
    encoding: str = "utf-8",
    sheet: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    date_format: str | None = None,
    missing: Sequence[str] = (),
    kind: OutcomeKind | None = None,
    group: str | None = None,
    exposure: str | None = None,
) -> Written:
    """Write a first protocol for a data file, or with `example`, a sample with its protocol. It never
    overwrites.

    The options from `encoding` to `missing` say how to read the file, and the last three replace a guess.
    """
    target = Path(output)
    _check_free(target)
    if example and data is None and outcome is None:
        return _example(target)
    if example or data is None or outcome is None:
        raise InvalidInput(
            Problem(
                "init takes a data file with --outcome, or --example alone",
                "write benchmark init claims.csv --outcome cost",
            )
        )
    stop_on(
        Problem(f"{shown(value)} is not allowed here", suggestion(value, CHOICES[name]), key=(f"--{name}",))
        for name, value in (("delimiter", delimiter), ("decimal", decimal), ("kind", kind))
        if value is not None and value not in CHOICES[name]
    )
    delimiter = "\t" if delimiter == "tab" else delimiter
    file = DataFile(Path(data), delimiter, decimal, date_format, encoding, sheet, tuple(as_names(missing)))
    try:
        sketch = sketch_of(file, outcome, Given(kind, group, exposure))
    except InvalidInput as error:
        raise InvalidInput(*map(_with_options, error.problems)) from None
    _write_new(target, protocol_text(sketch, _path_from(target, file.path)).encode())
    message = (
        f"Wrote {target} for {sketch.outcome}, of kind {sketch.kind}. "
        f"Answer the questions in its comments, then {_next_steps(target)}"
    )
    # Left out, a date takes any split by time with it.
    warnings = [
        f"{own.cause} (line {own.line}), so that column is left out. "
        f"To use it, {own.fix}, and run init afresh."
        for own in map(_with_options, sketch.ambiguous)
    ]
    return Written(path=str(target), message=message, notes=notes_on(sketch), warnings=warnings)


def _with_options(problem: Problem) -> Problem:
    fix = problem.fix
    for pattern, option in AS_OPTIONS.items():
        fix = re.sub(pattern, option, fix)
    return replace(problem, fix=fix)


def _example(target: Path) -> Written:
    sample, packaged = target.with_name(EXAMPLE), Path(__file__).with_name("example")
    _check_free(sample)
    _write_new(sample, gzip.decompress((packaged / f"{EXAMPLE}.gz").read_bytes()))
    _write_new(target, (packaged / "renewals.yaml").read_bytes())
    return Written(
        path=str(target),
        message=f"Wrote {sample}, with invented motor renewals, and {target}. Now {_next_steps(target)}",
    )


def _next_steps(target: Path) -> str:
    named = "" if str(target) == PROTOCOL else f" {target}"
    return f"run `benchmark split{named}` and `benchmark compare{named}`."


def _path_from(protocol: Path, data: Path) -> str:
    try:
        return Path(os.path.relpath(data, protocol.parent)).as_posix()
    except ValueError:  # no relative path leads to another drive
        return data.absolute().as_posix()


def _check_free(path: Path) -> None:
    if path.exists():
        fix = "move it, or give another place with --output"
        raise InvalidInput(Problem("this file exists, and init never overwrites", fix, str(path)))


def _write_new(path: Path, content: bytes) -> None:
    try:
        with path.open("xb") as stream:
            stream.write(content)
    except FileExistsError:
        _check_free(path)
        raise
    except OSError as error:
        raise InvalidInput(
            Problem(f"cannot write: {error.strerror}", "check the folder", str(path))
        ) from None
