"""From a protocol's candidates to learners."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..protocol.candidate_checks import DEFAULT_FAMILY, LINKS, PART_FAMILIES, family_of, grid
from ..protocol.formula import Call, Factor, Term, columns_of, parse_formula
from ..protocol.types import BASELINE, Candidate, Protocol
from ..scoring.metrics import Metric
from ..scoring.verdict import metric_of
from .base import Learner
from .baseline import Baseline
from .blend import Blend
from .boosting import Boosting
from .custom import Custom
from .estimated import Estimated
from .external import External
from .families import Family
from .forest import Forest
from .glm import Glm
from .penalized import Penalized
from .search import Search
from .transformed import Transform, Transformed
from .tree import Tree
from .tuning import Tuned
from .two_part import TwoPart

Settings = Mapping[str, Any]
WHOLE_NUMBERS = ("trees", "depth", "leaves", "min_leaf")
LASSO_SHARES = {"ridge": 0.0, "lasso": 1.0, "elastic_net": 0.5}
TREES: dict[str, Callable[..., Learner]] = {"tree": Tree, "forest": Forest, "boosting": Boosting}


def file_source(name: str) -> str:
    """The key of an external candidate's file among the predictions made elsewhere. No column has it."""
    return f" {name}"


def learners_of(
    protocol: Protocol, dropped: Collection[str], with_baseline: bool = True
) -> dict[str, Learner | Blend]:
    metric = metric_of(protocol.evaluation.primary, protocol.evaluation)
    maker = _Maker(protocol, dropped, DEFAULT_FAMILY[protocol.task.kind], metric)
    estimates = any(protocol.columns[name].when_late == "estimate" for name in protocol.predictors)
    plain: dict[str, Learner] = {BASELINE: Baseline()}
    for name, candidate in protocol.candidates.items():
        if candidate.model == "external":
            plain[name] = External(
                candidate.settings.get("column", file_source(name)),
                candidate.settings.get("predicts") == "rate",
            )
        elif candidate.model != "blend":
            plain[name] = Estimated(maker.tuned(candidate)) if estimates else maker.tuned(candidate)
    learners: dict[str, Learner | Blend] = {BASELINE: plain[BASELINE]} if with_baseline else {}
    for name, candidate in protocol.candidates.items():
        stacks = candidate.settings.get("combine") == "stack"
        learners[name] = plain.get(name) or Blend(
            {member: plain[member] for member in candidate.settings["of"]}, metric if stacks else None
        )
    return learners


@dataclass(frozen=True)
class _Maker:
    protocol: Protocol
    dropped: Collection[str]
    default_family: str
    metric: Metric

    def tuned(self, candidate: Candidate) -> Learner:
        settings, tune = dict(candidate.settings), dict(candidate.tune)
        if candidate.model == "frequency_severity":
            return TwoPart(
                settings["count"],
                *(self.part(settings[name], family) for name, family in PART_FAMILIES.items()),
            )
        if candidate.model in LASSO_SHARES:  # its values of lambda are one path, not separate fits
            settings["lambdas"] = tune.pop("lambda", [settings["lambda"]] if "lambda" in settings else [])
        options = tuple((point, self.plain(candidate.model, settings, point)) for point in grid(tune))
        if len(options) == 1 and not options[0][1].is_open:
            return options[0][1]
        return Tuned(options, self.metric)

    def part(self, candidate: Candidate, family: str) -> Learner:
        """The study's metric does not score a count or a claim size, so a part tunes by its deviance."""
        chosen = Family.named(candidate.settings.get("family", family), power=candidate.settings.get("power"))
        power = 1.0 if chosen.power is None else chosen.power
        names = {0.0: "mse", 1.0: "poisson_deviance", 2.0: "gamma_deviance"}
        return replace(
            self, default_family=family, metric=Metric(names.get(power, "tweedie_deviance"), power, True)
        ).tuned(candidate)

    def plain(self, model: str, given: Settings, point: Settings) -> Learner:
        settings, protocol = {**given, **point}, self.protocol
        predictors = tuple(
            name for name in settings.get("predictors", protocol.predictors) if name not in self.dropped
        )
        seed = protocol.partitions.seed
        if model == "python":
            params = {
                **given.get("params", {}),
                **{name: value for name, value in point.items() if name != "predictors"},
            }
            return Custom(
                settings["estimator"], params, predictors, str(protocol.source.path.parent.resolve()), seed
            )
        name = family_of(settings, self.default_family)
        if model in TREES:
            own = {key: int(settings[key]) for key in WHOLE_NUMBERS if key in settings}
            own |= {key: settings[key] for key in ("learning_rate", "monotone") if key in settings}
            return TREES[model](Family.named(name, "", settings.get("power")), predictors, seed, **own)
        family = Family.named(name, settings.get("link", LINKS[name][0]), settings.get("power"))
        terms = self.terms(settings.get("formula", "."))
        if model in LASSO_SHARES:
            lambdas = tuple(sorted(map(float, settings["lambdas"]), reverse=True))
            return Penalized(
                terms,
                family,
                float(settings.get("alpha", LASSO_SHARES[model])),
                lambdas,
                settings.get("lambda_rule", "min"),
            )
        search = (
            Search(settings["search"], settings.get("criterion", "aic"), settings.get("by", "term"))
            if "search" in settings
            else None
        )
        glm = Glm(terms, family, search)
        return (
            Transformed(glm, Transform(settings["transform"], float(settings.get("shift", 0))))
            if "transform" in settings
            else glm
        )

    def terms(self, formula: str) -> tuple[Term, ...]:
        """Without those that use a predictor which is dropped for being late."""
        protocol = self.protocol
        terms = parse_formula(formula, {name: protocol.columns[name].type for name in protocol.predictors})
        reduced = [tuple(map(self._without_dropped, term)) for term in terms]
        return tuple(
            term
            for term in reduced
            if not any(name in self.dropped for factor in term for name in columns_of(factor))
        )

    def _without_dropped(self, factor: Factor) -> Factor:
        if not isinstance(factor, Call) or factor.function != "pca":
            return factor
        inputs = tuple(source for source in factor.inputs if not set(columns_of(source)) & set(self.dropped))
        return Call("pca", inputs, min(float(str(factor.setting)), len(inputs))) if inputs else factor
