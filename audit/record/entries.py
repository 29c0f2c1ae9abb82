"""Holding a ledger's entries to their schema, quickly enough for one line a button."""

from functools import cache

from audit.base.fitting import Fits, compile_schema
from audit.base.hashing import canonical
from audit.base.nesting import too_deep
from audit.base.schema import first_violation, load_schema
from audit.base.stored import MAX_JSON_DEPTH
from audit.record.ledger import Entry
from audit.record.metrics import series_of

_SCHEMA = "ledger-entry"


def check_entry(entry: Entry) -> None:
    """Raises ValueError with the reason, unless the entry fits."""
    kind = entry.get("type")
    if kind != "metrics":  # whose many points are checked more quickly below
        if too_deep(entry, MAX_JSON_DEPTH):
            raise ValueError(f"it is nested more than {MAX_JSON_DEPTH} levels deep")
        canonical(entry)  # which refuses NaN and infinity, as no schema can
    fits = _checks().get(kind) if isinstance(kind, str) else None
    if not (fits and isinstance(entry.get("time"), str) and fits(entry)):
        raise ValueError(first_violation(entry, _SCHEMA))
    if kind == "metrics":
        for name, steps, values in series_of(entry):
            if len(steps) != len(values) or not set(map(type, steps)) <= {int}:
                raise ValueError(f"{name!r:.80} does not have one whole step for each value")


@cache
def _checks() -> dict[str, Fits]:
    """One for each type, so that no entry is tried against the others' conditions."""
    schema = load_schema(_SCHEMA)
    return {
        each["if"]["properties"]["type"]["const"]: compile_schema(each["then"], schema)
        for each in schema["allOf"]
    }
