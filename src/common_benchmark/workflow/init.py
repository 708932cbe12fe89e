import os
from pathlib import Path

from ..analysis.sketch import sketch_of
from ..core.problems import InvalidInput, Problem
from ..protocol.types import DataFile
from ..report.first_protocol import notes_on, protocol_text
from ..report.written import Written
from ..study.options import PROTOCOL, Location


def init(
    data: Location,
    outcome: str,
    *,
    output: Location = PROTOCOL,
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> Written:
    """Write a first protocol for a data file. It never overwrites."""
    target = Path(output)
    fix = "move it, or give another name with --output"
    taken = Problem("this file exists, and init never overwrites", fix, str(target))
    if target.exists():
        raise InvalidInput(taken)
    sketch = sketch_of(DataFile(Path(data), encoding=encoding, sheet=sheet), outcome)
    data_path = Path(os.path.relpath(data, target.parent)).as_posix()
    try:
        with target.open("x", encoding="utf-8") as stream:
            stream.write(protocol_text(sketch, data_path))
    except FileExistsError:
        raise InvalidInput(taken) from None
    except OSError as error:
        raise InvalidInput(
            Problem(f"cannot write: {error.strerror}", "check the folder", str(target))
        ) from None
    then = "" if str(output) == PROTOCOL else f" {target}"
    message = (
        f"Wrote {target} for {sketch.outcome}, of kind {sketch.kind}. Answer the questions in its comments, "
        f"then run `benchmark split{then}` and `benchmark compare{then}`."
    )
    return Written(path=str(target), message=message, notes=notes_on(sketch))
