"""Verifying a register: its chain, what git remembers of it, and the evidence that it cites."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from audit.base.errors import AuditError, InputError
from audit.base.findings import Finding
from audit.decisions.committed import committed_entries
from audit.decisions.entry import Citation, Decision
from audit.decisions.lineage import rivals
from audit.decisions.names import SHORT
from audit.decisions.register import examine, project_of

CheckEvidence = Callable[[Path, str], str | None]


class Verification(NamedTuple):
    findings: list[Finding]
    notes: list[str]  # what could not be checked, or deserves a look
    entries: int


def verify_register(
    folder: Path, check_evidence: CheckEvidence, against: str | None = None
) -> Verification:
    """Finds edited, removed and reordered entries, and evidence that no longer matches.

    `check_evidence(path, sha256)` says why a run or bundle does not match, or returns None. Every
    entry at git's HEAD, and at the revision `against`, must still be here unchanged.
    """
    earlier, notes = _earlier_entries(folder, against)
    decisions, findings = examine(folder, earlier)
    if not decisions and not findings and not folder.is_dir():
        raise InputError(f"there is no register at {folder}", "start one with `audit decide`")
    check = cache(check_evidence)
    by_id = {decision.id: decision for decision in decisions}
    for decision in decisions:
        amended = any(
            link.relation == "corrects" and by_id[link.id].evidence for link in decision.referred_by
        )
        for citation in decision.evidence:
            for outcome in _check_citation(folder, decision, citation, check):
                if isinstance(outcome, str):
                    notes.append(f"{decision.file}: {outcome}")
                elif amended:
                    notes.append(f"{decision.file}: {outcome.message}; a correction replaces it")
                else:
                    findings.append(outcome)
    for decision, (first, last) in rivals(decisions):
        notes.append(
            f"{decision.file}: {first.short_id} and {last.short_id} changed its status on separate "
            "branches; the second counts until a new entry settles it"
        )
    return Verification(findings, notes, len(decisions))


def _earlier_entries(
    folder: Path, against: str | None
) -> tuple[dict[str, dict[str, bytes]], list[str]]:
    earlier = {"HEAD": committed_entries(folder, "HEAD") or {}}
    if against is None:
        unseen = "git's HEAD has no entries here, so the removal of the newest would go unseen"
        return earlier, [] if earlier["HEAD"] else [unseen]
    entries = committed_entries(folder, against)
    if entries is None:
        hint = "run this in a git checkout, and fetch the revision first if the clone is shallow"
        raise InputError(f"git knows no revision '{against}' for {folder}", hint)
    notes = [] if entries else [f"{against} has no entries here to compare with"]
    return earlier | {against: entries}, notes


def _check_citation(
    folder: Path, decision: Decision, citation: Citation, check: CheckEvidence
) -> Iterator[Finding | str]:
    """Yields a finding, or a note if the evidence cannot be checked, or nothing if it matches."""
    name = f"{citation.kind or 'evidence'} {citation.sha256[:SHORT]}"
    if citation.path is None:
        yield f"{name} was not checked: it is cited by its hash alone"
        return
    path, entry = project_of(folder) / citation.path, str(folder / decision.file)
    hint = f"restore it, or run `audit decide --corrects {decision.short_id} --evidence PATH`"
    if path.exists():
        try:
            reason = check(path, citation.sha256)
        except AuditError as error:
            reason = error.message
        if reason is not None:
            message = f"{name} at {citation.path} no longer matches: {reason}"
            yield Finding(entry, "changed-evidence", message, hint=hint)
    elif citation.kind == "bundle":
        yield Finding(entry, "missing-evidence", f"{name} is not at {citation.path}", hint=hint)
    else:
        yield f"{name} was not checked: runs are private, and {citation.path} is not here"
