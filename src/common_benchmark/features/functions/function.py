"""What a function of formulas is: how it is written, and how it learns from the fitting records."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from ...core.records import Records
from ..factors import LevelFactor, Number, NumberFactor
from ..terms import Call, Setting

# The last two stand alone, as whole terms.
type Type = Literal["number", "category", "matrix", "offset", "shape"]
type LearnedFactor = NumberFactor | LevelFactor


@dataclass(frozen=True, kw_only=True)
class Argument:
    """What follows a function's columns. As it stands, any number."""

    count: tuple[int, int | None] | None = (
        None  # a whole number in this range; None ends it at the columns' number
    )
    may_be_list: bool = False  # of rising numbers
    is_level: bool = False
    keyword: str = ""
    misleading_keywords: tuple[str, ...] = ()  # before a count; R means something else by them

    def fits(self, setting: Setting, columns: int) -> bool:
        if isinstance(setting, tuple):
            return all(low < high for low, high in pairwise(setting))
        if self.count is None or not isinstance(setting, float):
            return True
        return self.count[0] <= setting <= (self.count[1] or columns) and setting % 1 == 0


@dataclass(frozen=True)
class Function:
    name: str
    takes: tuple[Type, ...]
    gives: Type
    usage: str
    # From its learned inputs. None for a shape, which is learned together with the rest of the model.
    learn: Callable[[Call, Sequence[LearnedFactor], Records], LearnedFactor] | None
    argument: Argument | None = None
    most_inputs: float = 1
    libraries: tuple[str, ...] = ()


def numbers_in(inputs: Sequence[LearnedFactor]) -> tuple[Number, ...]:
    return tuple(source for own in inputs if isinstance(own, NumberFactor) for source in own.sources)


def levels_in(inputs: Sequence[LearnedFactor]) -> LevelFactor:
    (only,) = inputs
    assert isinstance(only, LevelFactor)
    return only
