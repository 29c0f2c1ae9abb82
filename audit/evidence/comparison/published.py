"""The comparison in a bundle's report."""

from collections import Counter

from audit.evidence.bundle.contents import Contents
from audit.evidence.comparison.compare import Comparison, compare
from audit.evidence.comparison.outcome import Outcome


def comparison_in(contents: Contents) -> Comparison | None:
    """None unless the bundle holds a study: more than one run of an experiment."""
    runs = Counter(dossier.declaration.name for dossier in contents.dossiers)
    if max(runs.values(), default=0) < 2:
        return None
    return compare(map(Outcome.of, contents.dossiers), contents.accounts)
