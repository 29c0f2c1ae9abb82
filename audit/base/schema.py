"""Holding a value to one of the JSON Schemas in schemas/, in words that its author can act on.

`load_schema` writes in the files that a schema refers to. The validator itself fetches nothing.
"""

import json
import re
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import cache
from typing import Any

from jsonschema_rs import Draft202012Validator, ValidationError, ValidationErrorKind

from audit.base.document import Document, Key, dotted, scalar, value_at
from audit.base.files import shipped
from audit.base.text import loose, suggest

Mistake = tuple[Key, str, str, str]  # its key, rule, message and hint
Schema = dict[str, Any]

_SUFFIX = ".schema.json"
_TYPES = {
    "array": "a list",
    "boolean": "true or false",
    "integer": "a whole number",
    "null": "nothing",
    "number": "a number",
    "object": "a mapping of keys to values",
    "string": "text",
}
_BOUNDS = {
    "minimum": "at least {}",
    "maximum": "at most {}",
    "exclusiveMinimum": "more than {}",
    "exclusiveMaximum": "less than {}",
    "minItems": "a list of {} or more",
    "maxItems": "a list of {} or fewer",
    "minLength": "text of {} or more characters",
    "maxLength": "text of {} or fewer characters",
    "minProperties": "{} or more keys",
    "maxProperties": "{} or fewer keys",
}
_TRUTHS = {"yes": True, "on": True, "true": True, "no": False, "off": False, "false": False}
# A single comma, as in 1,500, is a decimal point to half the world, so only counts may have it.
_GROUPED = re.compile(r"[1-9][0-9]{0,2}(?:[, '][0-9]{3})+")
# To the same half, 60.000 is sixty thousand.
_POINTED = re.compile(r"[1-9][0-9]{0,2}\.000")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_IN_DIGITS = "write it in digits, with no unit and a point for decimals, as in 60_000 or 0.5"


@cache
def load_schema(name: str) -> Schema:
    """The schema as one document, with those that it refers to written into it."""
    data = (shipped("schemas") / f"{name}{_SUFFIX}").read_bytes()
    schema: Schema = json.loads(data, object_hook=_inline)
    return schema


def _inline(part: Schema) -> Schema:
    """A part that refers to another file has that file's keys as well as its own."""
    if not str(part.get("$ref")).endswith(_SUFFIX):
        return part
    other = load_schema(part.pop("$ref").removesuffix(_SUFFIX))
    merged = {key: value for key, value in other.items() if key != "$schema"} | part
    merged["properties"] = other.get("properties", {}) | part.get("properties", {})
    if "unevaluatedProperties" in merged:
        merged["additionalProperties"] = merged.pop("unevaluatedProperties")
    return merged


def conform(document: Document, name: str) -> None:
    """Reads a typed document as the schema means it, fills in defaults and reports each mistake."""
    schema = load_schema(name)
    if isinstance(document.value, dict):
        document.value.pop("$schema", None)  # how a JSON file tells an editor where its schema is
    document.value = _as_meant(document.value, schema, schema)
    for key, word in document.spellings.items():
        if _POINTED.fullmatch(word) and type(value_at(document.value, *key)) is int:
            hint = f"write {word.removesuffix('.000')} or {word.replace('.', '_')}"
            document.report(key, "wrong-form", f"{word} could be either of two numbers", hint)
    for mistake in _mistakes(document.value, schema, _shipped_validator(name)):
        document.report(*mistake)


def first_violation(value: Any, name: str) -> str | None:
    """Why a stored value, taken exactly as it is, does not fit a shipped schema, or None."""
    return _first_violation(value, load_schema(name), _shipped_validator(name))


def violation_finder(schema: Schema) -> Callable[[Any], str | None]:
    """`first_violation` for any schema, which is compiled once for all the values to come."""
    validator = _validator(schema)
    return lambda value: _first_violation(value, schema, validator)


