"""A metric as a protocol names it. `scoring` knows which there are."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from ..core.numerals import in_full


@dataclass(frozen=True)
class MetricName:
    written: str
    base: str
    argument: float | None = None

    @classmethod
    def of(cls, text: str) -> Self:
        match = re.fullmatch(r"(\w+)\s*\(\s*(-?(?:\d+\.?\d*|\.\d+))\s*\)", name := text.strip().lower())
        return cls(text.strip(), match[1], float(match[2])) if match else cls(text.strip(), name)

    def canonical(self, number: Callable[[float], str] = in_full) -> str:
        return self.base if self.argument is None else f"{self.base}({number(self.argument)})"
