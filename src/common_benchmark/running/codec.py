"""Runs and fitted models as JSON and plain arrays.

Reading one back can build this package's dataclasses, and nothing else.
"""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ..core.records import Array

PACKAGE = __name__.split(".")[0] + "."
SEPARATOR = "\x1f"


class Unstorable(Exception):
    pass


def encode(value: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        arrays[name := f"a{len(arrays)}"] = value
        return {"array": name}
    if (
        isinstance(value, np.ndarray)
        and value.dtype == object
        and (text := SEPARATOR.join([*value.tolist(), ""])).count(SEPARATOR) == len(value)
    ):
        return {"texts": encode(np.frombuffer(text.encode(), dtype=np.uint8), arrays)}
    if isinstance(value, Path):
        return {"path": str(value)}
    if isinstance(value, tuple | list):
        return {type(value).__name__: [encode(item, arrays) for item in value]}
    if isinstance(value, Mapping):
        return {"map": {key: encode(item, arrays) for key, item in value.items()}}
    if is_dataclass(value) and type(value).__module__.startswith(PACKAGE):
        own = {field.name: encode(getattr(value, field.name), arrays) for field in fields(value)}
        return {f"{type(value).__module__.removeprefix(PACKAGE)}:{type(value).__name__}": own}
    raise Unstorable(type(value).__name__)


def decode(value: Any, arrays: Mapping[str, Array]) -> Any:
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind == "array":
        return arrays[content]
    if kind == "texts":
        return np.array(decode(content, arrays).tobytes().decode().split(SEPARATOR)[:-1], dtype=object)
    if kind == "path":
        return Path(content)
    if kind in ("tuple", "list"):
        return (tuple if kind == "tuple" else list)(decode(item, arrays) for item in content)
    items = {key: decode(item, arrays) for key, item in content.items()}
    if kind == "map":
        return items
    module, name = kind.split(":")
    found = getattr(import_module(PACKAGE + module), name)
    if not (isinstance(found, type) and is_dataclass(found) and found.__module__.startswith(PACKAGE)):
        raise Unstorable(kind)
    return found(**items)