def _validator(schema: Schema) -> Draft202012Validator:
    return Draft202012Validator(schema, offline=True)


@cache
def _shipped_validator(name: str) -> Draft202012Validator:
    return _validator(load_schema(name))


def _first_violation(value: Any, schema: Schema, validator: Draft202012Validator) -> str | None:
    for key, _, message, _ in _mistakes(value, schema, validator):
        return f"{dotted(key)}: {message}" if key else message
    return None


def _mistakes(value: Any, schema: Schema, validator: Draft202012Validator) -> Iterator[Mistake]:
    try:
        errors = _errors(value, validator)
    except (TypeError, ValueError) as reason:  # such as bytes, or hundreds of levels of nesting
        yield (), "wrong-type", f"not plain JSON: {reason}", "use only text, numbers and lists"
        return
    for error in errors:
        yield from _explain(error, _key_in(value, error.instance_path), schema)


def _errors(value: Any, validator: Draft202012Validator) -> list[ValidationError]:
    try:
        return [] if validator.is_valid(value) else list(validator.iter_errors(value))
    except ValueError:
        # The validator takes neither subclasses of str and float, nor the lone surrogates with
        # which Python spells a file name that is not UTF-8. Private-use characters stand in.
        text = json.dumps(value, ensure_ascii=False)
        text = _SURROGATE.sub(lambda match: chr(0xF0000 + ord(match[0])), text)
        return list(validator.iter_errors(json.loads(text)))


def _key_in(value: Any, path: list[str | int]) -> Key:
    """The validator gives a mapping's key as a number if it looks like one."""
    key: Key = ()
    for part in path:
        key += (str(part) if isinstance(value_at(value, *key), dict) else part,)
    return key


