"""A number as a program writes it: a decimal point, and no separators."""

import re

NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


def in_full(value: float) -> str:
    """Short where that loses nothing."""
    return f"{value:g}" if float(f"{value:g}") == value else repr(float(value)).removesuffix(".0")
