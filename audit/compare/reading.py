"""Outcomes from run folders and bundles. Hashes are checked; `audit verify` checks the rest."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from audit.base.errors import MALFORMED, AuditError, EvidenceError
from audit.base.findings import Finding
from audit.base.hashing import json_sha256
from audit.base.stored import read_stored_json
from audit.base.workers import parallel_map
from audit.bundle.accounting import Account
from audit.bundle.layout import table_file
from audit.compare.groups import DAMAGED, FILTERED
from audit.compare.outcome import Outcome
from audit.declare.declaration import DEFAULT
from audit.declare.design import design_sha256
from audit.exams.run_record import RunRecord
from audit.privacy.allow_list import AllowList
from audit.privacy.redaction import Redaction
from audit.record.folder import DECLARATION, LEDGER, RunFolder
from audit.tracker.curves import gather, outlines, read_curves
from audit.tracker.finding import Found
from audit.tracker.imported import ImportedRun, is_imported
from audit.tracker.points import logged

_RUNS_A_JOB = 50
_BULKY = re.compile(rb'"time":"[^"]*","type":"(actions|metrics|attempt)"}$')
_COUNT = re.compile(rb'{"count":[0-9]+,')
_STUDY_FOLDER = re.compile(r"(.+)-[0-9a-f]{8}")
_RUN_FOLDER = re.compile(
    r"(?:(?P<variant>.+)-)?seed-(?P<seed>[0-9]{1,18})(?:-(?:fork|anew)-[0-9]+)*"
)


@dataclass
class Evidence:
    outcomes: list[Outcome] = field(default_factory=list)
    accounts: list[Account] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    """Of what is damaged, and so gave no outcome."""
    allowed: list[AllowList] = field(default_factory=list)
    """Each run's, if what it shows was redacted."""


def read_evidence(
    found: Found, metrics: Collection[str] = (), public: Sequence[str] | None = None
) -> Evidence:
    """With the curves of these metrics. Many runs are read on every core.

    For a comparison that may leave, `public` are the keys that the user has released. A run is
    taken from its own folder in preference to a bundle.
    """
    runs = found.folders
    jobs = [("runs", runs[n : n + _RUNS_A_JOB]) for n in range(0, len(runs), _RUNS_A_JOB)]
    published = [_read_bundle(path, metrics) for path in found.bundles]
    evidence, numbers = Evidence(), {} if public is None else _imported_names(runs)
    for part in [*published, *parallel_map(jobs, _Reader, metrics, public, numbers)]:
        evidence.outcomes += part.outcomes
        evidence.accounts += part.accounts
        evidence.findings += part.findings
        evidence.allowed += part.allowed
    if not evidence.outcomes:
        hint = "restore it from a copy"
        raise EvidenceError("all that there is to compare is damaged", hint, evidence.findings)
    return evidence


def filtered_out(every: Found, kept: Found) -> list[Account]:
    """So that a group which a filter took seeds from is known to be incomplete."""
    chosen = set(kept.runs)
    return [unread_account(each.path, FILTERED) for each in every.runs if each not in chosen]


def unread_account(path: Path, status: str = DAMAGED) -> Account:
    """Of a run whose ledger is not read, from its declaration's copy and its folders' names."""
    declaration = {}
    with suppress(EvidenceError):
        declaration = read_stored_json(path / DECLARATION, "experiment")
    name = declaration.get("name") or experiment_of(path.parent) or ""
    match = _RUN_FOLDER.fullmatch(path.name)
    variant = match and (match["variant"] or DEFAULT)
    if not match or variant not in (declaration.get("variants") or [DEFAULT]):
        return Account(name, None, None, None, status)  # a folder's own name is private
    account = Account(name, None, variant, int(match["seed"]), status)
    if not declaration:
        return account
    hashes = json_sha256(declaration), design_sha256(declaration)
    return replace(account, declaration_sha256=hashes[0], design_sha256=hashes[1])


def experiment_of(study: Path) -> str | None:
    match = _STUDY_FOLDER.fullmatch(study.name)
    return match[1] if match else None


@dataclass
class _Reader:
    metrics: Collection[str]
    public: Sequence[str] | None
    numbers: Mapping[str | None, int]

    def runs(self, paths: Sequence[Path]) -> Evidence:
        evidence = Evidence()
        for path in paths:
            try:
                outcome, allowed = self._imported(path) if is_imported(path) else self._run(path)
                evidence.outcomes.append(outcome)
                evidence.allowed += filter(None, [allowed])
                continue
            except EvidenceError as error:
                evidence.findings += error.findings
            except MALFORMED:
                evidence.findings.append(_malformed(path / LEDGER))
            evidence.accounts.append(unread_account(path))
        return evidence

    def _run(self, path: Path) -> tuple[Outcome, AllowList | None]:
        folder = RunFolder(path)
        alive, history = folder.has_writer(), folder.read_history(parse=_skim)
        points = logged(folder, history, sealed_only=True) if self.metrics else ()
        curves = gather(each for each in points if each[0] in self.metrics)
        record = RunRecord.from_history(history, alive)
        if self.public is None:
            return Outcome.of(record, outlines(curves)), None
        redaction = Redaction.of(history, self.public)
        return Outcome.of(redaction.record(record), outlines(curves)), redaction.allowed

    def _imported(self, path: Path) -> tuple[Outcome, AllowList | None]:
        run = ImportedRun.read(path)
        points = run.points() if self.metrics else ()
        curves = outlines(gather(each for each in points if each[0] in self.metrics))
        allowed = None if self.public is None else AllowList(self.public)
        return Outcome.of_imported(run, curves, allowed, self.numbers), allowed


def _imported_names(runs: Sequence[Path]) -> dict[str | None, int]:
    numbers: dict[str | None, int] = {}
    for path in filter(is_imported, runs):
        with suppress(AuditError):  # whoever reads it reports that
            run = ImportedRun.read(path)
            for text in (run.name, run.game):
                numbers.setdefault(text, len(numbers) + 1)
    return numbers


def _skim(body: bytes) -> object:
    """An entry without buttons, metrics and single attempts, which are most of a ledger."""
    if ending := _BULKY.search(body, max(0, len(body) - 80)):
        if ending[1] != b"actions":
            return json.loads(b"{" + ending[0])
        if count := _COUNT.match(body):
            return json.loads(count[0] + b'"pieces":[],' + ending[0])
    return json.loads(body)


def _read_bundle(path: Path, metrics: Collection[str]) -> Evidence:
    from audit.bundle.manifest import check_seal
    from audit.bundle.tables import read_records, read_rows

    if findings := check_seal(path)[1]:
        return Evidence(findings=findings)
    try:
        records = read_records(path)
        found = read_curves(path, [each.run for each in records], metrics) if metrics else {}
        return Evidence(
            [Outcome.of(e, outlines(found[e.run].curves) if found else None) for e in records],
            [Account(**row) for row in read_rows(path, "accounting")],
        )
    except EvidenceError as error:
        return Evidence(findings=list(error.findings))
    except MALFORMED:
        return Evidence(findings=[_malformed(path / table_file("runs"))])


def _malformed(path: Path) -> Finding:
    return Finding(str(path), "malformed", "it describes no possible run")
