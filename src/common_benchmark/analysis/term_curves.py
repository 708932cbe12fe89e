"""The terms whose coefficients do not tell their story, as curves: shapes, splines and polynomials."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.failure import Failure
from ..core.records import Array, Records
from ..features.factors import NumberFactor
from ..features.functions.bases import NaturalSpline
from ..models.linear.fitted import LinearFit
from ..scoring.metric import defined
from .pieces import Piece, pieces_of
from .tariff import COMBINATIONS
from .term_tables import TermTable


@dataclass(frozen=True)
class CurvePoint:
    where: Mapping[str, Any]
    exposure: float
    value: float  # a relativity, or under a link that has none, an effect
    low: float | None
    high: float | None
    credibility: float | None


@dataclass(frozen=True)
class TermCurve:
    term: str
    outcome_class: str | None
    df: float | None  # effective degrees of freedom
    spread: float | None  # the standard deviation between levels
    knots: Sequence[float]
    is_relativity: bool
    rows: Sequence[CurvePoint]


def term_curves(
    model: LinearFit, records: Records, covariance: Array | None, types: Mapping[str, str]
) -> Iterator[TermCurve]:
    """A smooth or a credibility is set against the mean, and any other curve against its base."""
    as_ratios = model.family.link in COMBINATIONS and not len(model.classes)
    for piece in (piece for piece in pieces_of(model, covariance) if piece.is_curve):
        try:
            table, shape = TermTable.of([piece], records, types), piece.shape
        except Failure:  # it has too many rows to show
            continue
        table = replace(table, base=None) if shape else table
        credibility: list[float | None] = [None] * len(table.inputs)
        if shape and shape.credibility is not None:
            credibility = shape.credibility[shape.cells(table.inputs)].tolist()
        for row, name in enumerate([records.classes[k] for k in model.classes] or [None]):
            columns = (
                table.places(),
                table.exposure.tolist(),
                *table.estimates(as_ratios, row).tolist(),
                credibility,
            )
            points = [
                CurvePoint(where, exposure, value, defined(low), defined(high), own)
                for where, exposure, value, low, high, own in zip(*columns, strict=True)
                if exposure > 0
            ]
            yield TermCurve(
                table.term,
                name,
                shape.freedom if shape else None,
                shape.spread if shape else None,
                _knots(model, piece),
                as_ratios,
                points,
            )


def _knots(model: LinearFit, piece: Piece) -> list[float]:
    """The ends too."""
    for factor in model.encoding.factors:
        if (
            isinstance(factor, NumberFactor)
            and isinstance(factor.basis, NaturalSpline)
            and factor.label in piece.labels
        ):
            return np.unique(factor.basis.knots).tolist()
    return []
