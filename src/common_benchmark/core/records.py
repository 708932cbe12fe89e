"""What candidates get to see: arrays, one entry for each record."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .failure import Failure
from .parallel import each_if_large
from .stored import Stored
from .words import counted

type Array = NDArray[Any]
MISSING_LEVEL, POOLED = "(missing)", "(other)"
BATCH = 1 << 15  # records whose working arrays stay in the processor's cache
LARGE_BOOK = 2_000_000  # records, of which large parts are not copied
HUGE_BOOK = 20_000_000  # records, with which there is memory for only one model at a time


def batches(size: int) -> list[slice]:
    return [slice(start, start + BATCH) for start in range(0, size, BATCH)]


@dataclass(frozen=True, eq=False)
class Category(Stored):
    codes: Array
    levels: tuple[str, ...]

    def __getitem__(self, rows: Array | slice) -> Category:
        return Category(self.codes[rows], self.levels)

    def __len__(self) -> int:
        return len(self.codes)

    def counts(self, weights: Array | None = None) -> Array:
        return np.bincount(self.codes, weights, len(self.levels))

    def rows_of_levels(self) -> list[Array]:
        order = np.argsort(self.codes.astype(np.min_scalar_type(len(self.levels))), kind="stable")
        return np.split(order, np.cumsum(self.counts())[:-1])

    def texts(self) -> Array:
        return np.array(self.levels, dtype=object)[self.codes]

    def present(self) -> Category:
        """The same values, without the levels that do not occur."""
        occurs = self.counts() > 0
        levels = tuple(compress(self.levels, occurs.tolist()))
        return Category((np.cumsum(occurs) - 1)[self.codes], levels)


# Numbers, booleans (0 or 1) and dates (days since 1970) are floats, with NaN for missing.
type Column = Array | Category


def is_missing(column: Column) -> Array:
    if isinstance(column, Category):
        return np.array([level == MISSING_LEVEL for level in column.levels], dtype=bool)[column.codes]
    return np.isnan(column)


def _take(columns: Mapping[str, Any], rows: Array) -> dict[str, Any]:
    taken = each_if_large(len(rows), lambda column: column[rows], columns.values())
    return dict(zip(columns, taken, strict=True))


@dataclass(frozen=True, eq=False)
class _SomeRows(Mapping[str, Column]):
    """Columns that are copied only while they are in use, so that the folds of a large book share them."""

    whole: Mapping[str, Column]
    rows: Array

    def __getitem__(self, name: str) -> Column:
        return self.whole[name][self.rows]

    def __contains__(self, name: object) -> bool:
        return name in self.whole

    def __iter__(self) -> Iterator[str]:
        return iter(self.whole)

    def __len__(self) -> int:
        return len(self.whole)


def _rows_of(columns: Mapping[str, Column], rows: Array) -> Mapping[str, Column]:
    if isinstance(columns, _SomeRows):
        return _rows_of(columns.whole, columns.rows[rows])
    size = max(map(len, columns.values()), default=0)
    if size >= LARGE_BOOK and len(rows) > size / 20:
        return _SomeRows(columns, rows.astype(np.min_scalar_type(-size)))
    return _take(columns, rows)


def _only(columns: Mapping[str, Column], names: Iterable[str]) -> Mapping[str, Column]:
    if isinstance(columns, _SomeRows):
        return replace(columns, whole=_only(columns.whole, names))
    return {name: columns[name] for name in names if name in columns}


@dataclass(frozen=True, eq=False)
class Inputs(Stored):
    """All that is known at prediction time. There is no outcome here."""

    ids: Array  # positions in the cohort's list of ids
    columns: Mapping[str, Column]
    exposure: Array | None = None
    late: Mapping[str, Array] = field(default_factory=dict)  # where a value is to be estimated
    # Predictions made elsewhere: by the column that holds them, and by the candidate whose own file does.
    outside: Mapping[str, Array] = field(default_factory=dict)
    supplied: Mapping[str, Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: Array) -> Inputs:
        exposure = None if self.exposure is None else self.exposure[rows]
        parts = (_take(columns, rows) for columns in (self.late, self.outside, self.supplied))
        return Inputs(self.ids[rows], _rows_of(self.columns, rows), exposure, *parts)

    def only(self, names: Iterable[str]) -> Self:
        return replace(self, columns=_only(self.columns, names))

    def with_columns(self, columns: Mapping[str, Column]) -> Self:
        return replace(self, columns={**self.columns, **columns})


@dataclass(frozen=True, eq=False)
class Records(Stored):
    """Inputs with their outcomes, sorted by id."""

    inputs: Inputs
    outcome: Array  # a total; with several classes, one 0/1 column for each
    weight: Array
    classes: tuple[str, ...] = ()
    hindsight: Mapping[str, Column] = field(default_factory=dict)  # known later, so only for fitting

    def __len__(self) -> int:
        return len(self.weight)

    def take(self, rows: Array) -> Records:
        parts = (self.inputs.take(rows), self.outcome[rows], self.weight[rows])
        return Records(*parts, self.classes, _take(self.hindsight, rows))

    def only(self, names: Iterable[str]) -> Self:
        return replace(self, inputs=self.inputs.only(names))

    @cached_property
    def rate(self) -> Array:
        """The outcome for one unit of exposure."""
        return self.outcome if self.inputs.exposure is None else self.outcome / self.inputs.exposure

    @cached_property
    def rate_weight(self) -> Array:
        """The weight that goes with `rate`."""
        return self.weight if self.inputs.exposure is None else self.weight * self.inputs.exposure

    @property
    def size_name(self) -> str:
        """What to call a sum of `rate_weight`."""
        if self.inputs.exposure is not None:
            return "exposure"
        return "records" if (self.weight == 1).all() else "weight"

    def written_outcome(self) -> Column:
        """As one column: a number, or with several classes, the class."""
        return Category(self.outcome.argmax(axis=1), self.classes) if self.outcome.ndim > 1 else self.outcome

    def mean_rate(self) -> Array:
        return self.rate_weight @ self.rate / self.rate_weight.sum()


def refuse_records(ids: Array, refused: Array, cause: Callable[[str], str], fix: str = "") -> None:
    """`cause` words the failure, given the number of records."""
    if refused.any():
        raise Failure(cause(counted(refused.sum(), "record")), fix, int(ids[refused.argmax()]))


def by_each_class(chances: Array) -> Array:
    """With a column for the negative class too, if there are just two."""
    return np.stack([1 - chances, chances], axis=1) if chances.ndim == 1 else chances
