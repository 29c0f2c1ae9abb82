"""What became of every run and every declared seed of the experiments that are published."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from audit.declare.declaration import DEFAULT
from audit.declare.design import design_sha256, promised_seeds
from audit.exams.run_record import RunRecord

ONE_SEED = "this result is from one seed, which says nothing of another"


@dataclass(frozen=True)
class Account:
    """A row of accounting.parquet."""

    experiment: str
    declaration_sha256: str | None
    variant: str | None
    seed: int | None
    status: str
    reason: str | None = None
    published: bool = False
    run: str | None = None
    parent: str | None = None
    head: str | None = None
    design_sha256: str | None = None
    own_source_sha256: str | None = None

    @property
    def summary(self) -> str:
        if self.status == "missing":
            return "missing"
        return f"{self.status}, {'published' if self.published else 'left out'}"


Promise = tuple[Account, Mapping[str, Any]]
"""A run, and the declaration that says which others there should be."""


def missing_accounts(promises: Sequence[Promise], accounts: Iterable[Account]) -> list[Account]:
    """An account for each variant and seed that these runs' declarations list, and that has none.

    A fork does not stand in for its parent. A hash of None, which is all that is known of another
    variant's declaration or of a damaged run's, stands for any.
    """
    known: dict[tuple[str, str | None, int | None], set[str | None]] = defaultdict(set)
    for run in accounts:
        if run.parent is None:
            known[run.experiment, run.variant, run.seed].add(run.declaration_sha256)
    wanted = [
        (run, run.variant, run.declaration_sha256, promised_seeds(told)) for run, told in promises
    ]
    for run, told in promises:
        wanted += (
            (run, variant, None, promised_seeds(told)) for variant in told.get("variants") or ()
        )
    missing = []
    distinct = {
        (run.experiment, variant, digest, tuple(seeds)) for run, variant, digest, seeds in wanted
    }
    for name, variant, digest, seeds in sorted(
        distinct, key=lambda each: (not each[2], repr(each))
    ):
        for seed in seeds:
            found = known[name, variant, seed]
            if not (found & {digest, None} if digest else found):
                found.add(digest)
                missing.append(Account(name, digest, variant, seed, "missing"))
    return missing


def lone_seeds(records: Iterable[RunRecord]) -> list[str]:
    """The names of the examined designs that have one seed, or only copies of one model."""
    designs = defaultdict(list)
    for record in (record for record in records if record.final):
        design = record.binding.get("design_sha256") or design_sha256(record.declaration.as_json())
        origin = record.seed, record.model_sha256 or record.run
        designs[record.declaration.name, record.variant, design].append(origin)
    return list(
        dict.fromkeys(
            name if variant == DEFAULT else f"{name}, {variant}"
            for (name, variant, _), own in designs.items()
            if any(len(set(values)) == 1 for values in zip(*own, strict=True))
        )
    )
