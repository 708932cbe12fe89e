"""Yes and no as people write them."""

import numpy as np

from .text_column import Converted, TextColumn
from .values import Value

TRUTHS = {"yes": 1, "y": 1, "true": 1, "no": 0, "n": 0, "false": 0}
DECLARED_TRUTHS = TRUTHS | {"1": 1, "1.0": 1, "t": 1, "0": 0, "0.0": 0, "f": 0}


def looks_boolean(column: TextColumn) -> bool:
    return all(word.lower() in TRUTHS for word in column.distinct())


def as_boolean(column: TextColumn) -> Converted:
    words = column.words()
    truths = [DECLARED_TRUTHS.get(word.lower(), np.nan) for word in words.levels]
    value = Value(f"({column.frame.add_by_level(words, truths)} = 1)", "boolean")
    return Converted(value, column.unread(value, "{} is not yes or no, true or false, 1 or 0"))
