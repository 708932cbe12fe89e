"""Small pieces of English for messages."""

import re
import unicodedata
from collections.abc import Iterable, Sized
from typing import SupportsIndex

from .numerals import NUMBER

SIDES = {"<": -1, "≤": -1, ">": 1, "≥": 1}  # of the number that follows


def folded(name: str) -> str:
    """The form in which names match: case and stray spaces make no difference."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def counted(count: SupportsIndex, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Iterable[object], last: str = "and", most: int = 12) -> str:
    words = [str(item) for item in items]
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def is_or_are(items: Sized) -> str:
    return "is" if len(items) == 1 else "are"


def shown(value: object) -> str:
    """A user's value, quoted and cut short."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def suggestion(word: object, choices: Iterable[str], otherwise: str = "") -> str:
    from difflib import get_close_matches

    by_fold = {folded(choice): choice for choice in choices}
    if close := get_close_matches(folded(str(word))[:200], by_fold, n=1, cutoff=0.7):
        return f"did you mean {by_fold[close[0]]!r}?"
    return otherwise or f"use one of {listed(by_fold.values(), 'or', most=20)}"


def natural_order(text: str) -> list[tuple[float, int, str]]:
    """A key that puts P2 before P10, -10 before -2, and <5 before 5-9."""
    if NUMBER.fullmatch(text):
        return [(float(text), 0, "")]
    return [
        (float(digits or "inf"), SIDES.get(sign, 0), other.casefold())
        for sign, digits, other in re.findall(r"(?:([<>≤≥])=? ?)?(\d+(?:\.\d+)?)|([^\d<>≤≥]+|.)", text)
    ]


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())
