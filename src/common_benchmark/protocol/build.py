"""A document that has passed the schema, turned into a Protocol."""

from collections.abc import Callable
from datetime import date
from typing import Any

from ..core.problems import Fault, Key, Problem
from ..core.words import folded
from . import types
from .metric_names import MetricName
from .source import Source
from .times import Duration, parse_date, parse_duration, parse_start

type Section = dict[str, Any]
FILE_KEYS = ("decimal", "date_format", "encoding", "sheet")


def _many(value: Any) -> tuple[str, ...]:
    return () if value is None else tuple(value) if isinstance(value, list) else (value,)


def _only(section: Section, *keys: str) -> Section:
    return {key: section[key] for key in keys if key in section}


def _requirement(section: Section) -> types.Requirement:
    bounds = types.Bounds(section.get("min"), section.get("max"))
    return types.Requirement(bounds=bounds, **_only(section, "candidate", "beats", "margin", "evidence"))


class Builder:
    def __init__(self, document: Section, source: Source) -> None:
        self.document, self.source = document, source
        self.problems: list[Problem] = []
        self.declared: Section = document["data"].get("columns", {})
        self.predictors: Section = document.get("predictors", {})
        self.spellings = {folded(name): name for name in [*self.declared, *self.predictors]}

    def protocol(self) -> types.Protocol:
        document = self.document
        columns = self.specs()
        task, partitions = self.task(document["task"]), self.partitions(document["partitions"])
        return types.Protocol(
            source=self.source,
            document=document,
            name=document["name"],
            question=document.get("question", ""),
            data=self.data(document["data"]),
            task=task,
            eligibility=self.eligibility(document.get("eligibility", {})),
            columns=columns,
            predictors=tuple(self.predictors),
            withheld={self.name(name): why for name, why in document.get("withheld", {}).items()},
            partitions=partitions,
            evaluation=self.evaluation(document["evaluation"], task, partitions),
            candidates={
                name: self.candidate(section, ("candidates", name))
                for name, section in document.get("candidates", {}).items()
            },
        )

    def name(self, written: str) -> str:
        """One spelling for each column, however the protocol's sections write it."""
        return self.spellings.setdefault(folded(written), written)

    def names(self, written: Any) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(self.name, _many(written))))

    def column_keys(self, section: Section, *keys: str) -> Section:
        return {key: self.name(section[key]) for key in keys if key in section}

    def parsed[T](self, parse: Callable[[str], T], text: object, key: Key, stand_in: T) -> T:
        """The stand-in lets the other checks go on without reporting this fault again."""
        try:
            return parse(str(text))
        except Fault as fault:
            self.problems.append(self.source.problem(key, fault.cause, fault.fix))
            return stand_in

    def file(self, section: Section) -> types.DataFile:
        delimiter = section.get("delimiter")
        return types.DataFile(
            self.source.path.parent / section["path"].replace("\\", "/"),
            delimiter="\t" if delimiter == "tab" else delimiter,
            missing=_many(section.get("missing")),
            **_only(section, *FILE_KEYS),
        )

    def data(self, section: Section) -> types.Data:
        events = {
            name: types.Events(
                self.file(entry), self.names(entry["key"]), **self.column_keys(entry, "date", "known")
            )
            for name, entry in section.get("events", {}).items()
        }
        sections: dict[Key, Section] = {("data",): section}
        sections |= {("data", "events", name): entry for name, entry in section.get("events", {}).items()}
        extracts = [
            types.Extract((*key, "extract"), self.file(own).path, **own["extract"])
            for key, own in sections.items()
            if "extract" in own
        ]
        return types.Data(
            self.file(section),
            section.get("about", ""),
            self.names(section.get("id")),
            events,
            tuple(extracts),
        )

    def specs(self) -> dict[str, types.ColumnSpec]:
        specs: dict[str, types.ColumnSpec] = {}
        for key, sections in ((("data", "columns"), self.declared), (("predictors",), self.predictors)):
            for written, section in sections.items():
                name = self.name(written)
                if name in specs:
                    cause = f"{name} is also declared under data.columns"
                    fix = "declare it once: move its whole entry to predictors"
                    self.problems.append(self.source.problem((*key, written), cause, fix))
                specs[name] = self.spec(section, (*key, written))
        return specs

    def spec(self, section: Section | types.ColumnType, key: Key) -> types.ColumnSpec:
        if isinstance(section, str):
            return types.ColumnSpec(key, section)
        values = section | self.column_keys(section, "previous", "recorded_at")
        values |= {"levels": _many(section.get("levels")), "by": self.names(section.get("by"))}
        if values.pop("window", "outcome").lower() != "outcome":
            values["window"] = self.parsed(
                parse_duration, section["window"], (*key, "window"), Duration(12, 0)
            )
        for end, limit in _only(section, "min", "max").items():
            if section["type"] == "date":
                values[end] = self.parsed(parse_date, limit, (*key, end), None)
            elif isinstance(limit, str):
                fix = "give a number, with a decimal point and no thousands separator"
                self.problems.append(self.source.problem((*key, end), f"{limit!r} is not a number", fix))
                values[end] = None
        return types.ColumnSpec(key, **values)

    def task(self, section: Section) -> types.Task:
        columns = self.column_keys(section, "outcome", "exposure", "weight", "prediction_time", "outcome_end")
        if "horizon" in section:
            columns["horizon"] = self.parsed(
                parse_duration, section["horizon"], ("task", "horizon"), Duration(0, 1)
            )
        return types.Task(**(section | columns))

    def eligibility(self, section: Section) -> types.Eligibility:
        values = dict(section)
        if "freeze_date" in section:
            key = ("eligibility", "freeze_date")
            values["freeze_date"] = self.parsed(parse_date, section["freeze_date"], key, date(9000, 1, 1))
        if sample := section.get("sample"):
            stratify = self.column_keys(sample, "stratify").get("stratify")
            values["sample"] = types.Sample(int(sample["size"]), stratify, int(sample.get("seed", 0)))
        return types.Eligibility(**values)

    def partitions(self, section: Section) -> types.Partitions:
        given = _only(section, *types.PARTITIONS)
        starts = {
            name: self.parsed(parse_start, section[f"{name}_from"], ("partitions", f"{name}_from"), None)
            for name in types.PARTITIONS
            if f"{name}_from" in section
        }
        folds = section.get("folds")
        return types.Partitions(
            section["method"],
            group=self.names(section.get("group")),
            sizes=given if section["method"] == "random" else {},
            values={name: _many(value) for name, value in given.items() if section["method"] == "column"},
            starts={name: start for name, start in starts.items() if start},
            folds=self.name(folds) if isinstance(folds, str) else folds and int(folds),
            seed=int(section.get("seed", 0)),
            **self.column_keys(section, "stratify", "column"),
        )

    def evaluation(
        self, section: Section, task: types.Task, partitions: types.Partitions
    ) -> types.Evaluation:
        usual = ["log_loss", "error_rate"] if task.has_classes else ["rmse", "mae"]
        primary = MetricName.of(section["primary"])
        written = section.get("secondary", usual)
        if not isinstance(written, dict):
            written = dict.fromkeys(_many(written))
        secondary = {}
        for text, bounds in written.items():
            name = MetricName.of(text)
            limits = types.Bounds(**bounds) if isinstance(bounds, dict) else types.Bounds()
            secondary[primary if name.canonical() == primary.canonical() else name] = limits
        costs = types.Costs(**section["costs"]) if "costs" in section else None
        return types.Evaluation(
            primary,
            secondary,
            per=section.get("per", "exposure" if task.exposure else "record"),
            cluster=self.names(section.get("cluster")) or partitions.group,
            segments=self.names(section.get("segments")),
            require=_requirement(section["require"]) if "require" in section else None,
            threshold=section.get("threshold", costs.threshold if costs else 0.5),
            costs=costs,
            outcome_kind=task.kind,
            **_only(section, "select", "final_fit"),
        )

    def candidate(self, section: Section, key: Key) -> types.Candidate:
        settings = {name: value for name, value in section.items() if name not in ("model", "about", "tune")}
        settings |= self.column_keys(section, "count", "column")
        settings |= {
            part: self.candidate(section[part], (*key, part))
            for part in _only(section, "frequency", "severity")
        }
        if "predictors" in section:
            settings["predictors"] = self.names(section["predictors"])
        if "monotone" in section:
            settings["monotone"] = {self.name(name): way for name, way in section["monotone"].items()}
        tune = dict(section.get("tune", {}))
        if "predictors" in tune:
            tune["predictors"] = [self.names(names) for names in tune["predictors"]]
        return types.Candidate(key, section["model"], settings, tune)
