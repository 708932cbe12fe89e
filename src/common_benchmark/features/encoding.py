"""A formula's terms as the columns of a linear model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import product
from typing import Self

import numpy as np

from ..core.failure import Failure
from ..core.parallel import each_if_large
from ..core.records import Array, Inputs, Records
from ..core.stored import Stored
from .design import ColumnGroup, Design
from .factors import LevelFactor, MissingFlag, NumberFactor
from .functions.catalog import calls_giving, learn_factor
from .shapes import Shape
from .terms import Factor, Term

MOST_COLUMNS = 5000
INTERCEPT = "(Intercept)"
type Learned = NumberFactor | LevelFactor | MissingFlag


@dataclass(frozen=True)
class CodedTerm(Stored):
    label: str
    factors: tuple[int, ...]
    skipped: tuple[int, ...]  # for each factor: 1 if its reference level has no column


@dataclass(frozen=True, eq=False)
class Encoding(Stored):
    factors: tuple[Learned, ...]
    terms: tuple[CodedTerm, ...]
    # What is added to the linear predictor as it stands.
    offsets: tuple[NumberFactor, ...] = ()
    shapes: tuple[Shape, ...] = ()

    @classmethod
    def learn(cls, terms: Sequence[Term], records: Records, classes: int = 1) -> Self:
        """Shapes are left out, as they are learned with the coefficients."""
        as_offsets = calls_giving("offset", terms)
        whole_terms = {(call,) for call in (*as_offsets, *calls_giving("shape", terms))}
        terms = [term for term in terms if term not in whole_terms]
        offsets = tuple(
            found for call in as_offsets if isinstance(found := learn_factor(call, records), NumberFactor)
        )
        written = list(dict.fromkeys(factor for term in terms for factor in term))
        learned = each_if_large(len(records), lambda factor: learn_factor(factor, records), written)
        factors: list[Learned] = list(_told_apart(written, learned))
        position = {factor: i for i, factor in enumerate(written)}
        coded: list[CodedTerm] = []
        spanned: set[frozenset[Factor]] = {frozenset()}
        for term in terms:
            own = tuple(position[factor] for factor in term)
            # R's rule: a factor needs all its levels only where the term without it is not in the model.
            skipped = (
                isinstance(factors[position[f]], LevelFactor) and frozenset(term) - {f} in spanned
                for f in term
            )
            coded.append(CodedTerm(":".join(map(str, term)), own, tuple(map(int, skipped))))
            spanned.add(frozenset(term))
        numbers = (
            source
            for factor in (*factors, *offsets)
            if isinstance(factor, NumberFactor)
            for source in factor.sources
        )
        for column in dict.fromkeys(source.column for source in numbers):
            if (flag := MissingFlag(column)).values(records.inputs)[0].any():
                coded.append(CodedTerm(flag.names[0], (len(factors),), (0,)))
                factors.append(flag)
        encoding = cls(tuple(factors), tuple(coded), offsets)
        encoding.check_size(classes)
        return encoding

    def _names_in(self, term: CodedTerm) -> list[list[str]]:
        return [self.factors[i].names[skip:] for i, skip in zip(term.factors, term.skipped, strict=True)]

    @cached_property
    def widths(self) -> list[int]:
        return [math.prod(map(len, self._names_in(term))) for term in self.terms]

    def check_size(self, classes: int) -> None:
        if (width := (1 + sum(self.widths)) * classes) > MOST_COLUMNS:
            widest = self.terms[self.widths.index(max(self.widths))].label
            raise Failure(
                f"the design has {width:,} columns, and the limit is {MOST_COLUMNS:,}; "
                f"the widest term is {widest}. "
                "Use credibility(x) for a category with many levels, "
                "join rare ones with pool(x, min_count), or remove terms"
            )

    @cached_property
    def names(self) -> list[str]:
        names = [INTERCEPT]
        for term in self.terms:
            listed = self._names_in(term)
            # Levels vary fastest, so that each block of them is one run of columns.
            order = sorted(
                range(len(listed)), key=lambda i: isinstance(self.factors[term.factors[i]], LevelFactor)
            )
            for parts in product(*(listed[i] for i in order)):
                names.append(":".join(parts[order.index(i)] for i in range(len(parts))))
        return names

    @cached_property
    def term_of_column(self) -> Array:
        """-1 for the intercept."""
        return np.repeat(np.arange(-1, len(self.terms)), [1, *self.widths])

    def predictors(self) -> set[str]:
        return {
            name
            for own in (self.factors, self.offsets, self.shapes)
            for term in own
            for name in term.predictors()
        }

    def _factors_of(self, column: int) -> list[Learned]:
        return [self.factors[i] for i in self.terms[self.term_of_column[column]].factors] if column else []

    def is_of_basis(self, column: int) -> bool:
        """Such a column's coefficient means nothing alone."""
        return any(isinstance(factor, NumberFactor) and factor.basis for factor in self._factors_of(column))

    def is_level(self, column: int) -> bool:
        """Whether a column stands for a level, or for a plain slope within one."""
        has_level = any(not isinstance(factor, NumberFactor) for factor in self._factors_of(column))
        return has_level and not self.is_of_basis(column)

    @property
    def terms_from_outcome(self) -> list[int]:
        """Their levels were grouped to differ as much as they can, so no test or interval holds for them."""
        learned = {
            i for i, own in enumerate(self.factors) if isinstance(own, LevelFactor) and own.is_from_outcome
        }
        return [position for position, term in enumerate(self.terms) if learned.intersection(term.factors)]

    def contains(self, outer: int, inner: int) -> bool:
        return set(self.terms[inner].factors) < set(self.terms[outer].factors)

    def groups(self, inputs: Inputs) -> list[ColumnGroup]:
        codes = {
            i: factor.codes(inputs)
            for i, factor in enumerate(self.factors)
            if isinstance(factor, LevelFactor)
        }
        values = {
            i: factor.values(inputs)
            for i, factor in enumerate(self.factors)
            if not isinstance(factor, LevelFactor)
        }
        groups = []
        for term in self.terms:
            joint, width = self._joint_codes(term, codes)
            for columns in product(*(values[i] for i in term.factors if i in values)):
                groups.append(ColumnGroup(joint, width, reduce(np.multiply, columns) if columns else None))
        return [group for group in groups if group.width]

    def _joint_codes(self, term: CodedTerm, codes: dict[int, Array]) -> tuple[Array | None, int]:
        """Which of the term's columns each record is in, from 1, with 0 for none."""
        joint, width = None, 1
        for i, skip in zip(term.factors, term.skipped, strict=True):
            if i in codes:
                own, count = codes[i] if skip else codes[i] + 1, len(self.factors[i].names) - skip
                joint = (
                    own if joint is None else np.where((joint > 0) & (own > 0), (joint - 1) * count + own, 0)
                )
                width *= count
        return joint, width

    def offset(self, inputs: Inputs) -> Array | None:
        """With a row for each class, or one row."""
        parts = [
            *(np.array(own.values(inputs)) for own in self.offsets),
            *(own.values(inputs) for own in self.shapes),
        ]
        return reduce(np.add, parts) if parts else None

    def design(self, inputs: Inputs) -> Design:
        return Design.of(self.groups(inputs), len(inputs))


def _told_apart(
    written: list[Factor], learned: list[NumberFactor | LevelFactor]
) -> list[NumberFactor | LevelFactor]:
    """Short labels, but where two would be the same, the factors as written."""
    labels = [factor.label for factor in learned]
    return [
        f if labels.count(f.label) == 1 else replace(f, label=str(text))
        for text, f in zip(written, learned, strict=True)
    ]
