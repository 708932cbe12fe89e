"""A linear candidate as a rating table: a base, and a relativity for each row that a record matches."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, Literal, Self

import numpy as np

from ..core.failure import Failure
from ..core.records import Array, Records
from ..models.base import Fitted
from ..models.composite.transformed import BackTransformed, Transform
from ..models.linear.fitted import LinearFit
from ..scoring.metric import defined
from .inference import Inference
from .pieces import Piece, pieces_of
from .term_tables import TermTable, by_predictors, usual_records

type Combination = Literal["multiply", "multiply the odds", "add"]
COMBINATIONS: dict[str, Combination] = {"log": "multiply", "logit": "multiply the odds"}


@dataclass(frozen=True)
class TariffRow:
    term: str
    where: Mapping[str, Any]
    exposure: float
    relativity: float
    low: float | None
    high: float | None
    is_base: bool


@dataclass(frozen=True)
class RatingTable:
    link: str
    combine: Combination
    base: float
    rows: Sequence[TariffRow]
    sampled: Mapping[str, str]  # the terms that are not constant on bands, each with its side's sampling


@dataclass(frozen=True, eq=False)
class Terms:
    """A candidate as pieces that add up on the scale of one link."""

    parts: Sequence[LinearFit]
    pieces: Sequence[Piece]
    records: Records
    link: str
    constant: float

    @classmethod
    def of(cls, model: Fitted, records: Records) -> Self:
        """Raises Failure if the model cannot be written so."""
        parts = _linear_parts(model, records)
        link, constant = _link_of(model, [own for own, _ in parts])
        pieces = [piece for own, seen in parts for piece in pieces_of(own, covariance_of(own, seen))]
        # For frequency and severity: all records, and not just the claims.
        seen = max((seen for _, seen in parts), key=len)
        return cls([own for own, _ in parts], pieces, seen, link, constant)


def rating_table(model: Fitted, records: Records, types: Mapping[str, str]) -> RatingTable:
    """Raises Failure if the model cannot be written so."""
    terms = Terms.of(model, records)
    parts, pieces, seen, link = terms.parts, terms.pieces, terms.records, terms.link
    tables = [TermTable.of(group, seen, types) for group in by_predictors(pieces)]

    # The base is what is left of one record's prediction once its own rows are taken out.
    first = usual_records(seen, 1)
    eta = (
        terms.constant
        + sum(own.eta(first)[0, 0] for own in parts)
        - sum(piece.effects(first).values[0, 0] for piece in pieces)
    )
    eta += sum(table.effects.values[0, table.base] for table in tables if table.base is not None)
    combine = COMBINATIONS.get(link, "add")
    return RatingTable(
        link,
        combine,
        float(eta if combine == "add" else np.exp(eta)),
        [row for table in tables for row in rows_of(table, as_ratios=combine != "add")],
        {table.term: side.sampling for table in tables for side in table.sides if side.sampling != "exact"},
    )


def covariance_of(model: LinearFit, records: Records) -> Array | None:
    if not model.has_intervals:
        return None
    return Inference(model, records).raw_covariance if model.covariance is None else model.covariance


def rows_of(table: TermTable, as_ratios: bool, row: int = 0) -> Iterator[TariffRow]:
    """Along a single number, neighbouring bands with the same effect are joined."""
    columns = (table.places(), table.exposure.tolist(), *table.estimates(as_ratios, row).tolist())
    rows = [
        TariffRow(table.term, where, exposure, value, defined(low), defined(high), position == table.base)
        for position, (where, exposure, value, low, high) in enumerate(zip(*columns, strict=True))
    ]
    side = table.sides[0]
    if len(table.sides) > 1 or not side.has_bands:
        yield from rows
        return
    for _, alike in groupby(rows[:-1], key=lambda own: own.relativity):
        run = list(alike)
        band = {"from": run[0].where[side.column]["from"], "to": run[-1].where[side.column]["to"]}
        yield replace(
            run[0],
            where={side.column: band},
            exposure=sum(own.exposure for own in run),
            is_base=any(own.is_base for own in run),
        )
    yield rows[-1]


def _linear_parts(model: Fitted, records: Records) -> list[tuple[LinearFit, Records]]:
    parts = [(own, seen) for _, own, seen in model.parts(records)]
    linear = [(own, seen) for own, seen in parts if isinstance(own, LinearFit)]
    if len(linear) < len(parts):
        raise Failure(
            "it is not a linear model",
            "name a glm, a gam, a penalized model, or a frequency_severity of those",
        )
    if any(len(own.classes) for own, _ in linear):
        raise Failure("several classes have no one rate", "`benchmark explain` gives each class's terms")
    return linear


def _link_of(model: Fitted, parts: Sequence[LinearFit]) -> tuple[str, float]:
    """The scale on which all the parts add up, and what they leave out there."""
    transformed = [own for own in model.nested() if isinstance(own, BackTransformed)]
    if any(own.transform != Transform("log") for own in transformed):
        raise Failure(
            "after a square root or a shift, its terms neither add nor multiply",
            "use a family with a log link",
        )
    links = {
        "log" if any(part in own.nested() for own in transformed) else part.family.link for part in parts
    }
    if len(parts) > 1 and links != {"log"}:
        raise Failure("its parts multiply, and their terms do not", "give both parts a log link")
    return links.pop(), sum(np.log(own.correction) for own in transformed)
