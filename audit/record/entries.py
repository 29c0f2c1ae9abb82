"""Holding a ledger's entries to their schema, quickly enough for one line a button."""

from functools import cache

from jsonschema import Draft202012Validator

from audit.base.schema import first_violation, load_schema
from audit.record.ledger import Entry

_SCHEMA = "ledger-entry"


def check_entry(entry: Entry) -> None:
    """Raises ValueError with the reason, unless the entry fits."""
    kind = entry.get("type")
    validator = _validators().get(kind) if isinstance(kind, str) else None
    if not (validator and isinstance(entry.get("time"), str) and validator.is_valid(entry)):
        raise ValueError(first_violation(entry, _SCHEMA))


@cache
def _validators() -> dict[str, Draft202012Validator]:
    """One for each type, so that no entry is tried against the others' conditions."""
    schema = load_schema(_SCHEMA)
    return {
        each["if"]["properties"]["type"]["const"]: Draft202012Validator(
            each["then"] | {"$defs": schema["$defs"]}
        )
        for each in schema["allOf"]
    }
