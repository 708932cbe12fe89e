"""Fit a formula with shapes: Newton steps for the joint part and turns for the rest, until all settle."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce

import numpy as np

from ...core.records import Array, Records
from ...features.encoding import Encoding
from ...features.functions.catalog import calls_giving
from ...features.functions.whole_terms import CREDIBILITY
from ...features.shapes import Shape
from ...features.terms import Call, Factor, Term, as_written
from ...features.weights import tempered
from ..base import DIRECTIONS, Directions
from ..families import Family
from ..linear.fitted import LinearFit
from ..linear.likelihood import Likelihood, Position
from ..linear.maximum import BARRIERS, at_fixed_theta, best_theta, normal_prior, with_barrier
from ..linear.newton import Newton, Stuck
from ..linear.quadratic import Quadratic
from .backfitted import MOST_CONTRASTED, Backfitted, take_turns
from .joint import BEND_DOUBT, MOST_VARIANCE, Joint, JointShape, Prior
from .margins import CURVES, Margin, NumberMargin, margin_of
from .monotone import made_monotone

MOST_JOINT_COLUMNS, MOST_JOINT_LEVELS = 1000, 150
MOST_ROUNDS = 60
FINE, ROUGH = 1e-4, 0.25  # the fall in scaled deviance that is not worth another round
OVERDISPERSED = 1.25
LEEWAY = 1.5  # with classes that are nearly separated, the updates find too small a variance
# A few slopes or levels say little about their variance. Where nothing bends, doubt favours the plain GLM.
STRAIGHT_LEEWAY = 2.5
STRONG_SIGNAL, MOST_BANDS = 0.2, 1000


class Additive:
    """A fit under way."""

    def __init__(
        self,
        records: Records,
        terms: Sequence[Term],
        family: Family,
        monotone: Directions,
        may_bend: bool = True,
        slack: float = FINE,
        fineness: int = 0,
    ) -> None:
        weight = tempered(records.rate_weight)
        self.records, self.family, self.weight, self.fineness = (
            records,
            family,
            weight / weight.sum(),
            fineness,
        )
        self.may_bend, self.slack = may_bend, slack
        way = -1 if family.link == "inverse" else 1
        self.sides = {name: way * DIRECTIONS[direction] for name, direction in monotone.items()}
        self._margins: dict[tuple[Factor, bool], Margin] = {}
        calls, classes = (
            calls_giving("shape", terms),
            records.outcome.shape[1] if records.outcome.ndim > 1 else 1,
        )
        joint, apart = self._share_out(
            [call for call in calls if len(call.inputs) == 1], MOST_JOINT_COLUMNS // classes
        )
        likelihood = Likelihood.encoded(
            records,
            Encoding.learn(terms, records, classes),
            family,
            [own.columns for own in joint if own.priors],
        )
        self.offset, self.position = likelihood.offset, with_barrier(likelihood, BARRIERS[1]).start
        self.dispersion = dispersion_at(self.position, 1)
        spread = self.dispersion / self.position.information.mean()
        self.joint = Joint(likelihood, joint, spread if family.is_least_squares else likelihood.eta_unit**2)
        # Until the last solve, so that no plain term can run away.
        self.on_plain = normal_prior(likelihood, self.dispersion) * (0 if family.is_least_squares else 1e-2)
        self.hessian, self.measured_at = np.zeros(0), np.zeros(0)
        self.backfitted = [self.backfitting(label, [margin], doubt) for label, margin, doubt in apart]
        self.pairs = [call for call in calls if len(call.inputs) == 2]

    def start_from(self, eta: Array) -> None:
        """With another model's linear predictor held as it is."""
        likelihood = replace(self.position.likelihood, barrier=0.0).with_offset(eta)
        self.position = likelihood.at(np.zeros_like(self.position.beta))
        self.dispersion = dispersion_at(self.position, 1)

    def margin(self, factor: Factor, as_levels: bool = False) -> Margin:
        if (factor, as_levels) not in self._margins:
            self._margins[factor, as_levels] = margin_of(
                factor, self.records, self.weight, as_levels, self.fineness
            )
        return self._margins[factor, as_levels]

    def backfitting(self, label: str, margins: Sequence[Margin], doubt: float = 0.0) -> Backfitted:
        return replace(Backfitted.of(label, margins, MOST_VARIANCE * self.joint.unit), doubt=doubt)

    def _share_out(
        self, calls: Sequence[Call], room: int
    ) -> tuple[list[JointShape], list[tuple[str, Margin, float]]]:
        """Joint shapes while there is room for their columns. A number's line is always among them."""
        joint, apart = list[JointShape](), list[tuple[str, Margin, float]]()
        leeway = 1.0 if self.may_bend else STRAIGHT_LEEWAY
        lines = Prior(variance=1.0, leeway=max(leeway, LEEWAY if self.family.has_classes else 1.0))
        for call in calls:
            margin, label = self.margin(call.inputs[0], call.function == CREDIBILITY.name), as_written(call)
            if isinstance(margin, NumberMargin):
                side = self.sides.get(margin.axis.column, 0)
                has_room = bool(side) or len(margin.steps) + CURVES <= room
                joint.append(
                    JointShape.of_number(label, margin, lines, side, may_bend=has_room and self.may_bend)
                )
                apart += (
                    []
                    if has_room or len(margin.steps) < 2 or not self.may_bend
                    else [(label, margin, BEND_DOUBT)]
                )
            elif has_room := margin.count <= min(max(room, MOST_CONTRASTED), MOST_JOINT_LEVELS):
                joint.append(
                    JointShape.of_levels(label, margin, leeway if margin.count <= MOST_CONTRASTED else 1.0)
                )
            else:
                apart.append((label, margin, 0.0))
            room -= len(joint[-1].priors) if has_room else 0
        return joint, apart

    @property
    def freedom(self) -> float:
        return float(self.joint.freedom.sum() + sum(shape.freedom for shape in self.backfitted))

    @property
    def explained(self) -> float:
        """The share of the deviance."""
        return 1 - 2 * self.position.loss / self.position.likelihood.scale

    def settle(self, warm_up: int = 0) -> None:
        """For `warm_up` rounds the strengths stay as they are, as the dispersion is not yet known."""
        enough = self.slack + 1e-5 * len(self.records)
        with suppress(Stuck):
            for round_ in range(MOST_ROUNDS):
                gain, change = self.step_jointly(updates=0 if round_ < warm_up else 5)
                if self.backfitted and round_ >= warm_up:
                    gain += self.take_turns(
                        self.backfitted, measure=self.is_newly_measured or round_ == warm_up
                    )
                self._follow_the_fit()
                if round_ >= warm_up and gain < enough * self.dispersion and change < enough**0.5 / 2:
                    return

    def step_jointly(self, updates: int) -> tuple[float, float]:
        """Gives the fall in deviance that it aimed at, and the last change in any degrees of freedom."""
        position, information = self.position, self.position.information
        # A Hessian serves until the records' information has shifted by a tenth.
        self.is_newly_measured = (
            not self.hessian.size or np.abs(information - self.measured_at).sum() > 0.1 * information.sum()
        )
        if self.is_newly_measured:
            self.hessian, self.measured_at = position.hessian(expected=True), information
        quadratic, change = Quadratic(self.hessian), 0.0
        for _ in range(updates):
            if (
                change := self.joint.learn_strengths(quadratic, position, self.dispersion, self.on_plain)
            ) < max(1e-3, self.slack):
                break
        newton = Newton(position, quadratic)
        gain = newton.step(self.joint.penalty(self.dispersion, self.on_plain))
        self.position = newton.position
        return gain, change

    def take_turns(self, shapes: Sequence[Backfitted], measure: bool = True) -> float:
        position, gain = take_turns(shapes, self.position, self.dispersion, measure)
        # The levels' common part is the intercept's. Left to the turns, it would get there only slowly.
        for shape in (shape for shape in shapes if shape.basis.size == 1 and len(shape.margins) == 1):
            is_seen, likelihood = shape.margins[0].share > 0, position.likelihood
            common = shape.beta[:, is_seen].mean(axis=1)
            shape.beta[:, is_seen] -= common[:, None]
            beta = position.beta.reshape(likelihood.rows, -1).copy()
            beta[:, :1] += common - (common[0] if likelihood.rows > 1 else 0)
            position = likelihood.with_offset(likelihood.offset - common).at(beta.ravel())
        self.position = position
        return gain

    def _follow_the_fit(self) -> None:
        if self.family.name == "negative_binomial":
            self.position = self.position.likelihood.with_theta(best_theta(self.position)).at(
                self.position.beta
            )
        self.dispersion = dispersion_at(self.position, self.freedom)

    def pair_margin(self, factor: Factor) -> Margin:
        margin, position = self.margin(factor), self.position
        if not isinstance(margin, NumberMargin):
            return margin
        working = np.atleast_2d(position.eta) - position.slopes / (position.information + 1e-300)
        return margin.coarser(position.information.mean(axis=0), working)

    def add(self, shape: Backfitted) -> None:
        """With two turns, as the first may be cut short."""
        self.backfitted.append(shape)
        for _ in range(2):
            self.take_turns([shape])

    def add_written_pairs(self) -> None:
        for call in self.pairs:
            self.add(self.backfitting(as_written(call), [self.pair_margin(factor) for factor in call.inputs]))

    def fitted(self) -> LinearFit:
        """One last solve of the joint part, to full precision, with the other shapes as they stand."""
        joint, likelihood = self.joint, replace(self.position.likelihood, barrier=0.0)
        others = [shape.shape() for shape in self.backfitted]
        if any(self.sides.keys() & shape.predictors() for shape in others):
            weights = [shape.by_cell(self.position.information[0]) for shape in self.backfitted]
            mains = list(joint.fitted_shapes(self.position, None, self.dispersion))
            others = made_monotone(others, weights, mains, self.sides)
            offset = reduce(np.add, (shape.values(self.records.inputs) for shape in others))
            likelihood = replace(likelihood, offset=offset if self.offset is None else offset + self.offset)
        start, penalty = likelihood.at(self.position.beta), joint.penalty(self.dispersion)
        maximum = at_fixed_theta(start if start.room > 0 else likelihood.start, penalty, 1e-13, self.hessian)
        position, quadratic = maximum.position, Quadratic(self.hessian)
        penalty = replace(penalty, l2=penalty.l2 + maximum.prior)
        quadratic.minimum(position.beta, position.gradient, penalty)
        joint.count_freedom(quadratic, penalty)
        if joint.rows == 1:  # several classes have no intervals
            wider = joint.penalty_for_intervals(self.dispersion, position.information.sum(), maximum.prior)
            quadratic.minimum(position.beta, position.gradient, wider)
        moved, inverse_root = quadratic.inverse_root()
        root = np.zeros((len(position.beta), len(moved)))
        root[moved] = inverse_root.T * self.dispersion**0.5
        shapes = _added_up([*joint.fitted_shapes(position, root, self.dispersion), *others])
        fit = LinearFit.of(maximum, joint.kept[: joint.plain], ~joint.kept[: joint.plain])
        plain_root = likelihood.unscaled(root.T)[:, :, : joint.plain].reshape(len(moved), -1)
        return replace(
            fit,
            encoding=replace(fit.encoding, shapes=shapes),
            coefficients=fit.coefficients[:, : joint.plain],
            prior=fit.prior.reshape(joint.rows, -1)[:, : joint.plain].ravel(),
            covariance=plain_root.T @ plain_root,
        )


