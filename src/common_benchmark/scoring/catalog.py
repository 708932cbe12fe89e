"""The metrics that a protocol may name."""

from ..core.problems import Fault, Problem
from ..core.words import shown, suggestion
from ..protocol.metric_names import MetricName
from ..protocol.types import Evaluation, Protocol
from .amounts import R2, ActualToExpected, GammaDeviance, Mae, Mse, PoissonDeviance, Rmse, TweedieDeviance
from .calibration import CalibrationSlope
from .classes import Brier, LogLoss
from .decisions import Cost, ErrorRate, Precision, Sensitivity, Specificity
from .metric import Metric
from .ranks import Auc, Gini, Ks, PrAuc

_METRICS: tuple[type[Metric], ...] = (
    Rmse,
    Mae,
    Mse,
    R2,
    PoissonDeviance,
    GammaDeviance,
    TweedieDeviance,
    Gini,
    LogLoss,
    Brier,
    ErrorRate,
    Auc,
    Ks,
    PrAuc,
    Sensitivity,
    Specificity,
    Precision,
    Cost,
    ActualToExpected,
    CalibrationSlope,
)
METRICS = {metric.name: metric for metric in _METRICS}


def metric_of(name: MetricName, evaluation: Evaluation) -> Metric:
    return METRICS[name.base].of(name.argument, evaluation)


def primary_metric(protocol: Protocol) -> Metric:
    return metric_of(protocol.evaluation.primary, protocol.evaluation)


def metric_problems(protocol: Protocol) -> list[Problem]:
    evaluation, problems = protocol.evaluation, []
    for name in evaluation.metrics:
        is_primary = name == evaluation.primary
        try:
            _check(name, protocol, is_primary)
        except Fault as fault:
            key = ("evaluation", "primary") if is_primary else ("evaluation", "secondary", name.written)
            problems.append(protocol.problem(key, fault.cause, fault.fix))
    return problems


def _check(name: MetricName, protocol: Protocol, is_primary: bool) -> None:
    kind = protocol.task.kind
    suitable = [metric.name for metric in _METRICS if kind in metric.outcome_kinds]
    if name.base not in METRICS:
        raise Fault(f"{shown(name.written)} is not a metric", suggestion(name.written, suitable))
    if name.base not in suitable:
        raise Fault(f"{name.base} does not score an outcome of kind {kind}", suggestion("", suitable))
    if metric_of(name, protocol.evaluation).is_best_at_one and is_primary:
        raise Fault(f"{name.base} cannot rank models", "bound it under secondary instead")
