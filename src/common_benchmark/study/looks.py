"""What a look at test records of its candidates, to tell later whether they are still the same."""

import inspect
import math
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..core.digests import digest_of
from ..core.failure import Failure
from ..core.records import Array
from ..models.base import Learner
from ..models.combining import Combiner
from ..models.custom import Custom
from ..partitions.lock import LedgerLine
from ..partitions.split import TEST
from ..protocol.types import BASELINE, Candidate
from ..running.runner import private_values
from .portable import settings_of
from .study import Study


def definition_of(study: Study, name: str) -> dict[str, Any]:
    """The settings as written, and digests of what only this candidate reads: predictions, counts or code."""
    records, settings = study.runner.records, settings_of(study.protocol, name)
    reads = [
        digest_of(value)[:16]
        for value in private_values(study.candidates.learners[name], records, np.arange(len(records)))
    ]
    return {"settings": settings, "reads": reads}


def signature_of(definitions: Mapping[str, Any]) -> str:
    return digest_of(definitions)[:16]


def scored_names(result: LedgerLine) -> list[str]:
    return [candidate["name"] for candidate in result["result"]["candidates"]]


def changed_since(study: Study, result: LedgerLine) -> list[str]:
    """The candidates of a look under this lock that the protocol now defines otherwise, or not at all."""
    names, present = scored_names(result), study.candidates.learners
    if "definitions" in result:
        then = result["definitions"]
        return [
            name
            for name in names
            if name not in present or digest_of(definition_of(study, name)) != digest_of(then[name])
        ]
    if set(names) <= present.keys() and signature_in_format_1(study, names) == result["signature"]:
        return []
    return [name for name in names if name != BASELINE]  # one signature stands for them all


def fits_differently(result: LedgerLine, name: str, train_score: float | None) -> bool:
    """Whether the same settings now give another model, as in another release or on another machine."""
    then = next(own for own in result["result"]["candidates"] if own["name"] == name)["train_score"]
    return then is not None and train_score is not None and not math.isclose(then, train_score, rel_tol=1e-7)


def signature_in_format_1(study: Study, names: list[str]) -> str:
    candidates, records = study.protocol.candidates, study.runner.records

    def settings(candidate: Candidate) -> Any:
        own = {
            key: settings(value) if isinstance(value, Candidate) else value
            for key, value in candidate.settings.items()
            if key != "path"
        }
        members = [settings(candidates[name]) for name in own.get("of", ()) if name != BASELINE]
        return candidate.model, own, candidate.tune, members

    def read_by(learner: Learner, rows: Array) -> list[object]:
        if learner.runs_code:
            return [_source_in_format_1(learner) if study.options.allow_code else ""]
        return learner.private_values(records, rows)

    resample = study.resamples.final(study.split.rows(TEST))
    learners = [
        own
        for name in names
        for own in study.candidates.learners[name].walk()
        if not isinstance(own, Combiner)
    ]
    values = [
        value
        for learner in learners
        for rows in (resample.fit, resample.score)
        for inner in learner.walk()
        for value in read_by(inner, rows)
    ]
    return digest_of({name: name == BASELINE or settings(candidates[name]) for name in names}, *values)[:16]


def _source_in_format_1(learner: Learner) -> str:
    assert isinstance(learner, Custom)
    try:
        module = sys.modules[learner.found().__module__]
        return inspect.getsource(module) + str(
            getattr(sys.modules[module.__name__.split(".")[0]], "__version__", "")
        )
    except Failure, OSError, TypeError, AttributeError:
        return ""
