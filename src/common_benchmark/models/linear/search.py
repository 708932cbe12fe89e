"""Stepwise and best-subset searches that end with R's model.

Wald and score statistics from the current fit say roughly what each move is worth. Only the moves that
could be the best are refitted, from a warm start.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from ...core.failure import Failure
from ...core.records import Array
from .fitted import SearchStep
from .likelihood import Likelihood, Position
from .maximum import at_fixed_theta, maximize
from .quadratic import Penalty

MOST_SUBSET_TERMS = {True: 25, False: 15}  # for least squares, and for the rest
ROUGH = 1e-11
# How far a Wald or score statistic may be from the change in deviance, as a factor.
SLACK = 4.0
type Choice = frozenset[int]
type Direction = Literal["forward", "backward", "both", "best_subset"]


@dataclass(frozen=True)
class Search:
    direction: Direction
    criterion: Literal["aic", "bic"] = "aic"
    by: Literal["term", "level"] = "term"


@dataclass(frozen=True, eq=False)
class _Model:
    options: Choice
    free: Array
    position: Position
    deviance: float

    @cached_property
    def size(self) -> int:
        return int(self.free.sum())

    @cached_property
    def hessian(self) -> Array:
        # At the end of a mean's range, only the expected information is sure to be above zero.
        return self.position.hessian(expected=bool(self.position.likelihood.family.valid_side))

    @cached_property
    def covariance(self) -> Array:
        inner, full = np.ix_(self.free, self.free), np.zeros_like(self.hessian)
        full[inner] = np.linalg.inv(
            self.hessian[inner] + np.diag(1e-13 * self.hessian.diagonal()[self.free] + 1e-300)
        )
        return full


class Searcher:
    """An option is what moves: a whole term, or one column."""

    def __init__(self, likelihood: Likelihood, search: Search) -> None:
        self.likelihood = likelihood = likelihood.for_many_fits()
        self.search, encoding = search, likelihood.encoding
        self.count = len(likelihood.records)
        self.price = 2.0 if search.criterion == "aic" else float(np.log(self.count))
        owner = encoding.term_of_column
        usable = np.any(
            [likelihood.independent((owner == term) | (owner < 0)) for term in np.unique(owner)], axis=0
        )
        self.has_aliases = not np.array_equal(likelihood.independent(usable), usable)
        key = owner if search.by == "term" else np.arange(len(owner))
        self.columns = [
            np.flatnonzero(usable & (key == option)) for option in np.unique(key[usable & (owner >= 0)])
        ]
        self.terms = [int(owner[columns[0]]) for columns in self.columns]
        by_term = search.by == "term"
        self.labels = [
            encoding.terms[term].label if by_term else encoding.names[columns[0]]
            for term, columns in zip(self.terms, self.columns, strict=True)
        ]
        inner = {
            term: [u for u, t in enumerate(self.terms) if encoding.contains(term, t)]
            for term in set(self.terms)
        }
        self.needs = [frozenset(inner[term]) for term in self.terms]
        self.coefficients = [
            np.flatnonzero(likelihood.free(self._wanted(frozenset([u]), False)))
            for u in range(len(self.terms))
        ]
        self.slack = 1.0 if likelihood.family.is_least_squares else SLACK
        self.dispersion = 1.0

    def run(self) -> tuple[Array, Array, tuple[SearchStep, ...]]:
        """The chosen columns, their coefficients, and the way there."""
        limit = MOST_SUBSET_TERMS[self.likelihood.family.is_least_squares]
        if self.search.direction == "best_subset" and len(self.terms) > limit:
            raise Failure(
                f"best_subset takes up to {limit} terms here, and there are {len(self.terms)}; "
                "use search: both, or a lasso"
            )
        options = frozenset(() if self.search.direction == "forward" else range(len(self.terms)))
        model = self._move_to(self._fit(options, self.likelihood.start_beta, None))
        if model.size >= self.count:
            raise Failure(
                "there are no more records than coefficients, so the search cannot start; use search: "
                "forward, or a lasso"
            )
        model, steps = (
            self._best_subset(model) if self.search.direction == "best_subset" else self._stepwise(model)
        )
        return self._wanted(model.options), model.position.beta, steps

    def _wanted(self, options: Choice, intercept: bool = True) -> Array:
        wanted = np.zeros(self.likelihood.design.width, dtype=bool)
        wanted[np.concatenate([np.arange(int(intercept)), *(self.columns[option] for option in options)])] = (
            True
        )
        return wanted

    def _free(self, options: Choice) -> Array:
        wanted = self._wanted(options)
        return self.likelihood.free(self.likelihood.independent(wanted) if self.has_aliases else wanted)

    def _fit(self, options: Choice, start: Array, hessian: Array | None) -> _Model:
        likelihood, free = self.likelihood, self._free(options)
        with np.errstate(all="ignore"):
            position = likelihood.at(start * free)
            if not position.loss <= likelihood.start_loss:
                position, hessian = likelihood.start, None
        position = at_fixed_theta(position, Penalty.none(free), ROUGH, hessian, steady=False).position
        return _Model(options, free, position, likelihood.deviance(position))

    def _move_to(self, model: _Model) -> _Model:
        """Make this the current model. As in R, later moves are judged at its theta or dispersion."""
        likelihood = self.likelihood
        if likelihood.family.name == "negative_binomial":
            position = maximize(model.position, Penalty.none(model.free), ROUGH, steady=False).position
            self.likelihood = position.likelihood
            return _Model(model.options, model.free, position, self.likelihood.deviance(position))
        if likelihood.family.has_dispersion and likelihood.family.name != "gaussian":
            self.dispersion = likelihood.pearson(model.position) / max(self.count - model.size, 1) or 1.0
        return model

    def _value(self, deviance: float, size: int) -> float:
        """The criterion, but for a constant."""
        if self.likelihood.family.name == "gaussian":
            return (
                self.count * float(np.log(max(deviance, 1e-13 * self.likelihood.scale))) + self.price * size
            )
        return deviance / self.dispersion + self.price * size

    def _step(self, action: str, term: str, model: _Model) -> SearchStep:
        likelihood = self.likelihood
        rate = (
            np.zeros(0) if likelihood.family.name == "gaussian" else likelihood.record_rates(model.position)
        )
        log_likelihood = likelihood.family.log_likelihood(likelihood.records, rate, model.deviance)
        return SearchStep(
            action, term, None if log_likelihood is None else self.price * model.size - 2 * log_likelihood
        )

    def _least_deviance(self, model: _Model, option: int) -> float:
        """The lowest deviance that adding or dropping the option could give."""
        own = self.coefficients[option]
        if self.has_aliases or model.position.room < 1e-3:  # the statistics say nothing, so all is refitted
            return model.deviance if option in model.options else 0.0
        if option in model.options:
            return (
                model.deviance
                + _form(model.position.beta[own], model.covariance[own[:, None], own]) / self.slack
            )
        cross = model.hessian[own]
        unexplained = cross[:, own] - cross @ model.covariance @ cross.T
        return max(model.deviance - self.slack * _form(model.position.gradient[own], unexplained), 0)

    def _moved(self, model: _Model, option: int) -> _Model:
        start, own = model.position.beta, self.coefficients[option]
        if option in model.options and not self.has_aliases:  # let the other coefficients make up for it
            start = (
                start
                - model.covariance[:, own]
                @ np.linalg.lstsq(model.covariance[own[:, None], own], start[own])[0]
            )
        return self._fit(model.options ^ {option}, start, model.hessian)

    def _moves(self, model: _Model) -> Iterator[int]:
        """Main effects stay under their interactions."""
        needed = frozenset().union(*(self.needs[option] for option in model.options))
        if self.search.direction != "forward":
            yield from sorted(model.options - needed)
        if self.search.direction != "backward":
            yield from (
                option
                for option in range(len(self.terms))
                if option not in model.options and self.needs[option] <= model.options
            )

    def _best_move(self, model: _Model, visited: set[Choice]) -> _Model | None:
        sizes = {
            option: int(self._free(model.options ^ {option}).sum())
            for option in self._moves(model)
            if model.options ^ {option} not in visited
        }
        if idle := [
            option for option, size in sizes.items() if option in model.options and size == model.size
        ]:
            return self._moved(model, idle[-1])
        hopes = {
            option: self._value(self._least_deviance(model, option), size)
            for option, size in sizes.items()
            if size < self.count
        }
        best, to_beat = None, self._value(model.deviance, model.size) - 1e-7
        for option in sorted(hopes, key=hopes.__getitem__):
            if hopes[option] >= to_beat:
                break
            moved = self._moved(model, option)
            if (value := self._value(moved.deviance, moved.size)) < to_beat:
                best, to_beat = moved, value - 1e-7
        return best

    def _stepwise(self, model: _Model) -> tuple[_Model, tuple[SearchStep, ...]]:
        steps, visited = [self._step("start", "", model)], {model.options}
        while moved := self._best_move(model, visited):
            (option,), model = moved.options ^ model.options, self._move_to(moved)
            visited.add(model.options)
            steps.append(self._step("add" if option in model.options else "drop", self.labels[option], model))
        return model, tuple(steps)

    def _best_subset(self, full: _Model) -> tuple[_Model, tuple[SearchStep, ...]]:
        """Branch and bound: no subset of a model has a lower deviance, or fewer terms than are pinned."""
        best, to_beat = full, self._value(full.deviance, full.size)

        def explore(model: _Model, pinned: Choice) -> None:
            nonlocal best, to_beat
            value = self._value(model.deviance, model.size)
            if value < to_beat + 1e-9 and all(
                self.needs[option] <= model.options for option in model.options
            ):
                best, to_beat = model, value
            floors = {
                option: self._least_deviance(model, option) for option in sorted(model.options - pinned)
            }
            order = sorted(floors, key=floors.__getitem__, reverse=True)
            # The least useful term goes first, which finds a good model early.
            for position in reversed(range(len(order))):
                kept = pinned | frozenset(order[:position])
                size = int(self._free(kept).sum())
                if self._value(floors[order[position]], size) < to_beat:
                    smaller = self._moved(model, order[position])
                    if self._value(smaller.deviance, size) < to_beat + 1e-9:
                        explore(smaller, kept)

        explore(full, frozenset())
        dropped = ", ".join(self.labels[option] for option in sorted(full.options - best.options))
        return best, (
            self._step("start", "", full),
            *([self._step("drop", dropped, best)] if dropped else []),
        )


def _form(vector: Array, matrix: Array) -> float:
    """vector' matrix^-1 vector."""
    if len(vector) == 1:
        return float(vector[0] ** 2 / max(matrix[0, 0], 1e-300))
    return float(vector @ np.linalg.lstsq(matrix, vector)[0])