def _added_up(shapes: Sequence[Shape]) -> tuple[Shape, ...]:
    """A number's line may have been fitted apart from its bends."""
    found: dict[str, Shape] = {}
    for shape in shapes:
        if line := found.get(shape.label):
            shape = replace(
                line,
                effects=line.effects + shape.effects,
                freedom=line.freedom + shape.freedom,
                errors=shape.errors,
            )
        found[shape.label] = shape
    return tuple(found.values())


def dispersion_at(position: Position, freedom: float) -> float:
    """The variance of the records' pulls over their information, so that uneven weights count for what they
    are worth.
    """
    likelihood, information = position.likelihood, position.information
    records = likelihood.records
    observed = float(np.einsum("kn,kn->", position.slopes, position.slopes) / information.sum())
    observed *= len(records) / max(len(records) - freedom / likelihood.rows, 1)
    if likelihood.family.has_dispersion:
        return max(observed, 1e-12 * likelihood.scale / len(records))
    expected = float(records.weight @ information.sum(axis=0) / information.sum())
    return observed if likelihood.family.counts_events and observed > OVERDISPERSED * expected else expected


def settled_fit(
    records: Records,
    terms: Sequence[Term],
    family: Family,
    monotone: Directions,
    may_bend: bool = True,
    slack: float = FINE,
) -> Additive:
    fit = Additive(records, terms, family, monotone, may_bend, slack)
    fit.settle(warm_up=2)
    if fit.explained > STRONG_SIGNAL:
        fineness = min(int(np.sqrt(8000 * fit.explained / max(1 - fit.explained, 1e-6))), MOST_BANDS)
        fit = Additive(records, terms, family, monotone, may_bend, slack, fineness)
        fit.settle(warm_up=2)
    if fit.pairs:
        fit.add_written_pairs()
        fit.settle()
    return fit


def has_shapes(terms: Sequence[Term]) -> bool:
    return bool(calls_giving("shape", terms))


def likelihood_of(
    records: Records, terms: Sequence[Term], family: Family, monotone: Directions
) -> Likelihood:
    """For a search or a penalty on the plain terms.

    Any shapes are learned first, beside all of those, and then held.
    """
    family.check(records)
    if has_shapes(terms):
        return Likelihood.encoded(
            records, settled_fit(records, terms, family, monotone).fitted().encoding, family
        )
    classes = len(records.classes) if records.outcome.ndim > 1 else 1
    return Likelihood.encoded(records, Encoding.learn(terms, records, classes), family)
