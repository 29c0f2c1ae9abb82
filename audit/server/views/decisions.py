"""The register of decisions. The evidence that they cite is named, and never opened."""

from pathlib import Path

from audit.base.findings import Finding
from audit.decisions.entry import Decision
from audit.decisions.register import examine
from audit.server.views.models import ViewModel


class DecisionLink(ViewModel):
    relation: str
    """As it reads from this entry's side, such as `supersedes` or `superseded by`."""
    id: str


class DecisionEntry(ViewModel):
    id: str
    number: int
    title: str
    date: str
    status: str
    """The current one."""
    status_when_recorded: str
    sections: dict[str, list[str]]
    """The author's words, and the evidence, by heading."""
    links: list[DecisionLink]


class Register(ViewModel):
    decisions: list[DecisionEntry]
    """Oldest first."""
    findings: list[Finding]
    """Of entries that were edited, removed or reordered."""


def register(folder: Path | None) -> Register:
    decisions, findings = examine(folder) if folder else ([], [])
    return Register(decisions=list(map(_entry, decisions)), findings=findings)


def _entry(decision: Decision) -> DecisionEntry:
    sections = {heading: list(texts) for heading, texts in decision.sections.items()}
    return DecisionEntry(
        id=decision.id,
        number=decision.number,
        title=decision.title,
        date=decision.date,
        status=decision.current_status,
        status_when_recorded=decision.status,
        sections=sections | {"Evidence": list(map(str, decision.evidence))},
        links=[DecisionLink(relation=relation, id=other) for relation, other in decision.links],
    )
