"""Outcomes from run folders and bundles. Hashes are checked; `audit verify` checks the rest."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from audit.base.errors import MALFORMED, EvidenceError, InputError
from audit.base.findings import Finding
from audit.base.workers import parallel_map
from audit.bundle.accounting import Account
from audit.bundle.layout import is_bundle, table_file
from audit.compare.outcome import Outcome
from audit.exams.run_record import RunRecord, check_stored
from audit.record.folder import LEDGER, RunFolder, find_runs, is_run

_RUNS_A_JOB = 50
_BULKY = re.compile(rb'"time":"[^"]*","type":"(actions|metrics|attempt)"}$')
_COUNT = re.compile(rb'{"count":[0-9]+,')


@dataclass
class Evidence:
    outcomes: list[Outcome] = field(default_factory=list)
    accounts: list[Account] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    """Of what is damaged, and so gave no outcome."""


def read_evidence(paths: Sequence[Path]) -> Evidence:
    """Every run and bundle at or below the paths. Many runs are read on every core."""
    runs = [folder.path for folder in find_runs(paths)]
    bundles = {each.resolve(): each for path in paths for each in _bundles(path)}
    if not runs and not bundles:
        message = f"there is no run or bundle in {', '.join(map(str, paths))}"
        raise InputError(message, "`audit ls` lists runs")
    jobs = [("runs", runs[n : n + _RUNS_A_JOB]) for n in range(0, len(runs), _RUNS_A_JOB)]
    evidence = Evidence()
    for part in [*parallel_map(jobs, _Reader), *map(_read_bundle, bundles.values())]:
        evidence.outcomes += part.outcomes
        evidence.accounts += part.accounts
        evidence.findings += part.findings
    if not evidence.outcomes:
        hint = "restore it from a copy"
        raise EvidenceError("all that there is to compare is damaged", hint, evidence.findings)
    return evidence


class _Reader:
    def runs(self, paths: Sequence[Path]) -> Evidence:
        evidence = Evidence()
        for path in paths:
            try:
                evidence.outcomes.append(_read_run(RunFolder(path)))
            except EvidenceError as error:
                evidence.findings += error.findings
            except MALFORMED:
                evidence.findings.append(_malformed(path / LEDGER))
        return evidence


def _read_run(folder: RunFolder) -> Outcome:
    alive, history = folder.has_writer(), folder.read_history(parse=_skim)
    if isinstance(history.declaration.as_json()["game"], dict):  # its episodes are counted
        history = folder.read_history()
    return Outcome.of(RunRecord.from_history(history, alive))


def _skim(body: bytes) -> object:
    """An entry without buttons, metrics and single attempts, which are most of a ledger."""
    if ending := _BULKY.search(body, max(0, len(body) - 80)):
        if ending[1] != b"actions":
            return json.loads(b"{" + ending[0])
        if count := _COUNT.match(body):
            return json.loads(count[0] + b'"pieces":[],' + ending[0])
    return json.loads(body)


def _bundles(path: Path) -> Iterator[Path]:
    for top, folders, files in os.walk(path):
        if files and is_run(Path(top)):
            folders.clear()
        elif is_bundle(Path(top)):
            folders.clear()
            yield Path(top)
        folders[:] = sorted(name for name in folders if name[0] != ".")


def _read_bundle(path: Path) -> Evidence:
    from audit.bundle.manifest import check_seal
    from audit.bundle.rows import to_records
    from audit.bundle.tables import read_rows

    if findings := check_seal(path)[1]:
        return Evidence(findings=findings)
    try:
        tables = {t: read_rows(path, t) for t in ("runs", "skills", "sittings", "attempts")}
        if any(check_stored(row["declaration"], row["profile"]) for row in tables["runs"]):
            raise ValueError("a declaration or a profile breaks its schema")
        accounts = [Account(**row) for row in read_rows(path, "accounting")]
        return Evidence(list(map(Outcome.of, to_records(tables))), accounts)
    except EvidenceError as error:
        return Evidence(findings=list(error.findings))
    except MALFORMED:
        return Evidence(findings=[_malformed(path / table_file("runs"))])


def _malformed(path: Path) -> Finding:
    return Finding(str(path), "malformed", "it describes no possible run")
