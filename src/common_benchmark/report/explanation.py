"""The result of `explain`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..analysis.effects import Importance
from ..analysis.inference import Coefficient, Inference, TermTest
from ..analysis.residuals import Diagnostic, diagnostics
from ..features.factors import LevelFactor
from ..models.base import Curve
from ..models.linear import SearchStep
from ..models.tree import GrownTree
from ..protocol.words import listed
from .blocks import Block, Bullets, Heading, Result, Table, Text, number, plain
from .comparison import settings_text

COLLINEAR = 10
CURVE_ROWS = 12
MEASURES = {
    "rss": "RSS",
    "r2": "R²",
    "adjusted_r2": "adjusted R²",
    "aic": "AIC",
    "bic": "BIC",
    "residual_df": "residual degrees of freedom",
}


@dataclass(frozen=True)
class Rule:
    conditions: Sequence[str]
    records: int
    prediction: float | Mapping[str, float]


@dataclass(frozen=True)
class Submodel:
    """One plain model inside a candidate."""

    part: str
    model: str
    coefficients: Sequence[Coefficient] = ()
    implied_coefficients: Sequence[Coefficient] = ()
    fit: Mapping[str, float | int | None] = field(default_factory=dict)
    test: str = ""
    terms: Sequence[TermTest] = ()
    whole_model: TermTest | None = None
    diagnostics: Sequence[Diagnostic] = ()
    criterion: str = ""
    steps: Sequence[SearchStep] = ()
    rules: Sequence[Rule] = ()
    cautions: Sequence[str] = ()

    @classmethod
    def linear(cls, label: str, inference: Inference, with_term_tests: bool = True) -> "Submodel":
        model, family, coefficients = inference.model, inference.family, inference.coefficients()
        cautions = []
        if model.is_penalized:
            cautions.append("Standard errors and p-values do not hold after a penalty, so none are given.")
        if model.steps:
            cautions.append(
                "The p-values do not hold: the search chose these terms on the same records, "
                "which makes them look too small."
            )
        if collinear := [c.term for c in coefficients if (c.vif or 0) > COLLINEAR]:
            cautions.append(
                f"Variance inflation is over {COLLINEAR} for {listed(collinear, most=6)}: "
                "such a column is nearly a combination of others, so read its coefficient with care."
            )
        references = [f.names[0] for f in model.encoding.factors if isinstance(f, LevelFactor)]
        if len(model.classes) and not model.is_penalized:
            references.insert(0, f"the class {inference.records.classes[model.classes[0]]}")
        power = f" with power {family.power:g}" if family.name == "tweedie" else ""
        words = f"Family: {family.name}{power}. Link: {family.link}."
        words += f" Reference levels: {listed(references)}." if references else ""
        return cls(
            label,
            words,
            coefficients,
            inference.implied_coefficients(),
            inference.measures(),
            inference.test_name,
            inference.term_tests() if with_term_tests else (),
            inference.whole_test(),
            diagnostics(inference),
            model.criterion,
            model.steps,
            (),
            cautions,
        )

    @classmethod
    def tree(cls, label: str, tree: GrownTree, classes: Sequence[str]) -> "Submodel":
        def prediction(node: int) -> float | dict[str, float]:
            value = tree.value[node]
            return dict(zip(classes, value.tolist(), strict=True)) if value.ndim else float(value)

        rules = [
            Rule(conditions, int(tree.records[node]), prediction(node)) for conditions, node in tree.rules()
        ]
        return cls(label, "A pruned tree.", rules=rules)

    def coefficient_table(self) -> Table:
        header = [
            "term",
            "class",
            "estimate",
            "odds ratio" if "Link: logit" in self.model else "relativity",
            "std. error",
            "t" if self.test == "F" else "z",
            "p",
            "VIF",
        ]
        rows = [
            [
                c.term,
                c.outcome_class,
                c.estimate,
                c.relativity,
                c.standard_error,
                c.statistic,
                c.p_value,
                c.vif,
            ]
            for c in self.coefficients
        ]
        return Table(self._named("coefficients"), "Coefficients", header, rows, digits=4)

    def _named(self, name: str) -> str:
        return f"{name}: {self.part}" if self.part else name

    def blocks(self) -> list[Block]:
        blocks: list[Block] = [
            *([Heading(self.part.capitalize())] if self.part else []),
            Text(self.model),
            Bullets(self.cautions),
        ]
        if self.coefficients:
            blocks.append(self.coefficient_table())
        if self.implied_coefficients:
            rows: list[list[Any]] = [[c.term, c.estimate] for c in self.implied_coefficients]
            blocks.append(
                Table(
                    self._named("implied"),
                    "The same model in the original columns",
                    ["term", "estimate"],
                    rows,
                )
            )
        if tests := [*self.terms, *filter(None, [self.whole_model])]:
            rows = [[t.term, t.df, t.statistic, t.p_value, t.gvif] for t in tests]
            blocks.append(
                Table(
                    self._named("terms"),
                    "Tests of terms" if self.terms else "Test of the model",
                    ["term", "df", self.test, "p", "GVIF"],
                    rows,
                    digits=4,
                )
            )
        if self.fit:
            rows = [
                [MEASURES.get(name, name.replace("_", " ")), number(value, 6)]
                for name, value in self.fit.items()
                if value is not None
            ]
            blocks.append(Table(self._named("fit"), "Fit", ["measure", "value"], rows))
        blocks.append(
            Bullets(
                [
                    f"{d.test}{'' if d.p_value is None else f' (p = {number(d.p_value, 2)})'}: {d.reading}"
                    for d in self.diagnostics
                ]
            )
        )
        if self.steps:
            rows = [[step.action, step.term, step.criterion] for step in self.steps]
            blocks.append(
                Table(
                    self._named("search"), "Search", ["step", "term", self.criterion.upper()], rows, digits=7
                )
            )
        if self.rules:
            rows = [
                [
                    " and ".join(r.conditions) or "all records",
                    r.records,
                    r.prediction if isinstance(r.prediction, float) else settings_text(r.prediction),
                ]
                for r in self.rules
            ]
            blocks.append(
                Table(
                    self._named("rules"),
                    "Rules",
                    ["if", "records", "prediction"],
                    rows,
                    "With an exposure, predictions are rates.",
                )
            )
        return blocks


def curve_table(curve: Curve) -> Table:
    known = [i for i, point in enumerate(curve.points) if point.fitting is not None] or list(
        range(len(curve.points))
    )
    is_ladder = all(len(point.settings) == 1 for point in curve.points)
    shown = sorted({*known[:: -(-len(known) // CURVE_ROWS) if is_ladder else 1], curve.chosen})
    names = list(dict.fromkeys(name for point in curve.points for name in point.settings))
    rows = [
        [
            *(_cell(p.settings.get(name)) for name in names),
            p.fitting,
            p.held_out,
            "chosen" if i == curve.chosen else "",
        ]
        for i in shown
        for p in [curve.points[i]]
    ]
    title = f"Tuning{f' of {curve.part}' if curve.part else ''}: {curve.metric} on the folds"
    return Table(
        f"tuning: {' '.join([curve.part, *names]).strip()}",
        title,
        [*names, "fitting", "held out", "choice"],
        rows,
        digits=6,
    )


def _cell(value: Any) -> Any:
    return (
        float(f"{value:.3g}")
        if isinstance(value, float)
        else ", ".join(map(str, value))
        if isinstance(value, list | tuple)
        else value
    )


@dataclass(frozen=True, kw_only=True)
class Explanation(Result):
    candidate: str
    fingerprint: str
    records: int
    size: str
    tuned: Mapping[str, Any]
    parts: Sequence[Submodel]
    tuning: Sequence[Curve]
    metric: str
    importances: Sequence[Importance]

    def to_json(self) -> dict[str, Any]:
        found = super().to_json()
        if len(self.parts) == 1:
            only = found.pop("parts")[0]
            return found | only
        labelled = [plain(c) | {"part": part.part} for part in self.parts for c in part.coefficients]
        return found | {"coefficients": labelled, "fit": dict.fromkeys(("aic", "bic"))}

    def blocks(self) -> list[Block]:
        head = f"{self.candidate}: {self.size}, fitted on {self.records:,} training records"
        if self.size == "elsewhere":
            return [Text(f"{self.candidate} was fitted elsewhere. Only its predictions are known here.")]
        blocks: list[Block] = [
            Heading(head),
            *([Text(f"Chosen on the folds: {settings_text(self.tuned)}.")] if self.tuned else []),
        ]
        blocks += [block for part in self.parts for block in part.blocks()]
        if self.importances:
            note = f"How much worse {self.metric} gets on held-out records when the predictor is shuffled."
            blocks.append(
                Table(
                    "importances",
                    "Importance",
                    ["predictor", "worsening"],
                    [[i.predictor, i.worsening] for i in self.importances],
                    note,
                    3,
                )
            )
        return [*blocks, *map(curve_table, self.tuning)]
