"""The result of `explore`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

from ..analysis import explore
from ..analysis.explore import Band, Component, Pair, Profile
from ..cohort.outcome import level_key
from ..cohort.strata import display_bands
from ..core.numerals import number
from ..core.records import POOLED, Records
from ..core.words import listed
from ..protocol.types import Protocol
from .elements import Bullets, Element, Table, Text
from .formatting import Shown
from .result import Result

MOST_PAIRS, MOST_LEVELS = 20, 50


def rate_name(protocol: Protocol, classes: Sequence[str]) -> str:
    task = protocol.task
    if task.has_classes:
        is_flag = task.kind == "binary" and level_key(classes[-1]) == "1"
        return f"share with {task.outcome}" if is_flag else f"share of {classes[-1]}"
    return f"{task.units or task.outcome} per {f'unit of {task.exposure}' if task.exposure else 'record'}"


@dataclass(frozen=True, kw_only=True)
class Exploration(Result):
    records: int
    outcome: str
    distribution: Mapping[str, float]
    dictionary: Sequence[Profile]
    oddities: Sequence[str]
    weight_name: str | None
    mean_names: Sequence[str]
    one_way: Mapping[str, Sequence[Band]]
    pairs: Sequence[Pair]
    components: Sequence[Component]

    @classmethod
    def of(cls, protocol: Protocol, train: Records) -> Exploration:
        task, columns, specs = protocol.task, train.inputs.columns, protocol.columns
        checked = dict(columns)
        if task.exposure and train.inputs.exposure is not None:
            checked[task.exposure] = train.inputs.exposure
        return cls(
            records=len(train),
            outcome=task.outcome,
            distribution=explore.outcome_summary(train),
            dictionary=[
                explore.profile(name, column, specs[name].type, specs[name].about)
                for name, column in columns.items()
            ],
            oddities=[text for name, column in checked.items() for text in explore.oddities(name, column)],
            weight_name=task.exposure or task.weight,
            mean_names=train.classes if task.kind == "multiclass" else [rate_name(protocol, train.classes)],
            one_way={
                name: explore.one_way(display_bands(column, specs[name].type, MOST_LEVELS), train)
                for name, column in columns.items()
            },
            pairs=explore.correlated_pairs(train),
            components=explore.principal_components(train),
        )

    def overview(self) -> list[Element]:
        oddities: list[Element] = [Text("No value or level looks unreasonable.")]
        if self.oddities:
            oddities = [Text("Worth a look:", leads_in=True), Bullets(self.oddities)]
        return [self._dictionary_table(), *oddities, self._outcome_table()]

    def _dictionary_table(self) -> Table:
        def cell(value: float | str | None) -> str | None:
            return number(value) if isinstance(value, float) else value

        title = f"Predictors in {self.records:,} training records"
        header = ["predictor", "type", "missing", "distinct", "lowest", "typical", "highest", "about"]
        rows = [
            [p.column, p.type, p.missing, p.distinct, cell(p.low), cell(p.typical), cell(p.high), p.about]
            for p in self.dictionary
        ]
        note = "Typical is the median, or the commonest level. Late values count as missing."
        shown = dict.fromkeys(("lowest", "typical", "highest"), Shown.AS_NUMBER)
        return Table("dictionary", title, header, rows, note, shown=shown)

    def _outcome_table(self) -> Table:
        title = f"Distribution of {self.outcome}"
        rows = [[name, number(value)] for name, value in self.distribution.items()]
        return Table("outcome", title, ["measure", "value"], rows, shown={"value": Shown.AS_NUMBER})

    def one_way_tables(self) -> list[Element]:
        return [self._one_way_table(name, bands) for name, bands in self.one_way.items()]

    def _one_way_table(self, name: str, bands: Sequence[Band]) -> Table:
        header = [name, "records", self.weight_name or "weight", *self.mean_names]
        rows = [[b.level, b.records, b.weight if self.weight_name else None, *b.means] for b in bands]
        is_pooled = len(bands) == MOST_LEVELS and bands[-1].level == POOLED
        note = f"All but the {MOST_LEVELS - 1} commonest levels are in {POOLED}." if is_pooled else ""
        return Table(f"one-way: {name}", f"{self.outcome} by {name}", header, rows, note, digits=4)

    def structure(self) -> list[Element]:
        return [self._pairs_block(), self._components_table()] if self.components else [self._pairs_block()]

    def _pairs_block(self) -> Element:
        if not self.pairs:
            return Text(f"No two predictors are correlated by {explore.CORRELATED} or more.")
        header = ["predictor", "with", "measure", "strength"]
        rows = [[pair.first, pair.second, pair.measure, pair.strength] for pair in self.pairs[:MOST_PAIRS]]
        note = f"The strongest {len(rows)} of {len(self.pairs):,}." if len(rows) < len(self.pairs) else ""
        return Table("pairs", "Correlated pairs", header, rows, note, digits=2)

    def _components_table(self) -> Table:
        rows, totals = [], accumulate(component.share for component in self.components)
        for position, (component, total) in enumerate(zip(self.components, totals, strict=True), start=1):
            largest = sorted(component.loadings.items(), key=lambda pair: -abs(pair[1]))[:3]
            loadings = listed(f"{name} {value:+.2f}" for name, value in largest)
            rows.append([str(position), f"{component.share:.1%}", f"{total:.1%}", loadings])
        title = "Principal components of the standardized numbers"
        header = ["component", "variance", "cumulative", "largest loadings"]
        shown = dict.fromkeys(("variance", "cumulative"), Shown.AS_NUMBER)
        return Table("components", title, header, rows, shown=shown)

    def elements(self) -> list[Element]:
        return [*self.overview(), *self.one_way_tables(), *self.structure()]
