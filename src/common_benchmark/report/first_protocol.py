"""The text of the protocol that `init` writes."""

import json
import re
from collections.abc import Iterable, Iterator

from ..analysis.guessing.roles import Guess, Role
from ..analysis.guessing.series import TimeSeries
from ..analysis.guessing.sketch import Sketch
from ..cohort.strata import date_text
from ..core.words import listed
from ..sources.database import sql_name
from .formatting import printable

# With fewer, a validation partition is too small to tell models apart, so they are compared out of fold.
ENOUGH_FOR_VALIDATION, ENOUGH_GROUPS = 2000, 100
USUAL_METRICS = {
    "number": ("rmse", "mae, r2"),
    "count": ("poisson_deviance", "rmse, gini, actual_to_expected"),
    "binary": ("log_loss", "auc, error_rate"),
    "multiclass": ("log_loss", "auc, error_rate"),
    "gamma": ("gamma_deviance", "rmse, mae, actual_to_expected"),
    "tweedie": ("tweedie_deviance(1.5)", "rmse, gini, actual_to_expected"),
}
# Where one class has nearly all the records, every model has the baseline's error rate.
FOR_RARE_CLASSES = {"binary": "auc, pr_auc, actual_to_expected", "multiclass": "auc, pr_auc"}
FAMILIES = {None: "", "gamma": ", family: gamma", "tweedie": ", family: tweedie, power: 1.5"}
PLACEHOLDERS = "far from all other values, so taken as missing"
PERIOD = "benchmark_period"
NOTES: dict[Role, str] = {
    "id": "Likely id",
    "group": "Likely group",
    "exposure": "Likely exposure",
    "time": "Split by time, as the records are a series",
    "late": "Withheld, as they give the outcome away",
    "protected": "Withheld as protected, which is a guess that may miss some",
    "personal": "Withheld as personal",
    "unused": "Left out",
}


def _quoted(text: str) -> str:
    is_plain = (
        re.fullmatch(r"[\w./][\w./ -]*", text)
        and text != "."
        and not text.endswith(" ")
        and text.lower() != "null"
    )
    if not is_plain and '"' in text and "'" not in text and text.isprintable():
        return f"'{text}'"
    return text if is_plain else json.dumps(text, ensure_ascii=not text.isprintable())


def _listing(items: Iterable[str]) -> str:
    return f"[{', '.join(map(_quoted, items))}]"


def _line(text: str, comment: str = "") -> str:
    return f"  {text:<30}  # {printable(comment)}" if comment else f"  {text}"


def notes_on(sketch: Sketch) -> list[str]:
    notes = [f"{note}: {listed(names)}" for role, note in NOTES.items() if (names := sketch.having(role))]
    odd = [f"{listed(numbers)} in {name}" for name, numbers in sketch.placeholders.items()]
    return notes + ([f"Taken as missing: {listed(odd)}"] if odd else [])


def protocol_text(sketch: Sketch, data_path: str) -> str:
    """`data_path` leads from the protocol's folder to the file."""
    question = f"Which model best predicts {sketch.outcome.rstrip('?')}?"
    head = [
        "version: 1",
        f"name: {_quoted(sketch.file.path.name.split('.')[0].strip('*?-_') or 'study')}",
        f"question: {_quoted(question)}",
    ]
    others = (_task, _eligibility, _predictors, _withheld, _partitions, _evaluation, _candidates)
    sections = [head, _data(sketch, data_path), *(section(sketch) for section in others)]
    return "\n\n".join(filter(None, map("\n".join, sections))) + "\n"


def _with_levels(levels: Iterable[str]) -> str:
    return f"{{type: category, levels: {_listing(levels)}}}"


def _blanked(name: str, placeholders: list[int]) -> str:
    sql = sql_name(name)
    for number in placeholders:
        sql = f"nullif({sql}, {number})"
    return f"{{type: number, sql: {_quoted(sql)}}}"


def _data(sketch: Sketch, path: str) -> Iterator[str]:
    file = sketch.file
    yield "data:"
    yield _line(f"path: {_quoted(path)}")
    settings = {
        "encoding": None if file.encoding == "utf-8" else file.encoding,
        "sheet": file.sheet,
        "delimiter": "tab" if file.delimiter == "\t" else file.delimiter,
        "decimal": file.decimal,
        "date_format": file.date_format,
    }
    yield from (_line(f"{key}: {_quoted(value)}") for key, value in settings.items() if value)
    if file.missing:
        yield _line(f"missing: {_listing(file.missing)}", "these look like markers of a missing value")
    ids = [_line(f"id: {_quoted(name)}", guess.why) for name, guess in sketch.having("id").items()]
    yield from ids or [_line("# id: COLUMN", "none found, so a record is known by its row number")]
    columns = {sketch.outcome: _with_levels(levels)} if (levels := sketch.levels.get(sketch.outcome)) else {}
    for name in (sketch.outcome, *sketch.having("exposure")):
        if name in sketch.placeholders:
            columns[name] = f"{_blanked(name, sketch.placeholders[name])}  # {PLACEHOLDERS}"
    if (series := sketch.series) and not series.is_date:
        time = sql_name(series.column)
        first, second = (series.in_sql(cut) for cut in (series.validation_from, series.test_from))
        sql = (
            f"case when {time} < {first} then 'train' when "
            f"{time} < {second} then 'validation' else 'test' end"
        )
        columns[PERIOD] = f"{{type: category, sql: {_quoted(sql)}}}"
    if columns:
        yield _line("columns:")
        yield from (_line(f"  {_quoted(name)}: {entry}") for name, entry in columns.items())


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
    if (series := sketch.series) and series.is_date:
        yield _line(f"prediction_time: {_quoted(series.column)}", "the records are a series in time")
        yield _line(f"horizon: {series.step}", "the usual step from one to the next")
    elif dates := [
        name for name, guess in sketch.guesses.items() if (guess.role, guess.type) == ("unused", "date")
    ]:
        question = f"when is the prediction made? Dates here: {', '.join(dates)}"
        yield _line(f"# prediction_time: {_quoted(dates[0])}", question)
        yield _line("# horizon: 12 months", "with these two, add eligibility.freeze_date")


