"""Earlier looks at test, and candidates that are no longer the models that were scored there."""

from collections.abc import Iterator
from contextlib import suppress

from ...core.problems import BenchmarkError
from ...core.words import counted, folded, listed
from ...partitions.lock import LEDGER_FILE, PARTITIONS_FILE, LedgerLine, Lock
from ...protocol.load import draft_protocol
from ...study.judging import Judgement
from ...study.looks import changed_since, fits_differently, scored_names
from ...study.study import Study
from .finding import Finding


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


def look_findings(study: Study, own_look: int | None) -> Iterator[Finding]:
    """`own_look` is the number of a look that the result itself is, or shows."""
    lock = study.lock
    if others := [lock.ledger[line] for line in lock.looks if not _is_look(lock, line, own_look)]:
        when = f"{'on' if len(others) == 1 else 'last on'} {others[-1]['time'][:10]}"
        yield Finding(
            "looks",
            None,
            f"Test was scored before ({counted(len(others), 'earlier look')}, {when}), "
            "so choices made since may be fitted to it.",
        )
    if beside := list(_neighbours_that_looked(study)):
        yield Finding(
            "looks",
            None,
            f"Test records of this study were scored before under {listed(beside)}, "
            "so choices made since may be fitted to them.",
        )


def _is_look(lock: Lock, line: int, number: int | None) -> bool:
    return line in lock.own_looks and lock.ledger[line]["look"] == number


def _neighbours_that_looked(study: Study) -> Iterator[str]:
    """A copy of the protocol has a lock of its own, and would otherwise start with a clean ledger."""
    own = study.lock
    for folder in sorted(own.folder.parent.glob("*.lock")) if study.split.counts()["test"] else ():
        with suppress(BenchmarkError, OSError):
            if folder.name == own.folder.name or b'"look"' not in (folder / LEDGER_FILE).read_bytes():
                continue
            other = Lock.read(folder)
            is_alike = other and other.looks and _has_same_data(study, other)
            if other and is_alike and _share_test_records(Lock.of(study.protocol), other):
                yield folder.name


def _has_same_data(study: Study, other: Lock) -> bool:
    """The same outcomes, most of the same columns, or since the data may have grown, the same file."""
    ours, theirs = study.lock.snapshot.values, other.snapshot.values
    same = [label for label in ours.keys() & theirs.keys() if ours[label] == theirs[label]]
    outcome = f"{folded(study.protocol.task.outcome)} ("
    if any(label.startswith(outcome) for label in same) or len(same) > max(len(ours) / 2, 2):
        return True
    paths = (other.folder.with_suffix(ending) for ending in (".yaml", ".yml"))
    files = (
        draft_protocol(path, with_candidates=False).protocol.data.file for path in paths if path.is_file()
    )
    ours_file = study.protocol.data.file
    return any(
        (file.path.resolve(), file.sheet) == (ours_file.path.resolve(), ours_file.sheet) for file in files
    )


def _share_test_records(own: Lock, other: Lock) -> bool:
    """Under other ids the records cannot be traced, and may be any."""
    if own.snapshot.parts["data"] != other.snapshot.parts["data"]:
        return True
    ours, theirs = (
        {
            line.removesuffix(b",test,")
            for line in lock.files[PARTITIONS_FILE].splitlines()
            if line.endswith(b",test,")
        }
        for lock in (own, other)
    )
    return not ours.isdisjoint(theirs)
