"""The terms on which groups may fail to meet as equals."""

from collections.abc import Callable, Iterable, Sequence

from audit.compare.groups import Group


def _budget(group: Group) -> str:
    limits = sorted(group.declared["budget"].items())
    return ", ".join(
        f"{key} {limit:,}" if type(limit) is int else f"{key} {limit}" for key, limit in limits
    )


def _any_of(words: Iterable[str]) -> str:
    return " or ".join(sorted(set(filter(None, words))))


_TERMS: dict[str, Callable[[Group], str]] = {
    "budget": _budget,
    "sight": lambda group: ", ".join(sorted(group.declared["sees"])) or "nothing",
    "assistance": lambda group: ", ".join(sorted(group.declared["assistance"])) or "none",
    "exam rules": lambda group: _any_of(each.exam_rules for each in group.outcomes),
    "environment": lambda group: _any_of(each.engine for each in group.outcomes),
}


def terms_of(group: Group) -> dict[str, str | None]:
    """None for one that is not known."""
    return {term: None if group.imported else told(group) or None for term, told in _TERMS.items()}


def unequal(groups: Sequence[Group]) -> tuple[str, ...]:
    terms = list(map(terms_of, groups))
    return tuple(term for term in _TERMS if len({each[term] for each in terms} - {None}) > 1)
