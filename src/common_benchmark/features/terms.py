"""The terms of a formula, as written."""

import re
from dataclasses import dataclass, replace

type Setting = float | str | tuple[float, ...] | None


@dataclass(frozen=True)
class Call:
    function: str
    inputs: tuple[Factor, ...]
    setting: Setting = None
    keyword: str = ""  # with which the setting is written

    def __str__(self) -> str:
        parts = [str(factor) for factor in self.inputs]
        if isinstance(self.setting, tuple):
            parts.append(f"[{', '.join(f'{cut:.12g}' for cut in self.setting)}]")
        elif isinstance(self.setting, str):
            parts.append(self.setting)
        elif self.setting is not None:
            parts.append(f"{self.keyword and self.keyword + '='}{self.setting:.12g}")
        return f"{self.function}({', '.join(parts)})"

    @property
    def number(self) -> float:
        assert isinstance(self.setting, float | int)
        return self.setting


type Factor = str | Call
type Term = tuple[Factor, ...]


def columns_of(factor: Factor) -> list[str]:
    if isinstance(factor, str):
        return [factor]
    return [name for inner in factor.inputs for name in columns_of(inner)]


def as_written(factor: Factor) -> str:
    """So that it can be pasted into a formula."""
    if isinstance(factor, str):
        return factor if re.fullmatch(r"[^\W\d][\w.]*", factor) else f"`{factor}`"
    setting = repr(factor.setting) if isinstance(factor.setting, str) else factor.setting
    return str(replace(factor, inputs=tuple(map(as_written, factor.inputs)), setting=setting))
