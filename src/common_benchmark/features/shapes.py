"""A term that is a table: an effect for each band of a number, each level, or each pair of those."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..core.records import Array, Inputs
from ..core.stored import Stored
from .factors import LevelFactor


@dataclass(frozen=True, eq=False)
class Bands(Stored):
    """Each holds its lower end, and the outer ones are open."""

    column: str
    cuts: Array
    band_of_blank: int  # one of its own after the others, or if the fit had no blank, that of the median

    @property
    def count(self) -> int:
        return max(len(self.cuts), self.band_of_blank) + 1

    @property
    def has_blanks(self) -> bool:
        return self.band_of_blank > len(self.cuts)

    def predictors(self) -> list[str]:
        return [self.column]

    def codes(self, inputs: Inputs) -> Array:
        values = np.asarray(inputs.columns[self.column])
        codes = np.searchsorted(self.cuts, values, side="right")
        codes[np.isnan(values)] = self.band_of_blank
        return codes


type Axis = Bands | LevelFactor


@dataclass(frozen=True, eq=False)
class Shape(Stored):
    label: str
    axes: tuple[Axis, ...]
    effects: (
        Array  # on the scale of the link: for each class, or just once, a table with a side for each axis
    )
    freedom: float  # effective degrees of freedom
    spread: float | None = None  # for levels: the standard deviation of their true effects
    credibility: Array | None = None
    # The uncertainty of each cell: a root of the cells' covariance, or failing that, their standard errors.
    root: Array | None = None
    errors: Array | None = None

    def cells(self, inputs: Inputs) -> Array:
        return np.ravel_multi_index([axis.codes(inputs) for axis in self.axes], self.effects.shape[1:])

    def values(self, inputs: Inputs) -> Array:
        return self.effects.reshape(len(self.effects), -1).take(self.cells(inputs), axis=1)

    def predictors(self) -> list[str]:
        return [name for axis in self.axes for name in axis.predictors()]

    def for_saving(self) -> Self:
        return replace(self, credibility=None, root=None, errors=None)
