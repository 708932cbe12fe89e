"""The signed model: stored by `final`, and used by `predict`, `monitor` and `save` until the next `final`."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from ..core.digests import digest_of, digest_of_file
from ..core.files import write_file
from ..core.problems import LockError, Problem
from ..partitions.lock import LedgerLine, Lock
from ..partitions.resample import Resample
from ..partitions.store import RESTORE
from ..protocol.types import lock_folder_of
from ..running.codec import Unstorable
from ..running.run import Run
from .comparing import run_comparison
from .judging import train_score
from .loading import open_study
from .looks import changed_since, fits_differently
from .model_file import model_bytes, read_model
from .options import Location, Options
from .portable import PortableModel
from .predicting import ModelInUse
from .study import Study

SIGN_AGAIN = (
    'sign a model with `benchmark final --again "reason"`, '
    "or use the protocol's present one with --candidate NAME"
)


def _path_in(lock: Lock, digest: str) -> Path:
    """Named by its contents, so that no other look, on any branch, can overwrite it."""
    return lock.folder / f"model-{digest[:16]}.zip"


def store_model(study: Study, name: str, resample: Resample) -> dict[str, Any]:
    """Write the model to the lock's folder, and give what the ledger keeps of it."""
    model, digest = PortableModel.of(study, name, resample), None
    with suppress(Unstorable):
        content = model_bytes(model)
        write_file(_path_in(study.lock, digest := digest_of(content)), content, durable=True)
    return {
        "candidate": name,
        "digest": digest,
        "libraries": model.origin["libraries"],
        "outcome": outcome_digest(study.lock),
    }


def outcome_digest(lock: Lock) -> str:
    """Of all that says what is predicted, with the definitions behind it."""
    task = lock.snapshot.parts["task"]
    weight = f"{task.get('weight')}."
    return digest_of(
        {
            key: own
            for key, own in task.items()
            if key not in ("units", "weight") and not key.startswith(weight)
        }
    )[:16]


def stored_path(lock: Lock, result: LedgerLine) -> Path | None:
    """The signed model's file, checked. None if the look stored no model."""
    if not (digest := result.get("model", {}).get("digest")):
        return None
    path = _path_in(lock, digest)
    if not path.is_file() or digest_of_file(path) != digest:
        raise LockError(Problem("the signed model was changed or removed", RESTORE, str(path)))
    return path


def model_in_use(
    protocol: Location, candidate: str | None, options: Options, study: Study | None = None
) -> ModelInUse:
    """The one named, else the signed one, else the selected one. `study` is given if it is open already."""
    path = Path(protocol)
    lock = None if candidate else Lock.read(lock_folder_of(path))
    result = lock.signed if lock else None
    if lock and result and (stored := stored_path(lock, result)):
        return ModelInUse(
            read_model(stored), stored, _signed(result, lock), is_signed=True, is_from_file=True
        )
    study = study or open_study(path, options)
    if result and result["result"]["selected"]:
        return _refitted(study, result)
    compared = None if candidate else run_comparison(study)
    (name,) = study.candidates.named([compared.selected() if compared else candidate or ""])
    which = "selected in the comparison" if compared else "as the protocol now defines it"
    model = PortableModel.of(study, name, study.resamples.in_use)
    return ModelInUse(
        model,
        path,
        f"The model is {name}, {which}. It is not signed.",
        warnings=compared.failures() if compared else (),
    )


def _signed(result: LedgerLine, lock: Lock) -> str:
    found = result["result"]
    earlier = "" if result["fingerprint"] == lock.fingerprint else ", under an earlier lock"
    unmet = (
        ""
        if all(check["met"] for check in found["requirement"])
        else " The study did not meet the requirement on test."
    )
    return (
        f"The model is {found['selected']}, "
        f"as signed by look {result['look']} on {result['time'][:10]}{earlier}.{unmet}"
    )


def _refitted(study: Study, result: LedgerLine) -> ModelInUse:
    """For a look that stored no model: one of format 1, or one at a user's own code."""
    name, lock = result["result"]["selected"], study.lock
    if name in study.candidates.learners:
        study.candidates.named([name])
    is_relocked = result not in lock.own_lines("result").values()
    if is_relocked or name in changed_since(study, result):
        what = "the study was relocked" if is_relocked else "its candidates have changed"
        cause = f"look {result['look']} at test stored no model of {name}, and {what} since"
        raise LockError(Problem(cause, SIGN_AGAIN, str(lock.folder)))
    resample = study.resamples.in_use
    model, (run,) = PortableModel.of(study, name, resample), study.runner.runs([study.job(name, resample)])
    assert isinstance(run, Run)
    notice = f"{_signed(result, lock)} That look stored no model, so it was refitted from the same settings."
    if not fits_differently(result, name, train_score(study, resample, run)):
        return ModelInUse(model, study.protocol.source.path, notice, is_signed=True)
    warning = (
        f"{name} no longer fits as it did then, so the recorded test score is not this model's. "
        "To store one, take a look with --again."
    )
    return ModelInUse(model, study.protocol.source.path, notice, warnings=[warning])
