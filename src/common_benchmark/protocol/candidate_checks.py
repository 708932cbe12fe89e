"""Checks of candidates' settings that are wrong in themselves, whatever the data."""

import math
import re
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

from .checks import KeyedFault
from .formula import parse_formula
from .problems import Fault, Problem
from .types import BASELINE, Candidate, Protocol
from .words import listed, suggestion

MOST_GRID_POINTS = 1000
TREE_MODELS = ("tree", "forest", "boosting")
DEFAULT_FAMILY = {"number": "gaussian", "count": "poisson", "binary": "binomial", "multiclass": "multinomial"}
# The first link of each family is its default.
POSITIVE_LINKS = ("log", "identity", "sqrt", "inverse")
LINKS = {
    "gaussian": ("identity", "log", "inverse", "sqrt"),
    "poisson": POSITIVE_LINKS[:3],
    "negative_binomial": POSITIVE_LINKS[:3],
    "gamma": POSITIVE_LINKS,
    "inverse_gaussian": POSITIVE_LINKS,
    "tweedie": POSITIVE_LINKS,
    "binomial": ("logit", "probit", "cloglog", "log"),
    "multinomial": ("logit",),
}
PART_FAMILIES = {"frequency": "poisson", "severity": "gamma"}


def grid(tune: Mapping[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(tune, values, strict=True)) for values in product(*tune.values())]


def family_of(settings: Mapping[str, Any], default: str) -> str:
    return settings.get("family", "gaussian" if "transform" in settings else default)


def candidate_problems(protocol: Protocol) -> list[Problem]:
    found: list[KeyedFault] = []
    for name, candidate in protocol.candidates.items():
        taken = {BASELINE, "observed", *(column.casefold() for column in protocol.data.id or ("row",))}
        if name.casefold() in taken:
            found.append(
                (candidate.key, f"the name {name!r} is taken in the results", "rename this candidate")
            )
        found += _candidate(protocol, candidate, DEFAULT_FAMILY[protocol.task.kind])
    return [protocol.problem(*fault) for fault in dict.fromkeys(found)]


def _candidate(protocol: Protocol, candidate: Candidate, default_family: str) -> Iterator[KeyedFault]:
    key, settings = candidate.key, candidate.settings
    if candidate.model in OWN_CHECKS:
        yield from OWN_CHECKS[candidate.model](protocol, candidate)
    for name in candidate.tune.keys() & {*settings, *settings.get("params", {})}:
        yield (*key, "tune", name), f"{name} is both set and tuned", "keep one"
    if (points := math.prod(map(len, candidate.tune.values()))) > MOST_GRID_POINTS:
        yield (*key, "tune"), f"the grid has {points:,} points", f"keep it to {MOST_GRID_POINTS:,}"
        return
    types = {name: protocol.columns[name].type for name in protocol.predictors}
    for formula in candidate.tune.get("formula", [settings.get("formula", "1")]):
        try:
            parse_formula(formula, types)
        except Fault as fault:
            yield (*key, "formula"), fault.cause, fault.fix
    for point in grid(candidate.tune):
        chosen = {**settings, **point}
        checks = _columns(protocol, chosen)
        if candidate.model not in OWN_CHECKS:
            family = family_of(chosen, default_family)
            checks = [*checks, *_family(protocol, candidate, chosen, family), *_pairs(chosen, family)]
        yield from (((*key, setting), cause, fix) for setting, cause, fix in checks)


