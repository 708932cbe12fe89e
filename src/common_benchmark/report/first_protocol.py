"""The text of the protocol that `init` writes."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from ..analysis.guesses import Guess
from ..protocol.types import DataFile
from .blocks import printable

# With fewer, a validation partition is too small to tell models apart, so they are compared out of fold.
ENOUGH_FOR_VALIDATION = 2000
METRICS = {
    "number": ("rmse", "mae, r2"),
    "count": ("poisson_deviance", "rmse, gini, actual_to_expected"),
    "binary": ("log_loss", "auc, error_rate"),
    "multiclass": ("log_loss", "auc, error_rate"),
    "gamma": ("gamma_deviance", "rmse, mae, actual_to_expected"),
    "tweedie": ("tweedie_deviance(1.5)", "rmse, gini, actual_to_expected"),
}
FAMILIES = {"": "", "gamma": ", family: gamma", "tweedie": ", family: tweedie, power: 1.5"}


@dataclass(frozen=True)
class Sketch:
    path: str
    file: DataFile
    records: int
    outcome: str
    kind: str
    positive: str | None
    family: str
    guesses: Mapping[str, Guess]
    levels: Mapping[str, list[str]]  # for the columns that spell a level in several ways

    def having(self, *roles: str) -> dict[str, Guess]:
        return {name: guess for name, guess in self.guesses.items() if guess.role in roles}


def _quoted(text: str) -> str:
    is_plain = re.fullmatch(r"[\w./][\w./ -]*", text) and not text.endswith(" ") and text.lower() != "null"
    return text if is_plain else json.dumps(text, ensure_ascii=not text.isprintable())


def _listing(items: Iterable[str]) -> str:
    return f"[{', '.join(map(_quoted, items))}]"


def _line(text: str, comment: str = "") -> str:
    return f"  {text:<30}  # {printable(comment)}" if comment else f"  {text}"


def protocol_text(sketch: Sketch) -> str:
    name = sketch.file.path.name.split(".")[0] or "study"
    lines = [
        "version: 1",
        f"name: {_quoted(name)}",
        f"question: {_quoted(f'Which model best predicts {sketch.outcome}?')}",
    ]
    for section in (_data, _task, _predictors, _partitions, _evaluation):
        lines += ["", *section(sketch)]
    return "\n".join(lines) + "\n"


def _data(sketch: Sketch) -> Iterator[str]:
    file = sketch.file
    yield from ("data:", _line(f"path: {_quoted(sketch.path)}"))
    yield from ([_line(f"encoding: {_quoted(file.encoding)}")] if file.encoding != "utf-8" else [])
    yield from ([_line(f"sheet: {_quoted(file.sheet or '')}")] if file.sheet else [])
    yield from (
        [_line(f"missing: {_listing(file.missing)}", "these look like markers of a missing value")]
        if file.missing
        else []
    )
    ids = [_line(f"id: {_quoted(name)}", guess.why) for name, guess in sketch.having("id").items()]
    yield from ids or [_line("# id: COLUMN", "none found, so a record is known by its row number")]
    if levels := sketch.levels.get(sketch.outcome):
        yield _line(f"columns: {{{_quoted(sketch.outcome)}: {{type: category, levels: {_listing(levels)}}}}}")


def _task(sketch: Sketch) -> Iterator[str]:
    yield from (
        "task:",
        _line(f"outcome: {_quoted(sketch.outcome)}"),
        _line(f"kind: {sketch.kind}", "number, count, binary or multiclass"),
    )
    if sketch.positive:
        yield _line(f"positive: {_quoted(sketch.positive)}", "the class whose probability is predicted")
    yield from (
        _line(f"exposure: {_quoted(name)}", f"{guess.why}: is the outcome a total over it?")
        for name, guess in sketch.having("exposure").items()
    )
    yield _line("# record: one policy", "what is one row?")
    yield from ([_line("# units: dollars")] if sketch.kind in ("number", "count") else [])
    if dates := [name for name, guess in sketch.guesses.items() if guess.type == "date"]:
        yield _line(
            f"# prediction_time: {_quoted(dates[0])}",
            f"when is the prediction made? Dates here: {', '.join(dates)}",
        )
        yield _line("# horizon: 12 months", "with these two, add eligibility.freeze_date")


def _predictors(sketch: Sketch) -> Iterator[str]:
    yield "# Is each of these known at prediction time? Only you can tell. Move any that is not to"
    yield from (
        "# withheld, as late: a model that sees the future scores well here and fails in use.",
        "predictors:",
    )
    for name, guess in sketch.having("predictor").items():
        entry = (
            f"{{type: category, levels: {_listing(sketch.levels[name])}}}"
            if name in sketch.levels
            else guess.type
        )
        yield _line(
            f"{_quoted(name)}: {entry}",
            "the file spells some levels in several ways" if name in sketch.levels else guess.why,
        )
    yield from (
        _line(f"# {_quoted(name)}: {guess.type}", guess.why)
        for name, guess in sketch.having("unused").items()
    )
    if withheld := sketch.having("late", "protected", "personal"):
        yield from (
            "",
            "withheld:",
            *(_line(f"{_quoted(name)}: {guess.role}", guess.why) for name, guess in withheld.items()),
        )


def _partitions(sketch: Sketch) -> Iterator[str]:
    yield from ("partitions:", _line("method: random"))
    groups = [_line(f"group: {_quoted(name)}", guess.why) for name, guess in sketch.having("group").items()]
    yield from groups or [_line("# group: COLUMN", "does one customer or policy have several rows?")]
    yield from (
        [_line(f"stratify: {_quoted(sketch.outcome)}")] if sketch.kind in ("binary", "multiclass") else []
    )
    if sketch.records >= ENOUGH_FOR_VALIDATION:
        yield from (_line("train: 0.6"), _line("validation: 0.2"))
    else:
        yield _line("train: 0.8", "few records, so models are compared out of fold")
    yield from (_line("test: 0.2", "sealed until `benchmark final`"), _line("seed: 1"))


def _evaluation(sketch: Sketch) -> Iterator[str]:
    primary, secondary = METRICS[sketch.family or sketch.kind]
    yield from (
        "evaluation:",
        _line(f"primary: {primary}"),
        _line(f"secondary: [{secondary}]"),
        "",
        "candidates:",
    )
    for name, model in (("glm", "glm"), ("lasso", "lasso"), ("boosted", "boosting")):
        yield _line(f"{name}: {{model: {model}{FAMILIES[sketch.family]}}}")
