"""Holding a ledger's entries to their schema."""

from audit.base.hashing import canonical
from audit.base.schema import first_violation
from audit.base.stored import MAX_JSON_DEPTH, too_deep
from audit.record.entry_types import Entry
from audit.record.metrics import series_of


def check_entry(entry: Entry) -> None:
    """Raises ValueError with the reason, unless the entry fits."""
    if entry.get("type") != "metrics":  # whose many points are checked more quickly below
        text = canonical(entry)  # which refuses NaN and infinity, whatever the schema allows
        if text.count(b"{") + text.count(b"[") > MAX_JSON_DEPTH and too_deep(entry, MAX_JSON_DEPTH):
            raise ValueError(f"it is nested more than {MAX_JSON_DEPTH} levels deep")
    if violation := first_violation(entry, "ledger-entry"):
        raise ValueError(violation)
    if entry["type"] == "metrics":
        for name, steps, values in series_of(entry):
            if len(steps) != len(values) or not set(map(type, steps)) <= {int}:
                raise ValueError(f"{name!r:.80} does not have one whole step for each value")
