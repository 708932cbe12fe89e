"""Results as the plain values of JSON."""

import math
from dataclasses import fields, is_dataclass
from typing import Any

NOT_IN_JSON = {"in_json": False}  # metadata for a field that serves only the display


def plain(value: Any) -> Any:
    """As JSON has it. A number that is not finite is null."""
    if is_dataclass(value):
        return {f.name: plain(getattr(value, f.name)) for f in fields(value) if f.metadata != NOT_IN_JSON}
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
