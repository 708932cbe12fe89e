"""Values as a zip archive of JSON and plain arrays, for the cache and for model files.

Reading one back can build the classes that are `Stored`, and nothing else.
"""

import json
import math
import zipfile
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..core.records import Array
from ..core.stored import STORED_CLASSES, Stored

CONTENTS = "contents.json"


class Unstorable(Exception):
    pass


class Encoder:
    def __init__(self, for_saving: bool = False) -> None:
        self.for_saving, self.arrays = for_saving, dict[str, Array]()

    def encode(self, value: Any) -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, np.ndarray):
            return self._array(value)
        if isinstance(value, Path):
            return {"path": str(value)}
        if isinstance(value, tuple | list):
            return {"tuple" if isinstance(value, tuple) else "list": [self.encode(item) for item in value]}
        if isinstance(value, Mapping):
            return {"map": {key: self.encode(item) for key, item in value.items()}}
        value = value.for_saving() if self.for_saving and isinstance(value, Stored) else value
        if not (isinstance(value, Stored) and is_dataclass(value)):
            raise Unstorable(type(value).__name__)
        return {
            type(value).__name__: {own.name: self.encode(getattr(value, own.name)) for own in fields(value)}
        }

    def _array(self, values: Array) -> Any:
        if values.dtype.kind not in "biuf":
            raise Unstorable(f"an array of {values.dtype}")
        self.arrays[name := f"{len(self.arrays)}.npy"] = values
        return {"array": name}

    def write(self, file: IO[bytes], contents: Any, compression: int = zipfile.ZIP_STORED) -> None:
        """`contents` is JSON that holds what was encoded. The same always gives the same bytes."""

        def member(name: str) -> IO[bytes]:
            entry = zipfile.ZipInfo(name)
            entry.compress_type, entry.create_system = compression, 3
            return archive.open(entry, "w", force_zip64=True)

        with zipfile.ZipFile(file, "w") as archive:
            with member(CONTENTS) as stream:
                stream.write(json.dumps(contents, allow_nan=False).encode())
            for name, values in self.arrays.items():
                with member(name) as stream:
                    np.lib.format.write_array(stream, values, allow_pickle=False)


class Decoder:
    """Damage shows in the archive's checksums. It can raise nearly any error."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive, self.contents = archive, json.loads(archive.read(CONTENTS))

    def decode(self, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        ((kind, content),) = value.items()
        match kind:
            case "float":
                return float(content)
            case "array":
                with self.archive.open(content) as stream:
                    return np.lib.format.read_array(stream, allow_pickle=False)
            case "path":
                return Path(content)
            case "list":
                return [self.decode(item) for item in content]
            case "tuple":
                return tuple(self.decode(item) for item in content)
        items = {key: self.decode(item) for key, item in content.items()}
        return items if kind == "map" else STORED_CLASSES[kind](**items)
