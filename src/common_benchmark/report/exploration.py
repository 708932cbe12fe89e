"""The result of `explore`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..analysis import explore
from ..analysis.explore import Band, Component, Pair, Profile
from ..cohort.records import Records
from ..protocol.types import Protocol
from ..protocol.words import listed
from .blocks import Block, Bullets, Result, Table, Text, number

MOST_PAIRS = 20


def rate_name(protocol: Protocol, classes: Sequence[str]) -> str:
    task = protocol.task
    if task.has_classes:
        return f"share of {classes[-1]}"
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
    def of(cls, protocol: Protocol, train: Records) -> "Exploration":
        task, columns, specs = protocol.task, train.inputs.columns, protocol.columns
        checked = {
            **columns,
            **(
                {task.exposure: train.inputs.exposure}
                if task.exposure and train.inputs.exposure is not None
                else {}
            ),
        }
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
                name: explore.one_way(explore.display_bands(column, specs[name].type), train)
                for name, column in columns.items()
            },
            pairs=explore.correlated_pairs(train),
            components=explore.principal_components(train),
        )

    def overview(self) -> list[Block]:
        def cell(value: float | str | None) -> str | None:
            return number(value) if isinstance(value, float) else value

        rows = [
            [p.column, p.type, p.missing, p.distinct, cell(p.low), cell(p.typical), cell(p.high), p.about]
            for p in self.dictionary
        ]
        header = ["predictor", "type", "missing", "distinct", "lowest", "typical", "highest", "about"]
        note = "Typical is the median, or the commonest level. Late values count as missing."
        return [
            Table("dictionary", f"Predictors in {self.records:,} training records", header, rows, note),
            *(
                [Text("Worth a look:"), Bullets(self.oddities)]
                if self.oddities
                else [Text("No value or level looks unreasonable.")]
            ),
            Table(
                "outcome",
                f"Distribution of {self.outcome}",
                ["measure", "value"],
                [[name, number(value)] for name, value in self.distribution.items()],
            ),
        ]

    def one_way_tables(self) -> list[Block]:
        return [
            Table(
                f"one-way: {name}",
                f"{self.outcome} by {name}",
                [name, "records", self.weight_name or "weight", *self.mean_names],
                [
                    [band.level, band.records, band.weight if self.weight_name else None, *band.means]
                    for band in bands
                ],
                digits=4,
            )
            for name, bands in self.one_way.items()
        ]

    def structure(self) -> list[Block]:
        rows = [[pair.first, pair.second, pair.measure, pair.strength] for pair in self.pairs[:MOST_PAIRS]]
        table = Table(
            "pairs", "Correlated pairs", ["predictor", "with", "measure", "strength"], rows, digits=2
        )
        blocks: list[Block] = [
            table if rows else Text(f"No two predictors are correlated by {explore.CORRELATED} or more.")
        ]
        if self.components:
            total, rows = 0.0, []
            for position, component in enumerate(self.components):
                total += component.share
                largest = sorted(component.loadings.items(), key=lambda pair: -abs(pair[1]))[:3]
                rows.append(
                    [
                        str(position + 1),
                        f"{component.share:.1%}",
                        f"{total:.1%}",
                        listed(f"{name} {value:+.2f}" for name, value in largest),
                    ]
                )
            header = ["component", "variance", "cumulative", "largest loadings"]
            blocks.append(
                Table("components", "Principal components of the standardized numbers", header, rows)
            )
        return blocks

    def blocks(self) -> list[Block]:
        return [*self.overview(), *self.one_way_tables(), *self.structure()]
