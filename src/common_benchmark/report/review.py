"""A protocol's five parts in plain words."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..protocol.types import Entry, Protocol
from ..protocol.words import counted, listed
from .blocks import Block, Heading, Result, Table, Text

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

    def blocks(self) -> list[Block]:
        parts: list[Block] = [
            block for part, words in self.parts.items() for block in (Heading(part.capitalize()), Text(words))
        ]
        checked = "The protocol is valid; the data was not read."
        if self.counts:
            checked = f"The protocol and the data are valid: {self.counts['eligible']:,} of {counted(self.counts['read'], 'record')} are eligible."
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
    return {part: " ".join(filter(None, describe(protocol))) for part, describe in parts.items()}


def _origin(entry: Entry | None) -> str:
    if entry is None or not entry.is_derived:
        return ""
    if entry.previous:
        return f"last period's {entry.previous} for the same {listed(entry.by)}"
    if entry.events:
        what = f"the sum of {entry.sum} over" if entry.sum else "the number of"
        return (
            f"{what} {entry.events} in the {f'{entry.window} before' if entry.window else 'outcome window'}"
        )
    return " ".join(str(entry.sql).split())


def _task(protocol: Protocol) -> list[str]:
    task = protocol.task
    window = f"for {task.horizon}" if task.horizon else f"to {task.outcome_end}"
    origin = _origin(protocol.columns.get(task.outcome))
    return [
        f"Predict {task.outcome}, {KINDS[task.kind]}{f' in {task.units}' * bool(task.units)}, for {task.record or 'each record'}.",
        f"It is {origin}." * bool(origin),
        f"The positive class is {task.positive}." * bool(task.positive),
        f"It is a total over {task.exposure}." * bool(task.exposure),
        f"Every fit and score is weighted by {task.weight}." * bool(task.weight),
        f"The prediction is made at {task.prediction_time}, and the outcome runs from then {window}."
        if task.has_window
        else "The task has no dates, so timing is not checked.",
    ]


def _eligibility(protocol: Protocol) -> list[str]:
    task, eligibility, sample = protocol.task, protocol.eligibility, protocol.eligibility.sample
    complete = [f"its window ends by {eligibility.freeze_date}"] * bool(eligibility.freeze_date)
    complete += [f"{eligibility.complete_when} holds"] * bool(eligibility.complete_when)
    rules = [f"{name} ({' '.join(sql.split())})" for name, sql in eligibility.rules.items()]
    sizes = list(filter(None, (task.exposure, task.weight)))
    return [
        "A record takes part if its outcome is present"
        + f" and complete, which it is when {listed(complete, 'or')}" * bool(complete)
        + ".",
        f"It must pass {counted(len(rules), 'rule')}: {'; '.join(rules)}." * bool(rules),
        f"Its {listed(sizes)} must be above zero." * bool(sizes),
        f"Of those, {sample.size:,} are drawn{f' for each {sample.stratify}' * bool(sample.stratify)}."
        if sample
        else "",
    ]


def _predictors(protocol: Protocol) -> list[str]:
    names = protocol.predictors
    sentences = [
        f"Candidates see {listed(names, most=60)}, and nothing else."
        if names
        else "There are none: all predictions come from elsewhere."
    ]
    for name in names:
        entry = protocol.columns[name]
        sentences.append(f"{name} is {_origin(entry)}." * entry.is_derived)
        tests = [f"{entry.recorded_at} is after the prediction time or empty"] * bool(entry.recorded_at)
        tests += [f"the condition {entry.available_when} is not true"] * bool(entry.available_when)
        sentences.append(
            f"{name} is late where {listed(tests, 'or')}, and {WHEN_LATE[entry.when_late]}." * bool(tests)
        )
    for why in ("late", "protected", "personal"):
        withheld = [name for name, reason in protocol.withheld.items() if reason == why]
        sentences.append(f"Withheld as {why}: {listed(withheld, most=60)}." * bool(withheld))
    return sentences


def _partitions(protocol: Protocol) -> list[str]:
    plan = protocol.partitions
    if plan.method == "random":
        sizes = listed(
            f"{size:,.0f} {name}" if plan.by_count else f"{100 * size:.4g}% {name}"
            for name, size in plan.sizes.items()
        )
        how = f"{'Groups' if plan.group else 'Records'} are split at random (seed {plan.seed}) into {sizes}"
        how += f", balanced on {plan.stratify}." if plan.stratify else "."
    elif plan.method == "time":
        starts = listed(f"{name} from {start}" for name, start in protocol.starts())
        how = f"Records are split by time: train first{f', then {starts}' * bool(starts)}. One whose window runs into the next partition is not used."
    else:
        how = f"The column {plan.column} gives each record's partition."
    folds = (
        f"the folds in {plan.folds}"
        if isinstance(plan.folds, str)
        else f"{plan.folds or 'up to 5'} folds of train"
    )
    return [
        how,
        f"Records with the same {listed(plan.group)} are never divided." * bool(plan.group),
        f"Candidates tune on {folds}{', run forward in time' * (plan.method == 'time')}.",
    ]


def denominator(protocol: Protocol) -> str:
    task = protocol.task
    per = f"per unit of {task.exposure}" if protocol.evaluation.per == "exposure" else "per record"
    return per + f", weighted by {task.weight}" * bool(task.weight)


def _evaluation(protocol: Protocol) -> list[str]:
    evaluation, require = protocol.evaluation, protocol.evaluation.require
    others = [metric.written for metric in evaluation.metrics[1:]]
    rule = (
        "The best score is selected"
        if evaluation.select == "best"
        else "The first listed of those tied with the best is selected"
    )
    bounds = [f"{metric.written} {limits}" for metric, limits in evaluation.secondary.items() if limits]
    sentences = [
        f"Candidates are ranked by {evaluation.primary.written}, {denominator(protocol)}"
        + f"; also shown: {listed(others)}" * bool(others)
        + ".",
        f"Intervals count each {listed(evaluation.cluster) if len(evaluation.cluster) == 1 else 'cluster' if evaluation.cluster else 'record'} once.",
        rule + f", among candidates with {listed(bounds)}" * bool(bounds) + ".",
        f"Scores are also shown by {listed(evaluation.segments)}." * bool(evaluation.segments),
    ]
    if require:
        demands = [f"score {require.bounds}"] * bool(require.bounds)
        demands += [
            f"{'clearly ' * (require.evidence == 'interval')}beat {require.beats}{f' by {require.margin:g}' * bool(require.margin)}"
        ] * bool(require.beats)
        sentences.append(f"To pass, {require.candidate or 'the selected candidate'} must {listed(demands)}.")
    return [*sentences, f"The final model is fitted on {evaluation.final_fit.replace('+', ' and ')}."]
