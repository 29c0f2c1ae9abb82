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
from audit.compare.groups import form_groups
from audit.compare.outcome import Outcome
from audit.exams.run_record import RunRecord
from audit.report.wording import run_title
from audit.tracker.curves import TRAINING_RETURN, Metrics, Outline, outlines, read_curves

MAX_DETAILED = 20
"""A report of more runs has no sections for each."""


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
    accounted: bool = True
    """False if no other run of the same experiments was looked for."""
    chosen: str | None = None
    """The one run to have sections, if one was asked for."""

    @classmethod
    def read(cls, folder: Path, tables: Tables, weights: Sequence[str], signer: str | None) -> Self:
        """From the `tables` of the bundle in `folder`, whose metrics are streamed from there."""
        records = to_records(tables)
        metrics = read_curves(folder, [record.run for record in records])
        accounts = [Account(**row) for row in tables["accounting"]]
        return cls(records, metrics, accounts, tables["decisions"], weights, signer)

    @property
    def detailed(self) -> Sequence[RunRecord]:
        if self.chosen:
            return [record for record in self.records if record.run == self.chosen]
        return self.records if len(self.records) <= MAX_DETAILED else []

    @cached_property
    def comparison(self) -> Comparison | None:
        """None unless there is a study: more than one run of an experiment."""
        runs = Counter(record.declaration.name for record in self.records)
        return compare(self._outcomes, self.accounts) if max(runs.values(), default=0) > 1 else None

    @cached_property
    def group_titles(self) -> dict[str, str]:
        """By run: its method, and its game if there are several."""
        groups = self.comparison.groups if self.comparison else form_groups(self._outcomes)
        games = len({group.design.game for group in groups})
        return {
            each.run: f"{group.name} on {group.design.game.title}" if games > 1 else group.name
            for group in groups
            for each in (*group.outcomes, *(run for run, _ in group.set_aside))
        }

    @cached_property
    def titles(self) -> dict[str, str]:
        """By run. No two are the same."""
        uses = Counter(map(run_title, self.records))
        return {
            each.run: run_title(each)
            if uses[run_title(each)] == 1
            else f"{self.group_titles[each.run]}, seed {each.seed}, run {each.run[:8]}"
            for each in self.records
        }

    @cached_property
    def _outcomes(self) -> list[Outcome]:
        def training(run: str) -> dict[str, Outline]:
            curves = self.metrics[run].curves
            return outlines({name: curves[name] for name in curves if name == TRAINING_RETURN})

        return [Outcome.of(record, training(record.run)) for record in self.records]
