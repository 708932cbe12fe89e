"""Compare predictive models on equal terms.

Each command is a function here. They load on first use, so that importing the package is free.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "1.1.0"

if TYPE_CHECKING:
    from .core.problems import BenchmarkError, InvalidInput, LockError
    from .study.options import Options
    from .workflow.audit import audit
    from .workflow.backtest import backtest
    from .workflow.compare import compare
    from .workflow.diff import diff
    from .workflow.explain import explain
    from .workflow.explore import explore
    from .workflow.export import export
    from .workflow.extract import extract
    from .workflow.final import final
    from .workflow.init import init
    from .workflow.load_model import load_model
    from .workflow.monitor import monitor
    from .workflow.predict import predict
    from .workflow.report import write_report
    from .workflow.resample import resample
    from .workflow.save import save
    from .workflow.schema import schema
    from .workflow.split import split
    from .workflow.tariff import tariff
    from .workflow.validate import validate

__all__ = [
    "BenchmarkError", "InvalidInput", "LockError", "Options", "audit", "backtest", "compare", "diff",
    "explain", "explore", "export", "extract", "final", "init", "load_model", "monitor", "predict",
    "resample", "save", "schema", "split", "tariff", "validate", "write_report",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    homes = {"Options": "study.options", "write_report": "workflow.report"}
    home = homes.get(name, f"workflow.{name}" if name.islower() else "core.problems")
    return getattr(import_module(f".{home}", __name__), name)


def __dir__() -> list[str]:
    return __all__
