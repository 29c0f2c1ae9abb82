"""What became of every run and every declared seed of the experiments that are published."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from audit.base.errors import EvidenceError
from audit.base.hashing import json_sha256
from audit.base.stored import read_stored_json
from audit.declare.variants import DEFAULT
from audit.exams.run_record import RunRecord
from audit.record.folder import DECLARATION, RunFolder, find_runs, is_run
from audit.record.history import History
from audit.record.integrity import check_run

_STUDY_FOLDER = re.compile(r"(.+)-[0-9a-f]{8}")
_RUN_FOLDER = re.compile(r"(?:(?P<variant>.+)-)?seed-(?P<seed>[0-9]{1,18})")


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

    @property
    def standing(self) -> str:
        if self.status == "missing":
            return "missing"
        return f"{self.status}, {'published' if self.published else 'left out'}"


Promise = tuple[Account, Mapping[str, Any]]
"""A run, and the declaration that says which others there should be."""


def account_for(
    published: Sequence[tuple[RunFolder, History]], seen: Iterable[RunFolder]
) -> list[Account]:
    """Accounts for the published runs, the others that were `seen`, and those that lie nearby."""
    names = {history.start["declaration"]["name"] for _, history in published}
    histories = [history for _, history in published]
    accounts = [replace(_account(history, alive=False), published=True) for history in histories]
    others = {each.path.resolve() for each in seen}
    for folder, history in published:
        others.update(_neighbours(folder.path.resolve(), history.start["declaration"]["name"]))
    for path in sorted(others - {folder.path.resolve() for folder, _ in published}):
        account, other = _examine(RunFolder(path))
        is_copy = account.run is not None and any(each.run == account.run for each in accounts)
        if account.experiment in names and not is_copy:
            accounts.append(account)
            histories += [other] if other else []
    promises = [(_account(each, False), each.starts[0]["declaration"]) for each in histories]
    return sorted(accounts + _missing(promises, accounts), key=_order)


def accounting_problems(accounts: Sequence[Account], records: Sequence[RunRecord]) -> list[str]:
    """Each way in which a bundle's accounting fails to cover its own runs and their seeds."""
    listed = [account for account in accounts if account.published]
    by_run = {account.run: account for account in listed}
    if len(listed) != len(records) or by_run.keys() != {record.run for record in records}:
        return ["the runs that it calls published are not those of the bundle"]
    problems = []
    for record in records:
        own, name = by_run[record.run], record.declaration.name
        told = own.experiment, own.variant, own.seed, own.status, own.reason
        if told != (name, record.variant, record.seed, record.status, record.reason):
            problems.append(f"it misdescribes run {record.run[:12]}")
    promises = [(by_run[record.run], record.declaration.as_json()) for record in records]
    return problems + [
        f"it does not account for {each.experiment} seed {each.seed}, variant {each.variant}"
        for each in _missing(promises, accounts)
    ]


def _missing(promises: Sequence[Promise], accounts: Iterable[Account]) -> list[Account]:
    """An account for each variant and seed that these runs' declarations list, and that has none.

    A fork does not stand in for its parent. A hash of None, which is all that is known of another
    variant's declaration or of a damaged run's, stands for any.
    """
    known: dict[tuple[str, str | None, int | None], set[str | None]] = defaultdict(set)
    for each in accounts:
        if each.parent is None:
            known[each.experiment, each.variant, each.seed].add(each.declaration_sha256)
    wanted = [(run, run.variant, run.declaration_sha256, told["seeds"]) for run, told in promises]
    for run, told in promises:
        wanted += ((run, variant, None, told["seeds"]) for variant in told.get("variants") or ())
    missing = []
    for run, variant, digest, seeds in wanted:
        for seed in seeds:
            found = known[run.experiment, variant, seed]
            if not (found & {digest, None} if digest else found):
                found.add(digest)
                missing.append(Account(run.experiment, digest, variant, seed, "missing"))
    return missing


def _neighbours(run: Path, name: str) -> list[Path]:
    """The runs beside this one and, if it lies in a runs folder, in each NAME-HASH folder there."""
    found: list[Path] = []
    if _experiment_of(run.parent) == name:
        studies = [each for each in run.parents[1].iterdir() if _experiment_of(each) == name]
        found += (each.path for each in find_runs(filter(Path.is_dir, studies)))
    for sibling in run.parent.iterdir():
        with suppress(PermissionError):  # as in a shared temporary folder
            found += [sibling] if sibling.name[0] != "." and is_run(sibling) else []
    return [path.resolve() for path in found]


def _experiment_of(study: Path) -> str | None:
    match = _STUDY_FOLDER.fullmatch(study.name)
    return match[1] if match else None


def _examine(folder: RunFolder) -> tuple[Account, History | None]:
    with suppress(EvidenceError):
        if folder.has_writer():
            history = folder.read_history()
            return _account(history, alive=True), history
    integrity = check_run(folder)
    if integrity.history is None:
        return _wreck(folder.path), None
    account = _account(integrity.history, alive=False)
    if integrity.findings:
        account = replace(account, status="damaged", reason=None, head=None)
    return account, integrity.history


def _account(history: History, alive: bool) -> Account:
    start = history.start
    status = history.status if history.status != "running" or alive else "dead"
    return Account(
        experiment=start["declaration"]["name"],
        declaration_sha256=json_sha256(history.starts[0]["declaration"]),
        variant=start["variant"],
        seed=start["seed"],
        status=status,
        reason=history.reason,
        run=history.run,
        parent=start["parent"]["run"] if "parent" in start else None,
        head=None if alive else history.position.head,
    )


def _wreck(path: Path) -> Account:
    """A run whose ledger cannot be read, from its declaration's copy and its folders' names."""
    try:
        declaration = read_stored_json(path / DECLARATION, "experiment")
    except EvidenceError:
        declaration = {}
    name = declaration.get("name") or _experiment_of(path.parent) or ""
    match = _RUN_FOLDER.fullmatch(path.name)
    variant = match and (match["variant"] or DEFAULT)
    if not match or variant not in (declaration.get("variants") or [DEFAULT]):
        return Account(name, None, None, None, "damaged")  # a folder's own name is private
    digest = json_sha256(declaration) if declaration else None
    return Account(name, digest, variant, int(match["seed"]), "damaged")


def _order(each: Account) -> tuple[object, ...]:
    place = each.experiment, each.variant or "", each.declaration_sha256 or "", each.seed or 0
    return *place, each.parent is not None, each.run or "", each.seed is None
