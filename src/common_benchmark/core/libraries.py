"""Heavy libraries, imported late and one at a time."""

import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from threading import RLock
from typing import Any

from .failure import Failure

FITTING_LIBRARIES = ("duckdb", "lightgbm", "numpy", "scikit-learn", "scipy")
# LightGBM imports these if it can, for interfaces that are not used here. That takes it a second.
OPTIONAL_IMPORTS = {"lightgbm": ("sklearn", "pandas", "dask", "pyarrow", "matplotlib")}
_one_at_a_time = RLock()
_skips_optional_imports = False


def skip_optional_imports() -> None:
    """That lasts for the process, so it is only for one in which no other code will want those interfaces."""
    global _skips_optional_imports
    _skips_optional_imports = True


@contextmanager
def _as_if_absent(packages: Iterable[str]) -> Iterator[None]:
    """Python refuses to import a package whose entry in `sys.modules` is None."""
    hidden = [name for name in packages if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]


@cache
def load(name: str) -> Any:
    with _one_at_a_time, _as_if_absent(OPTIONAL_IMPORTS.get(name, ()) if _skips_optional_imports else ()):
        try:
            return import_module(name)
        except (OSError, ImportError) as error:
            if not lacks_system_library(error):
                raise
            raise Failure(
                f"{name} needs a library of the system ({error})", system_library_advice()
            ) from None


def lacks_system_library(error: Exception) -> bool:
    return isinstance(error, OSError) or (isinstance(error, ImportError) and "DLL load failed" in str(error))


def system_library_advice() -> str:
    if sys.platform == "win32":
        return (
            "install the Microsoft Visual C++ Redistributable for x64, "
            "as with `winget install Microsoft.VCRedist.2015+.x64`"
        )
    if sys.platform == "darwin":
        return "install OpenMP with `brew install libomp`"
    return "install OpenMP with `apt-get install libgomp1` or `dnf install libgomp`"


def installed_versions(names: Collection[str] = FITTING_LIBRARIES) -> dict[str, str]:
    """From the names of folders, which takes a millisecond where importlib.metadata takes fifty."""
    found: dict[str, str] = {}
    for folder in filter(os.path.isdir, reversed(sys.path)):
        for entry in os.listdir(folder):
            if match := re.fullmatch(r"(\w+)-([^-]+).*\.(?:dist|egg)-info", entry):
                found[match[1].lower().replace("_", "-")] = match[2]
    return {name: found[name] for name in names if name in found}
