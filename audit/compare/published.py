"""The comparison in a bundle's report."""

from collections import Counter

from audit.bundle.contents import Contents
from audit.compare.compare import Comparison, compare
from audit.compare.outcome import Outcome


def comparison_in(contents: Contents) -> Comparison | None:
    """None unless the bundle holds a study: more than one run of an experiment."""
    runs = Counter(record.declaration.name for record in contents.records)
    if max(runs.values(), default=0) < 2:
        return None
    return compare(map(Outcome.of, contents.records), contents.accounts)