def _family(
    protocol: Protocol, candidate: Candidate, settings: Mapping[str, Any], family: str
) -> Iterator[tuple[str, str, str]]:
    kind = protocol.task.kind
    suitable = [name for name in LINKS if name not in ("binomial", "multinomial")]
    if protocol.task.has_classes:
        suitable = [DEFAULT_FAMILY[kind]]
    elif candidate.model in TREE_MODELS:
        suitable = ["gaussian", "poisson", "gamma", "tweedie"]
    if family not in suitable:
        cause = f"a {candidate.model} has no {family} family for an outcome of kind {kind}"
        yield "family", cause, f"use {listed(suitable, 'or')}"
    if settings.get("link", LINKS[family][0]) not in LINKS[family]:
        yield (
            "link",
            f"the {family} family has no {settings['link']} link",
            f"use {listed(LINKS[family], 'or')}",
        )
    if family == "tweedie" and "power" not in settings:
        yield "family", "tweedie needs a power", "add power; 1.5 is usual for claim costs"
    if "power" in settings and "tweedie" not in candidate.tune.get("family", [family]):
        yield "power", "power applies to the tweedie family", "add family: tweedie, or remove power"
    if candidate.model == "boosting" and settings.get("power", 1) >= 2:
        yield "power", "boosting takes a power below 2", "use family: gamma for a power of 2"


def _pairs(settings: Mapping[str, Any], family: str) -> Iterator[tuple[str, str, str]]:
    for setting, needed in (("shift", "transform"), ("criterion", "search"), ("by", "search")):
        if setting in settings and needed not in settings:
            yield setting, f"{setting} does nothing without {needed}", f"add {needed}, or remove {setting}"
    if "transform" in settings and (family != "gaussian" or settings.get("link", "identity") != "identity"):
        yield "transform", "a transformed outcome is fitted by least squares", "remove family and link"


def _columns(protocol: Protocol, settings: Mapping[str, Any]) -> list[tuple[str, str, str]]:
    found = [
        ("predictors", f"{name!r} is not a predictor", suggestion(name, protocol.predictors))
        for name in settings.get("predictors", ())
        if name not in protocol.predictors
    ]
    used = settings.get("predictors", protocol.predictors)
    for name in settings.get("monotone", {}):
        if name not in used or name not in protocol.predictors:
            found.append(("monotone", f"{name!r} is not a predictor of this model", suggestion(name, used)))
        elif protocol.columns[name].type == "category":
            found.append(("monotone", f"{name} is a category, which has no order", "remove it"))
        elif protocol.task.kind == "multiclass":
            found.append(("monotone", "several classes have no one direction", "remove monotone"))
    return found


def _external(protocol: Protocol, candidate: Candidate) -> Iterator[KeyedFault]:
    key, settings = candidate.key, candidate.settings
    if ("column" in settings) == ("path" in settings):
        yield key, "an external candidate takes either column or path", "give one of them"
    if "column" in settings and protocol.task.kind == "multiclass":
        yield (
            (*key, "column"),
            "one column cannot hold several classes",
            "use path, with prediction[CLASS] columns",
        )
    if settings.get("predicts") == "rate" and not protocol.task.exposure:
        yield (*key, "predicts"), "a rate needs an exposure", "add task.exposure, or remove predicts"


def _blend(protocol: Protocol, candidate: Candidate) -> Iterator[KeyedFault]:
    names = [BASELINE, *protocol.candidates]
    for name in candidate.settings["of"]:
        if name not in names:
            yield (*candidate.key, "of"), f"{name!r} is not a candidate", suggestion(name, names)
        elif name != BASELINE and protocol.candidates[name].model == "blend":
            yield (*candidate.key, "of"), f"{name!r} is a blend itself", "list its members instead"


def _two_parts(protocol: Protocol, candidate: Candidate) -> Iterator[KeyedFault]:
    if protocol.task.has_classes:
        yield candidate.key, "frequency times severity predicts an amount", "use it with kind: number"
        return
    for name, family in PART_FAMILIES.items():
        part = candidate.settings[name]
        if part.model in ("blend", "external", "frequency_severity"):
            yield part.key, f"a {part.model} cannot be the {name}", "use a model that is fitted here"
        else:
            yield from _candidate(protocol, part, family)


def _python(protocol: Protocol, candidate: Candidate) -> Iterator[KeyedFault]:
    if not re.fullmatch(r"\w+(\.\w+)*:\w+", candidate.settings["estimator"]):
        yield (*candidate.key, "estimator"), "this does not name a class", "write it as sklearn.svm:SVR"


OWN_CHECKS = {"external": _external, "blend": _blend, "frequency_severity": _two_parts, "python": _python}
