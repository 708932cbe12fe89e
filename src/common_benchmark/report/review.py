"""A protocol's five parts in plain words."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import assert_never

from ..core.words import counted, folded, listed
from ..protocol.types import ColumnSpec, Protocol, Requirement
from .elements import Element, Heading, Table, Text
from .result import Result

KINDS = {
    "number": "an amount",
    "count": "a count",
    "binary": "one of two classes",
    "multiclass": "one of several classes",
}
WHEN_LATE = {
    "mask": "a late value becomes missing",
    "drop": "the column is dropped if any value is late",
    "estimate": "a late value is estimated",
}
WITHHELD = {"late": "not known in time", "protected": "protected", "personal": "personal"}
SELECTION_RULES = {
    "best": "The best score is selected",
    "simplest": "The first listed of those tied with the best is selected",
}
BEATING = {"interval": "clearly beat", "point": "beat"}
FINAL_FITS = {"train": "train", "train+validation": "train and validation"}


@dataclass(frozen=True, kw_only=True)
class Review(Result):
    name: str
    question: str
    parts: Mapping[str, str]
    candidates: list[str]
    counts: Mapping[str, int] | None  # None: the data was not read
    valid: bool = True

    def main_table(self) -> Table:
        return Table("review", "The five parts", ["part", "meaning"], list(self.parts.items()))

    def elements(self) -> list[Element]:
        parts: list[Element] = [
            element
            for part, words in self.parts.items()
            for element in (Heading(part.capitalize()), Text(words))
        ]
        checked = "The protocol is valid; the data was not read."
        if self.counts:
            checked = (
                "The protocol and the data are valid: "
                f"{self.counts['eligible']:,} of {counted(self.counts['read'], 'record')} are eligible."
            )
        candidates = (
            f"Candidates: {listed(self.candidates)}." if self.candidates else "There are no candidates yet."
        )
        return [
            Heading(f"{self.name}: {self.question}" if self.question else self.name),
            Text(f"{checked} {candidates}"),
            *parts,
        ]


def in_words(protocol: Protocol) -> dict[str, str]:
    parts = {
        "task": _task,
        "eligibility": _eligibility,
        "predictors": _predictors,
        "partitions": _partitions,
        "evaluation": _evaluation,
    }
    return {part: " ".join(describe(protocol)) for part, describe in parts.items()}


def _origin(spec: ColumnSpec | None, has_window: bool) -> str:
    if spec is None or not spec.is_derived:
        return ""
    if spec.previous:
        return f"last period's {spec.previous} for the same {listed(spec.by)}"
    if spec.events:
        what = f"the sum of {spec.sum} over" if spec.sum else "the number of"
        when = f"in the {spec.window} before" if spec.window else "in the outcome window"
        return f"{what} {spec.events} {when if has_window else 'of the record'}"
    return " ".join(str(spec.sql).split())


def _task(protocol: Protocol) -> Iterator[str]:
    task = protocol.task
    units = f" {'of' if task.kind == 'count' else 'in'} {task.units}" if task.units else ""
    yield f"Predict {task.outcome}, {KINDS[task.kind]}{units}, for {task.record or 'each record'}."
    if origin := _origin(protocol.columns.get(task.outcome), task.has_window):
        yield f"It is {origin}."
    if task.positive:
        yield f"The positive class is {task.positive}."
    if task.exposure:
        yield f"It is a total over {task.exposure}."
    if task.weight:
        yield f"Every fit and score is weighted by {task.weight}."
    if task.has_window:
        window = f"for {task.horizon}" if task.horizon else f"to {task.outcome_end}"
        yield f"The prediction is made at {task.prediction_time}, and the outcome runs from then {window}."
    else:
        yield "The task has no dates, so timing is not checked."


def _eligibility(protocol: Protocol) -> Iterator[str]:
    task, eligibility = protocol.task, protocol.eligibility
    ways = [f"its window ends by {eligibility.freeze_date}"] if eligibility.freeze_date else []
    ways += [f"{eligibility.complete_when} holds"] if eligibility.complete_when else []
    complete = f" and complete ({listed(ways, 'or')})" if ways else ""
    yield f"A record takes part if its outcome is present{complete}."
    if rules := [f"{name} ({' '.join(sql.split())})" for name, sql in eligibility.rules.items()]:
        yield f"It must pass {counted(len(rules), 'rule')}: {'; '.join(rules)}."
    if sizes := [name for name in (task.exposure, task.weight) if name]:
        yield f"Its {listed(sizes)} must be above zero."
    if sample := eligibility.sample:
        strata = f" for each {sample.stratify}" if sample.stratify else ""
        yield f"Of those, {sample.size:,} are drawn{strata}."


def _predictors(protocol: Protocol) -> Iterator[str]:
    if protocol.predictors:
        yield f"Candidates see {listed(protocol.predictors, most=60)}, and nothing else."
    else:
        yield "There are none: all predictions come from elsewhere."
    for name in protocol.predictors:
        spec = protocol.columns[name]
        if spec.is_derived:
            yield f"{name} is {_origin(spec, protocol.task.has_window)}."
        yield from _when_known(name, spec)
    for why, words in WITHHELD.items():
        if withheld := [name for name, reason in protocol.withheld.items() if reason == why]:
            yield f"Withheld, as {words}: {listed(withheld, most=60)}."


def _when_known(name: str, spec: ColumnSpec) -> Iterator[str]:
    condition, treatment = spec.available_when, WHEN_LATE[spec.when_late]
    tests = [f"{spec.recorded_at} is after the prediction time or empty"] if spec.recorded_at else []
    match folded(condition or ""):
        case "false":
            yield f"{name} is never known at prediction time, and {treatment}."
            return
        case "true" if not tests:
            yield f"{name} is declared to be known at prediction time."
        case "true" | "":
            pass
        case _:
            tests.append(f"the condition {condition} is not true")
    if tests:
        yield f"{name} is late where {listed(tests, 'or')}, and {treatment}."


def _partitions(protocol: Protocol) -> Iterator[str]:
    partitions, folds = protocol.partitions, protocol.partitions.folds
    yield _method(protocol)
    if partitions.group:
        yield f"Records with the same {listed(partitions.group)} are never divided."
    which = f"the folds in {folds}" if isinstance(folds, str) else f"{folds or 'up to 5'} folds of train"
    yield f"Candidates tune on {which}{', run forward in time' if partitions.runs_forward else ''}."


def _method(protocol: Protocol) -> str:
    partitions = protocol.partitions
    match partitions.method:
        case "random":
            sizes = listed(
                f"{size:,.0f} {name}" if partitions.by_count else f"{100 * size:.4g}% {name}"
                for name, size in partitions.sizes.items()
            )
            units = "Groups" if partitions.group else "Records"
            balance = f", balanced on {partitions.stratify}" if partitions.stratify else ""
            return f"{units} are split at random (seed {partitions.seed}) into {sizes}{balance}."
        case "time":
            starts = listed(f"{name} from {start}" for name, start in protocol.starts())
            return (
                f"Records are split by time: train first{f', then {starts}' if starts else ''}. "
                "A record whose outcome runs into the next partition's time is not used."
            )
        case "column":
            return f"The column {partitions.column} gives each record's partition."
        case unknown:
            assert_never(unknown)


def denominator(protocol: Protocol) -> str:
    task = protocol.task
    per = {"exposure": f"per unit of {task.exposure}", "record": "per record"}[protocol.evaluation.per]
    return per + (f", weighted by {task.weight}" if task.weight else "")


def _evaluation(protocol: Protocol) -> Iterator[str]:
    evaluation = protocol.evaluation
    others = [metric.written for metric in evaluation.metrics[1:]]
    also = f"; also shown: {listed(others)}" if others else ""
    yield f"Candidates are ranked by {evaluation.primary.written}, {denominator(protocol)}{also}."
    if evaluation.cluster:
        yield f"The intervals allow for records with the same {listed(evaluation.cluster)} being alike."
    else:
        yield "The intervals take the records to be independent."
    bounds = [f"{metric.written} {limits}" for metric, limits in evaluation.secondary.items() if limits]
    among = f", among candidates with {listed(bounds)}" if bounds else ""
    yield f"{SELECTION_RULES[evaluation.select]}{among}."
    if costs := evaluation.costs:
        yield (
            f"A false positive costs {costs.false_positive:g}, and a false negative {costs.false_negative:g}."
        )
    if evaluation.threshold != 0.5:
        yield f"A record is flagged when its chance is above {evaluation.threshold:.4g}."
    if evaluation.segments:
        yield f"Scores are also shown by {listed(evaluation.segments)}."
    if evaluation.require:
        yield _requirement(evaluation.require)
    yield f"The final model is fitted on {FINAL_FITS[evaluation.final_fit]}."


def _requirement(require: Requirement) -> str:
    demands = [f"score {require.bounds}"] if require.bounds else []
    if require.beats:
        margin = f" by {require.margin:g}" if require.margin else ""
        demands.append(f"{BEATING[require.evidence]} {require.beats}{margin}")
    return f"To pass, {require.candidate or 'the selected candidate'} must {listed(demands)}."