def _referred(schema: Schema, root: Schema) -> Schema:
    return root["$defs"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else {}


def _as_meant(value: Any, schema: Schema, root: Schema) -> Any:
    if "$ref" in schema:
        value = _as_meant(value, _referred(schema, root), root)
    if value is None and "default" in schema:
        value = deepcopy(schema["default"])
    types = _types(schema)
    if types == ["array"] and isinstance(value, str | int | float):
        value = _listed(value, schema.get("items", {}), root)
    if isinstance(value, dict):
        value = _mapping_as_meant(value, schema, root)
    elif isinstance(value, list) and "items" in schema:
        value = [_as_meant(item, schema["items"], root) for item in value]
    elif isinstance(value, str):
        value = _text_as_meant(value.strip(), schema, types)
    if "integer" in types and isinstance(value, float) and value.is_integer():
        return int(value)
    if types == ["number"] and type(value) is int:
        return float(value)
    return value


def _listed(value: str | float, item: Schema, root: Schema) -> Any:
    """A list that was written without brackets. `101,102` is one number or two, so stays text."""
    item = _referred(item, root) | item
    numbers = "integer" in _types(item)
    if not isinstance(value, str) or not (numbers or "enum" in item):
        return [value]
    return value if numbers and _GROUPED.fullmatch(value) else value.split(",")


def _mapping_as_meant(value: dict[str, Any], schema: Schema, root: Schema) -> dict[str, Any]:
    parts = schema.get("properties", {}).items()
    properties = {name: part if isinstance(part, dict) else {} for name, part in parts}
    others = schema.get("additionalProperties")
    given = {name: None for name, part in properties.items() if "default" in part} | value
    meant = {}
    for name, item in given.items():
        part = properties.get(name, others)
        optional = name in properties and name not in schema.get("required", ())
        if item is not None or not optional or "default" in properties[name]:
            meant[name] = _as_meant(item, part, root) if isinstance(part, dict) else item
    for branch in schema.get("allOf", ()):
        if "if" not in branch:
            meant = _as_meant(meant, branch, root)
        elif _meets(meant, branch["if"], root):
            meant = _as_meant(meant, branch.get("then", {}), root)
    return meant


def _meets(value: Any, condition: Schema, root: Schema) -> bool:
    condition = condition | {"$defs": root.get("$defs", {})}
    return next(_mistakes(value, condition, _validator(condition)), None) is None


def _text_as_meant(text: str, schema: Schema, types: list[str]) -> Any:
    for choice in schema.get("enum", ()):
        if loose(str(choice)) == loose(text):
            return choice
    if "string" in types and re.search(schema.get("pattern", ""), text):
        return text
    if "boolean" in types and text.lower() in _TRUTHS:
        return _TRUTHS[text.lower()]
    if "integer" in types and _GROUPED.fullmatch(text):
        return scalar(re.sub(r"\D", "", text))
    if "integer" in types and _POINTED.fullmatch(text):
        return text
    number = scalar(text)
    if {"integer", "number"} & set(types) and type(number) in (int, float):
        return number
    return text


def _types(schema: Schema) -> list[str]:
    types = schema.get("type", [])
    return [types] if isinstance(types, str) else list(types)


def _explain(error: ValidationError, key: Key, root: Schema) -> Iterator[Mistake]:
    """The mistakes that an error at `key` stands for."""
    if isinstance(error.kind, ValidationErrorKind.PropertyNames):
        error = error.kind.error  # which is about the name
    *place, keyword = error.schema_path
    schema: Schema = value_at(root, *place) or {}
    value: Any = error.instance
    limit: Any = schema.get(str(keyword))
    purpose = schema.get("description", "see the schema in schemas/")
    properties = schema.get("properties", {})
    match error.kind.name:
        case "additionalProperties":
            for name in error.kind.value:
                hint = suggest(name, properties)
                if name.isdigit():
                    hint = "inside braces a comma ends the value: write 200_000, or 0.5"
                yield (*key, name), "unknown-key", "unknown key", hint
        case "required":
            name = error.kind.value
            about = properties.get(name, {}).get("description", "")
            yield (*key, name), "missing-key", "missing", f"add '{name}'. {about}".strip()
        case "type" if value is None and not key:
            yield key, "wrong-type", "it is empty", purpose
        case "type":
            wanted = " or ".join(_TYPES[name] for name in _types(schema))
            hint = _retyping(value, _types(schema), purpose)
            yield key, "wrong-type", f"expected {wanted}, found {_shown(value)}", hint
        case "enum":
            hint = suggest(value, map(str, limit))
            yield key, "unknown-value", f"{_shown(value)} is not allowed", hint
        case "const":
            yield key, "unknown-value", f"expected {limit!r}, found {_shown(value)}", purpose
        case "uniqueItems":
            yield key, "duplicate-value", "a value is listed twice", "keep one of each"
        case "pattern":
            yield key, "wrong-form", f"{_shown(value)} has the wrong form", purpose
        case str(bound) if bound in _BOUNDS:
            wanted = _BOUNDS[bound].format(f"{limit:,}")
            yield key, "out-of-range", f"expected {wanted}, found {_shown(value)}", purpose
        case _:
            yield key, "schema", error.message[:200], purpose


def _retyping(value: Any, types: list[str], purpose: str) -> str:
    if "string" in types and isinstance(value, int | float):
        return "put it in quotes"
    if not (isinstance(value, str) and re.search(r"\d", value)):
        return purpose
    if types == ["array"]:
        return "write it in brackets, as in [1, 2]"
    decimal = {"integer", "number"} & set(types) and "0x" not in purpose  # unlike an address
    return _IN_DIGITS if decimal else purpose


def _shown(value: Any) -> str:
    if value is None:
        return "nothing"
    if isinstance(value, dict | list):
        return f"a {'mapping' if isinstance(value, dict) else 'list'} of {len(value)}"
    text = repr(value) if isinstance(value, str) else json.dumps(value)
    return text if len(text) <= 60 else f"{text[:57]}..."
