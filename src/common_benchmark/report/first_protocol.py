"""The text of the protocol that `init` writes."""

import json
import re
from collections.abc import Iterable, Iterator

from ..analysis.guesses import Role
from ..analysis.sketch import Sketch
from ..core.words import listed
from .formatting import printable

# With fewer, a validation partition is too small to tell models apart, so they are compared out of fold.
ENOUGH_FOR_VALIDATION = 2000
USUAL_METRICS = {
    "number": ("rmse", "mae, r2"),
    "count": ("poisson_deviance", "rmse, gini, actual_to_expected"),
    "binary": ("log_loss", "auc, error_rate"),
    "multiclass": ("log_loss", "auc, error_rate"),
    "gamma": ("gamma_deviance", "rmse, mae, actual_to_expected"),
    "tweedie": ("tweedie_deviance(1.5)", "rmse, gini, actual_to_expected"),
}
FAMILIES = {None: "", "gamma": ", family: gamma", "tweedie": ", family: tweedie, power: 1.5"}
NOTES: dict[Role, str] = {
    "id": "Likely id",
    "group": "Likely group",
    "exposure": "Likely exposure",
    "late": "Withheld, as they give the outcome away",
    "protected": "Withheld as protected",
    "personal": "Withheld as personal",
    "unused": "Left out",
}


def _quoted(text: str) -> str:
    is_plain = re.fullmatch(r"[\w./][\w./ -]*", text) and not text.endswith(" ") and text.lower() != "null"
    return text if is_plain else json.dumps(text, ensure_ascii=not text.isprintable())


def _listing(items: Iterable[str]) -> str:
    return f"[{', '.join(map(_quoted, items))}]"


def _line(text: str, comment: str = "") -> str:
    return f"  {text:<30}  # {printable(comment)}" if comment else f"  {text}"


def notes_on(sketch: Sketch) -> list[str]:
    return [f"{note}: {listed(names)}" for role, note in NOTES.items() if (names := sketch.having(role))]


def protocol_text(sketch: Sketch, data_path: str) -> str:
    """`data_path` leads from the protocol's folder to the file."""
    head = [
        "version: 1",
        f"name: {_quoted(sketch.file.path.name.split('.')[0] or 'study')}",
        f"question: {_quoted(f'Which model best predicts {sketch.outcome}?')}",
    ]
    others = (_task, _predictors, _withheld, _partitions, _evaluation, _candidates)
    sections = [head, _data(sketch, data_path), *(section(sketch) for section in others)]
    return "\n\n".join(filter(None, map("\n".join, sections))) + "\n"


def _with_levels(levels: Iterable[str]) -> str:
    return f"{{type: category, levels: {_listing(levels)}}}"


def _data(sketch: Sketch, path: str) -> Iterator[str]:
    file = sketch.file
    yield "data:"
    yield _line(f"path: {_quoted(path)}")
    if file.encoding != "utf-8":
        yield _line(f"encoding: {_quoted(file.encoding)}")
    if file.sheet:
        yield _line(f"sheet: {_quoted(file.sheet)}")
    if file.missing:
        yield _line(f"missing: {_listing(file.missing)}", "these look like markers of a missing value")
    ids = [_line(f"id: {_quoted(name)}", guess.why) for name, guess in sketch.having("id").items()]
    yield from ids or [_line("# id: COLUMN", "none found, so a record is known by its row number")]
    if levels := sketch.levels.get(sketch.outcome):
        yield _line(f"columns: {{{_quoted(sketch.outcome)}: {_with_levels(levels)}}}")


def _task(sketch: Sketch) -> Iterator[str]:
    yield "task:"
    yield _line(f"outcome: {_quoted(sketch.outcome)}")
    yield _line(f"kind: {sketch.kind}", "number, count, binary or multiclass")
    if sketch.positive:
        yield _line(f"positive: {_quoted(sketch.positive)}", "the class whose probability is predicted")
    for name, guess in sketch.having("exposure").items():
        yield _line(f"exposure: {_quoted(name)}", f"{guess.why}: is the outcome a total over it?")
    yield _line("# record: one policy", "what is one row?")
    if sketch.kind in ("number", "count"):
        yield _line("# units: dollars")
    if dates := [name for name, guess in sketch.guesses.items() if guess.type == "date"]:
        question = f"when is the prediction made? Dates here: {', '.join(dates)}"
        yield _line(f"# prediction_time: {_quoted(dates[0])}", question)
        yield _line("# horizon: 12 months", "with these two, add eligibility.freeze_date")


def _predictors(sketch: Sketch) -> Iterator[str]:
    yield "# Is each of these known at prediction time? Only you can tell. Move any that is not to"
    yield "# withheld, as late: a model that sees the future scores well here and fails in use."
    yield "predictors:"
    for name, guess in sketch.having("predictor").items():
        if name in sketch.levels:
            why = "the file spells some levels in several ways"
            yield _line(f"{_quoted(name)}: {_with_levels(sketch.levels[name])}", why)
        else:
            yield _line(f"{_quoted(name)}: {guess.type}", guess.why)
    for name, guess in sketch.having("unused").items():
        yield _line(f"# {_quoted(name)}: {guess.type}", guess.why)


def _withheld(sketch: Sketch) -> Iterator[str]:
    if withheld := sketch.having("late", "protected", "personal"):
        yield "withheld:"
        for name, guess in withheld.items():
            yield _line(f"{_quoted(name)}: {guess.role}", guess.why)


def _partitions(sketch: Sketch) -> Iterator[str]:
    yield "partitions:"
    yield _line("method: random")
    groups = [_line(f"group: {_quoted(name)}", guess.why) for name, guess in sketch.having("group").items()]
    yield from groups or [_line("# group: COLUMN", "does one customer or policy have several rows?")]
    if sketch.kind in ("binary", "multiclass"):
        yield _line(f"stratify: {_quoted(sketch.outcome)}")
    if sketch.records >= ENOUGH_FOR_VALIDATION:
        yield _line("train: 0.6")
        yield _line("validation: 0.2")
    else:
        yield _line("train: 0.8", "few records, so models are compared out of fold")
    yield _line("test: 0.2", "sealed until `benchmark final`")
    yield _line("seed: 1")


def _evaluation(sketch: Sketch) -> Iterator[str]:
    primary, secondary = USUAL_METRICS[sketch.family or sketch.kind]
    yield "evaluation:"
    yield _line(f"primary: {primary}")
    yield _line(f"secondary: [{secondary}]")


def _candidates(sketch: Sketch) -> Iterator[str]:
    yield "candidates:"
    for name, model in (("glm", "glm"), ("lasso", "lasso"), ("gam", "gam"), ("boosted", "boosting")):
        yield _line(f"{name}: {{model: {model}{FAMILIES[sketch.family]}}}")
