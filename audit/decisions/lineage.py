"""How decisions descend from one another, as a graph, as a text tree and as Mermaid."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from audit.decisions.entry import RELATIONS, Decision
from audit.decisions.page import visible


def family(decisions: Sequence[Decision], members: Iterable[Decision]) -> list[Decision]:
    """The members, and every decision that references connect them to in either direction."""
    related = _reachable(
        decisions,
        members,
        lambda member: (link.id for link in member.refers_to + member.referred_by),
    )
    return [decision for decision in decisions if decision.id in related]


def rivals(decisions: Sequence[Decision]) -> Iterator[tuple[Decision, tuple[Decision, Decision]]]:
    """Each decision whose status two standing entries changed, neither knowing of the other."""
    by_id = {decision.id: decision for decision in decisions}
    for decision in decisions:
        changers = [by_id[link.id] for link in decision.referred_by if link.changes_status]
        if len(changers) > 1 and _stands(last := changers[-1]):
            known = _reachable(decisions, [last], lambda entry: entry.follows)
            for other in filter(_stands, changers):
                if other.id not in known:
                    yield decision, (other, last)


def as_text(decisions: Sequence[Decision]) -> str:
    """Whole families as trees, each decision above those that refer to it."""
    by_id = {decision.id: decision for decision in decisions}
    pending = [(root, "", "") for root in reversed(decisions) if not root.refers_to]
    lines, drawn = [], set()
    while pending:
        decision, lead, indent = pending.pop()
        if decision.id in drawn:
            lines.append(f"{lead}{decision.short_id} (see above)")
            continue
        drawn.add(decision.id)
        title = visible(decision.title)
        lines.append(f"{lead}{decision.short_id} [{decision.current_status}] {title}")
        for place, link in enumerate(reversed(decision.referred_by)):
            branch, stem = ("├─", "│  ") if place else ("└─", "   ")
            lead = f"{indent}{branch} {RELATIONS[link.relation]} "
            pending.append((by_id[link.id], lead, indent + stem))
    return "\n".join(lines)


def as_mermaid(decisions: Sequence[Decision]) -> str:
    """A flowchart whose arrows lead from each decision to those that refer to it."""
    nodes = {decision.id: f"d{decision.short_id}" for decision in decisions}
    lines = ["flowchart TD"]
    for decision in decisions:
        label = f"{_entities(decision.title)}<br>{decision.short_id}, {decision.current_status}"
        lines.append(f'    {nodes[decision.id]}["{label}"]')
    for decision in decisions:
        for link in decision.referred_by:
            arrow = "-->" if link.changes_status else "-.->"
            lines.append(
                f"    {nodes[decision.id]} {arrow}|{RELATIONS[link.relation]}| {nodes[link.id]}"
            )
    return "\n".join(lines)


def _entities(text: str) -> str:
    """Writes as a numbered entity each character that Mermaid could read as syntax or markup."""
    return re.sub(r"[^\w ,]|_", lambda match: f"#{ord(match[0])};", visible(text))


def _stands(decision: Decision) -> bool:
    return not any(link.changes_status for link in decision.referred_by)


def _reachable(
    decisions: Sequence[Decision],
    starts: Iterable[Decision],
    neighbours: Callable[[Decision], Iterable[str]],
) -> set[str]:
    unseen = {decision.id: decision for decision in decisions}
    pending, reached = [start.id for start in starts], set()
    while pending:
        if decision := unseen.pop(pending.pop(), None):
            reached.add(decision.id)
            pending.extend(neighbours(decision))
    return reached
