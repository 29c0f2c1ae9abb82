"""What a report is made from. Its pages and charts are functions of this, and of nothing else."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from audit.bundle.accounting import Account
from audit.bundle.layout import Row, Tables
from audit.bundle.rows import to_records
from audit.compare.compare import Comparison, compare
from audit.compare.outcome import Outcome
from audit.exams.run_record import RunRecord
from audit.report.curves import Metrics, read_curves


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
    bundled: bool = True
    """False for runs that were not published, so that there are no tables or routes to point to."""

    @classmethod
    def read(cls, folder: Path, tables: Tables, weights: Sequence[str], signer: str | None) -> Self:
        """From the `tables` of the bundle in `folder`, whose metrics are streamed from there."""
        records = to_records(tables)
        metrics = read_curves(folder, [record.run for record in records])
        accounts = [Account(**row) for row in tables["accounting"]]
        return cls(records, metrics, accounts, tables["decisions"], weights, signer)

    @cached_property
    def comparison(self) -> Comparison | None:
        """None unless there is a study: more than one run of an experiment."""
        runs = Counter(record.declaration.name for record in self.records)
        if max(runs.values(), default=0) < 2:
            return None
        return compare(map(Outcome.of, self.records), self.accounts)
