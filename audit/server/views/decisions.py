"""The register of decisions, as `audit decisions` lists it and `audit verify` checks it."""

from pathlib import Path

from audit.base.findings import Finding
from audit.decisions.entry import Citation, Decision
from audit.decisions.register import examine, project_of
from audit.server.views.models import ViewModel
from audit.server.views.run_index import RunIndex


class DecisionLink(ViewModel):
    relation: str
    """As it reads from this entry's side, such as `supersedes` or `superseded by`."""
    id: str


class Cited(ViewModel):
    text: str
    key: str | None
    """Of the run that lies where it is cited, if that is in the folder of runs."""


class DecisionEntry(ViewModel):
    id: str
    number: int
    title: str
    date: str
    status: str
    """The current one."""
    status_when_recorded: str
    corrected: bool
    """Whether a later entry corrects it."""
    sections: dict[str, list[str]]
    """The author's words, and the evidence, by heading."""
    evidence: list[Cited]
    links: list[DecisionLink]
    file: str


class Register(ViewModel):
    decisions: list[DecisionEntry]
    """Oldest first."""
    findings: list[Finding]
    """Of entries that were edited, removed or reordered."""


class CitedEvidence(ViewModel):
    findings: list[Finding]
    """Of evidence that is missing, or no longer matches. Each names its entry's file."""
    notes: list[str]


def register(folder: Path | None, runs: Path) -> Register:
    if folder is None:
        return Register(decisions=[], findings=[])
    decisions, findings = examine(folder)
    cites_runs = any(each.kind == "run" for decision in decisions for each in decision.evidence)
    keys = {p.resolve(): key for key, p in RunIndex(runs).read().items()} if cites_runs else {}

    def cited(each: Citation) -> Cited:
        place = (project_of(folder) / each.path).resolve() if each.path else None
        return Cited(text=str(each), key=keys.get(place) if place else None)

    entries = [_entry(each, list(map(cited, each.evidence))) for each in decisions]
    return Register(decisions=entries, findings=findings)


def cited_evidence(folder: Path | None) -> CitedEvidence:
    from audit.decisions.verify import verify_register
    from audit.verify.citations import check_citation

    if folder is None or not folder.is_dir():
        return CitedEvidence(findings=[], notes=[])
    findings, notes, _ = verify_register(folder, check_citation)
    return CitedEvidence(
        findings=[e for e in findings if e.rule.endswith("-evidence")], notes=notes
    )


def _entry(decision: Decision, evidence: list[Cited]) -> DecisionEntry:
    sections = {heading: list(texts) for heading, texts in decision.sections.items()}
    return DecisionEntry(
        id=decision.id,
        number=decision.number,
        title=decision.title,
        date=decision.date,
        status=decision.current_status,
        status_when_recorded=decision.status,
        corrected=any(link.relation == "corrects" for link in decision.referred_by),
        sections=sections | {"Evidence": [each.text for each in evidence]},
        evidence=evidence,
        links=[DecisionLink(relation=relation, id=other) for relation, other in decision.links],
        file=decision.file,
    )
