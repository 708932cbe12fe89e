"""Heavy libraries, imported late and one at a time."""

import sys
from functools import cache
from importlib import import_module
from threading import RLock, get_ident
from typing import Any

_one_at_a_time = RLock()
_unwanted: set[str] = set()


def keep_lean() -> None:
    """Import LightGBM without its scikit-learn and pandas interfaces, which take it a second.

    That lasts for the process, so it is only for one in which no other code will want them.
    """
    _unwanted.update(("sklearn", "pandas", "dask", "pyarrow", "matplotlib"))


class _Refusal:
    """Makes the unwanted packages look absent, to the thread that made it."""

    def __init__(self) -> None:
        self.thread = get_ident()

    def find_spec(self, name: str, *_: object) -> None:
        if name in _unwanted and get_ident() == self.thread:
            raise ModuleNotFoundError(name, name=name)


@cache
def load(name: str) -> Any:
    with _one_at_a_time:
        finders = sys.meta_path
        if name == "lightgbm" and _unwanted and name not in sys.modules:
            sys.meta_path = [_Refusal(), *finders]
        try:
            return import_module(name)
        except OSError as error:
            from ..features.failure import Failure

            raise Failure(
                f"{name} needs the system's OpenMP library ({error}); install it with "
                "`apt-get install libgomp1`, `dnf install libgomp` or `brew install libomp`"
            ) from None
        finally:
            if isinstance(sys.meta_path[0], _Refusal):
                sys.meta_path = finders
