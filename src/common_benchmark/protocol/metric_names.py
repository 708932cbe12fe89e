"""Which metrics a protocol may name, and for which kinds of outcome."""

import re
from dataclasses import dataclass

from .problems import Fault
from .words import shown, suggestion

AMOUNTS, CLASSES = ("number", "count"), ("binary", "multiclass")
KINDS = {
    "rmse": (*AMOUNTS, "binary"),
    "mae": (*AMOUNTS, "binary"),
    "mse": (*AMOUNTS, "binary"),
    "r2": (*AMOUNTS, "binary"),
    "poisson_deviance": AMOUNTS,
    "gamma_deviance": AMOUNTS,
    "tweedie_deviance": AMOUNTS,
    "gini": (*AMOUNTS, "binary"),
    "log_loss": CLASSES,
    "brier": CLASSES,
    "error_rate": CLASSES,
    "auc": CLASSES,
    "actual_to_expected": (*AMOUNTS, "binary"),
}


@dataclass(frozen=True)
class MetricName:
    written: str
    base: str
    power: float | None = None

    @property
    def canonical(self) -> str:
        return self.base if self.power is None else f"{self.base}({self.power:g})"


def parse_metric(text: str, kind: str) -> MetricName:
    match = re.fullmatch(r"(\w+)\s*(?:\(\s*(\d+\.?\d*)\s*\))?", text.strip().lower())
    suitable = [name for name, kinds in KINDS.items() if kind in kinds]
    if not match or match[1] not in KINDS:
        raise Fault(f"{shown(text)} is not a metric", suggestion(text, suitable))
    base, power = match[1], float(match[2]) if match[2] else None
    if base not in suitable:
        raise Fault(f"{base} does not score an outcome of kind {kind}", suggestion("", suitable))
    if base != "tweedie_deviance" and power is not None:
        raise Fault(f"{base} takes no argument", f"write {base}")
    if base == "tweedie_deviance" and (power is None or not (power == 0 or 1 <= power <= 5)):
        raise Fault("tweedie_deviance needs a power: 0, or from 1 to 5", "write tweedie_deviance(1.5)")
    return MetricName(text.strip(), base, power)
