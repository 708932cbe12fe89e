from copy import deepcopy
from typing import Any

from ..protocol.schema import load_schema


def schema() -> dict[str, Any]:
    """The JSON Schema of a protocol."""
    return deepcopy(load_schema())
