"""What a bundle says. Its report and charts are functions of this, and of nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from audit.evidence.bundle.accounting import Account
from audit.evidence.bundle.metrics import Metrics
from audit.evidence.bundle.tables import Row
from audit.judge.dossier import Dossier


@dataclass(frozen=True)
class Contents:
    dossiers: Sequence[Dossier]
    metrics: Mapping[str, Metrics]
    """By run."""
    accounts: Sequence[Account]
    decisions: Sequence[Row]
    weights: Sequence[str]
    """The hashes of the models that are included."""
    signer: str | None
