"""Ways in which a protocol would let the answer, or a withheld column, reach a model."""

from collections.abc import Iterator

from ..protocol.checks import KeyedFault
from ..protocol.problems import Problem
from ..protocol.words import listed
from .plan import Plan


def leak_problems(plan: Plan) -> list[Problem]:
    protocol = plan.protocol
    found = [fault for name in protocol.predictors for fault in list(_predictor(plan, name))[:1]]
    found += [*_indirect(plan), *_history(plan), *_candidates(plan), *_personal(plan)]
    return [protocol.problem(*fault) for fault in found]


def rule_warnings(plan: Plan) -> list[str]:
    protocol = plan.protocol
    after = _known_only_after(plan)
    after |= {name: "late for some records" for name, spec in plan.specs.items() if spec.states_availability}
    warnings = []
    for rule in protocol.eligibility.rules:
        read = [
            name
            for use in plan.read_by(("eligibility", "rules", rule))
            for name in plan.within_record(use.name)
        ]
        if name := next((name for name in read if name in after), None):
            warnings.append(
                f"The rule {rule!r} reads {name.rstrip()}, which is {after[name]}. It cannot be applied at "
                "prediction time, so the scores may not hold in use."
            )
    sample = protocol.eligibility.sample
    if sample and sample.stratify in after:
        warnings.append(
            f"The sample is drawn by {sample.stratify}, so its outcomes are not in their true mix."
        )
    return warnings


def _known_only_after(plan: Plan) -> dict[str, str]:
    protocol = plan.protocol
    after = {name: "withheld as late" for name, why in protocol.withheld.items() if why == "late"}
    for name, spec in plan.specs.items():
        if spec.events and not spec.window:
            after[name] = "summed over the outcome window"
    for candidate in protocol.candidates.values():
        if "count" in candidate.settings:
            after[candidate.settings["count"]] = "the count of the claims being predicted"
    return after | {protocol.task.outcome: "the outcome"}


def _predictor(plan: Plan, name: str) -> Iterator[KeyedFault]:
    protocol, spec = plan.protocol, plan.specs[name]
    barred = {column: f"withheld as {why}" for column, why in protocol.withheld.items()} | _known_only_after(
        plan
    )
    own = plan.within_record(name)
    for source in own:
        subject = "it" if source == name else f"it is derived from {source}, which"
        if source in barred:
            cure = "remove it from predictors" + (
                "; for last period's value, use previous" if source in _known_only_after(plan) else ""
            )
            yield spec.key, f"{subject} is {barred[source]}", cure
        if source != name and source in plan.specs and plan.specs[source].when_late == "estimate":
            yield spec.key, f"{subject} is estimated when late", "use it in a formula instead, or mask it"
    for use in plan.closure(plan.sources_of(name), timing=False):
        if protocol.withheld.get(use.name, "late") != "late" and use.key[-1] in ("sql", "previous"):
            yield (
                spec.key,
                f"it is derived from {use.name}, which is {barred[use.name]}",
                "remove it from predictors",
            )
    if not spec.states_availability:
        for source in _unstated(plan, name):
            if source in plan.within_record(protocol.task.outcome):
                fix = 'if it is known at prediction time, say so with recorded_at or available_when: "true"'
                yield spec.key, f"the outcome is derived from {source.rstrip()}", fix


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
    protocol, task = plan.protocol, plan.protocol.task
    barred = {name: why for name, why in _known_only_after(plan).items() if why != "withheld as late"}
    for source in plan.within_record(task.exposure)[1:] if task.exposure else ():
        if source in barred:
            yield (
                ("task", "exposure"),
                f"it is derived from {source}, which is {barred[source]}",
                "use another column",
            )
    barred |= {name: f"withheld as {why}" for name, why in protocol.withheld.items() if why != "late"}
    for spec in plan.specs.values():
        key = (*spec.key, "available_when")
        for source in (
            name for use in plan.read_by(key) for name in plan.within_record(use.name) if name in barred
        ):
            yield (
                key,
                f"it reads {source}, which is {barred[source]}, so a missing value would reveal it",
                "use recorded_at, or other columns",
            )


def _history(plan: Plan) -> Iterator[KeyedFault]:
    protocol = plan.protocol
    if protocol.partitions.method != "random":
        return
    group = set(protocol.partitions.group)
    for name in dict.fromkeys(
        use.name for use in plan.closure(plan.uses_by_part()["predictors"], timing=False)
    ):
        spec = plan.specs.get(name)
        events = protocol.data.events.get(spec.events or "") if spec else None
        if spec and (spec.previous or (events and spec.window)):
            key = events.key if events else spec.by
            if not group or not group <= set(key):
                cause = f"{name} carries the outcomes of other records with the same {listed(key)}"
                yield ("partitions", "group"), cause, f"keep them together with group: [{', '.join(key)}]"


def _candidates(plan: Plan) -> Iterator[KeyedFault]:
    barred = _known_only_after(plan) | dict.fromkeys(plan.personal(), "withheld as personal")
    for use in plan.candidate_uses():
        for source in plan.within_record(use.name) if use.key[-1] == "column" else ():
            if source in barred:
                yield (
                    use.key,
                    f"these predictions come from {source}, which is {barred[source]}",
                    "name another column",
                )


def _personal(plan: Plan) -> Iterator[KeyedFault]:
    """Ids, outcomes, segments and the like are written to outputs."""
    uses = plan.uses_by_part()
    shown = [*uses["data"], *uses["task"], *(use for use in uses["evaluation"] if use.key[-1] == "segments")]
    for use in shown:
        for source in plan.personal().intersection(plan.within_record(use.name)):
            yield (
                use.key,
                f"{source.rstrip()} is personal, and this would put its values in the outputs",
                "use another column",
            )
