"""Whether a JSON value fits a schema, by a function that is compiled from the schema once.

jsonschema reads the schema again for each value, which takes a minute over a long ledger, and it
takes longer to import than a short command does to run. So it is asked only why a value does not
fit. The keywords here are those that schemas/ uses, and the tests hold them to jsonschema's.
"""

import operator
import re
from collections.abc import Callable, Iterator
from typing import Any

Schema = dict[str, Any]
Fits = Callable[[Any], bool]

_NUMBERS = (int, float)
_TYPES: dict[str, tuple[type, ...]] = {
    "array": (list,),
    "boolean": (bool,),
    "integer": (int,),
    "null": (type(None),),
    "number": _NUMBERS,
    "object": (dict,),
    "string": (str,),
}
_BEYOND = {
    "minimum": operator.lt,
    "maximum": operator.gt,
    "exclusiveMinimum": operator.le,
    "exclusiveMaximum": operator.ge,
}
_SIZED = {"Items": list, "Length": str, "Properties": dict}
_NOTES = {"$schema", "$defs", "title", "description", "default", "examples"}
_NOTES |= {"contentMediaType", "contentSchema"}


def compile_schema(schema: Schema | bool, root: Schema) -> Fits:
    """`root` holds the `$defs`. Raises ValueError for a keyword that is not known here."""
    if isinstance(schema, bool):
        return lambda value: schema is True
    tests = list(_tests(schema, root))
    if len(tests) == 1:
        return tests[0]

    def fits(value: Any) -> bool:
        for test in tests:  # noqa: SIM110, since `all` over a generator takes twice as long
            if not test(value):
                return False
        return True

    return fits


def _tests(schema: Schema, root: Schema) -> Iterator[Fits]:
    members = {"properties", "additionalProperties"}
    for word, given in schema.items():
        if word not in _NOTES | members | {"if", "then", "else"}:
            yield _test(word, given, root)
    if members & schema.keys():
        named = {k: compile_schema(part, root) for k, part in schema.get("properties", {}).items()}
        other = compile_schema(schema.get("additionalProperties", True), root)

        def members_fit(value: Any) -> bool:
            for key, item in value.items() if isinstance(value, dict) else ():
                if not named.get(key, other)(item):
                    return False
            return True

        yield members_fit
    if "if" in schema:
        when, yes, no = (compile_schema(schema.get(w, True), root) for w in ("if", "then", "else"))
        yield lambda value: yes(value) if when(value) else no(value)


def _test(word: str, given: Any, root: Schema) -> Fits:
    match word:
        case "type":
            names = [given] if isinstance(given, str) else given
            kinds = tuple(kind for name in names for kind in _TYPES[name])
            whole = "integer" in names
            return lambda v: (
                type(v) in kinds
                or (isinstance(v, kinds) and not isinstance(v, bool))
                or (whole and isinstance(v, float) and v.is_integer())
            )
        case "$ref":
            return compile_schema(root["$defs"][given.removeprefix("#/$defs/")], root)
        case "required":
            keys = frozenset(given)
            return lambda v: not isinstance(v, dict) or keys <= v.keys()
        case "dependentRequired":
            return lambda v: (
                not isinstance(v, dict) or all(set(given[k]) <= v.keys() for k in given if k in v)
            )
        case "items" | "propertyNames":
            holder, each = list if word == "items" else dict, compile_schema(given, root)
            return lambda v: not isinstance(v, holder) or all(map(each, v))
        case "allOf" | "anyOf":
            enough = all if word == "allOf" else any
            parts = [compile_schema(part, root) for part in given]
            return lambda v: enough(part(v) for part in parts)
        case "const" | "enum":
            choices = set(map(_identity, [given] if word == "const" else given))
            return lambda v: _identity(v) in choices
        case "uniqueItems":
            return lambda v: (
                not (given and isinstance(v, list)) or len({*map(_identity, v)}) == len(v)
            )
        case "pattern":
            return lambda v: not isinstance(v, str) or bool(re.search(given, v))
    if beyond := _BEYOND.get(word):
        return lambda v: not isinstance(v, _NUMBERS) or isinstance(v, bool) or not beyond(v, given)
    if word[:3] in ("min", "max") and (sized := _SIZED.get(word[3:])):
        within = operator.ge if word[:3] == "min" else operator.le
        return lambda v: not isinstance(v, sized) or within(len(v), given)
    raise ValueError(f"the schema keyword {word!r} is not known")


def _identity(value: Any) -> object:
    """Equal for values that JSON Schema calls equal: 1 is 1.0, and is not true."""
    if isinstance(value, dict):
        return frozenset((key, _identity(item)) for key, item in value.items())
    if isinstance(value, list | tuple):
        return tuple(map(_identity, value))
    return (bool, value) if isinstance(value, bool) else value
