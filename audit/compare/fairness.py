"""The terms on which groups may fail to meet as equals."""

from collections.abc import Callable, Sequence

from audit.compare.groups import Group


def _budget(group: Group) -> str:
    limits = sorted(group.declared["budget"].items())
    return ", ".join(
        f"{key} {limit:,}" if type(limit) is int else f"{key} {limit}" for key, limit in limits
    )


TERMS: dict[str, Callable[[Group], str]] = {
    "budget": _budget,
    "sight": lambda group: ", ".join(sorted(group.declared["sees"])) or "nothing",
    "assistance": lambda group: ", ".join(sorted(group.declared["assistance"])) or "none",
    "exam rules": lambda group: " or ".join(sorted({each.exam_rules for each in group.outcomes})),
}


def unequal(groups: Sequence[Group]) -> tuple[str, ...]:
    return tuple(term for term, told in TERMS.items() if len(set(map(told, groups))) > 1)
