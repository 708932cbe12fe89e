"""YAML text to plain values, with the line of every key.

YAML's own guesses (`NO` is false, `007` is 7) are not used. Every scalar is read as text, and becomes a
number only where the schema asks for one.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from ..core.numerals import NUMBER
from ..core.problems import InvalidInput, Key, Problem
from ..core.words import folded, shown
from .schema import Schema, load_schema, resolved, types_of

MOST_BYTES = 1_000_000
MOST_DEPTH = 50
DATA_ENDINGS = (".csv", ".gz", ".parquet", ".xlsx", ".xls", ".sas7bdat", ".xpt", ".dta")
STANDARD_TAG = "tag:yaml.org"
NO_BANG = (
    "YAML reads a leading ! as a tag",
    "write not, as in not commercial; put quotes around text that starts with !",
)
BACKSLASHES = (
    "a backslash starts an escape inside double quotes",
    "use 'single quotes' or none; in a path, forward slashes work too",
)
LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


@dataclass(frozen=True)
class Source:
    path: Path
    lines: Mapping[Key, int]

    def problem(self, key: Key, cause: str, fix: str = "") -> Problem:
        nearest = next((key[:n] for n in range(len(key), 0, -1) if key[:n] in self.lines), ())
        return Problem(cause, fix, str(self.path), self.lines.get(nearest, 1), key)


def read_source(path: Path) -> tuple[Any, Source, list[Problem]]:
    text = _read_text(path)
    try:
        _check_events(text, path)
        root = yaml.compose(text, Loader=LOADER)
    except yaml.YAMLError as error:
        raise InvalidInput(_syntax_problem(error, text, path)) from None
    if root is None:
        raise InvalidInput(Problem("the protocol is empty", "write one with `benchmark init`", str(path), 1))
    reader = _Reader(path)
    return reader.value(root, load_schema(), ()), Source(path, reader.lines), reader.problems


def _read_text(path: Path) -> str:
    if path.suffix.lower() in DATA_ENDINGS:
        fix = "give the protocol's path; where a command takes both, the data comes first"
        raise InvalidInput(Problem("this is a data file, where the protocol belongs", fix, str(path)))
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MOST_BYTES + 1)
    except OSError as error:
        fix = "give the protocol's path, or write one with `benchmark init`"
        raise InvalidInput(Problem(f"cannot read the protocol: {error.strerror}", fix, str(path))) from None
    except UnicodeError:
        raise InvalidInput(
            Problem("the protocol is not UTF-8 text", "save it as UTF-8", str(path), 1)
        ) from None
    # Text pasted from a page or a mail is indented with no-break spaces.
    return text.replace("\u00a0", " ")


def _check_events(text: str, path: Path) -> None:
    """Refuse tags, and add up what aliases would expand to, without expanding them."""
    size = len(text.encode())
    anchor_sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []  # each open collection's anchor, and where it starts
    # A text that is too long already is not parsed: the first event of a stand-in refuses it.
    for event in yaml.parse(text if size <= MOST_BYTES else "~", Loader=LOADER):
        assert event.start_mark and event.end_mark
        # YAML would drop the sign and keep the rest, which turns a rule into its opposite.
        if not (getattr(event, "tag", None) or STANDARD_TAG).startswith(STANDARD_TAG):
            raise InvalidInput(Problem(*NO_BANG, str(path), event.start_mark.line + 1))
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, event.start_mark.index + size))
            anchor_sizes[event.anchor] = MOST_BYTES  # an alias inside its own anchor never ends
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            anchor_sizes[anchor] = event.end_mark.index + size - start
        elif isinstance(event, yaml.ScalarEvent):
            anchor_sizes[event.anchor] = len(event.value)
        elif isinstance(event, yaml.AliasEvent):
            size += anchor_sizes.get(event.anchor, 0)
        if size > MOST_BYTES or len(opened) > MOST_DEPTH:
            cause = "over 1 MB once its aliases are expanded" if size > MOST_BYTES else "nested over 50 deep"
            line = event.start_mark.line + 1
            raise InvalidInput(Problem(f"the protocol is {cause}", "shorten it", str(path), line))


def _syntax_problem(error: yaml.YAMLError, text: str, path: Path) -> Problem:
    mark, start = getattr(error, "problem_mark", None), getattr(error, "context_mark", None)
    cause = getattr(error, "problem", None) or "it has a control character"
    line = mark.line if mark else text.count("\n", 0, getattr(error, "position", 0))
    lines = text.split("\n")
    if "nesting depth" in cause:
        return Problem("the protocol is nested over 50 deep", "shorten it", str(path), line + 1)
    written, doing = lines[min(line, len(lines) - 1)], f"{getattr(error, 'context', '')} {cause}"
    if "\\" in written and re.search("escape|hex", doing):
        cause, fix = BACKSLASHES
    elif re.search(r"[:-]\s+!", written):
        cause, fix = NO_BANG
    elif "\t" in written:
        cause, fix = "a tab is used for indentation", "indent with spaces"
    else:
        fix = "check the indentation, and put quotes around text that has : # [ { or starts with a sign"
    if start and start.line != line:
        cause += f", in the entry that starts on line {start.line + 1}"
    return Problem(f"this is not valid YAML: {cause}", fix, str(path), line + 1)


class _Reader:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.lines: dict[Key, int] = {}
        self.problems: list[Problem] = []

    def value(self, node: yaml.Node, schema: Schema, key: Key) -> Any:
        schema = resolved(schema)
        self.lines.setdefault(key, node.start_mark.line + 1)
        if len(key) > MOST_DEPTH:
            raise InvalidInput(
                self._problem(node, key[:2], "the protocol is nested over 50 deep", "shorten it")
            )
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, schema, key)
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item, schema.get("items", {}), (*key, i)) for i, item in enumerate(node.value)]
        assert isinstance(node, yaml.ScalarNode)
        if key[-1:] == ("path",) and node.style == '"' and not node.value.isprintable():
            self.problems.append(self._problem(node, key, *BACKSLASHES))
        elif "\0" in node.value:
            self.problems.append(self._problem(node, key, "the text has a null character", "remove it"))
        return _scalar(node.value.replace("\0", ""), not node.style, schema)

    def _mapping(self, node: yaml.MappingNode, schema: Schema, key: Key) -> dict[str, Any]:
        known, others = schema.get("properties", {}), schema.get("additionalProperties")
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        first_lines: dict[str, int] = {}
        for name_node, value_node in node.value:
            if not isinstance(name_node, yaml.ScalarNode) or not name_node.value.isprintable():
                self.problems.append(self._problem(name_node, key, "a key must be plain text", "rewrite it"))
                continue
            name = name_node.value.strip()
            name = name.lower() if name.lower() in known else name
            if name == "<<":
                merged = self._merged(value_node, schema, key) | merged
            elif folded(name) in first_lines or not name:
                lines = f"lines {first_lines.get(folded(name))} and {name_node.start_mark.line + 1}"
                cause = f"{shown(name)} is given twice, on {lines}" if name else "a key is empty"
                self.problems.append(self._problem(name_node, (*key, name), cause, "remove or rename one"))
            else:
                first_lines[folded(name)] = self.lines[(*key, name)] = name_node.start_mark.line + 1
                inner = known.get(name, others if isinstance(others, dict) else {})
                own[name] = self.value(value_node, inner, (*key, name))
        # A known key with nothing after it is a section that has been commented out.
        return {
            name: value for name, value in (merged | own).items() if value is not None or name not in known
        }

    def _merged(self, node: yaml.Node, schema: Schema, key: Key) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        for part in node.value if isinstance(node, yaml.SequenceNode) else [node]:
            if isinstance(part, yaml.MappingNode):
                merged = self._mapping(part, schema, key) | merged
            else:
                self.problems.append(self._problem(part, key, "<< takes a map", "give the alias of a map"))
        return merged

    def _problem(self, node: yaml.Node, key: Key, cause: str, fix: str) -> Problem:
        return Problem(cause, fix, str(self.path), node.start_mark.line + 1, key)


def _scalar(text: str, plain: bool, schema: Schema) -> Any:
    types = types_of(schema)
    if plain and (text in ("", "~") or (text.lower() == "null" and not schema.get("minLength"))):
        return None
    if not types:
        if plain and text.lower() in ("true", "false"):
            return text.lower() == "true"
        return as_number(text) if plain else text
    if "boolean" in types:
        return {"true": True, "yes": True, "false": False, "no": False}.get(text.strip().lower(), text)
    if "number" in types or "integer" in types:
        number = as_number(text.strip())
        if types == ["integer"] and isinstance(number, float) and number.is_integer():
            return int(number)
        # Where text is allowed too, as for a partition's values, 007 and "1" stay as written.
        if "string" not in types or (plain and not re.match(r"0\d", text)):
            return number
    return _text(text, schema)


def _text(text: str, schema: Schema) -> str:
    """Without the quotes that a word processor curled, and if it is one of a key's choices, in their case."""
    if len(text) > 2 and text[0] in "“‘" and text[-1] in "”’":
        text = text[1:-1]
    choices = schema.get("enum") or schema.get("then", {}).get("enum", [])
    spelled = "tab" if text == "\\t" else text.strip().lower()
    return spelled if spelled in choices else text.strip() or text


def as_number(text: str) -> int | float | str:
    digits = text.removesuffix("%").strip()
    if not NUMBER.fullmatch(digits) or len(digits) > 40 or not math.isfinite(float(digits)):
        return text
    if digits != text:
        return round(float(digits) / 100, 12)
    return int(digits) if digits.lstrip("+-").isdigit() else float(digits)
