"""The outcome as numbers: an amount, the chance of the positive class, or a column for each class."""

import numpy as np

from ..core.problems import InvalidInput
from ..core.records import Array, Category, Column
from ..core.words import folded, listed, shown, suggestion
from ..protocol.types import Protocol
from ..sources.booleans import DECLARED_TRUTHS
from .strata import banded

MOST_CLASSES = 100


def level_key(level: str) -> str:
    """Yes, TRUE and 1 are one class."""
    return str(DECLARED_TRUTHS.get(folded(level), folded(level)))


def encode_outcome(
    protocol: Protocol, column: Column, classes: tuple[str, ...] = ()
) -> tuple[Array, tuple[str, ...]]:
    """For new records, `classes` are the study's. A binary outcome's are the negative, then the positive."""
    task = protocol.task
    if not task.has_classes:
        assert not isinstance(column, Category)
        return column, ()
    found = banded(column)
    if task.kind == "binary":
        return _binary(protocol, found, classes)
    every = (*classes, *(level for level in found.levels if level not in classes))
    if not 2 <= len(every) <= MOST_CLASSES:
        cause = f"{task.outcome} has {len(every):,} classes, and it must have 2 to {MOST_CLASSES}"
        raise InvalidInput(
            protocol.problem(("task", "kind"), cause, "use another kind, or join classes in a sql column")
        )
    return np.eye(len(every))[np.array([every.index(level) for level in found.levels])[found.codes]], every


def _binary(protocol: Protocol, found: Category, classes: tuple[str, ...]) -> tuple[Array, tuple[str, ...]]:
    task = protocol.task
    levels = {level_key(level): level for level in (*found.levels, *classes)}
    if len(levels) != 2:
        cause = (
            f"a binary outcome has two values, and {task.outcome} has {listed(map(shown, levels.values()))}"
        )
        fix = "use another kind, correct the values, or list a marker under data.missing"
        raise InvalidInput(protocol.problem(("task", "kind"), cause, fix))
    if task.positive is None and levels.keys() != {"0", "1"}:
        fix = f"add {listed((f'positive: {level}' for level in levels.values()), 'or')}"
        raise InvalidInput(
            protocol.problem(("task", "kind"), "nothing says which class is the positive one", fix)
        )
    positive = level_key(task.positive or "1")
    if positive not in levels:
        cause = f"{task.outcome} has no value {shown(task.positive)}"
        raise InvalidInput(
            protocol.problem(("task", "positive"), cause, suggestion(task.positive, levels.values()))
        )
    is_positive = np.array([level_key(level) == positive for level in found.levels], dtype=float)
    return is_positive[found.codes], (levels[(levels.keys() - {positive}).pop()], levels[positive])
