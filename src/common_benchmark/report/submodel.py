"""One plain model inside a candidate, as `explain` and the report describe it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..analysis.inference import Coefficient, Inference, TermTest
from ..analysis.residuals import Diagnostic, diagnostics
from ..analysis.term_curves import TermCurve, term_curves
from ..core.json_form import NOT_IN_JSON
from ..core.numerals import number
from ..core.records import Records
from ..core.words import counted, listed
from ..features.encoding import CodedTerm
from ..features.factors import LevelFactor
from ..models.linear.fitted import LinearFit, SearchStep
from ..models.trees.tree import GrownTree
from .cautions import cautions_on
from .elements import Bullets, Element, Heading, Table, Text
from .formatting import Shown, settings_text
from .term_curves import curve_tables, summary_table

SHOWN = {
    "p": Shown.P_VALUE,
    "value": Shown.AS_NUMBER,
    **dict.fromkeys(("relativity", "odds ratio"), Shown.RATIO),
    **dict.fromkeys(("t", "z", "VIF", "GVIF"), Shown.TWO_DECIMALS),
}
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
    part: str  # such as frequency; empty if it is the whole candidate
    model: str  # in words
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
    formula: str = ""  # that a gam came to
    shapes: Sequence[TermCurve] = ()
    kept: Sequence[str] | None = None  # the terms that a penalty left in
    link: str = field(default="", metadata=NOT_IN_JSON)
    size_name: str = field(default="", metadata=NOT_IN_JSON)

    @classmethod
    def linear(
        cls, label: str, inference: Inference, types: Mapping[str, str], with_term_tests: bool = True
    ) -> Submodel:
        model, coefficients = inference.model, inference.coefficients()
        has_curves = any(map(model.encoding.is_of_basis, range(len(model.kept))))
        covariance = inference.raw_covariance if model.has_intervals and has_curves else None
        return cls(
            part=label,
            model=_in_words(inference),
            coefficients=coefficients,
            implied_coefficients=inference.implied_coefficients(),
            fit=inference.measures(),
            test=inference.test_name,
            terms=inference.term_tests() if with_term_tests else (),
            whole_model=inference.whole_test(),
            diagnostics=diagnostics(inference),
            criterion=inference.model.criterion,
            steps=inference.model.steps,
            cautions=list(cautions_on(inference, coefficients)),
            formula=model.formula,
            shapes=list(term_curves(model, inference.records, covariance, types)),
            kept=[term.label for term in _terms_in_use(model)] if model.is_penalized else None,
            link=inference.family.link,
            size_name=inference.records.size_name,
        )

    @classmethod
    def tree(cls, label: str, tree: GrownTree, records: Records) -> Submodel:
        classes = records.classes

        def prediction(node: int) -> float | dict[str, float]:
            value = tree.value[node]
            return dict(zip(classes, value.tolist(), strict=True)) if value.ndim else float(value)

        rules = [
            Rule(conditions, int(tree.records[node]), prediction(node)) for conditions, node in tree.rules()
        ]
        per = "" if records.inputs.exposure is None else " Its predictions are for one unit of exposure."
        return cls(label, f"A pruned tree, with a rule for each leaf.{per}", rules=rules)

    @property
    def ratio_name(self) -> str:
        return "odds ratio" if self.link == "logit" else "relativity"

    def elements(self) -> list[Element]:
        return [*self.summary(), *self.estimates(), *self.checks()]

    def summary(self) -> list[Element]:
        return [
            *([Heading(self.part.capitalize())] if self.part else []),
            Text(self.model),
            *([Text(f"Formula: {self.formula}")] if self.formula else []),
            *([] if self.kept is None else [Text(self._what_was_kept())]),
            Bullets(self.cautions),
        ]

    def estimates(self) -> list[Element]:
        tables = [
            self.coefficient_table(),
            self._implied(),
            summary_table(self._named("shapes"), self.shapes, self.ratio_name),
            *curve_tables(self.shapes, self._named, self.ratio_name, self.size_name),
            self._rules(),
        ]
        return [table for table in tables if table.rows]

    def checks(self) -> list[Element]:
        return [
            *(table for table in (self._tests(), self._fit()) if table.rows),
            Bullets([_diagnosis(diagnostic) for diagnostic in self.diagnostics]),
            *([self._search()] if self.steps else []),
        ]

    def _what_was_kept(self) -> str:
        zero = sum(not coefficient.estimate for coefficient in self.coefficients)
        kept = f"The penalty keeps {listed(self.kept or (), most=40) or 'no term'}."
        return kept + (f" It sets {counted(zero, 'coefficient')} to zero." if zero else "")

    def _named(self, name: str) -> str:
        return f"{name}: {self.part}" if self.part else name

    def coefficient_table(self) -> Table:
        ratio = self.ratio_name
        statistic = "t" if self.test == "F" else "z"
        header = ["term", "class", "estimate", "std. error", statistic, "p", "VIF", ratio, "low", "high"]
        has_ratios = any(c.relativity is not None for c in self.coefficients)
        rows = [
            [
                *(c.term, c.outcome_class, c.estimate, c.standard_error, c.statistic, c.p_value, c.vif),
                c.relativity,
                *(c.interval() if c.relativity is not None or not has_ratios else (None, None)),
            ]
            for c in self.coefficients
        ]
        note = f"The estimates are on the {self.link} scale." if has_ratios else ""
        if any(c.standard_error is not None for c in self.coefficients):
            note += f" Low and high bound a 95% interval of the {ratio if has_ratios else 'estimate'}."
        if any(c.relativity is not None and not c.is_level for c in self.coefficients[1:]):
            note += f" A number's {ratio} is for one more unit of it."
        if any(c.vif is not None for c in self.coefficients):
            note += " VIF is how many times the estimate's variance is inflated by overlap with other terms."
        shown = SHOWN | (dict.fromkeys(("low", "high"), Shown.RATIO) if has_ratios else {})
        return Table(self._named("coefficients"), "Coefficients", header, rows, note.strip(), 4, shown=shown)

    def _implied(self) -> Table:
        title = "The same model in the original columns"
        rows = [[c.term, c.estimate] for c in self.implied_coefficients]
        return Table(self._named("implied"), title, ["term", "estimate"], rows)

    def _tests(self) -> Table:
        title = "Tests of terms" if self.terms else "Test of the model"
        header = ["term", "df", self.test, "p", "GVIF"]
        rows = [[t.term, t.df, t.statistic, t.p_value, t.gvif] for t in (*self.terms, self.whole_model) if t]
        note = "A small p means that the fit is clearly worse without it."
        if any(t.gvif is not None for t in self.terms):
            note += " GVIF is the variance inflation of the whole term."
        return Table(self._named("terms"), title, header, rows, note, digits=4, shown=SHOWN)

    def _fit(self) -> Table:
        rows = [
            [MEASURES.get(name, name.replace("_", " ")), number(value, 6)]
            for name, value in self.fit.items()
            if value is not None
        ]
        return Table(self._named("fit"), "Fit", ["measure", "value"], rows, shown=SHOWN)

    def _search(self) -> Table:
        rows = [[step.action, step.term, step.criterion] for step in self.steps]
        return Table(
            self._named("search"), "Search", ["step", "term", self.criterion.upper()], rows, digits=7
        )

    def _rules(self) -> Table:
        rows = []
        for rule in self.rules:
            prediction = (
                rule.prediction if isinstance(rule.prediction, float) else settings_text(rule.prediction)
            )
            rows.append([" and ".join(rule.conditions) or "all records", rule.records, prediction])
        return Table(self._named("rules"), "Rules", ["if", "records", "prediction"], rows)


def _terms_in_use(model: LinearFit) -> list[CodedTerm]:
    encoding = model.encoding
    positions = np.unique(encoding.term_of_column[model.coefficients.any(axis=0)])
    return [encoding.terms[position] for position in positions if position >= 0]


def _in_words(inference: Inference) -> str:
    model, family = inference.model, inference.family
    encoding = model.encoding
    in_use = {i for term in _terms_in_use(model) for i in term.factors}
    references = [
        own.names[0] for i, own in enumerate(encoding.factors) if i in in_use and isinstance(own, LevelFactor)
    ]
    if len(model.classes) and not model.is_penalized:
        references.insert(0, f"the class {inference.records.classes[model.classes[0]]}")
    power = f" with power {family.power:g}" if family.name == "tweedie" else ""
    levels = f" Reference levels: {listed(references, most=40)}." if references else ""
    return f"Family: {family.name}{power}. Link: {family.link}.{levels}"


def _diagnosis(diagnostic: Diagnostic) -> str:
    p_value = "" if diagnostic.p_value is None else f" (p = {number(diagnostic.p_value, 2)})"
    return f"{diagnostic.test}{p_value}: {diagnostic.reading}"
