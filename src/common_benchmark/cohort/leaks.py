"""Ways in which a protocol would let the answer, or a withheld column, reach a model."""

from collections.abc import Iterator
from itertools import islice

from ..core.problems import Key, Problem
from ..core.words import listed
from ..protocol.checks import KeyedFault
from ..protocol.types import Withheld
from .plan import Plan


def leak_problems(plan: Plan) -> list[Problem]:
    protocol = plan.protocol
    found: list[KeyedFault] = []
    for name in protocol.predictors:
        found += islice(_predictor(plan, name), 1)  # one reason is enough to remove it
    found += [*_indirect(plan), *_history(plan), *_candidates(plan), *_personal(plan)]
    return [protocol.problem(*fault) for fault in found]


def rule_warnings(plan: Plan) -> list[str]:
    protocol = plan.protocol
    after = _known_only_after(plan)
    after |= {name: "late for some records" for name, spec in plan.specs.items() if spec.states_availability}
    warnings = []
    for rule in protocol.eligibility.rules:
        read = _behind(plan, ("eligibility", "rules", rule))
        if name := next((name for name in read if name in after), None):
            warnings.append(
                f"The rule {rule!r} reads {name}, which is {after[name]}. It cannot be applied at "
                "prediction time, so the scores may not hold in use."
            )
    sample = protocol.eligibility.sample
    if sample and sample.stratify in after:
        warnings.append(
            f"The sample is drawn by {sample.stratify}, so its outcomes are not in their true mix."
        )
    return warnings


def _behind(plan: Plan, key: Key) -> list[str]:
    """The columns of its own record that an expression reads, directly or not."""
    return [name for use in plan.read_by(key) for name in plan.within_record(use.name)]


def _withheld(plan: Plan, *reasons: Withheld) -> dict[str, str]:
    return {name: f"withheld as {why}" for name, why in plan.protocol.withheld.items() if why in reasons}


def _outcomes(plan: Plan) -> dict[str, str]:
    """The outcome and its ingredients, each with what it is."""
    protocol = plan.protocol
    found = {
        name: "summed over the outcome window"
        for name, spec in plan.specs.items()
        if spec.events and not spec.window
    }
    for candidate in protocol.candidates.values():
        if "count" in candidate.settings:
            found[candidate.settings["count"]] = "the count of the claims being predicted"
    return found | {protocol.task.outcome: "the outcome"}


def _known_only_after(plan: Plan) -> dict[str, str]:
    return _withheld(plan, "late") | _outcomes(plan)


def _predictor(plan: Plan, name: str) -> Iterator[KeyedFault]:
    key, after, private = (
        plan.specs[name].key,
        _known_only_after(plan),
        _withheld(plan, "protected", "personal"),
    )
    barred, remove = private | after, "remove it from predictors"
    for source in plan.within_record(name):
        subject = "it" if source == name else f"it is derived from {source}, which"
        if source in barred:
            instead = "; for last period's value, use previous" if source in after else ""
            yield key, f"{subject} is {barred[source]}", remove + instead
        if source != name and source in plan.specs and plan.specs[source].when_late == "estimate":
            yield key, f"{subject} is estimated when late", "use it in a formula instead, or mask it"
    # Last period's value of a late column is known in time, but a private one stays private.
    for use in plan.closure(plan.sources_of(name), timing=False):
        if use.name in private and use.key[-1] in ("sql", "previous") and not use.raw:
            yield key, f"it is derived from {use.name}, which is {barred[use.name]}", remove
    for source in _unstated(plan, name):
        if source in plan.within_record(plan.protocol.task.outcome):
            fix = 'if it is known at prediction time, say so with recorded_at or available_when: "true"'
            yield key, f"the outcome is derived from {source}", fix


def _unstated(plan: Plan, name: str) -> Iterator[str]:
    """The columns behind a predictor, as far as the first that says when it is known."""
    names = [name]
    for source in names:
        spec = plan.specs.get(source)
        if not (spec and spec.states_availability):
            yield source
            if spec:
                names += [use.name for use in plan.read_by((*spec.key, "sql")) if use.name not in names]


def _indirect(plan: Plan) -> Iterator[KeyedFault]:
    """The outcome can also reach a prediction through the exposure, or through which values are masked."""
    exposure, barred = plan.protocol.task.exposure, _outcomes(plan)
    for source in plan.within_record(exposure)[1:] if exposure else ():
        if source in barred:
            cause = f"it is derived from {source}, which is {barred[source]}"
            yield ("task", "exposure"), cause, "use another column"
    barred |= _withheld(plan, "protected", "personal")
    for spec in plan.specs.values():
        key = (*spec.key, "available_when")
        for source in _behind(plan, key):
            if source in barred:
                cause = f"it reads {source}, which is {barred[source]}, so a missing value would reveal it"
                yield key, cause, "use recorded_at, or other columns"


def _history(plan: Plan) -> Iterator[KeyedFault]:
    """A random split must not part a record from those whose outcomes its predictors carry."""
    partitions = plan.protocol.partitions
    if not partitions.is_random:
        return
    for name, owner in owners_of_history(plan).items():
        if not (partitions.group and set(partitions.group) <= set(owner)):
            cause = f"{name} carries the outcomes of other records with the same {listed(owner)}"
            yield ("partitions", "group"), cause, f"keep them together with group: [{', '.join(owner)}]"


def owners_of_history(plan: Plan) -> dict[str, tuple[str, ...]]:
    """For each column behind the predictors that looks back, the columns that say whose past it is."""
    owners = {}
    for use in plan.closure(plan.uses_by_part()["predictors"], timing=False):
        if spec := plan.specs.get(use.name):
            events = plan.protocol.data.events.get(spec.events or "")
            if spec.previous or (events and spec.window):
                owners[use.name] = events.key if events else spec.by
    return owners


def _candidates(plan: Plan) -> Iterator[KeyedFault]:
    barred = _known_only_after(plan) | _withheld(plan, "personal")
    for use in plan.candidate_uses():
        for source in plan.within_record(use.name) if use.key[-1] == "column" else ():
            if source in barred:
                cause = f"these predictions come from {source}, which is {barred[source]}"
                yield use.key, cause, "name another column"


def _personal(plan: Plan) -> Iterator[KeyedFault]:
    """Ids, outcomes, segments and the like are written to outputs."""
    uses = plan.uses_by_part()
    segments = [use for use in uses["evaluation"] if use.key[-1] == "segments"]
    for use in [*uses["data"], *uses["task"], *segments]:
        for source in _withheld(plan, "personal").keys() & plan.within_record(use.name):
            cause = f"{source} is personal, and this would put its values in the outputs"
            yield use.key, cause, "use another column"
