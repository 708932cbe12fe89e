"""A number as a program writes it: a decimal point, and no separators."""

import math
import re

NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


def in_full(value: float) -> str:
    """Short where that loses nothing."""
    return f"{value:g}" if float(f"{value:g}") == value else repr(float(value)).removesuffix(".0")


def number(value: float | None, digits: int = 5) -> str:
    if value is None:
        return "undefined"
    if value == 0 or 1e-4 <= abs(value) < 1e12:
        text = f"{value:,.{decimals_for(value, digits)}f}"
        return text.rstrip("0").rstrip(".") if "." in text else text
    return f"{value:.{min(digits, 3)}g}"


def decimals_for(value: float, digits: int) -> int:
    return max(digits - 1 - math.floor(math.log10(abs(value))), 0) if value else 0