def _eligibility(sketch: Sketch) -> Iterator[str]:
    if sketch.series and sketch.series.is_date:
        yield "eligibility:"
        yield _line(
            f"freeze_date: {sketch.series.freeze_date}",
            "when was the data drawn? This counts every outcome as complete",
        )


def _predictors(sketch: Sketch) -> Iterator[str]:
    yield "# Is each of these known at prediction time? Only you can tell. Move any that is not to"
    yield "# withheld, as late: a model that sees the future scores well here and fails in use."
    yield "predictors:"
    for name, guess in sketch.having("predictor").items():
        if name in sketch.levels:
            why = "the file spells some levels in several ways"
            yield _line(f"{_quoted(name)}: {_with_levels(sketch.levels[name])}", why)
        elif name in sketch.placeholders and guess.type == "number":
            yield _line(f"{_quoted(name)}: {_blanked(name, sketch.placeholders[name])}", PLACEHOLDERS)
        else:
            yield _line(f"{_quoted(name)}: {guess.type}", guess.why)
    for name, guess in sketch.having("unused").items():
        yield _line(f"# {_quoted(name)}: {guess.type}", guess.why)


def _withheld(sketch: Sketch) -> Iterator[str]:
    yield (
        "# Which columns are protected is a guess, "
        "from names and levels. Check it against the law that binds you:"
    )
    yield "# add any that is missing, and move to predictors any that you may use."
    withheld = sketch.having("late", "protected", "personal")
    withheld |= {
        name: Guess("personal", own.type, "looks personal")
        for name, own in sketch.guesses.items()
        if own.is_personal
    }
    yield "withheld:" if withheld else "# withheld: {COLUMN: protected}"
    for name, guess in withheld.items():
        yield _line(f"{_quoted(name)}: {guess.role}", guess.why)


def _partitions(sketch: Sketch) -> Iterator[str]:
    yield "partitions:"
    yield from _in_time(sketch.series) if sketch.series else _at_random(sketch)


def _in_time(series: TimeSeries) -> Iterator[str]:
    why = "at random, a model could read a record off its neighbours"
    if not series.is_date:
        yield from (_line("method: column", why), _line(f"column: {PERIOD}"))
        return
    yield _line("method: time", why)
    yield _line(f"validation_from: {date_text(series.validation_from)}")
    yield _line(f"test_from: {date_text(series.test_from)}", "sealed until `benchmark final`")


def _at_random(sketch: Sketch) -> Iterator[str]:
    yield _line("method: random")
    groups = [_line(f"group: {_quoted(name)}", guess.why) for name, guess in sketch.having("group").items()]
    yield from groups or [_line("# group: COLUMN", "does one customer or policy have several rows?")]
    if sketch.kind in ("binary", "multiclass"):
        yield _line(f"stratify: {_quoted(sketch.outcome)}")
    if sketch.records >= ENOUGH_FOR_VALIDATION and sketch.groups >= ENOUGH_GROUPS:
        yield _line("train: 0.6")
        yield _line("validation: 0.2")
    else:
        yield _line("train: 0.8", "too few for validation, so models are compared out of fold")
    yield _line("test: 0.2", "sealed until `benchmark final`")
    yield _line("seed: 1")


def _evaluation(sketch: Sketch) -> Iterator[str]:
    primary, secondary = USUAL_METRICS[sketch.family or sketch.kind]
    secondary = FOR_RARE_CLASSES.get(sketch.kind, secondary) if sketch.is_rare else secondary
    yield "evaluation:"
    yield _line(f"primary: {primary}")
    yield _line(f"secondary: [{secondary}]")


def _candidates(sketch: Sketch) -> Iterator[str]:
    yield "candidates:"
    for name, model in (("glm", "glm"), ("lasso", "lasso"), ("gam", "gam"), ("boosted", "boosting")):
        line = f"{name}: {{model: {model}{FAMILIES[sketch.family]}}}"
        is_slow = model == "gam" and sketch.kind == "multiclass"
        yield (
            _line(f"# {line}", "with several classes and many predictors, it takes minutes")
            if is_slow
            else _line(line)
        )
