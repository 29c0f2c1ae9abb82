"""Finding every run of the experiments that are published, whether it is published or not."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from audit.base.errors import EvidenceError
from audit.base.hashing import json_sha256
from audit.bundle.accounting import Account, missing_accounts
from audit.compare.reading import experiment_of, unread_account
from audit.declare.design import design_sha256
from audit.publish.reading import Run
from audit.record.fingerprints import own_sha256
from audit.record.folder import RunFolder, find_runs, is_run
from audit.record.history import History
from audit.record.integrity import check_run


def account_for(runs: Sequence[Run], seen: Iterable[RunFolder]) -> list[Account]:
    """Accounts for the published runs, the others that were `seen`, and those that lie nearby.

    Nearby is beside a published run or, in a folder of runs, in any NAME-HASH folder of its name.
    """
    published = [(run.folder, run.history) for run in runs]
    names = {history.start["declaration"]["name"] for _, history in published}
    histories = [history for _, history in published]
    accounts = list(map(own_account, histories))
    others = {folder.path.resolve() for folder in seen}
    places = {(run.path.resolve().parent, history.declaration.name) for run, history in published}
    for study in {study for study, _ in places}:
        others.update(_runs_in(study))
    for root, name in {
        (study.parent, name) for study, name in places if experiment_of(study) == name
    }:
        studies = [path for path in root.iterdir() if experiment_of(path) == name and path.is_dir()]
        others.update(folder.path.resolve() for folder in find_runs(studies))
    known = {account.run for account in accounts}
    for path in sorted(others - {folder.path.resolve() for folder, _ in published}):
        account, other = _examine(RunFolder(path))
        if account.experiment in names and (account.run is None or account.run not in known):
            known.add(account.run)
            accounts.append(account)
            if other:
                histories.append(other)
    promises = [(_account(run, False), run.starts[0]["declaration"]) for run in histories]
    return sorted(accounts + missing_accounts(promises, accounts), key=_order)


def own_account(history: History) -> Account:
    """Of a run that is published."""
    return replace(_account(history, alive=False), published=True)


def _runs_in(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        with suppress(PermissionError):  # as in a shared temporary folder
            if not path.name.startswith(".") and is_run(path):
                yield path.resolve()


def _examine(folder: RunFolder) -> tuple[Account, History | None]:
    with suppress(EvidenceError):
        if folder.has_writer():
            history = folder.read_history()
            return _account(history, alive=True), history
    integrity = check_run(folder)
    if integrity.history is None:
        return unread_account(folder.path), None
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
        design_sha256=design_sha256(start["declaration"]),
        own_source_sha256=own_sha256(start["binding"]["source"]["files"]),
    )


def _order(run: Account) -> tuple[object, ...]:
    place = run.experiment, run.variant or "", run.declaration_sha256 or "", run.seed or 0
    return *place, run.parent is not None, run.run or "", run.seed is None
