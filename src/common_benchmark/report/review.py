"""A protocol's five parts in plain words."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..protocol.types import ColumnSpec, Protocol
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
    return {part: " ".join(filter(None, describe(protocol))) for part, describe in parts.items()}


def _origin(spec: ColumnSpec | None) -> str:
    if spec is None or not spec.is_derived:
        return ""
    if spec.previous:
        return f"last period's {spec.previous} for the same {listed(spec.by)}"
    if spec.events:
        what = f"the sum of {spec.sum} over" if spec.sum else "the number of"
        return f"{what} {spec.events} in the {f'{spec.window} before' if spec.window else 'outcome window'}"
    return " ".join(str(spec.sql).split())


def _task(protocol: Protocol) -> list[str]:
    task = protocol.task
    window = f"for {task.horizon}" if task.horizon else f"to {task.outcome_end}"
    origin = _origin(protocol.columns.get(task.outcome))
    return [
        f"Predict {task.outcome}, {KINDS[task.kind]}{f' in {task.units}' if task.units else ''}, "
        f"for {task.record or 'each record'}.",
        f"It is {origin}." if origin else "",
        f"The positive class is {task.positive}." if task.positive else "",
        f"It is a total over {task.exposure}." if task.exposure else "",
        f"Every fit and score is weighted by {task.weight}." if task.weight else "",
        f"The prediction is made at {task.prediction_time}, and the outcome runs from then {window}."
        if task.has_window
        else "The task has no dates, so timing is not checked.",
    ]


def _eligibility(protocol: Protocol) -> list[str]:
    task, eligibility, sample = protocol.task, protocol.eligibility, protocol.eligibility.sample
    complete = [f"its window ends by {eligibility.freeze_date}"] if eligibility.freeze_date else []
    complete += [f"{eligibility.complete_when} holds"] if eligibility.complete_when else []
    rules = [f"{name} ({' '.join(sql.split())})" for name, sql in eligibility.rules.items()]
    sizes = list(filter(None, (task.exposure, task.weight)))
    return [
        "A record takes part if its outcome is present"
        + (f" and complete, which it is when {listed(complete, 'or')}" if complete else "")
        + ".",
        f"It must pass {counted(len(rules), 'rule')}: {'; '.join(rules)}." if rules else "",
        f"Its {listed(sizes)} must be above zero." if sizes else "",
        f"Of those, {sample.size:,} are drawn{f' for each {sample.stratify}' if sample.stratify else ''}."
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
        spec = protocol.columns[name]
        sentences.append(f"{name} is {_origin(spec)}." if spec.is_derived else "")
        tests = [f"{spec.recorded_at} is after the prediction time or empty"] if spec.recorded_at else []
        tests += [f"the condition {spec.available_when} is not true"] if spec.available_when else []
        sentences.append(
            f"{name} is late where {listed(tests, 'or')}, and {WHEN_LATE[spec.when_late]}." if tests else ""
        )
    for why in ("late", "protected", "personal"):
        withheld = [name for name, reason in protocol.withheld.items() if reason == why]
        sentences.append(f"Withheld as {why}: {listed(withheld, most=60)}." if withheld else "")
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
        how = (
            f"Records are split by time: train first{f', then {starts}' if starts else ''}. "
            "One whose window runs into the next partition is not used."
        )
    else:
        how = f"The column {plan.column} gives each record's partition."
    folds = (
        f"the folds in {plan.folds}"
        if isinstance(plan.folds, str)
        else f"{plan.folds or 'up to 5'} folds of train"
    )
    return [
        how,
        f"Records with the same {listed(plan.group)} are never divided." if plan.group else "",
        f"Candidates tune on {folds}{', run forward in time' if plan.method == 'time' else ''}.",
    ]


def denominator(protocol: Protocol) -> str:
    task = protocol.task
    per = f"per unit of {task.exposure}" if protocol.evaluation.per == "exposure" else "per record"
    return per + (f", weighted by {task.weight}" if task.weight else "")


def _evaluation(protocol: Protocol) -> list[str]:
    evaluation, require = protocol.evaluation, protocol.evaluation.require
    unit = f"set of records with the same {listed(evaluation.cluster)}" if evaluation.cluster else "record"
    others = [metric.written for metric in evaluation.metrics[1:]]
    rule = (
        "The best score is selected"
        if evaluation.select == "best"
        else "The first listed of those tied with the best is selected"
    )
    bounds = [f"{metric.written} {limits}" for metric, limits in evaluation.secondary.items() if limits]
    sentences = [
        f"Candidates are ranked by {evaluation.primary.written}, {denominator(protocol)}"
        + (f"; also shown: {listed(others)}" if others else "")
        + ".",
        f"Intervals count each {unit} as one piece of evidence.",
        rule + (f", among candidates with {listed(bounds)}" if bounds else "") + ".",
        f"Scores are also shown by {listed(evaluation.segments)}." if evaluation.segments else "",
    ]
    if require:
        demands = [f"score {require.bounds}"] if require.bounds else []
        if require.beats:
            verb = "clearly beat" if require.evidence == "interval" else "beat"
            demands.append(f"{verb} {require.beats}" + (f" by {require.margin:g}" if require.margin else ""))
        sentences.append(f"To pass, {require.candidate or 'the selected candidate'} must {listed(demands)}.")
    return [*sentences, f"The final model is fitted on {evaluation.final_fit.replace('+', ' and ')}."]
