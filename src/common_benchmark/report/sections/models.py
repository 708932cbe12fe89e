"""Each fitted candidate: what it has learned, and the checks of its fit."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

from ...analysis.effects import importances, partial_dependence
from ...analysis.inference import Inference
from ...core.records import Records
from ...models.base import Fitted
from ...models.linear.fitted import LinearFit
from ...models.trees.tree import GrownTree
from ...study.study import Study
from ..charts import models as model_charts
from ..elements import Bullets, Element, Heading, Table, Text
from ..exploration import rate_name
from ..formatting import settings_text
from ..page import Block, Panel
from ..submodel import Submodel
from .scores import described

MOST_DEPENDENCE_CHARTS, MOST_SHAPE_CHARTS, MOST_TABLE_ROWS = 4, 16, 150
TERM_TESTS_UP_TO = 2e6  # records times columns; each test is a refit


@dataclass(frozen=True)
class ModelPanels:
    learned: Panel
    checks: Panel

    @classmethod
    def of(cls, study: Study, name: str, model: Fitted, train: Records, is_selected: bool) -> Self:
        protocol, description = study.protocol, model.describe()
        unit, parts = rate_name(protocol, train.classes), list(model.parts(train))
        tuned = f" Chosen on the folds: {settings_text(description.tuned)}." if description.tuned else ""
        said: list[Block] = [
            Text(f"Fitted on {len(train):,} training records. Size: {description.size}.{tuned}"),
            Bullets([f"Warning: {note}." for note in description.notes]),
        ]
        charts, tables, checks = list[Block](), list[Block](), list[Block]()
        for label, own, seen in parts:
            if isinstance(own, LinearFit):
                inference, has_tests = (
                    Inference(own, seen),
                    len(seen) * own.coefficients.size < TERM_TESTS_UP_TO,
                )
                part = Submodel.linear(label, inference, protocol.column_types, with_term_tests=has_tests)
                charts += [*model_charts.relativities(part), *_shapes(part)]
                heading = [Heading(label.capitalize())] if label else []
                untested = (
                    []
                    if has_tests or own.is_penalized
                    else [Text(f"`benchmark explain {name}` tests each term.")]
                )
                residuals = model_charts.residual_charts(inference, f"value ({label})" if label else unit)
                checks += [*heading, *_cut(part.checks(), name), *untested, *residuals]
            elif isinstance(own, GrownTree):
                part, heading = Submodel.tree(label, own, seen), []
            else:
                continue
            said += part.summary()
            tables += [*heading, *_cut(part.estimates(), name)]
        if not all(isinstance(own, LinearFit) for _, own, _ in parts):
            charts += _effects(study, name, model, train, unit)
        checks += map(model_charts.tuning_chart, description.curves)
        blocks = [*said, *charts, Panel("folded", tables, f"Tables of {name}")]
        learned = Panel(
            "unfolded" if is_selected else "folded", blocks, f"Model: {name}", described(name, protocol)
        )
        return cls(learned, Panel("unfolded", checks, f"Checks of {name}"))


def _shapes(part: Submodel) -> Iterator[Block]:
    charts = list(model_charts.shape_charts(part))
    yield from charts[:MOST_SHAPE_CHARTS]
    if len(charts) > MOST_SHAPE_CHARTS:
        yield Text(f"Those are the first {MOST_SHAPE_CHARTS} of {len(charts)} shapes. The tables have all.")


def _effects(study: Study, name: str, model: Fitted, train: Records, unit: str) -> Iterator[Block]:
    """Of a model that has no terms to read: the most important predictors, and what it does with them."""
    protocol = study.protocol
    if found := importances(study, name):
        yield model_charts.importance_chart(found, protocol.evaluation.primary.written)
    columns = [own.predictor for own in found[:MOST_DEPENDENCE_CHARTS] if (own.worsening or 0) > 0]
    for column in columns:
        dependence, is_date = partial_dependence(model, train, column), protocol.type_of(column) == "date"
        yield model_charts.dependence_chart(column, dependence, unit, train.classes, is_date)
    if 0 < len(columns) < len(found):
        yield Text(
            f"Partial dependence is drawn for {len(columns)} of {len(found):,} predictors, by importance."
        )


def _cut(elements: Iterable[Element], name: str) -> Iterator[Element]:
    for element in elements:
        if isinstance(element, Table) and len(element.rows) > MOST_TABLE_ROWS:
            cut = (
                f"The first {MOST_TABLE_ROWS} of {len(element.rows):,} rows. "
                f"`benchmark explain {name}` prints them all."
            )
            element = replace(
                element, rows=element.rows[:MOST_TABLE_ROWS], note=f"{element.note} {cut}".strip()
            )
        yield element
