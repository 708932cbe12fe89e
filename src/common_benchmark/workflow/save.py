from pathlib import Path

from ..core.files import write_file
from ..core.problems import InvalidInput, Problem
from ..models.external import External
from ..report.written import Written
from ..running.codec import Unstorable
from ..study.model_file import is_model_file, model_bytes
from ..study.options import PROTOCOL, USUAL, Location, Options
from ..study.signing import model_in_use


def save(
    file: Location, protocol: Location = PROTOCOL, *, candidate: str | None = None, options: Options = USUAL
) -> Written:
    """Write one portable file of the named candidate, else the signed model, else the selected one."""
    target = Path(file)
    _check_is_free(target)
    used = model_in_use(protocol, candidate, options)
    name = used.model.name
    if any(isinstance(own, External) and own.column is None for own in used.model.fitted.nested()):
        cause = f"{name} rests on a file of predictions made elsewhere, so there is no model to save"
        raise InvalidInput(Problem(cause, "save another with --candidate NAME", str(protocol)))
    try:
        write_file(
            target, used.source.read_bytes() if used.is_from_file else model_bytes(used.model), durable=True
        )
    except Unstorable:
        cause = f"{name} has a python estimator, and a model file holds no code"
        fix = (
            "save another with --candidate NAME, or use `benchmark predict --allow-code` beside the protocol"
        )
        raise InvalidInput(Problem(cause, fix, str(protocol))) from None
    return Written(
        path=str(target),
        message=f"Wrote {name} to {target}. Predict with `benchmark predict DATA --model {target}`.",
        fingerprint=used.model.origin["fingerprint"],
        notice=used.notice,
        warnings=used.warnings,
    )


def _check_is_free(target: Path) -> None:
    """`benchmark save study.yaml` is an easy slip."""
    if target.exists() and not is_model_file(target):
        fix = (
            "give another name; the model's file comes first, as in `benchmark save winner.model study.yaml`"
        )
        raise InvalidInput(Problem("this is not a model file, and would be overwritten", fix, str(target)))
