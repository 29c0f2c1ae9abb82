"""What a bundle says. Its report and charts are functions of this, and of nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from audit.bundle.accounting import Account
from audit.bundle.metrics import Metrics
from audit.bundle.tables import Row
from audit.exams.run_record import RunRecord


@dataclass(frozen=True)
class Contents:
    records: Sequence[RunRecord]
    metrics: Mapping[str, Metrics]
    """By run."""
    accounts: Sequence[Account]
    decisions: Sequence[Row]
    weights: Sequence[str]
    """The hashes of the models that are included."""
    signer: str | None
