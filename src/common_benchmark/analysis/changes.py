"""Candidates that are no longer the models that were scored on test."""

from ..partitions.lock import LedgerLine, Lock
from ..study.judging import Judgement
from ..study.looks import changed_since, fits_differently, scored_names
from ..study.study import Study
from .findings import Finding


def latest_result(lock: Lock) -> LedgerLine | None:
    """That of the signed model, if it was signed under this lock."""
    return lock.signed if lock.signed in lock.own_lines("result").values() else None


def changed_findings(study: Study, judgement: Judgement) -> list[Finding]:
    if (result := latest_result(study.lock)) is None:
        return []
    why = dict.fromkeys(
        changed_since(study, result), "has changed" if "definitions" in result else "may have changed"
    )
    if not study.resamples.fits_validation_finally:
        for now in judgement.candidates:
            if now.name in scored_names(result) and fits_differently(result, now.name, now.train_score):
                why.setdefault(now.name, "has come out differently, in this release or on this machine,")
    signed = result["result"]["selected"] if result.get("model", {}).get("digest") else None
    return [
        Finding(
            "changed",
            None,
            f"{name} {how} since look {result['look']} at test, so its test score is that of another model."
            + (" That one is signed, and still predicts." if name == signed else ""),
            name,
        )
        for name, how in why.items()
    ]
