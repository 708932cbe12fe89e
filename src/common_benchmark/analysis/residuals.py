"""Whether a linear model's residuals behave as its family assumes."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ..cohort.records import Array, Records
from ..features.cells import row_hashes
from ..models.families import Family
from .inference import Inference

DOUBT = 0.01
OVERDISPERSED = 1.25


@dataclass(frozen=True)
class Diagnostic:
    test: str
    p_value: float | None
    reading: str


def pearson_residuals(inference: Inference) -> Array:
    records, rates = inference.records, inference.rates
    return (records.rate - rates) * np.sqrt(
        records.mass / inference.family.variance(rates, inference.likelihood.exposure)
    )


def normal_residuals(family: Family, records: Records, rates: Array) -> tuple[str, Array]:
    """Residuals that are standard normal if the model is right, and their name.

    Raw residuals of counts and classes are far from normal even then, so those get Dunn and Smyth's.
    """
    if family.has_dispersion:
        deviances = np.maximum(records.mass * family.deviance(records.rate, rates), 0)
        return "deviance", np.sign(records.rate - rates) * np.sqrt(deviances / (deviances.mean() or 1))
    y, mean = np.floor(records.outcome), rates * records.mass / records.weight

    def up_to(count: Array) -> Array:
        if family.has_classes:
            return np.where(count < 0, 0, np.where(count < 1, 1 - mean, 1))
        whole = np.maximum(count, 0)
        chance = (
            special.pdtr(whole, mean)
            if family.name == "poisson"
            else special.betainc(family.theta, whole + 1, family.theta / (family.theta + mean))
        )
        return np.where(count < 0, 0, chance)

    low, jitter = up_to(y - 1), row_hashes([records.inputs.ids + 1]) / 2.0**64
    return "quantile", special.ndtri(np.clip(low + jitter * (up_to(y) - low), 1e-15, 1 - 1e-15))


def diagnostics(inference: Inference) -> list[Diagnostic]:
    family = inference.family
    if (
        family.has_classes
        or inference.residual_df < 3
        or inference.deviance <= 1e-12 * inference.likelihood.scale
    ):
        return []
    if family.counts_events:
        ratio = inference.pearson_ratio
        reading = f"The counts vary {ratio:.2f} times as much as the family allows."
        if ratio > OVERDISPERSED:
            reading += (
                " The standard errors are too small"
                + ("; try family: negative_binomial" if family.name == "poisson" else "")
                + "."
            )
        return [Diagnostic("Pearson dispersion", None, reading)]
    residuals, fitted, found = pearson_residuals(inference) / inference.dispersion**0.5, inference.rates, []
    if np.ptp(fitted) > 0:
        squares = residuals**2
        correlation = np.corrcoef(squares, fitted / np.ptp(fitted))[0, 1] if np.ptp(squares) else 0.0
        p_value = float(special.chdtrc(1, len(fitted) * correlation**2))  # in Koenker's robust form
        way = "grows" if correlation > 0 else "shrinks"
        doubt = (
            f"The residuals' spread {way} with the fitted value, so the standard errors are not reliable. "
            "Try another family or a transform."
        )
        found.append(
            Diagnostic(
                "Breusch-Pagan test",
                p_value,
                doubt
                if p_value < DOUBT
                else "There is no clear sign that the residuals' spread changes with the fitted value.",
            )
        )
    if family.name == "gaussian":
        standard = (residuals - residuals.mean()) / (residuals.std() or 1)
        skew, kurtosis = np.mean(standard**3), np.mean(standard**4)
        p_value = special.chdtrc(2, len(standard) / 6 * (skew**2 + (kurtosis - 3) ** 2 / 4))
        doubt = (
            f"The residuals are not normal (skewness {skew:.2f}, kurtosis {kurtosis:.1f}, against 0 and 3). "
            "With few records, the p-values are rough."
        )
        found.append(
            Diagnostic(
                "Jarque-Bera test",
                float(p_value),
                doubt if p_value < DOUBT else "There is no clear sign that the residuals are not normal.",
            )
        )
    return found
