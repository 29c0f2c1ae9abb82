"""Finding every run of the experiments that are published, whether it is published or not."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from audit.base.errors import EvidenceError
from audit.base.hashing import json_sha256
from audit.base.stored import read_stored_json
from audit.bundle.accounting import Account, missing_accounts
from audit.declare.declaration import DEFAULT
from audit.record.folder import DECLARATION, RunFolder, find_runs, is_run
from audit.record.history import History
from audit.record.integrity import check_run

_STUDY_FOLDER = re.compile(r"(.+)-[0-9a-f]{8}")
_RUN_FOLDER = re.compile(r"(?:(?P<variant>.+)-)?seed-(?P<seed>[0-9]{1,18})")


def account_for(
    published: Sequence[tuple[RunFolder, History]], seen: Iterable[RunFolder]
) -> list[Account]:
    """Accounts for the published runs, the others that were `seen`, and those that lie nearby."""
    names = {history.start["declaration"]["name"] for _, history in published}
    histories = [history for _, history in published]
    accounts = [replace(_account(history, alive=False), published=True) for history in histories]
    others = {folder.path.resolve() for folder in seen}
    for folder, history in published:
        others.update(_neighbours(folder.path.resolve(), history.start["declaration"]["name"]))
    for path in sorted(others - {folder.path.resolve() for folder, _ in published}):
        account, other = _examine(RunFolder(path))
        is_copy = account.run is not None and account.run in (known.run for known in accounts)
        if account.experiment in names and not is_copy:
            accounts.append(account)
            if other:
                histories.append(other)
    promises = [(_account(run, False), run.starts[0]["declaration"]) for run in histories]
    return sorted(accounts + missing_accounts(promises, accounts), key=_order)


def _neighbours(run: Path, name: str) -> list[Path]:
    """The runs beside this one and, if it lies in a runs folder, in each NAME-HASH folder there."""
    found: list[Path] = []
    if _experiment_of(run.parent) == name:
        studies = [path for path in run.parents[1].iterdir() if _experiment_of(path) == name]
        found += (folder.path for folder in find_runs(filter(Path.is_dir, studies)))
    for sibling in run.parent.iterdir():
        with suppress(PermissionError):  # as in a shared temporary folder
            if not sibling.name.startswith(".") and is_run(sibling):
                found.append(sibling)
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
        return _unreadable(folder.path), None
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


def _unreadable(path: Path) -> Account:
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


def _order(run: Account) -> tuple[object, ...]:
    place = run.experiment, run.variant or "", run.declaration_sha256 or "", run.seed or 0
    return *place, run.parent is not None, run.run or "", run.seed is None
