"""The packaged JSON Schema, and its verdicts in plain words."""

import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from ..core.problems import Fault, Key
from ..core.words import listed, shown, suggestion

type Schema = dict[str, Any]
TYPE_WORDS = {
    "string": "text",
    "number": "a number",
    "integer": "a whole number",
    "boolean": "true or false",
    "array": "a list",
    "object": "a map of keys and values",
}
BOUND_WORDS = {
    "minimum": "at least",
    "maximum": "at most",
    "exclusiveMinimum": "above",
    "exclusiveMaximum": "below",
}


@cache
def load_schema() -> Schema:
    return json.loads(Path(__file__).with_name("schema.json").read_text(encoding="utf-8"))


def resolved(schema: Schema) -> Schema:
    while "$ref" in schema:
        steps, schema = schema["$ref"].split("/")[1:], load_schema()
        for step in steps:
            schema = schema[step]
    return schema


def types_of(schema: Schema) -> list[str]:
    types = schema.get("type", [])
    return [types] if isinstance(types, str) else types


def schema_faults(document: object) -> dict[Key, list[Fault]]:
    from jsonschema import Draft202012Validator

    faults: dict[Key, list[Fault]] = {}
    for error in Draft202012Validator(load_schema()).iter_errors(document):
        for key, fault in _explained(error):
            # A key can break two rules for one reason. The first says it best.
            if key not in faults or error.validator == "required":
                known = faults.setdefault(key, [])
                if all(fault.cause != other.cause for other in known):
                    known.append(fault)
    return faults


def _explained(error: Any) -> Iterator[tuple[Key, Fault]]:
    key, value = tuple(error.absolute_path), error.instance
    rule, wanted = error.validator, error.validator_value
    if rule == "additionalProperties":
        for name in value.keys() - error.schema["properties"].keys():
            yield (*key, name), _unknown_key(name, value[name], error.schema["properties"])
    elif "propertyNames" in error.schema_path:
        yield (*key, value), Fault(f"{shown(value)} does not apply here", suggestion(value, wanted))
    elif rule == "required":
        for name in (name for name in wanted if name not in value):
            about = resolved(error.schema.get("properties", {}).get(name, {})).get("description", "")
            yield key, Fault(f"{name!r} is missing", f"add {name}. {about}".strip())
    elif rule == "dependentRequired":
        for name, (needed,) in wanted.items():
            if name in value and needed not in value:
                yield (*key, name), Fault(f"{name} needs {needed}", f"add {needed}, or remove {name}")
    else:
        yield key, _wrong_value(rule, wanted, value)


def _unknown_key(name: str, value: object, known: Schema) -> Fault:
    if value is None and (")" in name or name[:1].isdigit() or " " in name):
        return Fault(
            f"the value before {shown(name)} was split at its comma",
            'inside { }, put quotes around a value with commas, as in formula: "poly(age, 2)"',
        )
    if ":" in name:
        return Fault(f"{shown(name)} is not a key", "put a space after the colon")
    return Fault(f"{shown(name)} is not a key here", suggestion(name, known))


def _wrong_value(rule: str, wanted: Any, value: object) -> Fault:
    if rule == "enum":
        return Fault(f"{shown(value)} is not allowed here", suggestion(value, map(str, wanted)))
    if rule == "type":
        types = types_of({"type": wanted})
        expected = listed([TYPE_WORDS[name] for name in types], "or")
        found = {dict: "a map", list: "a list", type(None): "nothing"}.get(type(value), shown(value))
        fix = f"give {expected}"
        if isinstance(value, str) and ":" in value:
            fix += "; a colon needs a space after it"
        elif isinstance(value, str) and {"number", "integer"}.intersection(types):
            fix += ", with a decimal point and no thousands separator"
        return Fault(f"expected {expected}, found {found}", fix)
    if rule in BOUND_WORDS:
        return Fault(f"{value} is out of range", f"give a number {BOUND_WORDS[rule]} {wanted}")
    if rule == "uniqueItems":
        return Fault("the list has the same entry twice", "remove the repeat")
    if rule == "minItems" and wanted > 1:
        return Fault("the list is too short", f"give at least {wanted} entries")
    return Fault("this is empty", "give a value, or remove the key")
