"""Whether a linear model's residuals behave as its family assumes."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ..core.hashing import row_hashes
from ..core.records import Array, Records
from ..models.families import Family
from . import tweedie
from .inference import Inference

DOUBT = 0.01
OVERDISPERSED = 1.25


@dataclass(frozen=True)
class Diagnostic:
    test: str
    p_value: float | None
    reading: str


def _pearson_residuals(inference: Inference) -> Array:
    records, rates = inference.records, inference.rates
    return (records.rate - rates) * np.sqrt(
        records.rate_weight / inference.family.variance(rates, inference.likelihood.exposure)
    )


def normal_residuals(family: Family, records: Records, rates: Array) -> tuple[str, Array]:
    """Residuals that are standard normal if the model is right, and their name.

    Raw residuals of counts, classes and skewed amounts are far from normal even then, so those get Dunn
    and Smyth's.
    """
    if not family.has_dispersion:
        count, mean = np.floor(records.outcome), rates * records.rate_weight / records.weight
        low, high = _chance_up_to(family, count - 1, mean), _chance_up_to(family, count, mean)
    elif family.power and 1 < family.power < 2 and 0 < np.count_nonzero(records.outcome) < len(records):
        high = tweedie.chance_up_to(records.rate, rates, records.rate_weight, family.power)
        low = np.where(records.outcome > 0, high, 0)
    else:
        deviances = np.maximum(records.rate_weight * family.deviance(records.rate, rates), 0)
        if family.power != 2 or not deviances.any():
            return "deviance", np.sign(records.rate - rates) * np.sqrt(deviances / (deviances.mean() or 1))
        shapes = records.rate_weight / _gamma_dispersion(float(deviances.mean()), records.rate_weight)
        low = high = special.gammainc(shapes, shapes * records.rate / rates)
    jitter = row_hashes([records.inputs.ids + 1]) / 2.0**64  # uniform, and the same in every run
    return "quantile", special.ndtri(np.clip(low + jitter * (high - low), 1e-15, 1 - 1e-15))


def _gamma_dispersion(mean_deviance: float, weight: Array) -> float:
    """The likeliest, to second order. Pearson's estimate would hang on a few large losses."""
    return 2 * mean_deviance / (1 + (1 + 2 / 3 * mean_deviance * float(np.mean(1 / weight))) ** 0.5)


def _chance_up_to(family: Family, count: Array, mean: Array) -> Array:
    """The distribution function of a discrete family."""
    whole = np.maximum(count, 0)
    if family.has_classes:
        chance = np.where(count < 1, 1 - mean, 1)
    elif family.name == "poisson":
        chance = special.pdtr(whole, mean)
    else:
        assert family.name == "negative_binomial"
        chance = special.betainc(family.theta, whole + 1, family.theta / (family.theta + mean))
    return np.where(count < 0, 0, chance)


def diagnostics(inference: Inference) -> list[Diagnostic]:
    family = inference.family
    fits_exactly = inference.deviance <= 1e-12 * inference.likelihood.scale
    if family.has_classes or inference.residual_df < 3 or fits_exactly:
        return []
    if family.counts_events:
        return [_dispersion(inference)]
    residuals, found = _pearson_residuals(inference) / inference.dispersion**0.5, []
    if np.ptp(inference.rates) > 0:
        found.append(_even_spread(residuals, inference.rates, inference.model.is_penalized))
    if family.name == "gaussian":
        found.append(_normality(residuals))
    return found


def _dispersion(inference: Inference) -> Diagnostic:
    reading = f"The counts vary {inference.pearson_ratio:.2f} times as much as the family allows."
    if inference.pearson_ratio > OVERDISPERSED:
        reading += "" if inference.model.is_penalized else " So the standard errors are too small."
        if inference.records.inputs.exposure is not None:
            reading += " A few events on very little exposure can cause this."
        if inference.family.name == "poisson":
            reading += " If it is true of most records, try family: negative_binomial."
    return Diagnostic("Pearson dispersion", None, reading)


def _even_spread(residuals: Array, fitted: Array, is_penalized: bool) -> Diagnostic:
    """In Koenker's robust form."""
    squares = residuals**2
    correlation = np.corrcoef(squares, fitted / np.ptp(fitted))[0, 1] if np.ptp(squares) else 0.0
    p_value = float(special.chdtrc(1, len(fitted) * correlation**2))
    reading = "There is no clear sign that the residuals' spread changes with the fitted value."
    if p_value < DOUBT:
        way = "grows" if correlation > 0 else "shrinks"
        so = "" if is_penalized else ", so the standard errors are not reliable"
        reading = f"The residuals' spread {way} with the fitted value{so}. Try another family or a transform."
    return Diagnostic("Breusch-Pagan test", p_value, reading)


def _normality(residuals: Array) -> Diagnostic:
    standard = (residuals - residuals.mean()) / (residuals.std() or 1)
    skew, kurtosis = np.mean(standard**3), np.mean(standard**4)
    p_value = special.chdtrc(2, len(standard) / 6 * (skew**2 + (kurtosis - 3) ** 2 / 4))
    reading = "There is no clear sign that the residuals are not normal."
    if p_value < DOUBT:
        reading = (
            f"The residuals are not normal (skewness {skew:.2f}, kurtosis {kurtosis:.1f}, against 0 and 3). "
            "With few records, the p-values are rough."
        )
    return Diagnostic("Jarque-Bera test", float(p_value), reading)
