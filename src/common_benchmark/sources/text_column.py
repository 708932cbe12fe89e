"""What the readers of numbers, dates and booleans take, and what they give."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..core.records import MISSING_LEVEL, Category
from ..core.words import shown
from .database import Frame
from .flaws import BadValue, Flaw, flaws_where
from .layout import ColumnLayout
from .values import Value

OR_MISSING = "correct it, or if it means missing, list it under missing beside the path"


@dataclass(frozen=True)
class TextColumn:
    frame: Frame
    name: str
    written: str  # SQL
    is_declared: bool = False  # if not, it takes a type only if all its values fit
    is_personal: bool = False
    layout: ColumnLayout | None = None  # how the study's file had it

    @property
    def text(self) -> str:
        """R writes NA for a missing value. In a category it may be a level, such as Namibia."""
        return f"nullif({self.written}, 'NA')"

    def words(self) -> Category:
        return self.frame.category(self.text)

    def distinct(self) -> list[str]:
        return [word for word in self.words().levels if word != MISSING_LEVEL]

    def show(self, word: str) -> str:
        return "a value" if self.is_personal else shown(word)

    def first_with(self, word: str, cause: str, fix: str) -> BadValue:
        words = self.words()
        return BadValue(self.name, int((words.codes == words.levels.index(word)).argmax()), cause, fix)

    def unread(self, value: Value, cause: str, fix: str = OR_MISSING) -> list[Flaw]:
        """The records that have a text and got no value."""
        is_lost = f"{self.text} IS NOT NULL AND {value.sql} IS NULL"
        return flaws_where(self.frame, is_lost, self.name, self.text, cause, fix)


@dataclass(frozen=True)
class Converted:
    value: Value
    flaws: Sequence[Flaw] = ()
    unclear: BadValue | None = None  # a value that could be read in more than one way
    zoned: bool | None = None  # whether its times of day have a zone; None if it has no times
    layout: ColumnLayout | None = None  # given if there is more to it than the value's type
